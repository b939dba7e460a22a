//! The static mapping of a network: its schedule on a number of cores, its batches and its arena.
//! [`Mapping::words`] mirrors `runtime/static/mapping.h`.

use super::bytes::{Bytes, assume};
use super::chain::{Chain, Kind};
use crate::options::Options;
use kpn_mapping::{ChainTask, Schedule, fewest_cores, map_chain, size_chain};
use kpn_network::{Effect, Form, Network, Profit, TaskId};
use num_integer::lcm;

/// Nanoseconds of work in a batch, and in the shortest loop that is worth starting the cores for.
const BATCH_NS: f64 = 100_000.0;
const LEAST_RUN_NS: f64 = 200_000.0;
/// A tile's data changes cores once for this many uses.
const WAVEFRONT_UNITS: u64 = 16;
const LONGEST_PERIOD: u64 = 1 << 28;

/// What `runtime/static/slots.c` takes besides data, on any target.
const CORE_BYTES: u64 = 64;
const PLACEMENT_BYTES: u64 = 40;
const SLOT_BYTES: u64 = 320;
const VIEW_BYTES: u64 = 16;
const STREAM_BYTES: u64 = 16;
const PADDING: u64 = 128;

/// How much memory a kind of system can spare.
struct Room {
    /// For the batches in one slot, unless a single unit needs more.
    slot: u64,
    /// For a network whose sizes only a run knows, unless `--memory` says otherwise.
    unknown: u64,
    most: u64,
}

/// Pages that are never touched cost nothing.
const PAGED: Room = Room { slot: 1 << 20, unknown: 256 << 20, most: 256 << 20 };
const BARE_METAL: Room = Room { slot: 16 << 10, unknown: 1 << 20, most: 256 << 20 };

pub struct Mapping {
    pub schedule: Schedule,
    /// What sized the ring, unless it was too large to analyse.
    pub graph: Option<kpn_csdf::Graph>,
    /// The schedule's, and one more for a wavefront.
    pub slots: u64,
    pub batch_units: u64,
    pub arena_bytes: u64,
    pub is_measured: bool,
    /// Why a limit cannot be met, and what can. Each follows the words "the loop".
    pub shortfalls: Vec<String>,
    least_units: u64,
}

pub struct Request<'a> {
    pub cores: usize,
    /// Nanoseconds for each task and iteration.
    pub measured: Option<Vec<f64>>,
    pub is_bare_metal: bool,
    pub options: &'a Options,
}

