//! Metadata on instructions and modules.

use super::{Module, Type, Value, non_null, text};
use llvm_sys::core::*;
use std::ffi::CStr;

/// What type-based alias analysis is told of a load or a store.
pub struct AliasTag {
    /// The access is of a character type.
    pub is_bytes: bool,
    /// Stands for the type that it names.
    pub structure: Value,
    pub structure_name: String,
    /// Of the access within the structure that it names.
    pub offset: i64,
    /// That structure's members: the offset, and whether it counts as bytes, as arrays do.
    pub members: Vec<(i64, bool)>,
}

/// Alias tags of these two kinds never name the same bytes in a store and a load that sees it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Pointer,
    Number,
}

const NUMBERS: [&str; 9] =
    ["short", "int", "long", "long long", "float", "double", "long double", "_Bool", "bool"];

fn items(node: Value) -> Vec<Value> {
    let mut items =
        vec![std::ptr::null_mut(); unsafe { LLVMGetMDNodeNumOperands(node.0) } as usize];
    unsafe { LLVMGetMDNodeOperands(node.0, items.as_mut_ptr()) };
    items.into_iter().filter_map(non_null).map(Value).collect()
}

/// A type's node starts with its name, unless it is in the format of `-new-struct-path-tbaa`.
fn first_text(node: Value) -> Option<String> {
    let mut length = 0;
    let start = unsafe { LLVMGetMDString(items(node).first()?.0, &mut length) };
    (!start.is_null()).then(|| text(start, length as usize))
}

impl Module {
    /// Appends to the named metadata `name`.
    pub fn add_note(self, name: &CStr, text: &str) {
        unsafe {
            let context = LLVMGetModuleContext(self.0);
            let mut item = LLVMMDStringInContext2(context, text.as_ptr().cast(), text.len());
            let node = LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &mut item, 1));
            LLVMAddNamedMetadataOperand(self.0, name.as_ptr(), node);
        }
    }

    pub fn notes(self, name: &CStr) -> Vec<String> {
        let count = unsafe { LLVMGetNamedMetadataNumOperands(self.0, name.as_ptr()) };
        let mut nodes = vec![std::ptr::null_mut(); count as usize];
        unsafe { LLVMGetNamedMetadataOperands(self.0, name.as_ptr(), nodes.as_mut_ptr()) };
        nodes.into_iter().filter_map(|node| first_text(Value(node))).collect()
    }
}

impl Value {
    fn metadata_kind(self, name: &str) -> u32 {
        unsafe {
            LLVMGetMDKindIDInContext(
                LLVMGetTypeContext(self.ty().0),
                name.as_ptr().cast(),
                name.len() as u32,
            )
        }
    }

    fn metadata(self, name: &str) -> Option<Vec<Value>> {
        self.block()
            .and_then(|_| non_null(unsafe { LLVMGetMetadata(self.0, self.metadata_kind(name)) }))
            .map(|node| items(Value(node)))
    }

    /// A number that stays with the instruction when it is cloned or inlined.
    pub fn tag(self, name: &str) -> Option<i64> {
        self.metadata(name)?.first()?.as_int()
    }

    /// `None` removes the metadata of that name, whatever it is.
    pub fn set_tag(self, name: &str, number: Option<i64>) {
        let node = number.map_or(std::ptr::null_mut(), |number| unsafe {
            let context = LLVMGetTypeContext(self.ty().0);
            let mut item =
                LLVMValueAsMetadata(Type(LLVMInt64TypeInContext(context)).constant(number).0);
            LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &mut item, 1))
        });
        unsafe { LLVMSetMetadata(self.0, self.metadata_kind(name), node) }
    }

    /// Of a terminator, one for each successor.
    pub fn branch_weights(self) -> Option<Vec<f64>> {
        let weights = self.metadata("prof")?.into_iter().filter_map(Value::as_int);
        let weights: Vec<f64> = weights.map(|weight| (weight as u32).into()).collect();
        (weights.len() == self.block()?.successors().len()).then_some(weights)
    }

    /// What the alias tag of a load or a store says that it moves, whatever its type in the IR.
    pub fn tagged_scalar(self) -> Option<Scalar> {
        let accessed = *self.metadata("tbaa")?.get(1)?;
        if NUMBERS.contains(&first_text(accessed)?.as_str()) {
            return Some(Scalar::Number);
        }
        // LLVM 22 has a type for each kind of pointer, below this one.
        let parent = |&node: &Value| items(node).get(1).copied();
        let mut names = std::iter::successors(Some(accessed), parent).map_while(first_text);
        names.any(|name| name == "any pointer").then_some(Scalar::Pointer)
    }

    pub fn alias_tag(self) -> Option<AliasTag> {
        let [structure, accessed, offset, ..] = self.metadata("tbaa")?[..] else { return None };
        let is_bytes = |node| Some(first_text(node)? == "omnipotent char");
        let fields = if structure == accessed {
            Vec::new()
        } else {
            first_text(structure).map(|_| items(structure).split_off(1))?
        };
        let members = fields
            .chunks_exact(2)
            .map(|field| Some((field[1].as_int()?, is_bytes(field[0])?)))
            .collect::<Option<_>>()?;
        Some(AliasTag {
            is_bytes: is_bytes(accessed)?,
            structure,
            structure_name: first_text(structure)?,
            offset: offset.as_int()?,
            members,
        })
    }
}
