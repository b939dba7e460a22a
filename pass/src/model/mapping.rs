//! The static mapping of a network: its schedule on a number of cores, its batches and its arena.

mod candidates;
mod choice;
mod decision;
mod tables;
mod wording;

use super::arena::Arena;
use super::chain::Chain;
use super::goal;
use super::timing::Timing;
use crate::options::Options;
use candidates::Candidates;
use decision::Decision;
use kpn_mapping::{Schedule, Wait};
use kpn_network::Network;

const LARGEST_ARENA: u64 = 256 << 20;

pub struct Mapping {
    pub schedule: Schedule,
    /// What sized the ring, unless it was too large to analyse.
    pub graph: Option<kpn_csdf::Graph>,
    /// The schedule's, and one more for a wavefront.
    pub slots: u64,
    pub batch_units: u64,
    /// For each buffer of the arena, the batches that it holds and its bytes.
    pub capacities: Vec<u64>,
    pub buffer_bytes: Vec<u64>,
    /// The rest of the arena.
    pub record_bytes: u64,
    pub waits: Vec<Wait>,
    pub arena_bytes: u64,
    pub latency_ns: f64,
    pub is_measured: bool,
    /// Otherwise the loop is better left as it is.
    pub is_network: bool,
    /// Why a limit cannot be met, and what can. Each follows the words "the loop".
    pub shortfalls: Vec<String>,
    pub summary: String,
    least_units: u64,
    /// For each task, whether its firings need no copies and no `errno`.
    are_plain: Vec<bool>,
}

pub fn memory_limit(options: &Options) -> u64 {
    options.memory.unwrap_or(LARGEST_ARENA).min(LARGEST_ARENA)
}

impl Mapping {
    /// `saved_bytes` are those of the arrays that leave the program.
    pub fn new(
        network: &Network,
        chain: &Chain,
        timing: &Timing,
        saved_bytes: u64,
        options: &Options,
    ) -> Self {
        let goal = (options.cores.unwrap_or(1), options.period.map(goal::nanoseconds));
        let all = Candidates::new(network, chain, timing, goal, options.has_deadline());
        let decision = Decision::new(all, saved_bytes, options);
        let (all, chosen) = (&decision.all, &decision.chosen);
        let (waits, graph) = all.waits(chosen);
        let (slots, arena) = (all.slots(&chosen.schedule), all.arena(chosen.schedule.cores));
        let mut schedule = chosen.schedule.clone();
        if decision.is_network {
            kpn_mapping::pin(&all.tasks, &mut schedule);
        }
        let sizes = arena.buffers.iter().zip(&chosen.capacities);
        Self {
            graph,
            slots,
            batch_units: chosen.units,
            buffer_bytes: sizes
                .map(|(it, &batches)| Arena::bytes_of(it, chosen.units, batches).assumed)
                .collect(),
            capacities: chosen.capacities.clone(),
            record_bytes: arena.overhead(slots),
            waits,
            arena_bytes: decision.arena_bytes(),
            latency_ns: chosen.latency_ns,
            is_measured: timing.measured.is_some(),
            is_network: decision.is_network,
            shortfalls: decision.shortfalls(),
            summary: decision.summary(),
            least_units: decision.least_units(),
            are_plain: all.are_plain.clone(),
            schedule,
        }
    }

    /// Iterations a second.
    pub fn rate(&self) -> f64 {
        1e9 / self.schedule.period_ns
    }
}
