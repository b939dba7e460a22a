//! The static mapping of a network: its schedule on a number of cores, its batches and its arena.

mod candidates;
mod choice;
mod tables;

use super::bytes::assume;
use super::chain::Chain;
use super::goal::{self, figure};
use super::timing::Timing;
use crate::options::Options;
use candidates::{Candidate, Candidates, Room};
use choice::Limits;
use kpn_mapping::{Schedule, Wait};
use kpn_network::{Form, Network, Profit};

/// Cycles of work in a batch, and in the shortest loop that is worth starting threads or cores for.
const BATCH_CYCLES: f64 = 300_000.0;
const LEAST_RUN_CYCLES: f64 = 600_000.0;
const LEAST_RUN_CYCLES_ON_BARE_METAL: f64 = 30_000.0;
/// A tile's data changes cores once for this many uses.
const WAVEFRONT_UNITS: u64 = 16;

/// A network that takes the place of arrays keeps to this and a share of theirs, if it can. So does
/// one on bare metal whose sizes only a run knows.
const SMALL_ARENA: u64 = 16 << 10;
const SHARE_OF_SAVED: u64 = 8;
const LARGEST_ARENA: u64 = 256 << 20;
/// For the batches in one slot, unless a single unit needs more.
const SLOT_BYTES: u64 = 1 << 20;
const SLOT_BYTES_ON_BARE_METAL: u64 = 16 << 10;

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
        let (cores, period_ns) =
            (options.cores.unwrap_or(1), options.period.map(goal::nanoseconds));
        let is_conservative = period_ns.is_some() || options.latency_ns.is_some();
        let all = Candidates::new(network, chain, timing, (cores, period_ns), is_conservative);
        let (is_bare_metal, is_forced) =
            (timing.processor.is_bare_metal, options.profit() == Profit::Ignored);
        let (stands_alone, is_open_ended) = (saved_bytes > 0, !chain.has_constant_sizes());
        // Small and odd, to exercise the boundaries.
        let most_units = if is_forced { 3 } else { wanted_units(&all) };
        let slot_bytes = if is_bare_metal { SLOT_BYTES_ON_BARE_METAL } else { SLOT_BYTES };
        let most_units = most_units
            .min(slot_bytes / all.arena(1).unit_bytes().max(1))
            .min(network.most_units().unwrap_or(u64::MAX))
            .max(1);
        let limits = Limits {
            bytes: memory_limit(options),
            latency_ns: options.latency_ns.unwrap_or(f64::INFINITY),
            period_ns,
            is_frugal: options.memory.is_none() && !is_forced,
        };

        let smallest = || all.size(all.schedule(1), 1, Room::Tight);
        let small = match () {
            () if stands_alone => Some(SMALL_ARENA + saved_bytes / SHARE_OF_SAVED),
            () => {
                (is_bare_metal && is_open_ended && options.memory.is_none()).then_some(SMALL_ARENA)
            }
        };
        let bytes =
            small.map_or(limits.bytes, |small| small.max(smallest().bytes).min(limits.bytes));
        let mut chosen = choice::choose(&all, most_units, Limits { bytes, ..limits });
        // Sizes that only a run knows may turn out to fit, and a standalone network has no loop to fall back on.
        let least =
            all.arena(cores).with_full_slots(1 + all.slots(&all.sequential().schedule) - 1).least;
        if chosen.is_none()
            && (stands_alone
                || (is_open_ended && least <= limits.bytes && options.latency_ns.is_none()))
        {
            chosen = Some(all.size(all.schedule(1), 1, Room::Slots(1)));
        }
        let mut shortfalls = Vec::from_iter(misplaced_device(&all, cores));
        let sequential = all.sequential();
        let pays = |it: &Candidate| {
            it.schedule.cores > 1
                && it.schedule.period_ns < sequential.schedule.period_ns
                && !limits.is_fast_enough(&sequential)
        };
        let fits = chosen.is_some();
        let chosen =
            chosen.filter(|it| stands_alone || (shortfalls.is_empty() && (is_forced || pays(it))));
        let (runs, chosen) = (chosen.is_some(), chosen.unwrap_or(sequential));

        if limits.bytes < LARGEST_ARENA
            && limits.bytes < smallest().bytes
            && !limits.is_fast_enough(&chosen)
        {
            let (limit, full) = (limits.bytes, smallest().bytes);
            shortfalls.push(match fits {
                false => format!("stays sequential within --memory={limit}: its mapping needs --memory={}", least.max(limit + 1)),
                true => format!("has cores that wait within --memory={limit}: to keep them busy it needs --memory={full}"),
            });
        }
        if chosen.latency_ns > limits.latency_ns {
            let least = (chosen.latency_ns / 1e3).ceil() / 1e6;
            shortfalls.push(format!("cannot keep its --latency: one iteration takes longer, and the least is --latency={least}"));
        }
        if period_ns.is_some() && !limits.is_fast_enough(&chosen) {
            shortfalls.insert(0, unreachable_rate(&all, &chosen, most_units, options));
        }

        let (waits, graph) = all.waits(&chosen);
        let (slots, arena) = (all.slots(&chosen.schedule), all.arena(chosen.schedule.cores));
        let least_run =
            if is_bare_metal { LEAST_RUN_CYCLES_ON_BARE_METAL } else { LEAST_RUN_CYCLES };
        let least_units = match all.form() {
            _ if !runs => u64::MAX,
            _ if is_forced => 0,
            _ if chosen.schedule.cores == 1 => u64::MAX,
            Some(Form::Strips { .. }) => 0,
            _ => ((timing.of_cycles(least_run) / all.iteration_ns()) as u64).max(1),
        };
        let arena_bytes = match options.memory {
            _ if !runs || !is_open_ended => chosen.bytes,
            Some(given) => given,
            None if is_bare_metal => SMALL_ARENA,
            // Pages that are never touched cost nothing.
            None => LARGEST_ARENA,
        };
        let Candidate { mut schedule, units, capacities, latency_ns, .. } = chosen;
        if runs {
            kpn_mapping::pin(&all.tasks, &mut schedule);
        }
        let sizes = arena.buffers.iter().zip(&capacities);
        let mut mapping = Self {
            schedule,
            graph,
            slots,
            batch_units: units,
            buffer_bytes: sizes
                .map(|(it, &batches)| super::arena::Arena::bytes_of(it, units, batches).assumed)
                .collect(),
            capacities,
            record_bytes: arena.overhead(slots),
            waits,
            arena_bytes: arena_bytes.min(limits.bytes).max(arena.records),
            latency_ns,
            is_measured: timing.measured.is_some(),
            shortfalls,
            summary: String::new(),
            least_units,
            are_plain: tables::are_plain(network, chain),
        };
        mapping.summary = mapping.describe(
            &all,
            stands_alone,
            is_conservative,
            is_open_ended && is_bare_metal && options.memory.is_none(),
        );
        mapping
    }

    /// Iterations a second.
    pub fn rate(&self) -> f64 {
        1e9 / self.schedule.period_ns
    }

    fn describe(
        &self,
        all: &Candidates,
        stands_alone: bool,
        is_conservative: bool,
        may_lack_room: bool,
    ) -> String {
        let Self { schedule, slots, batch_units, arena_bytes, .. } = self;
        let used = std::collections::BTreeSet::from_iter(schedule.patterns.concat()).len();
        let runs = self.least_units < u64::MAX;
        let place = match runs {
            false if stands_alone => {
                format!("1 core, where its tasks take turns; {arena_bytes} bytes")
            }
            false => "1 core, where it runs sequentially".into(),
            true => format!(
                "{used} cores; {slots} slots, batches of {batch_units}, {arena_bytes} bytes"
            ),
        };
        let mut parts = vec![format!(
            "mapped this loop onto {place}; predicted rate {} a second{}, which is only as good as {}",
            figure(self.rate()),
            if is_conservative { " on the longest path" } else { "" },
            all.timing.basis(),
        )];
        if runs && !matches!(all.form(), Some(Form::Strips { .. })) {
            parts.push(format!(
                "it holds up to {} iterations, a latency of {:.3?} {}",
                slots * batch_units,
                std::time::Duration::from_secs_f64(self.latency_ns.min(1e18) / 1e9),
                if all.period_ns.is_some() {
                    "at its --rate"
                } else {
                    "at that rate and more at a lower --rate"
                },
            ));
        }
        if let Some(batch) = all.network.region.device_batch() {
            let is_held = runs && schedule.lags.iter().any(|&lag| lag > 0);
            parts.extend(is_held.then(|| {
                "its devices share a core, so output leaves only as later input comes".into()
            }));
            parts.extend(
                (batch == 1)
                    .then(|| "`batch` in the device hints would make its firings fewer".into()),
            );
        }
        parts.extend((runs && may_lack_room).then(|| {
            "it runs sequentially if its sizes outgrow those bytes, which --memory sets".into()
        }));
        parts.join("; ")
    }
}

