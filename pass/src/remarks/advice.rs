//! The hint that would lift a refusal, if it were true.

use crate::hints::numbering::name_at;
use crate::hints::{allocation_name, source_name};
use crate::lift::Lifted;
use crate::lift::devices::Proposal;
use crate::llvm::Location;
use crate::select::Outcome;
use kpn_hints::{Hint, Kind};
use kpn_network::{BaseId, Cause, Refusal, Region};

pub(super) fn hint(outcome: &Outcome, of: Option<Location>) -> Option<Hint> {
    match outcome {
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

pub(super) fn devices(Proposal { hints, unshared }: &Proposal) -> String {
    let hints: Vec<String> =
        hints.iter().map(|it| format!("{{ {} }}", it.keys().join(", "))).collect();
    let unshared: Vec<String> = unshared.iter().map(|name| format!("'{name}'")).collect();
    let others = match unshared.is_empty() {
        true => "its other memory".into(),
        false => unshared.join(" or "),
    };
    format!(
        "if these are devices that do not depend on each other, and no driver, interrupt or DMA uses \
         {others}, give the hint{} {}",
        if hints.len() > 1 { "s" } else { "" },
        hints.join(" and ")
    )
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