impl Mapping {
    pub fn new(network: &Network, chain: &Chain, request: Request) -> Self {
        let (options, tasks) = (request.options, tasks(network, chain, &request));
        let mut shortfalls = Vec::new();
        let wanted = options.period.map(|ns| *ns.numer() as f64 / *ns.denom() as f64);
        let mut schedule = match wanted.map(|ns| fewest_cores(&tasks, ns, request.cores)) {
            None => map_chain(&tasks, request.cores),
            Some(Ok(schedule)) => schedule,
            Some(Err(fastest)) => {
                shortfalls.push(unreachable_rate(&tasks, &fastest));
                fastest
            }
        };
        drop_idle_cores(&mut schedule);

        let form = network.plan.tiling.as_ref().map(|tiling| &tiling.form);
        let spare = u64::from(matches!(form, Some(Form::Wavefront { .. })));
        let iteration_ns: f64 = tasks.iter().map(|task| task.time_ns).sum();
        let is_forced = options.profit() == Profit::Ignored;
        let (needs, room) = (
            Needs::of(chain, schedule.cores),
            if request.is_bare_metal { BARE_METAL } else { PAGED },
        );
        let units = match form {
            // Small and odd, to exercise the boundaries.
            _ if is_forced => 3,
            None => (BATCH_NS / iteration_ns) as u64,
            Some(Form::Wavefront { .. }) => WAVEFRONT_UNITS,
            Some(Form::Strips { rows }) => {
                (BATCH_NS * assume(rows, &network.region.symbols) / iteration_ns) as u64
            }
        };
        let units = network
            .memory
            .spacing
            .iter()
            .fold(units, |units, it| units.min(it.most_units() as u64));
        let limit = options.memory.unwrap_or(room.most).min(room.most);
        let fitting = limit.saturating_sub(needs.fixed.assumed) / needs.slot(1).assumed;
        let least = needs.all(1 + spare, 1).least;
        if limit < least {
            shortfalls.push(format!(
                "stays sequential within --memory={limit}: its mapping needs --memory={least}"
            ));
        } else if fitting < schedule.slots as u64 + spare {
            let full = needs.all(schedule.slots as u64 + spare, 1).assumed;
            shortfalls.push(format!(
                "may stall within --memory={limit}: its predicted rate needs --memory={full}"
            ));
        }
        let is_cramped = narrow(&mut schedule, fitting.saturating_sub(spare).max(1) as usize);

        let slots = schedule.slots as u64 + spare;
        let per_slot = (limit.saturating_sub(needs.fixed.assumed) / slots).min(room.slot);
        let most_units = per_slot.saturating_sub(needs.slot.assumed) / needs.unit.assumed.max(1);
        let batch_units = units.min(most_units).max(1);
        // The times of a sequence are for all of its strips.
        let iterations = if matches!(form, Some(Form::Strips { .. })) { 1 } else { batch_units };
        let graph = size_chain(&tasks, &mut schedule, iterations, is_cramped);
        let slots = schedule.slots as u64 + spare;
        let bytes = needs.all(slots, batch_units);
        let is_known = chain.buffers.iter().all(|buffer| buffer.size.degree() == 0);
        let arena_bytes = if is_known {
            bytes.assumed
        } else {
            options.memory.unwrap_or(room.unknown.max(bytes.assumed))
        };
        let arena_bytes = if limit < least { 0 } else { arena_bytes };
        let least_units = match form {
            _ if limit < least => u64::MAX,
            _ if is_forced => 0,
            _ if schedule.cores == 1 => u64::MAX,
            Some(Form::Strips { .. }) => 0,
            _ => ((LEAST_RUN_NS / iteration_ns) as u64).max(1),
        };
        Self {
            schedule,
            graph,
            slots,
            batch_units,
            arena_bytes: arena_bytes.min(limit).max(needs.records),
            is_measured: request.measured.is_some(),
            shortfalls,
            least_units,
        }
    }

    pub fn words(&self) -> Vec<i64> {
        let Schedule { cores, patterns, lags, slots: window, .. } = &self.schedule;
        let period = patterns.iter().map(|pattern| pattern.len() as u64).fold(self.slots, lcm);
        assert!(period <= LONGEST_PERIOD, "the patterns have too long a period");
        let mut words = vec![*cores as u64, *window as u64, self.slots, 2 * period];
        words.extend([self.batch_units, self.least_units, self.arena_bytes]);
        let mut start = 3 * patterns.len();
        for (pattern, &lag) in patterns.iter().zip(lags) {
            words.extend([lag, pattern.len(), start].map(|word| word as u64));
            start += pattern.len();
        }
        words.extend(patterns.iter().flatten().map(|&core| core as u64));
        words.into_iter().map(|word| word as i64).collect()
    }

    /// Iterations a second.
    pub fn rate(&self) -> f64 {
        1e9 / self.schedule.period_ns
    }

    pub fn summary(&self) -> String {
        let Self { schedule: Schedule { cores, .. }, slots, batch_units, arena_bytes, .. } = self;
        let place = match self.least_units {
            u64::MAX => "1 core, where it runs sequentially".into(),
            _ => format!(
                "{cores} cores; {slots} slots, batches of {batch_units}, {arena_bytes} bytes"
            ),
        };
        format!(
            "mapped this loop onto {place}; \
             predicted rate {} a second, which is only as good as the {} times",
            figure(self.rate()),
            if self.is_measured { "measured" } else { "estimated" },
        )
    }
}

