//! A region's exact dataflow in the terms of its source: statements as processes, and the channels
//! and windows between them. `docs/dataflow.md` defines the terms.
//!
//! ```text
//! Region + Source -> Model -> arrays -> flows --+--> channels --> buffers and cycles
//!                          -> processes --------+
//! ```
//!
//! All sets and relations are over the loops' counters, which start at 0. Only [`wording`] turns
//! them into the source's variables.

mod arrays;
mod buffers;
mod capacities;
mod channels;
mod constraints;
mod counts;
mod cycles;
mod model;
mod overlaps;
mod processes;
mod result;
mod source;
mod subscripts;
mod summary;
mod text;
mod touches;
mod windows;
mod wording;

pub use result::*;
pub use source::{Alternatives, ArrayType, Case, Place, Source, Variable};

use crate::{Memory, Region};
use model::Model;

type Isl<T> = Result<T, isl_rs::LibISLError>;

/// Each access takes a few of the solver's questions.
const MOST_ACCESSES: usize = 400;

pub fn is_small_enough(region: &Region) -> bool {
    region.statements.values().map(|data| data.accesses.len()).sum::<usize>() <= MOST_ACCESSES
}

impl Memory {
    /// For a region that has no plan. `None` if it changes what was loaded in front of it.
    pub fn of(region: &mut Region) -> Option<Self> {
        let mut memory = Self::default();
        crate::Steps::default()
            .solve(|solver| memory.analyse(region, crate::Checking::OnEntry, solver))
            .ok()
            .map(|()| memory)
    }
}

/// The network of `region`, in which `source` may have added symbols. `None` if it is too large.
pub fn analyse(region: Region, memory: &Memory, source: &Source) -> Option<Dataflow> {
    if !is_small_enough(&region) {
        return None;
    }
    let mut model = Model::new(region, source);
    let mut arrays = arrays::find(&mut model, memory)?;
    // In the order of their worth, in case the budget runs out.
    let assumption = model.ask(|| wording::assumption(&model)).flatten();
    let groups = processes::find(&model);
    let processes: Vec<_> = groups.iter().map(|group| group.describe(&model)).collect();
    arrays.iter_mut().for_each(|array| array.find_flows(&model));
    let links = channels::find(&model, &arrays, &groups);
    let drafts: Vec<_> =
        (0..arrays.len()).map(|index| buffers::describe(&model, &arrays, index, &groups)).collect();
    let cycles = cycles::find(&model, &arrays, &links, &drafts);
    let buffers = capacities::settle(&model, drafts, &links, &cycles, groups.len());
    let channels: Vec<_> = links.iter().map(|link| link.describe(&model, &groups)).collect();
    let over_budget = model.budget.ran_out();
    Some(Dataflow {
        version: VERSION,
        exact: !over_budget
            && processes.iter().all(|process| process.exact)
            && channels.iter().all(|channel| channel.exact),
        endless: model.is_endless(),
        assumption,
        apart: overlaps::taken_apart(&model.region, &arrays),
        over_budget,
        steps: model.budget.spent(),
        processes,
        channels,
        buffers,
        cycles,
    })
}