/// In a batch, where memory is no object.
fn wanted_units(all: &Candidates) -> u64 {
    let iterations = all.timing.of_cycles(BATCH_CYCLES) / all.iteration_ns();
    match all.form() {
        None => iterations as u64,
        Some(Form::Wavefront { .. }) => WAVEFRONT_UNITS,
        Some(Form::Strips { rows }) => {
            (iterations * assume(rows, &all.network.region.symbols)) as u64
        }
    }
}

fn misplaced_device(all: &Candidates, cores: usize) -> Option<String> {
    let Network { region, plan, .. } = all.network;
    plan.tasks.values().zip(&all.tasks).find_map(|(task, mapped)| {
        let devices = region.devices_of(task.runs.iter().copied());
        devices.into_iter().find_map(|device| {
            let (name, core) = (&device.name, device.core? as usize);
            let cause = match () {
                () if core >= cores.min(tables::MOST_PINNED_CORES) => format!(
                    "the last that it can have is {}",
                    cores.min(tables::MOST_PINNED_CORES) - 1
                ),
                () if mapped.pin() != Some(core) => "its task has to be on another".into(),
                () => return None,
            };
            Some(format!("stays sequential: device '{name}' asks for core {core}, and {cause}"))
        })
    })
}

fn unreachable_rate(
    all: &Candidates,
    chosen: &Candidate,
    most_units: u64,
    options: &Options,
) -> String {
    let wanted = options.period.map_or(0.0, goal::nanoseconds);
    let (best, unlimited) = (figure(1e9 / chosen.schedule.period_ns), all.schedule(most_units));
    let (number, heaviest) = (1..)
        .zip(&all.tasks)
        .max_by(|a, b| {
            let each = |(index, task): &(usize, &kpn_mapping::ChainTask)| {
                task.time_ns
                    / unlimited.patterns[index - 1]
                        .iter()
                        .collect::<std::collections::BTreeSet<_>>()
                        .len() as f64
            };
            each(a).total_cmp(&each(b))
        })
        .expect("a task");
    let cause = match () {
        () if let Some(cause) = goal::limiting_task(all.chain, wanted) => cause,
        () if unlimited.period_ns <= wanted && options.latency_ns.is_some() => {
            format!("--latency leaves task {number} too small a batch")
        }
        () if unlimited.period_ns <= wanted => {
            format!("--memory leaves task {number} too small a batch")
        }
        () if all.iteration_ns() <= wanted * options.cores.unwrap_or(1) as f64
            && heaviest.serial
            && unlimited.cores < options.cores.unwrap_or(1) =>
        {
            format!("the firings of serial task {number} limit it")
        }
        () => format!(
            "--cores={} limits it, with task {number} the heaviest",
            options.cores.unwrap_or(1)
        ),
    };
    format!("cannot reach its --rate: {cause}; with this mapping the most is --rate={best}")
}
