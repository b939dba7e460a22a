//! C++ exceptions. No task throws: a path that may is a side exit, like any other unknown call.
//!
//! The plain copy that finishes the iteration may then throw. The region function catches that, and
//! hands it to the host as the result of an exit, which leads to just after the host's landing pad.

use super::{Obstacle, region_loop};
use crate::edit::alternative;
use crate::llvm::{Builder, Function, Opcode, Place, Predicate, Value};
use crate::program::{Program, known_callee, libc, points_to};

/// A filter's number cannot be handed from one function to another.
pub(super) fn has_filter(pad: Value) -> bool {
    pad.operands().iter().any(|clause| !clause.ty().is_pointer())
}

/// Each function numbers the types that it catches in its own way. Between two, a type goes by its
/// place among the pad's clauses.
#[derive(Clone, Copy)]
pub enum Numbering {
    ToPlace,
    FromPlace,
}

/// `caught` is a value of `pad`.
pub fn renumber(builder: &Builder, pad: Value, caught: Value, way: Numbering) -> Value {
    let old = builder.field(caught, 1);
    let mut new = old.ty().zero();
    for (place, ty) in (1..).zip(pad.operands()).filter(|(_, ty)| !ty.is_zero()) {
        let (id, place) =
            (builder.intrinsic("llvm.eh.typeid.for", &[ty]), old.ty().constant(place));
        let (from, to) = match way {
            Numbering::ToPlace => (id, place),
            Numbering::FromPlace => (place, id),
        };
        new = builder.select(builder.compare(Predicate::LLVMIntEQ, old, from), to, new);
    }
    builder.with_field(caught, 1, new)
}

/// Makes calls of the loop's invokes whose callees cannot throw.
pub(super) fn drop_needless_edges(program: &Program, function: Function) -> Result<(), Obstacle> {
    let cannot_throw = |&invoke: &Value| match known_callee(invoke) {
        Some(callee) => program.summary(callee).is_ok_and(|summary| !summary.bails_out),
        None => libc::lookup(invoke).is_some_and(|call| !call.may_throw),
    };
    let invokes: Vec<Value> = region_loop(function).map(|(_analyses, of)| {
        of.instructions().filter(|it| it.is(Opcode::LLVMInvoke)).filter(cannot_throw).collect()
    })?;
    if !invokes.is_empty() {
        invokes.into_iter().for_each(Value::change_to_call);
        function.optimise("simplifycfg");
    }
    Ok(())
}

/// Leaves `operator new` only to throw, where the form that does not has failed.
pub(super) fn allocate_without_throwing(new: Value) {
    let name = format!("{}RKSt9nothrow_t", new.callee().expect("a direct call").name());
    let block = std::cell::Cell::new(None);
    let succeeds = |builder: &Builder| {
        let tag = builder.module.declare_variable("_ZSt7nothrow", builder.module.int(8));
        let call = builder.call_named(&name, new.ty(), &[new.operand(0), tag]);
        ["builtin", "nounwind"].iter().for_each(|it| call.add_to_call(Place::Whole, it));
        call.set_tag(points_to::SITE, new.tag(points_to::SITE));
        block.set(Some(call));
        builder.is_not_zero(call)
    };
    alternative(new, succeeds, |_| block.get().expect("a block"));
}
