//! Tells which device each instruction of a region function belongs to.

mod names;
mod proposal;

pub use proposal::{Caution, Proposal};

use super::origins::Origins;
use super::{Boundary, LiftRequest, Obstacle, region_loop};
use crate::llvm::{Builder, Function, Loop, Opcode, Value};
use crate::program::{Program, devices, flow, libc};
use cranelift_entity::{EntityRef, PrimaryMap};
use kpn_hints::Device;
use kpn_network::DeviceId;
use names::Names;
use std::collections::HashMap;

const BARRIERS: [&str; 7] = ["nop", "pause", "yield", "fence", "dmb", "dsb", "isb"];
/// An interrupt ends these only on the core that it is sent to.
const SLEEPS: [&str; 2] = ["wfi", "wfe"];

pub(super) fn assign(
    program: &Program,
    function: Function,
    boundary: &mut Boundary,
    request: &mut LiftRequest,
) -> Result<(), Obstacle> {
    if program.devices.is_empty() && request.proposes.is_none() {
        return Ok(());
    }
    let (analyses, of) = region_loop(function)?;
    let blocks = flow::ordered(&analyses, Some(of), of.header());
    let code: Vec<Value> = blocks.iter().flat_map(|block| block.instructions()).collect();
    let origins = Origins::new(program, function, boundary);
    let names = Names::new(program, &analyses, boundary, &origins);
    let mut all = program.devices.clone();
    if let Some(caution) = request.proposes {
        let proposal = proposal::make(program, &names, (&analyses, of), &code, caution);
        let proposal = request.proposal.insert(proposal.ok_or(Obstacle::Unstructured)?);
        all = devices::merged(
            all.into_iter().chain(proposal.hints.iter().filter_map(|it| it.device.clone())),
        );
    }

    let mut owners = HashMap::new();
    for &instruction in &code {
        let (mut found, mut into_buffers) = (Vec::new(), Vec::new());
        let uses = names.of(instruction);
        for (index, device) in all.iter().enumerate() {
            let own: Vec<_> = uses.iter().filter(|it| it.is_of(device)).collect();
            into_buffers.extend(own.iter().filter_map(|it| it.operand));
            if !own.is_empty() || devices::is_of_driver(instruction, device) {
                found.push(DeviceId::new(index));
            }
        }
        // The runtime has its own rules for streams.
        if found.is_empty() || libc::lookup(instruction).is_some_and(|it| it.stream.is_some()) {
            continue;
        }
        let owner = Some(found[0]).filter(|_| found.len() == 1);
        devices::assign(instruction, owner, &into_buffers);
        owners.extend(owner.map(|owner| (instruction, owner)));
        if instruction.is_access() {
            let is_own = |id: DeviceId| uses.iter().all(|it| it.is_only_of(&all[id.index()]));
            if instruction.is_volatile() && owner.is_some_and(is_own) {
                devices::mark_register(instruction);
            }
            instruction.volatile();
        }
    }
    let loop_of = |it: Value| it.block().and_then(|block| analyses.loop_for(block));
    let sleepers = share_barriers(
        &code,
        &owners,
        |it| loop_of(it).filter(|&inner| inner != of),
        |id| all[id.index()].core.is_some(),
    );
    let describe = |(index, device): (usize, &Device)| kpn_network::Device {
        name: device.name.clone(),
        core: device.core.or(sleepers.contains(&DeviceId::new(index)).then_some(0)),
        batch: device.batch.map_or(1, u32::from),
    };
    boundary.devices = PrimaryMap::from_iter(all.iter().enumerate().map(describe));
    Ok(())
}

/// The instructions of a fence, or of assembly that only orders memory or waits.
fn barrier_words(instruction: Value) -> Option<Vec<String>> {
    let words: Vec<String> = match instruction.assembly() {
        _ if instruction.is(Opcode::LLVMFence) => Vec::new(),
        Some(text) if instruction.ty().is_void() && instruction.arguments().is_empty() => {
            let lines = text.split(['\n', ';']);
            lines.filter_map(|it| Some(it.split_whitespace().next()?.to_lowercase())).collect()
        }
        Some(_) => return None,
        None => {
            let name = instruction.callee()?.name();
            let word = name.strip_prefix("llvm.arm.").or(name.strip_prefix("llvm.aarch64."))?;
            vec![if word == "hint" { SLEEPS[0] } else { word }.into()]
        }
    };
    let is_known = |word: &String| BARRIERS.iter().chain(&SLEEPS).any(|it| it == word);
    words.iter().all(is_known).then_some(words)
}

/// A barrier goes to the device before it and to the one after it, as it may serve either. A sleep
/// goes to the device that its loop polls. Returns the devices that sleep.
fn share_barriers(
    code: &[Value],
    owners: &HashMap<Value, DeviceId>,
    inner_loop: impl Fn(Value) -> Option<Loop>,
    is_pinned: impl Fn(DeviceId) -> bool,
) -> Vec<DeviceId> {
    let (mut sleepers, mut needless) = (Vec::new(), Vec::new());
    for (at, &barrier) in code.iter().enumerate() {
        let Some(words) = barrier_words(barrier) else { continue };
        let sleeps = words.iter().any(|word| SLEEPS.contains(&word.as_str()));
        let owner = |it: &Value| owners.get(it).copied();
        // Round the end of the unit, the last device comes before the first.
        let around = || code[at..].iter().chain(&code[..at]);
        let polled = inner_loop(barrier).and_then(|of| of.instructions().find_map(|it| owner(&it)));
        // An interrupt may not reach the core of a later device, and there polling alone will do.
        if sleeps
            && polled.is_some_and(|it| Some(it) != code.iter().find_map(owner) && !is_pinned(it))
        {
            needless.push(barrier);
            continue;
        }
        let mut own = match owner(&barrier) {
            Some(known) => vec![known],
            None if sleeps => Vec::from_iter(polled.or(around().find_map(owner))),
            None => {
                around().find_map(owner).into_iter().chain(around().rev().find_map(owner)).collect()
            }
        };
        own.dedup();
        for (index, &device) in own.iter().enumerate() {
            let copy = if index == 0 { barrier } else { Builder::before(barrier).copy(barrier) };
            devices::assign(copy, Some(device), &[]);
        }
        sleepers.extend(own.into_iter().filter(|_| sleeps));
    }
    needless.into_iter().for_each(Value::erase);
    sleepers
}
