//! What the model needs to know of a network: its tasks' times and waits, and its buffers.

use super::buffers::{self, Buffer};
use super::footprint::Footprint;
use super::strips::Strips;
use super::times::{self, Stage};
use super::timing::Timing;
use crate::lift::Lifted;
use crate::program::Program;
use kpn_network::Network;

pub struct Chain {
    pub stages: Vec<Stage>,
    pub buffers: Vec<Buffer>,
    /// For a sequence of nests, how the model cuts its one iteration.
    pub strips: Option<Strips>,
    pub streams: usize,
    pub footprint: Footprint,
}

impl Chain {
    pub fn of(program: &Program, lifted: &Lifted, network: &Network, timing: &Timing) -> Self {
        let Network { region, plan, .. } = network;
        let mut streams = Vec::new();
        for &(call, stream) in &lifted.streams {
            let key = (stream, region.statements[call].effect.is_input(), plan.owner[call]);
            streams.extend((!streams.contains(&key)).then_some(key));
        }
        let (stages, buffers) =
            (times::stages(program, lifted, network, timing), buffers::of(lifted, network));
        let footprint = Footprint::of(network, &buffers, stages.len(), streams.len());
        let strips = Strips::of(network, None);
        Self { stages, buffers, strips, streams: streams.len(), footprint }
    }

    pub fn has_constant_sizes(&self) -> bool {
        let is_constant = |it: &Buffer| {
            it.size.degree() == 0 && it.window.as_ref().is_none_or(|it| it.is_constant)
        };
        self.buffers.iter().all(is_constant)
    }

    /// Those of `tasks` that no other of them waits for.
    pub fn last_among(&self, tasks: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
        let is_awaited =
            |task| tasks.clone().any(|other| self.stages[other].ancestors.contains(&task));
        tasks.clone().filter(|&task| !is_awaited(task)).collect()
    }
}
