//! Members of structures, which only clang's unoptimised IR tells apart.
//!
//! A member is called `structure.member@OFFSET/SIZE`. The offset, with the structure's size as a
//! check, stands in for the name where there is no debug information.

use crate::llvm::{Function, Module, Opcode, Type, Value};
use kpn_hints::{nearest, without_layout};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const NAME_TAG: &str = "kpn.member";
const SIZE_TAG: &str = "kpn.structure";

/// The address of a member, in one place of the code.
pub(super) struct Field {
    pub address: Value,
    pub ty: Type,
    structure: String,
    offset: u64,
    structure_bytes: u64,
}

fn fields(module: Module, functions: &[Function]) -> Vec<Field> {
    let field = |address: Value| {
        let (structure, [_, _, field]) = (address.indexed_type(), &address.operands()[..]) else {
            return None;
        };
        let (name, field) = (structure.structure_name()?, field.as_int()? as u32);
        Some(Field {
            address,
            ty: structure.fields()[field as usize],
            structure: name,
            offset: module.field_offset(structure, field),
            structure_bytes: module.size_of(structure),
        })
    };
    let instructions = functions.iter().flat_map(|function| function.instructions());
    instructions.filter(|it| it.is(Opcode::LLVMGetElementPtr)).filter_map(field).collect()
}

fn structure_of(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

pub(super) fn named(
    module: Module,
    functions: &[Function],
    full: &str,
) -> Result<Vec<Field>, String> {
    let (members, name) = (module.members(), without_layout(full));
    let layout = || {
        let (offset, size) = full.split_once('@')?.1.split_once('/')?;
        Some((offset.trim().parse().ok()?, size.trim().parse().ok()?))
    };
    let (offset, size) = match members.iter().find(|(known, _)| known == name) {
        Some(&(_, offset)) => (offset, None),
        None if members.is_empty() => {
            layout().map(|(offset, size): (u64, u64)| (offset, Some(size))).ok_or(format!(
                "no structure has a member '{name}'; members have names only with -g"
            ))?
        }
        None => {
            let nearest = nearest(name, members.iter().map(|(known, _)| known));
            return Err(format!("no structure has a member '{name}'{nearest}"));
        }
    };
    let mut found = fields(module, functions);
    found.retain(|it| it.structure == structure_of(name) && it.offset == offset);
    match found.first() {
        None => Err(format!("nothing uses '{name}' through a pointer or a local variable")),
        Some(first) if size.is_some_and(|size| size != first.structure_bytes) => {
            Err(format!("the structure's size has changed, so '{name}' is found only with -g"))
        }
        Some(_) => Ok(found),
    }
}

fn digest(name: &str) -> i64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(name) as i64
}

/// Labels each access to a member that is a pointer. Unlike marks, tags change no optimisation.
pub(super) fn tag(module: Module, functions: &[Function]) {
    let members = module.members();
    let names: HashMap<(&str, u64), &String> =
        members.iter().map(|(name, offset)| ((structure_of(name), *offset), name)).collect();
    for field in fields(module, functions).into_iter().filter(|field| field.ty.is_pointer()) {
        let Some(name) = names.get(&(&field.structure, field.offset)) else { continue };
        let is_of_it = |it: &Value| it.is_access() && it.operands().last() == Some(&field.address);
        for access in field.address.users().into_iter().filter(is_of_it) {
            access.set_tag(NAME_TAG, Some(digest(name)));
            access.set_tag(SIZE_TAG, Some(field.structure_bytes as i64));
        }
    }
}

/// The loads of members that are pointers, in optimised code, with the members' names.
pub fn loads(module: Module, functions: &[Function]) -> Vec<(Value, String)> {
    let members: HashMap<i64, (String, u64)> =
        module.members().into_iter().map(|member| (digest(&member.0), member)).collect();
    let tagged = |access: Value| {
        let (name, offset) = members.get(&access.tag(NAME_TAG)?)?;
        Some(format!("{name}@{offset}/{}", access.tag(SIZE_TAG)?))
    };
    // LLVM drops our tags where it merges loads, but keeps its own.
    let kind = |access: Value| access.alias_tag().map(|tag| (tag.structure, tag.offset));
    let accesses = || functions.iter().flat_map(|it| it.instructions()).filter(|it| it.is_access());
    let mut names = HashMap::new();
    for access in accesses() {
        let is_member = access.alias_tag().is_some_and(|tag| !tag.members.is_empty());
        if let Some((kind, name)) = kind(access).filter(|_| is_member).zip(tagged(access)) {
            names.entry(kind).or_insert(Some(name.clone())).take_if(|known| *known != name);
        }
    }
    let named =
        |load: Value| Some((load, tagged(load).or_else(|| names.get(&kind(load)?)?.clone())?));
    accesses()
        .filter(|it| it.is(Opcode::LLVMLoad) && it.ty() == module.pointer())
        .filter_map(named)
        .collect()
}
