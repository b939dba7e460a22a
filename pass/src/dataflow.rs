//! Finds the exact dataflow of lifted regions, for `--dataflow` and for sidecars. It only reports:
//! no plan depends on it. `docs/dataflow.md` describes what it says.

mod formulas;
mod forwarding;
mod names;
mod paths;
mod source;
mod survey;

pub use survey::remarks;

use crate::lift::Lifted;
use crate::llvm::Location;
use kpn_network::dataflow::{self, Dataflow};
use kpn_network::{Memory, Region};

/// `at` is the region's place. `None` if the region is too large.
pub fn of(
    lifted: &Lifted,
    mut region: Region,
    memory: &Memory,
    at: Option<Location>,
) -> Option<Dataflow> {
    let source = dataflow::is_small_enough(&region).then(|| source::of(lifted, &mut region, at))?;
    dataflow::analyse(region, memory, &source)
}
