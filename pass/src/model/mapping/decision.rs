//! Sets the limits of one network's mapping, and decides between the best candidate and the loop as it is.

use super::candidates::{Candidate, Candidates, Room};
use super::choice::{Limits, choose};
use super::memory_limit;
use super::tables::MOST_PINNED_CORES;
use crate::model::bytes::assume;
use crate::options::Options;
use kpn_network::{Device, Form, Profit};

/// Cycles of work in a batch, and in the shortest loop that is worth starting threads or cores for.
const BATCH_CYCLES: f64 = 300_000.0;
const LEAST_RUN_CYCLES: f64 = 600_000.0;
const LEAST_RUN_CYCLES_ON_BARE_METAL: f64 = 30_000.0;
/// A tile's data changes cores once for this many uses.
const WAVEFRONT_UNITS: u64 = 16;
/// Small and odd, to exercise the boundaries.
const FORCED_UNITS: u64 = 3;

/// A network that takes the place of arrays keeps to this and a share of theirs, if it can. So does
/// one on bare metal whose sizes only a run knows.
const SMALL_ARENA: u64 = 16 << 10;
const SHARE_OF_SAVED: u64 = 8;
/// For the batches in one slot, unless a single unit needs more.
const SLOT_BYTES: u64 = 1 << 20;
const SLOT_BYTES_ON_BARE_METAL: u64 = 16 << 10;

pub struct Decision<'a> {
    pub all: Candidates<'a>,
    pub options: &'a Options,
    pub limits: Limits,
    pub chosen: Candidate,
    /// Some network is within the limits; and that is what was chosen.
    pub fits: bool,
    pub is_network: bool,
    pub stands_alone: bool,
    /// Its sizes are only known to a run, and nobody has said how much room a board has.
    pub may_lack_room: bool,
}

impl<'a> Decision<'a> {
    /// `saved_bytes` are those of the arrays that leave the program.
    pub fn new(all: Candidates<'a>, saved_bytes: u64, options: &'a Options) -> Self {
        let (stands_alone, is_open_ended) = (saved_bytes > 0, !all.chain.has_constant_sizes());
        let may_lack_room =
            is_open_ended && all.timing.processor.is_bare_metal && options.memory.is_none();
        let limits = Limits {
            bytes: memory_limit(options),
            latency_ns: options.latency_ns.unwrap_or(f64::INFINITY),
            period_ns: all.period_ns,
            is_frugal: options.memory.is_none() && options.profit() == Profit::Required,
        };
        let chosen = all.sequential();
        let mut this = Self {
            all,
            options,
            limits,
            chosen,
            fits: false,
            is_network: false,
            stands_alone,
            may_lack_room,
        };

        let small = || (SMALL_ARENA + saved_bytes / SHARE_OF_SAVED).max(this.busy_bytes());
        let bytes =
            if stands_alone || may_lack_room { small().min(limits.bytes) } else { limits.bytes };
        // Sizes that only a run knows may turn out to fit, and a standalone network has no loop to fall back on.
        let is_worth_a_try = stands_alone
            || (is_open_ended
                && this.least_bytes() <= limits.bytes
                && options.latency_ns.is_none());
        let best = choose(&this.all, this.most_units(), Limits { bytes, ..limits }).or_else(|| {
            is_worth_a_try.then(|| this.all.size(this.all.schedule(1), 1, Room::Slots(1)))
        });
        this.fits = best.is_some();
        if let Some(best) = best.filter(|it| this.takes(it)) {
            (this.chosen, this.is_network) = (best, true);
        }
        this
    }

    fn takes(&self, network: &Candidate) -> bool {
        let pays = network.schedule.cores > 1
            && network.schedule.period_ns < self.chosen.schedule.period_ns
            && !self.limits.is_fast_enough(&self.chosen);
        self.stands_alone || (self.misplaced_device().is_none() && (pays || self.is_forced()))
    }

    fn is_forced(&self) -> bool {
        self.options.profit() == Profit::Ignored
    }

    /// With one unit in flight.
    pub fn least_bytes(&self) -> u64 {
        let slots = self.all.slots(&self.all.sequential().schedule);
        self.all.arena(self.all.cores).with_full_slots(slots).least
    }

    /// With enough units in flight that no core waits.
    pub fn busy_bytes(&self) -> u64 {
        self.all.size(self.all.schedule(1), 1, Room::Tight).bytes
    }

    pub fn most_units(&self) -> u64 {
        self.wanted_units().min(self.all.network.most_units().unwrap_or(u64::MAX))
    }

    /// In a batch, were there no devices and no limits.
    fn wanted_units(&self) -> u64 {
        let all = &self.all;
        let iterations = all.timing.of_cycles(BATCH_CYCLES) / all.iteration_ns();
        let units = match all.form() {
            _ if self.is_forced() => FORCED_UNITS,
            None => iterations as u64,
            Some(Form::Wavefront { .. }) => WAVEFRONT_UNITS,
            Some(Form::Strips { rows }) => {
                (iterations * assume(rows, &all.network.region.symbols)) as u64
            }
        };
        let room =
            if all.timing.processor.is_bare_metal { SLOT_BYTES_ON_BARE_METAL } else { SLOT_BYTES };
        units.min(room / all.arena(1).unit_bytes().max(1)).max(1)
    }

    /// What would be chosen if the devices allowed any batch.
    pub fn with_larger_batches(&self) -> Option<Candidate> {
        let spaced =
            self.all.network.memory.spacing.as_ref().map_or(u64::MAX, |it| it.most_units() as u64);
        let most = self.wanted_units().min(spaced);
        (most > self.most_units()).then(|| choose(&self.all, most, self.limits))?
    }

    /// One that cannot have the core that it asks for.
    pub fn misplaced_device(&self) -> Option<&Device> {
        let (network, cores) = (self.all.network, self.all.cores.min(MOST_PINNED_CORES));
        network.plan.tasks.values().zip(&self.all.tasks).find_map(|(task, mapped)| {
            let is_misplaced =
                |core: u32| core as usize >= cores || mapped.pin() != Some(core as usize);
            let mut own = network.region.devices_of(task.runs.iter().copied()).into_iter();
            own.find(|device| device.core.is_some_and(is_misplaced))
        })
    }

    /// A loop with no more to go stays sequential.
    pub fn least_units(&self) -> u64 {
        let timing = self.all.timing;
        let cycles = if timing.processor.is_bare_metal {
            LEAST_RUN_CYCLES_ON_BARE_METAL
        } else {
            LEAST_RUN_CYCLES
        };
        match self.all.form() {
            _ if !self.is_network => u64::MAX,
            _ if self.is_forced() => 0,
            _ if self.chosen.schedule.cores == 1 => u64::MAX,
            Some(Form::Strips { .. }) => 0,
            _ => ((timing.of_cycles(cycles) / self.all.iteration_ns()) as u64).max(1),
        }
    }

    pub fn arena_bytes(&self) -> u64 {
        let bytes = match () {
            () if !self.is_network || self.all.chain.has_constant_sizes() => self.chosen.bytes,
            () if self.may_lack_room => SMALL_ARENA,
            // Under Linux, pages that are never touched cost nothing.
            () => self.limits.bytes,
        };
        bytes.min(self.limits.bytes).max(self.all.arena(self.chosen.schedule.cores).records)
    }
}