fn tasks(network: &Network, chain: &Chain, request: &Request) -> Vec<ChainTask> {
    let Network { region, plan, .. } = network;
    let is_wavefront = plan.tiling.as_ref().is_some_and(|tiling| tiling.is_wavefront());
    let describe = |(index, (id, task)): (usize, (TaskId, &kpn_network::Task))| {
        // A board's malloc has no lock.
        let allocates = task.runs.iter().any(|&s| region.statements[s].effect == Effect::Heap);
        let passed_on =
            chain.buffers.iter().filter(|b| b.ends().is_some_and(|ends| ends.0 == index));
        ChainTask {
            time_ns: request
                .measured
                .as_ref()
                .map_or(plan.estimate.tasks[id], |times| times[index]),
            serial: task.serial,
            on_caller: task.on_caller || (allocates && request.is_bare_metal),
            wavefront: is_wavefront && index > 0,
            at_once: network
                .memory
                .spacing
                .as_ref()
                .filter(|_| task.is_spaced)
                .map(|it| it.at_once() as u64),
            bytes_out: passed_on.map(|buffer| buffer.bytes.assumed).sum(),
        }
    };
    plan.tasks.iter().enumerate().map(describe).collect()
}

fn unreachable_rate(tasks: &[ChainTask], fastest: &Schedule) -> String {
    let serial = (1..).zip(tasks).filter(|(_, task)| task.serial || task.on_caller);
    let heaviest = serial.max_by(|a, b| a.1.time_ns.total_cmp(&b.1.time_ns));
    let cause = match heaviest.filter(|(_, task)| task.time_ns >= 0.9 * fastest.period_ns) {
        Some((number, _)) => format!("serial task {number} limits it"),
        None => format!("--cores={} limits it", fastest.cores),
    };
    format!(
        "cannot reach its --rate: {cause}, and the most is --rate={}",
        figure(1e9 / fastest.period_ns)
    )
}

/// Rounded down, so that it can be asked for.
fn figure(rate: f64) -> f64 {
    if rate >= 1000.0 { rate.floor() } else { (rate * 1e6).floor() / 1e6 }
}

/// The runtime wants a firing for every core. Core 0 keeps its number if it has one.
fn drop_idle_cores(schedule: &mut Schedule) {
    let mut used: Vec<usize> = schedule.patterns.iter().flatten().copied().collect();
    used.sort_unstable();
    used.dedup();
    for core in schedule.patterns.iter_mut().flatten() {
        *core = used.partition_point(|other| other < core);
    }
    schedule.cores = used.len();
}

/// Any lags are correct, as long as they stay in order and inside the window. True if they change.
fn narrow(schedule: &mut Schedule, slots: usize) -> bool {
    let is_cramped = slots < schedule.slots;
    if is_cramped {
        schedule.lags.iter_mut().for_each(|lag| *lag = *lag * slots / schedule.slots);
        schedule.slots = slots;
    }
    is_cramped
}

struct Needs {
    /// What the runtime writes before it knows whether the rest fits.
    records: u64,
    fixed: Bytes,
    slot: Bytes,
    unit: Bytes,
}

impl Needs {
    fn of(chain: &Chain, cores: usize) -> Self {
        let buffers = || chain.buffers.iter().filter(|buffer| buffer.kind != Kind::InPlace);
        let records = (cores as u64 + 1) * CORE_BYTES + buffers().count() as u64 * PLACEMENT_BYTES;
        let slot = (SLOT_BYTES + chain.streams as u64 * STREAM_BYTES).into();
        let mut needs = Self { records, fixed: records.into(), slot, unit: Bytes::default() };
        for buffer in buffers() {
            let (relocated, in_slot) = buffer.kind.homes();
            needs.fixed = needs.fixed + (buffer.bytes + PADDING) * (2 * u64::from(relocated));
            needs.slot = needs.slot + VIEW_BYTES + PADDING * u64::from(in_slot);
            let share = if buffer.per_unit { &mut needs.unit } else { &mut needs.slot };
            *share = *share + buffer.bytes * in_slot.into();
        }
        needs
    }

    fn slot(&self, units: u64) -> Bytes {
        self.slot + self.unit * units
    }

    fn all(&self, slots: u64, units: u64) -> Bytes {
        self.fixed + self.slot(units) * slots
    }
}
