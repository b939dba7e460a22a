//! Describes a lifted region in the terms of its source, for `--dataflow` and for sidecars: its
//! variables, its arrays and their subscripts. `docs/dataflow.md` has the result.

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
