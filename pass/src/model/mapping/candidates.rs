//! The ways to map one network: for each size of a batch a schedule, with more or less room.

use crate::model::arena::Arena;
use crate::model::buffers::{Buffer, Kind};
use crate::model::chain::Chain;
use crate::model::timing::Timing;
use kpn_mapping::{ChainTask, Schedule, Space, Wait};
use kpn_network::{Effect, Form, Network};

#[derive(Clone, Copy)]
pub enum Room {
    /// With an allowance for jitter.
    Ample,
    /// What exact times need.
    Tight,
    /// So many slots, though cores then wait.
    Slots(usize),
}

#[derive(Clone)]
pub struct Candidate {
    /// Its cores are numbered without gaps.
    pub schedule: Schedule,
    pub units: u64,
    /// For each buffer of the arena, the batches that it holds.
    pub capacities: Vec<u64>,
    pub bytes: u64,
    /// From an iteration's first firing to the end of its last, if the ring is full.
    pub latency_ns: f64,
    is_cramped: bool,
}

pub struct Candidates<'a> {
    pub network: &'a Network,
    pub chain: &'a Chain,
    pub timing: &'a Timing,
    /// Each with its time for one iteration, and nothing for its firings.
    pub tasks: Vec<ChainTask>,
    cores: usize,
    /// Of the input, if it is known.
    pub period_ns: Option<f64>,
}

impl<'a> Candidates<'a> {
    pub fn new(
        network: &'a Network,
        chain: &'a Chain,
        timing: &'a Timing,
        (cores, period_ns): (usize, Option<f64>),
        is_conservative: bool,
    ) -> Self {
        let Network { region, plan, memory, .. } = network;
        let is_wavefront = plan.tiling.as_ref().is_some_and(|tiling| tiling.is_wavefront());
        let describe = |(index, task): (usize, &kpn_network::Task)| {
            // A board's malloc has no lock.
            let allocates = task.runs.iter().any(|&s| region.statements[s].effect == Effect::Heap);
            let passed_on =
                chain.buffers.iter().filter(|b| b.ends().is_some_and(|ends| ends.0 == index));
            let (stage, devices) =
                (&chain.stages[index], region.devices_of(task.runs.iter().copied()));
            ChainTask {
                follows: stage.follows.clone(),
                time_ns: if is_conservative { stage.worst.ns } else { stage.usual_ns },
                serial: task.serial,
                on_caller: task.on_caller || (allocates && timing.processor.is_bare_metal),
                core: devices.iter().find_map(|it| it.core).map(|core| core as usize),
                wavefront: is_wavefront && index > 0,
                at_once: memory
                    .spacing
                    .as_ref()
                    .filter(|_| task.is_spaced)
                    .map(|it| it.at_once() as u64),
                bytes_out: passed_on.map(|buffer| buffer.bytes.assumed).sum(),
            }
        };
        let tasks = plan.tasks.values().enumerate().map(describe).collect();
        Self { network, chain, timing, tasks, cores, period_ns }
    }

    pub fn form(&self) -> Option<&Form> {
        self.network.plan.tiling.as_ref().map(|tiling| &tiling.form)
    }

    pub fn iteration_ns(&self) -> f64 {
        self.tasks.iter().map(|task| task.time_ns).sum()
    }

