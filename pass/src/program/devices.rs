//! The devices that hints have named. Accesses to one keep their order, and two are independent.

use super::effects::{Effects, MemoryLocation, Opaque, OpaqueKind, Touch};
use super::{Program, libc};
use crate::llvm::{Module, Opcode, Value};
use kpn_hints::Device;
use kpn_network::{DeviceId, Effect, Interval};
use std::hash::{DefaultHasher, Hasher};

/// Named metadata, which a link concatenates.
const TABLE: &std::ffi::CStr = c"kpn.devices";
/// Tags: a digest of the device's name; its index; and the operands that point into its buffers.
const IN_DRIVER: &str = "kpn.driver";
const ASSIGNED: &str = "kpn.device";
const INTO_BUFFERS: &str = "kpn.device.operands";
const REGISTER: &str = "kpn.device.register";

pub fn declare(module: Module, device: &Device) {
    module.add_note(TABLE, &device.to_string());
}

pub(super) fn declared(module: Module) -> Vec<Device> {
    merged(module.notes(TABLE).iter().filter_map(|text| Device::parse(text).ok()))
}

/// One for each name, in the order in which they first come.
pub fn merged(devices: impl Iterator<Item = Device>) -> Vec<Device> {
    let mut all: Vec<Device> = Vec::new();
    for device in devices {
        match all.iter_mut().find(|known| known.name == device.name) {
            Some(known) => known.merge(device),
            None => all.push(device),
        }
    }
    all
}

/// Whether it is of a kind that drivers are made of, and that no analysis sees through.
pub fn is_outside_effect(instruction: Value) -> bool {
    let is_unseen = |call: Value| {
        libc::lookup(call).is_none()
            && super::known_callee(call).is_none()
            && !libc::is_hint(call)
            && !crate::lift::marker::is_marker(call)
    };
    instruction.is(Opcode::LLVMFence)
        || (instruction.is_access() && (instruction.is_volatile() || instruction.is_atomic()))
        || (instruction.is(Opcode::LLVMCall) && is_unseen(instruction))
}

fn digest(name: &str) -> i64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(name.as_bytes());
    hasher.finish() as i64
}

/// Where LLVM drops the mark, the instruction keeps its order with every device.
pub fn mark_in_driver(instruction: Value, device: &str) {
    instruction.set_tag(IN_DRIVER, Some(digest(device)));
}

/// Whether it calls one of the device's drivers, or was inlined from one.
pub fn is_of_driver(instruction: Value, device: &Device) -> bool {
    instruction.tag(IN_DRIVER).is_some_and(|tag| tag == digest(&device.name))
        || (is_outside_effect(instruction)
            && instruction.callee().is_some_and(|callee| device.calls.contains(&callee.name())))
}

/// In a region function. `None` keeps it in order with every device.
pub fn assign(instruction: Value, device: Option<DeviceId>, into_buffers: &[u32]) {
    instruction.set_tag(ASSIGNED, Some(device.map_or(-1, |it| it.as_u32().into())));
    let bits = into_buffers.iter().fold(0, |bits, &operand| bits | 1 << operand.min(62));
    instruction.set_tag(INTO_BUFFERS, Some(bits));
}

/// For an assigned access to bytes that only its device's instructions use. Their order is then all
/// that it needs, wherever its pointer may seem to lead.
pub fn mark_register(access: Value) {
    access.set_tag(REGISTER, Some(1));
}

pub fn is_assigned(instruction: Value) -> bool {
    instruction.tag(ASSIGNED).is_some_and(|index| index >= 0)
}

impl Program {
    pub fn device_effect(&self, instruction: Value) -> Option<Effect> {
        let index = instruction.tag(ASSIGNED).or_else(|| {
            let mut all = self.devices.iter();
            all.position(|it| is_of_driver(instruction, it)).map(|index| index as i64)
        })?;
        Some(
            u32::try_from(index)
                .map_or(Effect::Volatile, |it| Effect::Device(DeviceId::from_u32(it))),
        )
    }

    /// `plain` is what `instruction` would do if it belonged to no device.
    pub(super) fn on_device(
        &self,
        instruction: Value,
        effect: Effect,
        plain: Result<Effects, Opaque>,
    ) -> Result<Effects, Opaque> {
        use OpaqueKind::*;
        let mut effects = match plain {
            Ok(effects) => effects,
            Err(why) => match why.kind {
                Atomic if instruction.is(Opcode::LLVMFence) => Effects::default(),
                Atomic if instruction.is_access() => self.of_access(instruction).ok_or(why)?,
                Unseen(_) | NoBuiltin(_) | Replaceable(_) | Indirect | Assembly => {
                    Effects { touches: through_arguments(instruction), ..Effects::default() }
                }
                _ => return Err(why),
            },
        };
        effects.touches.retain(|_| instruction.tag(REGISTER).is_none());
        let into_buffers = instruction.tag(INTO_BUFFERS).unwrap_or(0);
        for touch in &mut effects.touches {
            if let MemoryLocation::At { operand, .. } = &mut touch.place {
                *operand = operand.filter(|&it| into_buffers >> it.min(62) & 1 == 0);
            }
        }
        effects.sets_errno |= is_outside_effect(instruction)
            && instruction.is_call()
            && !instruction.is_inline_assembly()
            && self.may_read_errno();
        Ok(Effects { effect, ..effects })
    }

    /// Firmware that never names it has no other file that would look.
    fn may_read_errno(&self) -> bool {
        !self.processor.is_bare_metal
            || self.module.variable("errno").is_some()
            || ["__errno", "perror"].iter().any(|name| self.module.function(name).is_some())
    }
}

/// A driver may read and write the objects that it is given.
pub fn through_arguments(call: Value) -> Vec<Touch> {
    let arguments = if call.is_call() { call.arguments() } else { Vec::new() };
    let pointers = arguments.into_iter().filter(|it| it.ty().is_pointer() && !it.is_zero());
    let both = |pointer| {
        let place = MemoryLocation::within(pointer, None, Interval::ALL);
        [false, true].map(|writes| Touch { place: place.clone(), writes, exact: false })
    };
    pointers.flat_map(both).collect()
}
