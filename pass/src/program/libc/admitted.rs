//! The entries for calls that count as unknown until the lifter admits them to a region.

use super::{Bytes, Call, Returns, Stream, is_from_library};
use crate::llvm::{Module, Value};
use kpn_network::Effect;

const ADMITTED: &str = "kpn-admitted";
/// Starts the name of a function that takes a string, and hands the other arguments on.
pub const IN_STRING: &str = "kpn.in_string.";

/// Each with the number of its arguments.
const CANDIDATES: &[(&str, usize)] = &[
    ("fopen", 2),
    ("fopen64", 2),
    ("fclose", 1),
    ("fseek", 3),
    ("fseeko", 3),
    ("fseeko64", 3),
    ("ftell", 1),
    ("ftello", 1),
    ("ftello64", 1),
    ("rewind", 1),
    ("qsort", 4),
    ("srand", 1),
    ("srandom", 1),
    ("srand48", 1),
    ("time", 1),
    ("strtok", 2),
    ("strtok_r", 3),
    ("lgamma", 1),
    ("lgammaf", 1),
    ("lgammal", 1),
];

pub fn is_candidate(call: Value) -> bool {
    call.callee().is_some_and(|callee| {
        let name = callee.name();
        !callee.has_body()
            && CANDIDATES.contains(&(&name, call.arguments().len()))
            && callee.module().triple().contains("linux")
            && is_from_library(call, &name)
    })
}

pub fn admit(call: Value) {
    call.set_on_call(ADMITTED, "yes");
}

/// A call is admitted to one region. To any later analysis of the tasks it is unknown again.
pub fn forget(module: Module) {
    let callees = CANDIDATES.iter().filter_map(|(name, _)| module.function(name));
    let users = callees.flat_map(|callee| callee.value().users());
    users.filter(|user| user.is_call()).for_each(|call| call.unset_on_call(ADMITTED));
}

impl Call {
    pub(super) fn admitted(self, name: &str) -> Option<Self> {
        self.call.call_setting(ADMITTED)?;
        let hidden = Self { effect: Effect::Hidden, nanoseconds: 200.0, ..self.clone() };
        let on_file = |nanoseconds| {
            let file = self.argument(0).filter(|file| file.ty().is_pointer())?;
            let is_output = super::table::is_written_here(self.call);
            let effect = if is_output { Effect::Output } else { Effect::Input };
            Some(Self {
                effect,
                stream: Some(Stream::File(file)),
                sets_errno: true,
                nanoseconds,
                ..self.clone()
            })
        };
        match name {
            "fopen" | "fopen64" => {
                let (effect, returns) = (Effect::Input, Returns::File);
                Self { effect, returns, sets_errno: true, nanoseconds: 3000.0, ..self }
                    .reading(0, &[])?
                    .reading(1, &[])
            }
            "fclose" => on_file(1500.0),
            "fseek" | "fseeko" | "fseeko64" | "ftell" | "ftello" | "ftello64" => on_file(300.0),
            // A journal has nowhere to keep the outcome of a call without a result.
            "rewind" => on_file(300.0).filter(|call| call.effect == Effect::Input),
            "srand" | "srandom" => {
                Some(Self { effect: Effect::Random, has_movable_state: true, ..hidden })
            }
            "srand48" => Some(Self { effect: Effect::Random, ..hidden }),
            "time" if self.argument(0)?.is_zero() => Some(hidden),
            "time" => {
                let bytes = self.call.ty().int_bits()? / 8;
                hidden.touching(0, true, Bytes::Fixed(bytes.into()), true)
            }
            "qsort" => {
                let bytes = self.product(&[1, 2])?;
                let count =
                    self.argument(1)?.as_int().map_or(kpn_network::TYPICAL_SIZE, |it| it as f64);
                let nanoseconds = 30.0 + 5.0 * count * count.max(2.0).log2();
                Self { compares: Some((3, 2)), sets_errno: true, nanoseconds, ..self }
                    .touching(0, false, bytes.clone(), false)?
                    .touching(0, true, bytes, false)
            }
            _ => None,
        }
    }

    /// `strtok` or `strtok_r`, after the string that it works on.
    pub(super) fn in_string(self) -> Option<Self> {
        let call =
            Self { returns: Returns::IntoFirst, keeps_first: true, nanoseconds: 20.0, ..self };
        let call = call.changing(0)?.reading(0, &[])?.reading(2, &[])?;
        let Some(cursor) = call.argument(3) else {
            return Some(Self { effect: Effect::Hidden, ..call });
        };
        let bytes = Bytes::Fixed(call.call.block()?.function().module().size_of(cursor.ty()));
        match call.argument(1) != call.argument(0) {
            true => call.touching(3, false, bytes.clone(), true)?.touching(3, true, bytes, true),
            false => call.touching(3, true, bytes, true),
        }
    }
}
