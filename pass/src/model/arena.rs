//! The memory of a static mapping. `fit` in `runtime/static/slots.c` adds up the same.

use super::buffers::{Buffer, Kind};
use super::bytes::Bytes;
use super::chain::Chain;
use crate::program::processor::Processor;
use kpn_abi::footprint::*;

pub struct Arena<'a> {
    /// Those that the runtime knows of.
    pub buffers: &'a [Buffer],
    /// What it writes before it knows whether the rest fits.
    pub records: u64,
    slot: u64,
}

fn whole_lines(bytes: Bytes) -> Bytes {
    let round = |bytes: u64| bytes.div_ceil(KPN_LINE).saturating_mul(KPN_LINE);
    Bytes { least: round(bytes.least), assumed: round(bytes.assumed) }
}

impl<'a> Arena<'a> {
    pub fn new(chain: &'a Chain, cores: usize, processor: Processor) -> Self {
        let count = chain.buffers.iter().take_while(|it| it.kind != Kind::InPlace).count();
        // A board has no streams, and its records shrink with its words.
        let (streams, word) = if processor.is_bare_metal {
            (0, processor.word_bytes)
        } else {
            (chain.streams as u64, 8)
        };
        let records =
            cores as u64 * KPN_STATIC_CORE_BYTES + count as u64 * KPN_PLACEMENT_BYTES * word / 8;
        let slot = (KPN_STATIC_SLOT_BYTES + count as u64 * KPN_VIEW_BYTES) * word / 8
            + streams * KPN_MARK_BYTES;
        let [records, slot] = [records, slot].map(|bytes| bytes.next_multiple_of(KPN_LINE));
        Self { buffers: &chain.buffers[..count], records, slot }
    }

    /// With so many slots, batches of `units`, and for each buffer the batches that it holds.
    pub fn bytes(&self, slots: u64, units: u64, capacities: &[u64]) -> Bytes {
        let buffers = self.buffers.iter().zip(capacities);
        let each = buffers.map(|(buffer, &capacity)| Self::bytes_of(buffer, units, capacity));
        each.fold(self.overhead(slots).into(), |sum, bytes| sum + bytes)
    }

    /// With one unit in each slot, and a part of every buffer.
    pub fn with_full_slots(&self, slots: u64) -> Bytes {
        let capacity = |buffer| if Self::holds_batches(buffer) { slots } else { 0 };
        self.bytes(slots, 1, &Vec::from_iter(self.buffers.iter().map(capacity)))
    }

    pub fn overhead(&self, slots: u64) -> u64 {
        self.records + self.slot * slots
    }

    pub fn holds_batches(buffer: &Buffer) -> bool {
        buffer.kind.homes().1 || buffer.kind == Kind::Lines
    }

    /// What one more unit adds to a batch.
    pub fn unit_bytes(&self) -> u64 {
        let growing = self.buffers.iter().filter(|it| it.per_unit && Self::holds_batches(it));
        let each = growing.map(|it| it.window.as_ref().map_or(it.bytes.assumed, |it| it.row_bytes));
        each.fold(0, u64::saturating_add)
    }

    pub fn bytes_of(buffer: &Buffer, units: u64, capacity: u64) -> Bytes {
        // A copy of the program's memory keeps its address modulo a line.
        let offset =
            if matches!(buffer.kind, Kind::Fifo | Kind::Journal) { 0 } else { KPN_LINE - 1 };
        let placed = |bytes: Bytes| whole_lines(bytes + offset);
        let batches = match &buffer.window {
            Some(window) => {
                let known = |bytes| Bytes {
                    least: if window.is_constant { bytes } else { 0 },
                    assumed: bytes,
                };
                let batch = known(window.row_bytes) * units;
                let halo = known(buffer.bytes.assumed.saturating_sub(window.row_bytes));
                placed(whole_lines(batch * capacity + halo) + batch + halo)
            }
            None => placed(buffer.bytes * if buffer.per_unit { units } else { 1 }) * capacity,
        };
        // What is written back has a second copy, which tells what has changed.
        batches + placed(buffer.bytes) * (2 * u64::from(buffer.kind.homes().0))
    }
}
