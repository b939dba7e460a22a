//! How hints are kept in the IR, in forms that survive inlining and LTO: properties of loops,
//! attributes of calls, and `llvm.var.annotation` on pointers. Fields are separated by tabs.

use crate::llvm::{Block, Builder, Function, Loop, Module, Opcode, Place, Value};
use crate::program::flow;
use kpn_hints::{Kind, Target, Touch};

const LOOP: &str = "kpn.hint\t";
const POINTER: &str = "kpn\t";
const EFFECTS: &str = "kpn-effects";
const ANNOTATION: &str = "llvm.var.annotation.p0.p0";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Promise {
    pub kind: Kind,
    /// Names the hint in messages, and joins its loops to its pointers.
    pub label: String,
}

impl Promise {
    pub(super) fn write(&self) -> String {
        format!("{}\t{}", self.kind.name(), self.label.replace(char::is_control, " "))
    }

    pub(super) fn read(text: &str) -> Option<Self> {
        let (kind, label) = text.split_once('\t')?;
        Some(Self { kind: Kind::named(kind)?, label: label.into() })
    }
}

#[derive(Clone)]
pub struct Mark {
    pub call: Value,
    pub promise: Promise,
    /// Which of the hint's variables it is.
    pub side: u32,
    /// Without this, the hint is about the whole object.
    pub bytes: Option<u64>,
}

impl Mark {
    pub fn of(call: Value) -> Option<Self> {
        let text = call.calls(ANNOTATION).then(|| call.operand(1).as_string())??;
        let (side, rest) = text.strip_prefix(POINTER)?.split_once('\t')?;
        let (bytes, promise) = rest.split_once('\t')?;
        Some(Self {
            call,
            promise: Promise::read(promise)?,
            side: side.parse().ok()?,
            bytes: bytes.parse().ok(),
        })
    }

    pub fn pointer(&self) -> Value {
        self.call.operand(0)
    }
}

pub fn mark_loop(of: Loop, promise: &Promise) {
    add_property(of, &format!("{LOOP}{}", promise.write()));
}

/// LLVM loses a loop's properties when it folds an empty latch into a `switch`, such as clang makes
/// for a `break` past a variable. A mark that says nothing keeps the latch.
pub fn add_property(of: Loop, property: &str) {
    of.add_property(property);
    let is_switch = |block: Block| block.terminator().is(Opcode::LLVMSwitch);
    for latch in flow::latches(of) {
        if latch.instructions().len() == 1 && latch.predecessors().into_iter().any(is_switch) {
            mark_place(
                latch.terminator(),
                &Promise { kind: Kind::LeaveAlone, label: String::new() },
            );
        }
    }
}

pub fn of_loop(of: Loop) -> Vec<Promise> {
    of.properties().iter().filter_map(|text| Promise::read(text.strip_prefix(LOOP)?)).collect()
}

pub fn promises(of: Loop, kind: Kind) -> bool {
    of_loop(of).iter().any(|promise| promise.kind == kind)
}

pub fn mark_pointer(
    before: Value,
    pointer: Value,
    promise: &Promise,
    side: u32,
    bytes: Option<u64>,
) {
    let builder = Builder::before(before);
    let (module, bytes) = (builder.module, bytes.map_or(String::new(), |bytes| bytes.to_string()));
    let (text, null) =
        (format!("{POINTER}{side}\t{bytes}\t{}", promise.write()), module.pointer().zero());
    let annotation = module.intrinsic("llvm.var.annotation", &[module.pointer(); 2]);
    let arguments = [pointer, module.add_text(&text), null, module.int(32).zero(), null];
    builder.call(annotation, &arguments).add_to_call(Place::Parameter(0), "nocapture");
}

pub fn mark_place(before: Value, promise: &Promise) {
    let module = before.block().expect("an instruction").function().module();
    mark_pointer(before, module.pointer().zero(), promise, 0, None);
}

pub fn in_function(function: Function) -> Vec<Mark> {
    let any = function.module().function(ANNOTATION).is_some();
    if any { function.instructions().filter_map(Mark::of).collect() } else { Vec::new() }
}

/// They would keep loops from being vectorised. Returns whether there were any.
pub fn erase(module: Module) -> bool {
    let calls = module.function(ANNOTATION).map_or(Vec::new(), |found| found.value().users());
    calls.into_iter().filter_map(Mark::of).map(|mark| mark.call.erase()).count() > 0
}

pub fn mark_call(call: Value, promise: &Promise, touches: &[Touch]) -> Result<(), String> {
    let module = call.block().expect("an instruction").function().module();
    for Touch { target, .. } in touches {
        if place(module, call, target).is_none() {
            let names = module.variables().into_iter().map(Value::name);
            return Err(match target {
                Target::Global(name) => {
                    format!("this file uses no global '{name}'{}", kpn_hints::nearest(name, names))
                }
                Target::Argument { .. } => format!("the call's arguments do not fit {target}"),
            });
        }
    }
    call.set_on_call(EFFECTS, &format!("{}\t{}", Touch::join(touches), promise.write()));
    Ok(())
}

/// What a hinted call may touch.
pub struct HintedAccess {
    pub pointer: Value,
    pub operand: Option<u32>,
    /// Their product is the bytes. Empty for the whole of a global.
    pub factors: Vec<Value>,
    pub writes: bool,
}

pub fn of_call(call: Value) -> Option<(Promise, Vec<HintedAccess>)> {
    let text = call.call_setting(EFFECTS)?;
    let ((touches, promise), module) = (text.split_once('\t')?, call.block()?.function().module());
    let allowance =
        |Touch { target, writes }| Some(HintedAccess { writes, ..place(module, call, &target)? });
    // A global that LLVM has dropped since is one that nothing here uses.
    let allowances = Touch::parse_all(touches).ok()?.into_iter().filter_map(|touch| {
        let is_global = matches!(touch.target, Target::Global(_));
        Some(allowance(touch)).filter(|found| found.is_some() || !is_global)
    });
    Some((Promise::read(promise)?, allowances.collect::<Option<_>>()?))
}

fn place(module: Module, call: Value, target: &Target) -> Option<HintedAccess> {
    let argument = |index: u32| call.arguments().get(index as usize).copied();
    let (pointer, operand, factors) = match *target {
        Target::Global(ref name) => (
            module.variables().into_iter().find(|global| global.name() == *name)?,
            None,
            Vec::new(),
        ),
        Target::Argument { index, count, bytes } => {
            let mut factors = vec![module.word().constant(bytes as i64)];
            if let Some(count) = count {
                factors.push(argument(count).filter(|count| count.ty().int_bits().is_some())?);
            }
            (argument(index).filter(|pointer| pointer.ty().is_pointer())?, Some(index), factors)
        }
    };
    Some(HintedAccess { pointer, operand, factors, writes: false })
}
