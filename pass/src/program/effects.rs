//! What one instruction does, in the same terms for loads, stores and every kind of call.

use super::libc::{self, Bytes, Returns, Stream};
use super::points_to::Targets;
use super::{Program, known_callee};
use crate::hints::marks::{self, HintedAccess};
use crate::llvm::{Location, Opcode, Predicate, Value};
use kpn_network::{Effect, Interval};

#[derive(Clone)]
pub enum MemoryLocation {
    /// From a pointer that is at hand; `operand` says where, if replacing it moves the access.
    At { pointer: Value, operand: Option<u32>, start: Interval, bytes: Bytes },
    /// Through pointers that a callee finds in memory.
    Somewhere(Targets, Option<Reached>),
}

/// `bytes` from the pointer that is found by loading one at each offset of `loads` in turn.
#[derive(Clone)]
pub struct Reached {
    pub from: Value,
    pub loads: Vec<i128>,
    pub bytes: Interval,
}

impl MemoryLocation {
    pub fn within(pointer: Value, operand: Option<u32>, range: Interval) -> Self {
        let (start, bytes) =
            range.len().map_or((range, 1), |bytes| (Interval::point(range.low), bytes as u64));
        Self::At { pointer, operand, start, bytes: Bytes::Fixed(bytes) }
    }
}

#[derive(Clone)]
pub struct Touch {
    pub place: MemoryLocation,
    pub writes: bool,
    /// All of the bytes are touched.
    pub exact: bool,
}

impl Touch {
    /// Any bytes of those objects may change.
    pub fn changing(targets: Targets) -> Self {
        Self { place: MemoryLocation::Somewhere(targets, None), writes: true, exact: false }
    }
}

#[derive(Clone, Default)]
pub struct Effects {
    pub touches: Vec<Touch>,
    pub effect: Effect,
    pub sets_errno: bool,
    /// It is a call, and all this holds only if it takes no cold path.
    pub bails_out: bool,
}

/// Something that tasks cannot run, so that the network has to drain first.
#[derive(Clone)]
pub struct Opaque {
    pub kind: OpaqueKind,
    pub at: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OpaqueKind {
    /// A function whose body is in another file.
    Unseen(String),
    /// The same, where a flag says that libc's names may mean something else.
    NoBuiltin(String),
    /// A function whose body a linker may replace.
    Replaceable(String),
    /// Input, output or thread-local state in a function that cannot be inlined.
    Buried,
    Indirect,
    Assembly,
    Atomic,
    /// Such as that of `__seg_fs`, which differs from thread to thread.
    AddressSpace,
    Errno,
    Stack,
    Exception,
}

impl Program {
    pub fn effects(&self, instruction: Value) -> Result<Effects, Opaque> {
        let plain = self.plain_effects(instruction);
        match self.device_effect(instruction) {
            Some(effect) => self.on_device(instruction, effect, plain),
            None => plain,
        }
    }

    fn plain_effects(&self, instruction: Value) -> Result<Effects, Opaque> {
        use Opcode::*;
        let opaque = |kind| Err(Opaque { kind, at: instruction.location() });
        match instruction.opcode().expect("an instruction") {
            _ if names_thread_local(instruction) => opaque(OpaqueKind::Buried),
            _ if instruction
                .operands()
                .iter()
                .any(|it| it.ty().is_pointer() && it.ty() != self.module.pointer()) =>
            {
                opaque(OpaqueKind::AddressSpace)
            }
            LLVMLoad | LLVMStore if instruction.is_atomic() => opaque(OpaqueKind::Atomic),
            LLVMLoad | LLVMStore => {
                self.of_access(instruction).map_or_else(|| opaque(OpaqueKind::Stack), Ok)
            }
            LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence => opaque(OpaqueKind::Atomic),
            LLVMVAArg => opaque(OpaqueKind::Stack),
            LLVMInvoke | LLVMLandingPad | LLVMResume => opaque(OpaqueKind::Exception),
            _ if instruction.is_inline_assembly() => opaque(OpaqueKind::Assembly),
            LLVMCall => match (
                libc::lookup(instruction),
                known_callee(instruction),
                instruction.called().as_function(),
            ) {
                (Some(call), ..) if call.may_throw => opaque(OpaqueKind::Exception),
                (Some(call), ..) if call.returns == Returns::Errno => opaque(OpaqueKind::Errno),
                (Some(call), ..) => {
                    let mut effects = of_libc(instruction, &call);
                    effects.touches.extend(self.unnamed_by(&call));
                    if let Some(comparing) = call.compares {
                        let Some(()) = self.add_comparisons(instruction, comparing, &mut effects)
                        else {
                            return opaque(OpaqueKind::Indirect);
                        };
                    }
                    Ok(effects)
                }
                (_, Some(callee), _) => Ok(self.summary_at(instruction, callee)?.at(instruction)),
                _ if let Some((_, allowances)) = marks::of_call(instruction) => Ok(Effects {
                    touches: allowances.into_iter().map(allowed).collect(),
                    ..Effects::default()
                }),
                (.., Some(callee))
                    if callee.name().starts_with("llvm.stack")
                        || callee.name().starts_with("llvm.va_") =>
                {
                    opaque(OpaqueKind::Stack)
                }
                (.., Some(callee)) if callee.has_body() => {
                    opaque(OpaqueKind::Replaceable(callee.name()))
                }
                (.., Some(callee)) if instruction.is_no_builtin() => {
                    opaque(OpaqueKind::NoBuiltin(callee.name()))
                }
                (.., Some(callee)) => opaque(OpaqueKind::Unseen(callee.name())),
                _ => opaque(OpaqueKind::Indirect),
            },
            _ => Ok(Effects::default()),
        }
    }

