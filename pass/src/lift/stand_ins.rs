//! In a trial, a harmless call stands in for what most iterations would drain for. It has the same
//! operands and result, so the values that flow through it still count as dependences.

use super::side_exits::{USUAL, find_opaque};
use super::{Boundary, Lifted, Obstacle, region_loop};
use crate::hints::marks::{self, Promise};
use crate::llvm::{Builder, Function, Value};
use crate::program::cost::{self, Profile};
use crate::program::effects::{Opaque, OpaqueKind};
use crate::program::{Program, known_callee, libc};
use kpn_hints::Kind;
use kpn_network::Region;

/// Each stand-in's tag has the nanoseconds of what it stands for.
const STAND_IN: &str = "kpn.stand_in";

/// Returns what they stand for.
pub(super) fn insert(
    program: &Program,
    function: Function,
    boundary: &Boundary,
) -> Result<Vec<Obstacle>, Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let profile = Profile::of(program, function, &analyses);
    let mut opaque = find_opaque(program, function, boundary, of);
    // A callee's own accesses would be lost with it.
    opaque.retain(|(it, why)| {
        profile.chance(it.block().expect("an instruction"), of) >= USUAL
            && known_callee(*it).is_none()
            && !matches!(why.kind, OpaqueKind::Stack | OpaqueKind::Exception)
    });
    drop(analyses);
    let stand_for = |(instruction, mut why): (Value, Opaque)| {
        if let OpaqueKind::NoBuiltin(name) = &why.kind {
            // This gives the name the meaning that it has without the flag, if it has any.
            libc::keep_unfolded(instruction);
            if libc::lookup(instruction).is_some() {
                return Obstacle::Opaque(why);
            }
            why.kind = OpaqueKind::Unseen(name.clone());
        }
        replace(program, instruction);
        Obstacle::Opaque(why)
    };
    Ok(opaque.into_iter().map(stand_for).collect())
}

fn replace(program: &Program, instruction: Value) {
    let module = program.module;
    let mut operands =
        if instruction.is_call() { instruction.arguments() } else { instruction.operands() };
    let is_plain = |it: &Value| it.ty().is_storable() && !it.ty().is_pointer();
    operands.retain(|it| !it.is_constant() && (is_plain(it) || it.ty() == module.pointer()));
    let name = format!("{STAND_IN}.{}", module.functions().len());
    let call = Builder::before(instruction).call_named(&name, instruction.ty(), &operands);
    let promise = Promise { kind: Kind::Effects, label: String::new() };
    marks::mark_call(call, &promise, &[]).expect("no bytes to find");
    let cost = cost::of_instruction(program, instruction).ceil();
    call.set_tag(STAND_IN, Some(cost as i64));
    if !instruction.ty().is_void() {
        instruction.replace_uses(call);
    }
    instruction.erase();
}

pub(super) fn describe(lifted: &Lifted, region: &mut Region) {
    for (id, instruction) in lifted.instructions.iter() {
        let Some(cost) = instruction.tag(STAND_IN) else { continue };
        let statement = &mut region.statements[id];
        // So some task runs it, even if nothing uses its result.
        statement.sets_errno = true;
        statement.cost = cost as f64;
    }
}