    pub fn arena(&self, cores: usize) -> Arena<'a> {
        Arena::new(self.chain, cores, self.timing.processor)
    }

    /// One more for a wavefront.
    pub fn slots(&self, schedule: &Schedule) -> u64 {
        schedule.slots as u64 + u64::from(matches!(self.form(), Some(Form::Wavefront { .. })))
    }

    /// The times of a sequence are for all of its strips.
    fn iterations(&self, units: u64) -> u64 {
        if matches!(self.form(), Some(Form::Strips { .. })) { 1 } else { units }
    }

    /// With the cost of the firings shared out over their iterations.
    fn in_batches_of(&self, units: u64) -> kpn_mapping::Chain {
        let units_per_iteration = match self.form() {
            Some(Form::Strips { rows }) => crate::model::assume(rows, &self.network.region.symbols),
            _ => 1.0,
        };
        let firings = units_per_iteration / units as f64;
        let with_firings = |(index, task): (usize, &ChainTask)| ChainTask {
            time_ns: task.time_ns + firings * self.timing.firing_ns(self.chain, index),
            ..task.clone()
        };
        kpn_mapping::Chain {
            tasks: self.tasks.iter().enumerate().map(with_firings).collect(),
            byte_ns: self.timing.byte_ns,
            drains: self.network.region.device_batch().is_some(),
        }
    }

    /// On the fewest cores that keep up with the input, or else the fastest.
    pub fn schedule(&self, units: u64) -> Schedule {
        let chain = self.in_batches_of(units);
        match self.period_ns {
            Some(ns) => chain.on_fewest_cores(ns, self.cores).unwrap_or_else(|fastest| fastest),
            None => chain.map(self.cores),
        }
    }

    pub fn size(&self, mut schedule: Schedule, units: u64, room: Room) -> Candidate {
        let (chain, arena) = (self.in_batches_of(units), self.arena(schedule.cores));
        let is_cramped = !matches!(room, Room::Ample);
        if is_cramped {
            chain.tighten(&mut schedule);
        }
        if let Room::Slots(slots) = room {
            chain.narrow(&mut schedule, slots);
        }
        let spaces = self.spaces(&arena);
        let known: Vec<Space> = spaces.iter().flatten().cloned().collect();
        let mut sized =
            chain.size(&mut schedule, &known, self.iterations(units), is_cramped).into_iter();
        let slots = self.slots(&schedule);
        let capacity = |(buffer, space): (&Buffer, &Option<Space>)| match space {
            Some(_) => sized.next().expect("a capacity for each space") as u64,
            None if Arena::holds_batches(buffer) => slots,
            None => 0,
        };
        let capacities: Vec<u64> = arena.buffers.iter().zip(&spaces).map(capacity).collect();

        // It passes every task, and waits for each batch that is in the ring before it.
        let own_ns: f64 = chain.tasks.iter().map(|task| task.time_ns).sum();
        let latency_ns = match self.form() {
            Some(Form::Strips { .. }) => own_ns,
            _ => {
                units as f64
                    * (own_ns
                        + slots as f64 * schedule.period_ns.max(self.period_ns.unwrap_or(0.0)))
            }
        };
        let bytes = arena.bytes(slots, units, &capacities).assumed;
        Candidate { schedule, units, capacities, bytes, latency_ns, is_cramped }
    }

    /// The loop as it is.
    pub fn sequential(&self) -> Candidate {
        let (count, arena) = (self.tasks.len(), self.arena(1));
        let estimate = &self.network.plan.estimate;
        let of_tasks: f64 = self.network.plan.tasks.keys().map(|id| estimate.tasks[id]).sum();
        let period_ns = self.iteration_ns() * (estimate.sequential / of_tasks).min(1.0);
        Candidate {
            schedule: Schedule {
                cores: 1,
                patterns: vec![vec![0]; count],
                lags: vec![0; count],
                slots: 1,
                period_ns,
            },
            units: 1,
            capacities: arena.buffers.iter().map(|it| Arena::holds_batches(it).into()).collect(),
            bytes: arena.records,
            latency_ns: period_ns,
            is_cramped: true,
        }
    }

    /// All that its cores wait for, and the graph of that unless it is too large.
    pub fn waits(&self, of: &Candidate) -> (Vec<Wait>, Option<kpn_csdf::Graph>) {
        let spaces = self.spaces(&self.arena(of.schedule.cores));
        let sized = spaces.iter().zip(&of.capacities);
        let sized: Vec<_> =
            sized.filter_map(|(space, &it)| Some((space.as_ref()?, it as usize))).collect();
        self.in_batches_of(of.units).waits(
            &of.schedule,
            &sized,
            self.iterations(of.units),
            of.is_cramped,
        )
    }

    /// For each buffer, unless it needs a part of every slot or of none.
    fn spaces(&self, arena: &Arena) -> Vec<Option<Space>> {
        let space = |buffer: &Buffer| {
            let users: Vec<usize> = buffer.writers.union(&buffer.readers).copied().collect();
            let is_ring = buffer.kind == Kind::Lines;
            (Arena::holds_batches(buffer) && (is_ring || !buffer.is_prepared)).then_some(())?;
            (!matches!(self.form(), Some(Form::Wavefront { .. }))).then_some(())?;
            let claimed_by = if buffer.is_prepared { 0 } else { *users.first()? };
            Some(Space { claimed_by, released_by: self.chain.last_among(users.into_iter()) })
        };
        arena.buffers.iter().map(space).collect()
    }
}