    /// The program's memory that a call of libc uses without being given it.
    fn unnamed_by(&self, call: &libc::Call) -> Option<Touch> {
        let is_called = |name: &&str| self.module.function(name).is_some();
        if call.has_movable_state && ["initstate", "setstate"].iter().any(is_called) {
            return Some(Touch::changing(Targets::unknown()));
        }
        if call.fills_line {
            return Some(Touch::changing(self.points_to().lines()));
        }
        let Stream::Standard(name) = call.stream? else { return None };
        let is_assigned =
            |variable: &Value| variable.users().iter().any(|user| !user.is(Opcode::LLVMLoad));
        let place = MemoryLocation::At {
            pointer: self.module.variable(name).filter(is_assigned)?,
            operand: None,
            start: Interval::point(0),
            bytes: Bytes::Fixed(self.module.size_of(self.module.pointer())),
        };
        Some(Touch { place, writes: false, exact: true })
    }

    /// Of a load or a store, atomic or not.
    pub fn of_access(&self, instruction: Value) -> Option<Effects> {
        let (operand, data) = match instruction.is(Opcode::LLVMLoad) {
            true => (0, instruction),
            false => (1, instruction.operand(0)),
        };
        let bytes =
            data.ty().is_storable().then(|| Bytes::Fixed(self.module.stored_size_of(data.ty())))?;
        let volatile = instruction.is_volatile();
        let place = MemoryLocation::At {
            pointer: instruction.operand(operand),
            operand: (!volatile).then_some(operand),
            start: Interval::point(0),
            bytes,
        };
        let touches = vec![Touch { place, writes: operand == 1, exact: true }];
        Some(Effects {
            touches,
            effect: if volatile { Effect::Volatile } else { Effect::None },
            ..Effects::default()
        })
    }
}

fn allowed(HintedAccess { pointer, operand, factors, writes }: HintedAccess) -> Touch {
    let bytes = if factors.is_empty() { Bytes::Unbounded } else { Bytes::Product(factors) };
    let place = MemoryLocation::At { pointer, operand, start: Interval::point(0), bytes };
    Touch { place, writes, exact: false }
}

fn of_libc(instruction: Value, call: &libc::Call) -> Effects {
    let tests_for_null = |user: &Value| {
        matches!(user.predicate(), Some(Predicate::LLVMIntEQ | Predicate::LLVMIntNE))
            && user.operand(1).is_zero()
    };
    let reveals_address = call.effect == Effect::Heap
        || call.stores_end
        || call.keeps_first
        || (call.returns == Returns::IntoFirst && !instruction.users().iter().all(tests_for_null));
    let touch = |buffer: &libc::Buffer| Touch {
        place: MemoryLocation::At {
            pointer: instruction.operand(buffer.argument),
            operand: (!reveals_address || (call.keeps_first && buffer.argument > 0))
                .then_some(buffer.argument),
            start: Interval::point(0),
            bytes: buffer.bytes.clone(),
        },
        writes: buffer.writes,
        exact: buffer.exact,
    };
    Effects {
        touches: call.buffers.iter().map(touch).collect(),
        effect: call.effect,
        sets_errno: call.sets_errno,
        bails_out: false,
    }
}

/// A task would get its own thread's copy. Addresses that are taken by the intrinsic are hoisted.
fn names_thread_local(user: Value) -> bool {
    let is_or_holds = |operand: Value| {
        operand.is_thread_local()
            || (operand.is_constant() && !operand.is_global() && names_thread_local(operand))
    };
    !user.calls("llvm.threadlocal.address.p0") && user.operands().into_iter().any(is_or_holds)
}
