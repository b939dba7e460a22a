//! The storage that a hint allows a cell which would otherwise be state.

use super::{Cell, Storage};
use crate::{Promised, Region, StmtId};

pub(super) fn storage(region: &Region, cell: &Cell) -> Option<Storage> {
    let promises = &region.bases[cell.base].promises;
    let is =
        |wanted| promises.iter().any(|&(kind, bytes)| kind == wanted && bytes.contains(cell.range));
    let writers: Vec<StmtId> = cell.writers(region).collect();
    let reads = cell.uses.iter().filter(|used| !used.access(region).writes);
    let readers: Vec<StmtId> = reads.map(|used| used.statement).collect();
    // The hint speaks of the source's iterations. LLVM may have moved a write in the loop's
    // condition to the end of the iteration before.
    let is_read_later = |&writer: &StmtId| {
        readers.iter().any(|&reader| reader == writer || region.may_precede(writer, reader))
    };
    if is(Promised::Scratch) && cell.movable && writers.iter().all(is_read_later) {
        return Some(Storage::Private { copy_in: true, live: false });
    }
    let flows =
        writers.iter().flat_map(|&writer| readers.iter().map(move |&reader| (writer, reader)));
    is(Promised::Fifo).then(|| Storage::InPlace { carried: flows.collect() })
}
