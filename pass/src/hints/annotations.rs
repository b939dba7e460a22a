//! Turns the macros of `include/kpn.h` into marks.

use super::marks::{self, Promise};
use super::numbering::Loops;
use crate::llvm::{Function, Module, Opcode, Value};
use kpn_hints::{Device, Kind, Touch};

/// A call with the text `kpn:KIND:SIDE:DETAIL`, whose operand is a pointer or 0.
struct Annotation {
    call: Value,
    kind: Kind,
    side: u32,
    detail: String,
}

impl Annotation {
    fn of(call: Value) -> Option<Self> {
        call.callee().filter(|callee| callee.name().starts_with("llvm.annotation."))?;
        let text = call.operand(1).as_string()?;
        let ["kpn", kind, side, detail] = text.splitn(4, ':').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            call,
            kind: Kind::named(kind)?,
            side: side.parse().ok()?,
            detail: detail.into(),
        })
    }

    fn promise(&self, function: Function) -> Promise {
        let subject =
            if self.detail.is_empty() { String::new() } else { format!(" for '{}'", self.detail) };
        let line = self.call.operand(3).as_int().unwrap_or(0);
        let label = format!(
            "the {} hint{subject} at line {line} in '{}'",
            self.kind.name(),
            function.name()
        );
        Promise { kind: self.kind, label }
    }

    fn apply(
        &self,
        loops: &Loops,
        promise: &Promise,
        devices: &mut Vec<(Device, Promise)>,
    ) -> Result<(), String> {
        let block = self.call.block().expect("an instruction");
        match self.kind {
            Kind::Cut => marks::mark_place(self.call, promise),
            Kind::Device => devices.push((Device::parse(&self.detail)?, promise.clone())),
            Kind::Effects => {
                let mut rest = std::iter::successors(self.call.next(), |it| it.next());
                let is_own =
                    |call: &Value| call.is_call() && !call.called().name().starts_with("llvm.");
                let call = rest.find(is_own).ok_or("no call follows it")?;
                marks::mark_call(call, promise, &Touch::parse_all(&self.detail)?)?;
            }
            _ => {
                marks::mark_loop(
                    loops.analyses.loop_for(block).ok_or("it is in no loop")?,
                    promise,
                );
                let address = self.call.operand(0);
                if address.is(Opcode::LLVMPtrToInt) {
                    let pointer = address.operand(0);
                    marks::mark_pointer(self.call, pointer, promise, self.side, None);
                }
            }
        }
        Ok(())
    }
}

/// Returns the warnings, or `None` if the module has no annotation.
pub(super) fn translate(module: Module) -> Option<Vec<(Function, String)>> {
    let functions = module.functions();
    functions.iter().find(|function| function.name().starts_with("llvm.annotation."))?;
    let (mut mistakes, mut devices) = (Vec::new(), Vec::new());
    for function in functions.into_iter().filter(|function| function.has_body()) {
        let annotations: Vec<Annotation> =
            function.instructions().filter_map(Annotation::of).collect();
        let loops = std::cell::LazyCell::new(|| Loops::of(function));
        for annotation in annotations {
            let promise = annotation.promise(function);
            if let Err(cause) = annotation.apply(&loops, &promise, &mut devices) {
                mistakes.push((function, format!("{} matches nothing: {cause}", promise.label)));
            }
            // As an integer, the address would seem to escape.
            let address = annotation.call.operand(0);
            annotation.call.replace_uses(address);
            annotation.call.erase();
            if address.is_instruction() && address.users().is_empty() {
                address.erase();
            }
        }
    }
    // This inlines, so no handle to a loop or an annotation may be left.
    for (device, promise) in devices {
        super::devices::record(module, device, &promise, &[]).expect("no effects to misfit");
    }
    Some(mistakes)
}
