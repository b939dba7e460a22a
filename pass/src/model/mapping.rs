//! The static mapping of a network: its schedule on a number of cores, its batches and its arena.
//! [`Mapping::words`] mirrors `runtime/static/mapping.h`.

use super::arena::Arena;
use super::buffers::{Buffer, Kind};
use super::bytes::assume;
use super::chain::Chain;
use crate::options::Options;
use kpn_abi::{record, words};
use kpn_mapping::{
    ChainTask, Schedule, Space, Wait, chain_waits, fewest_cores, map_chain, size_chain, tighten,
};
use kpn_network::{Effect, Form, Network, Profit, TaskId};
use num_integer::lcm;

/// Nanoseconds of work in a batch, and in the shortest loop that is worth starting the cores for.
const BATCH_NS: f64 = 100_000.0;
const LEAST_RUN_NS: f64 = 200_000.0;
/// A tile's data changes cores once for this many uses.
const WAVEFRONT_UNITS: u64 = 16;
const LONGEST_PERIOD: u64 = 1 << 28;

/// A network that takes the place of arrays keeps to this and a share of theirs, if it can.
const SMALL_ARENA: u64 = 16 << 10;
const SHARE_OF_SAVED: u64 = 8;
const LARGEST_ARENA: u64 = 256 << 20;

/// How much memory a kind of system can spare.
struct Room {
    /// For the batches in one slot, unless a single unit needs more.
    slot: u64,
    /// For a network whose sizes only a run knows, unless `--memory` says otherwise.
    unknown: u64,
}

/// Pages that are never touched cost nothing.
const PAGED: Room = Room { slot: 1 << 20, unknown: 256 << 20 };
const BARE_METAL: Room = Room { slot: 16 << 10, unknown: 1 << 20 };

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
    pub is_measured: bool,
    /// Why a limit cannot be met, and what can. Each follows the words "the loop".
    pub shortfalls: Vec<String>,
    least_units: u64,
    stands_alone: bool,
}

pub struct Request<'a> {
    pub cores: usize,
    /// Nanoseconds for each task and iteration.
    pub measured: Option<Vec<f64>>,
    pub is_bare_metal: bool,
    /// Of the arrays that leave the program.
    pub saved_bytes: u64,
    pub options: &'a Options,
}

pub fn memory_limit(options: &Options) -> u64 {
    options.memory.unwrap_or(LARGEST_ARENA).min(LARGEST_ARENA)
}

/// Sizes a schedule's buffers by the analysis of its graph.
struct Sizer<'a> {
    tasks: &'a [ChainTask],
    arena: &'a Arena<'a>,
    /// For each buffer, unless it needs a part of every slot or of none.
    spaces: Vec<Option<Space>>,
    /// The iterations that the graph's times are for.
    iterations: u64,
    spare_slots: u64,
}

impl Sizer<'_> {
    fn capacities(&self, schedule: &mut Schedule, is_cramped: bool) -> Vec<u64> {
        let spaces: Vec<Space> = self.spaces.iter().flatten().cloned().collect();
        let mut sized =
            size_chain(self.tasks, schedule, &spaces, self.iterations, is_cramped).into_iter();
        let capacity = |(buffer, space): (&Buffer, &Option<Space>)| match space {
            Some(_) => sized.next().expect("a capacity for each space") as u64,
            None if Arena::holds_batches(buffer) => self.slots(schedule),
            None => 0,
        };
        self.arena.buffers.iter().zip(&self.spaces).map(capacity).collect()
    }

    fn slots(&self, schedule: &Schedule) -> u64 {
        schedule.slots as u64 + self.spare_slots
    }

    fn least_bytes(&self, schedule: &Schedule, capacities: &[u64]) -> u64 {
        self.arena.bytes(self.slots(schedule), 1, capacities).assumed
    }
}

fn space_of(chain: &Chain, buffer: &Buffer) -> Option<Space> {
    let users: Vec<usize> = buffer.writers.union(&buffer.readers).copied().collect();
    let is_ring = buffer.kind == Kind::Lines;
    (Arena::holds_batches(buffer) && (is_ring || !buffer.is_prepared)).then_some(())?;
    let claimed_by = if buffer.is_prepared { 0 } else { *users.first()? };
    Some(Space { claimed_by, released_by: chain.last_among(users.into_iter()) })
}

