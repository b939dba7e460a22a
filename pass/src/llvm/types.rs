//! Types and their layout.

use super::{Module, Value};
use inkwell::llvm_sys::{LLVMTypeKind as Kind, core::*, prelude::LLVMTypeRef, target::*};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(super) LLVMTypeRef);

impl Type {
    fn kind(self) -> Kind {
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub fn is_void(self) -> bool {
        self.kind() == Kind::LLVMVoidTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == Kind::LLVMPointerTypeKind
    }

    /// `float` or `double`, or a vector of them.
    pub fn is_ordinary_float(self) -> bool {
        match self.kind() {
            Kind::LLVMVectorTypeKind => Self(unsafe { LLVMGetElementType(self.0) }).is_ordinary_float(),
            kind => matches!(kind, Kind::LLVMFloatTypeKind | Kind::LLVMDoubleTypeKind),
        }
    }

    /// Whether its values can be kept in memory of a size known now.
    pub fn is_storable(self) -> bool {
        unsafe { LLVMTypeIsSized(self.0) != 0 && self.kind() != Kind::LLVMScalableVectorTypeKind }
    }

    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == Kind::LLVMIntegerTypeKind).then(|| unsafe { LLVMGetIntTypeWidth(self.0) })
    }

    /// The element type and the length.
    pub fn as_array(self) -> Option<(Type, u64)> {
        (self.kind() == Kind::LLVMArrayTypeKind).then(|| unsafe { (Self(LLVMGetElementType(self.0)), LLVMGetArrayLength2(self.0)) })
    }

    /// Empty unless it is a structure.
    pub fn fields(self) -> Vec<Type> {
        let count = if self.kind() == Kind::LLVMStructTypeKind { unsafe { LLVMCountStructElementTypes(self.0) } } else { 0 };
        (0..count).map(|index| Self(unsafe { LLVMStructGetTypeAtIndex(self.0, index) })).collect()
    }

    pub fn array(self, length: u64) -> Type {
        Self(unsafe { LLVMArrayType2(self.0, length) })
    }

    /// The type of a function that returns this.
    pub fn function(self, parameters: &[Type]) -> Type {
        let mut parameters: Vec<_> = parameters.iter().map(|parameter| parameter.0).collect();
        Self(unsafe { LLVMFunctionType(self.0, parameters.as_mut_ptr(), parameters.len() as u32, 0) })
    }

    pub fn constant(self, value: i64) -> Value {
        Value(unsafe { LLVMConstInt(self.0, value as u64, 1) })
    }

    pub fn zero(self) -> Value {
        Value(unsafe { LLVMConstNull(self.0) })
    }

    pub fn constant_array(self, elements: &[Value]) -> Value {
        let mut elements: Vec<_> = elements.iter().map(|element| element.0).collect();
        Value(unsafe { LLVMConstArray2(self.0, elements.as_mut_ptr(), elements.len() as u64) })
    }
}

impl Module {
    fn layout(self) -> LLVMTargetDataRef {
        unsafe { LLVMGetModuleDataLayout(self.0) }
    }

    pub fn int(self, bits: u32) -> Type {
        Type(unsafe { LLVMIntTypeInContext(self.context(), bits) })
    }

    /// The integer as wide as a pointer.
    pub fn word(self) -> Type {
        Type(unsafe { LLVMIntPtrTypeInContext(self.context(), self.layout()) })
    }

    pub fn pointer(self) -> Type {
        Type(unsafe { LLVMPointerTypeInContext(self.context(), 0) })
    }

    pub fn void(self) -> Type {
        Type(unsafe { LLVMVoidTypeInContext(self.context()) })
    }

    /// The distance between elements of an array.
    pub fn size_of(self, ty: Type) -> u64 {
        unsafe { LLVMABISizeOfType(self.layout(), ty.0) }
    }

    /// The bytes that a load or store touches.
    pub fn stored_size_of(self, ty: Type) -> u64 {
        unsafe { LLVMStoreSizeOfType(self.layout(), ty.0) }
    }

    pub fn field_offset(self, structure: Type, field: u32) -> u64 {
        unsafe { LLVMOffsetOfElement(self.layout(), structure.0, field) }
    }
}
