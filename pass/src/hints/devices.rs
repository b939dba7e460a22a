//! Records a `device` hint in the module, while its drivers are still functions of their own.

use super::marks::{self, Promise};
use super::source_name;
use crate::llvm::{Function, Module, Place, Value};
use crate::program::devices::{self, is_outside_effect};
use crate::program::flow;
use kpn_hints::{Bytes, Device, Touch};

/// Of what is inlined into a driver, so that its helpers' accesses are known to be its own.
const MOST_DEPTH: usize = 8;
const MOST_INSTRUCTIONS: usize = 4000;

/// `touches` are what its calls do with their arguments.
pub(super) fn record(
    module: Module,
    mut device: Device,
    promise: &Promise,
    touches: &[Touch],
) -> Result<(), String> {
    let drivers: Vec<Function> = device.calls.iter().filter_map(|it| module.function(it)).collect();
    for driver in drivers {
        if driver.has_body() {
            adopt(driver, &mut device);
        }
        let calls = driver.value().users().into_iter().filter(|it| it.callee() == Some(driver));
        for call in calls.filter(|_| !touches.is_empty()) {
            marks::mark_call(call, promise, touches)?;
        }
    }
    devices::declare(module, &device);
    Ok(())
}

/// Gives the device all that a driver's body uses.
fn adopt(driver: Function, device: &mut Device) {
    let is_helper = |callee: Function| {
        callee.value().is_definitive()
            && callee != driver
            && !callee.has(Place::Whole, "noinline")
            && callee.setting("target-features") == driver.setting("target-features")
            && callee.is_inline_viable()
    };
    for _ in 0..MOST_DEPTH {
        let calls = driver.instructions().filter(|it| it.callee().is_some_and(is_helper));
        for call in calls.collect::<Vec<_>>() {
            if driver.instructions().count() < MOST_INSTRUCTIONS {
                call.inline();
            }
        }
    }
    for instruction in driver.instructions().filter(|&it| is_outside_effect(it)) {
        devices::mark_in_driver(instruction, &device.name);
    }
    let constants = driver.instructions().flat_map(Value::operands).filter(|it| it.is_constant());
    let parts = |it: Value| if it.is_global() { Vec::new() } else { it.operands() };
    let used = flow::reachable(constants, parts);
    let variables = driver.module().variables().into_iter();
    let own = variables.filter(|it| used.contains(it) && !it.is_read_only());
    device.buffers.extend(own.filter_map(|it| Bytes::parse(&source_name(it)).ok()));
}
