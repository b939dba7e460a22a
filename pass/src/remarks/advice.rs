//! The hint that would lift a refusal, if it were true.

use crate::hints::numbering::name_at;
use crate::hints::{allocation_name, source_name};
use crate::lift::{Lifted, Obstacle};
use crate::llvm::Location;
use crate::program::effects::{Opaque, OpaqueKind};
use crate::select::Outcome;
use kpn_hints::{Hint, Kind};
use kpn_network::{BaseId, Cause, Refusal, Region};

pub(super) fn hint(outcome: &Outcome, of: Option<Location>) -> Option<Hint> {
    match outcome {
        Outcome::Unliftable(Obstacle::Opaque(Opaque { kind, at })) => {
            let call = match kind {
                OpaqueKind::Unseen(name) => name.clone(),
                OpaqueKind::Indirect => "*".into(),
                _ => return None,
            };
            Some(Hint {
                call: Some(call),
                ..Hint::new(Kind::Effects, &(*at)?.subprogram_name(), None)
            })
        }
        Outcome::Refused(lifted, refused) => {
            let Refusal::Serial { blocker, subject, .. } = &refused.refusal else { return None };
            let kind = match blocker.cause {
                Cause::Memory(cell) if refused.memory.cells[cell].movable => Kind::Scratch,
                Cause::Memory(_) => Kind::Fifo,
                Cause::Alias(..) => Kind::Disjoint,
                _ => return None,
            };
            let variables = subject.iter().map(|&base| variable(lifted, &refused.region, base));
            let name = name_at(of?)?;
            Some(Hint {
                variables: variables.collect::<Option<_>>()?,
                ..Hint::new(kind, &name.function, Some(name.number))
            })
        }
        _ => None,
    }
}

fn variable(lifted: &Lifted, region: &Region, base: BaseId) -> Option<String> {
    let root = lifted.roots[base].map(|root| lifted.boundary.argument(root).unwrap_or(root))?;
    let declared = Some(region.bases[base].name.clone()).filter(|name| !name.is_empty());
    let by_position = || root.as_parameter().map(|(_, index)| format!("#{}", index + 1));
    (root.is_variable().then(|| source_name(root)))
        .or(declared)
        .or_else(|| allocation_name(root))
        .or_else(by_position)
}
