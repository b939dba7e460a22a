//! A mapping as the words of `runtime/static/mapping.h`.

use super::Mapping;
use crate::model::buffers::Kind;
use crate::model::chain::Chain;
use kpn_abi::{KPN_PLACING_PLAIN, KPN_PLACING_UNAWAITED, record, words};
use kpn_mapping::{Schedule, Wait};
use kpn_network::Network;
use num_integer::lcm;

const LONGEST_PERIOD: u64 = 1 << 28;
/// The bits of `kpn_placing.absent`, by which a core knows that it has no firing.
pub const MOST_PINNED_CORES: usize = 32;

/// For each task, whether it may have `KPN_PLACING_PLAIN`.
pub fn are_plain(network: &Network, chain: &Chain) -> Vec<bool> {
    let Network { region, plan, .. } = network;
    let may_fail = plan.tasks.values().any(|task| task.may_fail);
    let is_plain = |(index, task): (usize, &kpn_network::Task)| {
        let mut own = chain
            .buffers
            .iter()
            .filter(|it| index == 0 || it.writers.contains(&index) || it.readers.contains(&index));
        let is_copied = |kind: Kind| match kind {
            Kind::Fifo | Kind::InPlace => false,
            Kind::State { .. } => kind.homes().1,
            _ => true,
        };
        !may_fail
            && !task.runs.iter().any(|&id| region.statements[id].sets_errno)
            && !own.any(|it| {
                is_copied(it.kind)
                    && (!matches!(it.kind, Kind::State { .. }) || it.writers.contains(&index))
            })
    };
    plan.tasks.values().enumerate().map(is_plain).collect()
}

impl Mapping {
    pub fn words(&self) -> Vec<i64> {
        let Schedule { cores, patterns, lags, slots: window, .. } = &self.schedule;
        let period = patterns.iter().map(|pattern| pattern.len() as u64).fold(self.slots, lcm);
        assert!(period <= LONGEST_PERIOD, "the patterns have too long a period");
        let (first, mut tables) = (words!(kpn_placing) * patterns.len(), self.capacities.clone());
        let mut words = Vec::from(record!(kpn_mapping {
            cores: *cores as u64,
            window: *window as u64,
            slots: self.slots,
            period: 2 * period,
            batch_units: self.batch_units,
            least_units: self.least_units,
            arena_bytes: self.arena_bytes,
            capacities: first as u64,
        }));
        // A core keeps its own order.
        let crosses =
            |it: &&Wait| patterns[it.task].len() > 1 || patterns[it.task] != patterns[it.after];
        for (task, (pattern, &lag)) in patterns.iter().zip(lags).enumerate() {
            let waits = || self.waits.iter().filter(crosses).filter(|wait| wait.task == task);
            let is_awaited = self.waits.iter().filter(crosses).any(|wait| wait.after == task);
            let flags =
                [(!is_awaited, KPN_PLACING_UNAWAITED), (self.are_plain[task], KPN_PLACING_PLAIN)];
            let present =
                pattern.iter().fold(0_u32, |bits, core| bits | 1 << (core % MOST_PINNED_CORES));
            let start = first + tables.len();
            let placing = record!(kpn_placing {
                lag: lag,
                length: pattern.len(),
                start: start,
                wait_count: waits().count(),
                waits: start + pattern.len(),
                absent: !present as usize,
                flags: crate::emit::abi::flags(flags) as usize,
            });
            words.extend(placing.map(|word| word as u64));
            let waits =
                waits().flat_map(|it| record!(kpn_wait { task: it.after, distance: it.distance }));
            tables.extend(pattern.iter().copied().chain(waits).map(|word| word as u64));
        }
        words.into_iter().chain(tables).map(|word| word as i64).collect()
    }
}
