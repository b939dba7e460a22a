//! Assumes a bound for inner loops that have none, such as `while (left) { fill; if (full) frame(); }`,
//! so that a cut can cross them. The task that decides such a loop counts its trips.

use super::slices::Slicer;
use crate::{Interval, Kind, LoopId, OUTER, Region, StmtId, TripLimit};

/// A lighter loop may as well stay in one task.
const LEAST_SHARE: f64 = 0.25;

/// Each loop that has stages of its own and no bound, with the test that repeats it.
pub(crate) fn unbounded_loops(region: &mut Region) -> Vec<(LoopId, StmtId)> {
    let has_stages = |region: &Region, id: LoopId| {
        region.loops.values().any(|inner| inner.parent == Some(id))
            || region.statements.iter().any(|(at, it)| it.is_dear() && region.loop_of(at) == id)
    };
    let (mut found, least) = (Vec::new(), LEAST_SHARE * region.weight_of(OUTER));
    for id in region.loops.keys().skip(1) {
        if Slicer::most_trips(region, id, &mut Vec::new()).is_none()
            && has_stages(region, id)
            && region.weight_of(id) >= least
        {
            let header = region.blocks.values().find(|block| block.within == id);
            let tests = header.into_iter().flat_map(|header| &header.controls).copied();
            let is_own = |&test: &StmtId| {
                region.statements[test].kind == Kind::Branch
                    && region.encloses(id, region.loop_of(test))
            };
            found.extend(tests.filter(is_own).max().map(|test| (id, test)));
        }
    }
    found
}

pub(crate) fn assume(region: &mut Region) {
    let loops = unbounded_loops(region);
    let most = region.symbols.opaque(Interval::new(TripLimit::FIRST, TripLimit::LAST), None);
    region.trip_limit = Some(TripLimit { most, loops });
}