/// The greatest number from 1 to `most` that `fits`, or else 1.
fn greatest_fitting(most: u64, fits: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (1, most);
    while low < high {
        let middle = high - (high - low) / 2;
        (low, high) = if fits(middle) { (middle, high) } else { (low, middle - 1) };
    }
    low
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
        let is_wavefront = matches!(form, Some(Form::Wavefront { .. }));
        let iteration_ns: f64 = tasks.iter().map(|task| task.time_ns).sum();
        let is_forced = options.profit() == Profit::Ignored;
        // Small and odd, to exercise the boundaries.
        let units = if is_forced { 3 } else { wanted_units(network, iteration_ns) };
        let units = (network.memory.spacing.iter())
            .fold(units, |units, it| units.min(it.most_units() as u64));
        // The times of a sequence are for all of its strips.
        let iterations = |units| if matches!(form, Some(Form::Strips { .. })) { 1 } else { units };
        let arena = Arena::new(chain, schedule.cores);
        let spaces = arena.buffers.iter().map(|it| space_of(chain, it).filter(|_| !is_wavefront));
        let sizer = Sizer {
            tasks: &tasks,
            arena: &arena,
            spaces: spaces.collect(),
            iterations: iterations(units.max(1)),
            spare_slots: is_wavefront.into(),
        };

        // Memory takes away the allowance for jitter first, and then the lags.
        let (limit, stands_alone) = (memory_limit(options), request.saved_bytes > 0);
        let goal = if stands_alone {
            limit.min(SMALL_ARENA + request.saved_bytes / SHARE_OF_SAVED)
        } else {
            limit
        };
        let mut capacities = sizer.capacities(&mut schedule, false);
        let is_cramped = goal < sizer.least_bytes(&schedule, &capacities);
        if is_cramped {
            tighten(&tasks, &mut schedule);
            capacities = sizer.capacities(&mut schedule, true);
        }
        let (least, full) = (
            arena.with_full_slots(1 + sizer.spare_slots).least,
            sizer.least_bytes(&schedule, &capacities),
        );
        if limit < full {
            let fits = |slots| arena.with_full_slots(slots + sizer.spare_slots).assumed <= limit;
            let fitting = greatest_fitting(schedule.slots as u64, fits);
            narrow(&mut schedule, fitting as usize);
            capacities = sizer.capacities(&mut schedule, true);
            shortfalls.push(match limit < least {
                true => format!(
                    "stays sequential within --memory={limit}: its mapping needs --memory={least}"
                ),
                false => format!(
                    "may stall within --memory={limit}: its predicted rate needs --memory={full}"
                ),
            });
        }

        let (slots, room) =
            (sizer.slots(&schedule), if request.is_bare_metal { BARE_METAL } else { PAGED });
        let bytes = |units| arena.bytes(slots, units, &capacities).assumed;
        let batch_units =
            greatest_fitting(units.min(room.slot / arena.unit_bytes().max(1)), |it| {
                bytes(it) <= goal
            });
        let spaces = sizer.spaces.iter().zip(&capacities);
        let spaces: Vec<_> =
            spaces.filter_map(|(space, &it)| Some((space.as_ref()?, it as usize))).collect();
        let (waits, graph) =
            chain_waits(&tasks, &schedule, &spaces, iterations(batch_units), is_cramped);
        let arena_bytes = match () {
            () if limit < least => 0,
            () if chain.has_constant_sizes() => bytes(batch_units),
            () => options.memory.unwrap_or(room.unknown.max(bytes(batch_units))),
        };
        let least_units = match form {
            _ if limit < least => u64::MAX,
            _ if is_forced => 0,
            _ if schedule.cores == 1 => u64::MAX,
            Some(Form::Strips { .. }) => 0,
            _ => ((LEAST_RUN_NS / iteration_ns) as u64).max(1),
        };
        let buffer_bytes = arena.buffers.iter().zip(&capacities);
        Self {
            schedule,
            graph,
            slots,
            batch_units,
            buffer_bytes: buffer_bytes
                .map(|(buffer, &it)| Arena::bytes_of(buffer, batch_units, it).assumed)
                .collect(),
            capacities,
            record_bytes: arena.overhead(slots),
            waits,
            arena_bytes: arena_bytes.min(limit).max(arena.records),
            is_measured: request.measured.is_some(),
            shortfalls,
            least_units,
            stands_alone,
        }
    }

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
        for (task, (pattern, &lag)) in patterns.iter().zip(lags).enumerate() {
            let waits = || self.waits.iter().filter(|wait| wait.task == task);
            let start = first + tables.len();
            let placing = record!(kpn_placing {
                lag: lag,
                length: pattern.len(),
                start: start,
                wait_count: waits().count(),
                waits: start + pattern.len(),
            });
            words.extend(placing.map(|word| word as u64));
            let own =
                pattern
                    .iter()
                    .copied()
                    .chain(waits().flat_map(|it| {
                        record!(kpn_wait { task: it.after, distance: it.distance })
                    }));
            tables.extend(own.map(|word| word as u64));
        }
        words.into_iter().chain(tables).map(|word| word as i64).collect()
    }

    /// Iterations a second.
    pub fn rate(&self) -> f64 {
        1e9 / self.schedule.period_ns
    }

    pub fn summary(&self) -> String {
        let Self { schedule: Schedule { cores, .. }, slots, batch_units, arena_bytes, .. } = self;
        let place = match self.least_units {
            u64::MAX if self.stands_alone => {
                format!("1 core, where its tasks take turns; {arena_bytes} bytes")
            }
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

/// In a batch, where memory is no object.
fn wanted_units(network: &Network, iteration_ns: f64) -> u64 {
    match network.plan.tiling.as_ref().map(|tiling| &tiling.form) {
        None => (BATCH_NS / iteration_ns) as u64,
        Some(Form::Wavefront { .. }) => WAVEFRONT_UNITS,
        Some(Form::Strips { rows }) => {
            (BATCH_NS * assume(rows, &network.region.symbols) / iteration_ns) as u64
        }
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
            follows: chain.stages[index].follows.clone(),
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

/// Any lags are correct, as long as they stay in order and inside the window.
fn narrow(schedule: &mut Schedule, slots: usize) {
    schedule.lags.iter_mut().for_each(|lag| *lag = *lag * slots / schedule.slots);
    schedule.slots = slots;
}
