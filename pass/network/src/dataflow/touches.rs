//! An array, with the elements that each access touches and the writes that each read finds.

use super::model::Known;
use crate::{BaseId, CellId, Poly, StmtId, Use};
use isl_rs::Map;

pub(super) struct Array {
    pub cell: CellId,
    pub base: BaseId,
    pub name: String,
    pub element_bytes: i128,
    /// Of each dimension but the outermost.
    pub lengths: Vec<Poly>,
    /// Each iteration of the outermost loop goes over the same elements.
    pub is_reused: bool,
    pub touches: Vec<Touch>,
    /// The other arrays, by index, whose writes may land in this one.
    pub rivals: Vec<usize>,
}

pub(super) struct Touch {
    pub used: Use,
    pub writes: bool,
    /// `iteration -> subscripts`.
    pub elements: Known<Map>,
    /// For a read, unless isl ran out of steps.
    pub flow: Option<Flow>,
}

impl Array {
    pub fn is_written(&self) -> bool {
        self.writers().next().is_some()
    }

    pub fn writers(&self) -> impl Iterator<Item = StmtId> {
        self.touches.iter().filter(|touch| touch.writes).map(|touch| touch.used.statement)
    }
}

pub(super) struct Flow {
    /// The index of a write among the array's touches, with
    /// `iteration of the read -> [iteration of the write, subscripts]`.
    pub sources: Vec<(usize, Map)>,
    /// `iteration of the read -> subscripts` that the region may not have written.
    pub unwritten: Map,
    /// Otherwise each source is only possible.
    pub exact: bool,
}
