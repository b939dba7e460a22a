//! The memory that the runtime charges a network for. `needs_of` in `runtime/layout.c` adds up the same.

use super::buffers::{Buffer, Kind};
use super::bytes::Bytes;
use kpn_abi::footprint::*;
use kpn_network::{Home, Network};

pub struct Footprint {
    /// Records, relocated state and spare slots.
    pub fixed: Bytes,
    /// With room for one unit.
    pub slot: Bytes,
}

impl Footprint {
    pub fn of(network: &Network, buffers: &[Buffer], tasks: usize, streams: usize) -> Self {
        let Network { region, memory, plan, .. } = network;
        let claims = if memory.claims.is_empty() { 0 } else { KPN_HOSTED_CLAIMS_BYTES };
        let generators = plan.task_drawing_ahead(region).map_or(0, |_| KPN_HOSTED_GENERATORS_BYTES);
        let mut fixed =
            Bytes::from(KPN_HOSTED_RUN_BYTES + tasks as u64 * KPN_HOSTED_TASK_BYTES + claims);
        let mut slot =
            Bytes::from(KPN_HOSTED_SLOT_BYTES + streams as u64 * KPN_MARK_BYTES + generators);
        for buffer in buffers.iter().filter(|buffer| buffer.kind != Kind::InPlace) {
            let (relocated, in_slot) = buffer.kind.homes();
            // What is written back has a second copy, which tells what has changed.
            fixed = fixed
                + KPN_PLACEMENT_BYTES
                + (buffer.bytes + KPN_HOSTED_PADDING) * (2 * u64::from(relocated));
            slot = slot + KPN_VIEW_BYTES + KPN_HOSTED_PADDING + buffer.bytes * in_slot.into();
        }
        let is_copied_out = |home: &&Home| matches!(home, Home::Slot { copy_out: true, .. });
        let may_fail = plan.tasks.values().any(|task| task.may_fail);
        let spares = if may_fail { plan.homes.iter().filter(is_copied_out).count() } else { 0 };
        Self { fixed: fixed + slot * spares as u64, slot }
    }

    pub fn with(&self, slots: u64) -> Bytes {
        self.fixed + self.slot * slots
    }
}
