//! `--falsify`: spoils one kind of fact in a checked plan, as a faulty analysis would. The tests
//! use it to show that the audit notices each kind.

use kpn_network::{Check, Home, Network, Poly, Storage};
use kpn_options::Fact;

pub fn spoil(network: &Network, fact: Fact) -> Network {
    let (mut region, mut memory, mut plan) =
        (network.region.clone(), network.memory.clone(), network.plan.clone());
    let accesses = region.statements.values_mut().flat_map(|it| &mut it.accesses);
    match fact {
        Fact::Range => accesses.for_each(|access| access.range.high = access.range.low),
        Fact::Extent => accesses
            .filter_map(|access| access.extent.as_mut())
            .for_each(|extent| extent.offset = extent.offset.clone() + 1),
        Fact::Footprint => {
            let calls = region.statements.values_mut().filter(|it| it.accesses.len() > 1);
            calls.for_each(|call| call.accesses.iter_mut().for_each(|it| it.writes = false));
        }
        Fact::Aliases => {
            plan.guard.retain(|check| {
                !matches!(
                    check,
                    Check::Disjoint(..) | Check::RowsApart(..) | Check::RowsDistinct(..)
                )
            });
            memory.entangled.clear();
        }
        Fact::Order => {
            plan.tasks.values_mut().for_each(|task| task.serial = false);
            plan.tasks.values_mut().for_each(|task| task.follows_claims = false);
            plan.tasks.values_mut().for_each(|task| task.follows.clear());
            let parts = plan.tiling.iter_mut().flat_map(|tiling| tiling.parts.values_mut());
            parts.for_each(|part| part.start = Poly::default());
        }
        Fact::Snapshot => {
            for snapshot in &mut memory.snapshots {
                let first = memory.cells[snapshot.cell].writers(&region).next();
                snapshot.before = first.unwrap_or(snapshot.before);
            }
        }
        Fact::Room => {
            plan.channels.iter_mut().for_each(|it| it.unit_bytes = it.unit_bytes.clone() - 1);
        }
        Fact::Journal => plan.journal.iter_mut().for_each(|(_, calls)| *calls = Poly::default()),
        Fact::Span | Fact::CopyIn | Fact::Liveness | Fact::LastCopy | Fact::Window => {
            for home in &mut plan.homes {
                match (fact, home) {
                    (Fact::Span, Home::Slot { span, .. } | Home::Task { span, .. }) => {
                        span.end = span.end.clone() - 1;
                    }
                    (Fact::CopyIn, Home::Slot { copy_in, .. }) => *copy_in = false,
                    (Fact::Liveness, Home::Slot { copy_out, .. }) => *copy_out = false,
                    (Fact::LastCopy, Home::Slot { cell, copy_out, .. }) => {
                        *copy_out = true;
                        memory.cells[*cell].storage =
                            Storage::Private { copy_in: true, live: true };
                    }
                    (Fact::Window, Home::Lines(it)) => {
                        it.window.end = it.window.end.clone() - &it.pitch
                    }
                    _ => {}
                }
            }
        }
    }
    Network { region, memory, plan, dependences: network.dependences.clone() }
}
