//! Types and their layout.

use super::{Module, Value};
use llvm_sys::{LLVMTypeKind as Kind, core::*, prelude::LLVMTypeRef, target::*};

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

    /// The element type of an array or a vector.
    fn element(self) -> Option<Type> {
        let has_elements = matches!(
            self.kind(),
            Kind::LLVMArrayTypeKind | Kind::LLVMVectorTypeKind | Kind::LLVMScalableVectorTypeKind
        );
        has_elements.then(|| Self(unsafe { LLVMGetElementType(self.0) }))
    }

    pub fn holds_pointers(self) -> bool {
        self.is_pointer()
            || self.element().into_iter().chain(self.fields()).any(Type::holds_pointers)
    }

    /// The size of `float` or `double`.
    pub fn float_bytes(self) -> Option<u64> {
        [(Kind::LLVMFloatTypeKind, 4), (Kind::LLVMDoubleTypeKind, 8)]
            .into_iter()
            .find(|&(kind, _)| kind == self.kind())
            .map(|(_, bytes)| bytes)
    }

    /// Made of floating-point numbers alone.
    pub fn is_floating(self) -> bool {
        let is_wide = matches!(self.kind(), Kind::LLVMX86_FP80TypeKind | Kind::LLVMFP128TypeKind);
        is_wide || self.float_bytes().is_some() || self.element().is_some_and(Type::is_floating)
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
        (self.kind() == Kind::LLVMArrayTypeKind)
            .then(|| unsafe { (Self(LLVMGetElementType(self.0)), LLVMGetArrayLength2(self.0)) })
    }

    /// Empty unless it is a structure.
    pub fn fields(self) -> Vec<Type> {
        let count = if self.kind() == Kind::LLVMStructTypeKind {
            unsafe { LLVMCountStructElementTypes(self.0) }
        } else {
            0
        };
        (0..count).map(|index| Self(unsafe { LLVMStructGetTypeAtIndex(self.0, index) })).collect()
    }

    /// The tag or typedef that clang has named a structure after.
    pub fn structure_name(self) -> Option<String> {
        (!self.fields().is_empty()).then_some(())?;
        let name = super::non_null(unsafe { LLVMGetStructName(self.0) }.cast_mut())?;
        let name = unsafe { std::ffi::CStr::from_ptr(name) }.to_string_lossy();
        name.split('.').nth(1).map(String::from)
    }

    pub fn array(self, length: u64) -> Type {
        Self(unsafe { LLVMArrayType2(self.0, length) })
    }

    /// What a function of this type returns.
    pub fn result(self) -> Type {
        Type(unsafe { LLVMGetReturnType(self.0) })
    }

    /// The type of a function that returns this.
    pub fn function(self, parameters: &[Type]) -> Type {
        let mut parameters: Vec<_> = parameters.iter().map(|parameter| parameter.0).collect();
        Self(unsafe {
            LLVMFunctionType(self.0, parameters.as_mut_ptr(), parameters.len() as u32, 0)
        })
    }

    /// The type of a function that returns this and takes anything.
    pub fn variadic_function(self) -> Type {
        self.function_with_more(&[])
    }

    /// The same, with these parameters first.
    pub fn function_with_more(self, parameters: &[Type]) -> Type {
        let mut parameters: Vec<_> = parameters.iter().map(|parameter| parameter.0).collect();
        Self(unsafe {
            LLVMFunctionType(self.0, parameters.as_mut_ptr(), parameters.len() as u32, 1)
        })
    }

    pub fn constant(self, value: i64) -> Value {
        Value(unsafe { LLVMConstInt(self.0, value as u64, 1) })
    }

    pub fn real(self, value: f64) -> Value {
        Value(unsafe { LLVMConstReal(self.0, value) })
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

    pub fn word_bits(self) -> u32 {
        self.word().int_bits().expect("an integer")
    }

    pub fn pointer(self) -> Type {
        Type(unsafe { LLVMPointerTypeInContext(self.context(), 0) })
    }

    pub fn number_as_pointer(self, number: i64) -> Value {
        Value(unsafe { LLVMConstIntToPtr(self.word().constant(number).0, self.pointer().0) })
    }

    pub fn float(self) -> Type {
        Type(unsafe { LLVMFloatTypeInContext(LLVMGetModuleContext(self.0)) })
    }

    pub fn double(self) -> Type {
        Type(unsafe { LLVMDoubleTypeInContext(LLVMGetModuleContext(self.0)) })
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
