//! An array, with the elements that each access touches and the writes that each read finds.

use super::Isl;
use super::model::{Known, Model};
use crate::memory::flow::{Accessed, Flow, last_writes};
use crate::{BaseId, CellId, Lifetime, Poly, StmtId, Use};
use isl_rs::{DimType, Map};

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
    /// For a read, unless isl ran out of steps. Its sources are indices among the array's touches.
    pub flow: Option<Flow>,
}

impl Touch {
    fn accessed(&self) -> Accessed<'_> {
        let Known { value: elements, exact } = &self.elements;
        Accessed { statement: self.used.statement, elements, exact: *exact }
    }
}

impl Array {
    pub fn find_flows(&mut self, model: &Model) {
        let is_renewed =
            matches!(model.region.bases[self.base].lifetime, Lifetime::Scoped | Lifetime::Fresh);
        let writes = self.touches.iter().enumerate().filter(|(_, touch)| touch.writes);
        let writes: Vec<_> = writes.map(|(index, touch)| (index, touch.accessed())).collect();
        let within = (&model.region, model.context());
        let of_writes = writes.iter().map(|(_, it)| divisions(it.elements)).max();
        let flow = |read: &Touch| {
            // With several divisions, isl's numbers outgrow a word and each step takes far longer.
            let count = of_writes.unwrap_or(0).max(divisions(&read.elements.value));
            let question = || last_writes(within, read.accessed(), &writes, is_renewed);
            model.budget.ask_dearly(count.max(1).pow(3), question)
        };
        let flows: Vec<_> = self.touches.iter().map(|it| (!it.writes).then(|| flow(it))?).collect();
        self.touches.iter_mut().zip(flows).for_each(|(touch, flow)| touch.flow = flow);
    }

    pub fn is_written(&self) -> bool {
        self.writers().next().is_some()
    }

    pub fn writers(&self) -> impl Iterator<Item = StmtId> {
        self.touches.iter().filter(|touch| touch.writes).map(|touch| touch.used.statement)
    }
}

/// The most in any of its pieces.
fn divisions(map: &Map) -> u64 {
    let most = || -> Isl<i32> {
        let pieces = map.get_basic_map_list()?;
        (0..pieces.size()?)
            .try_fold(0, |most, at| Ok(pieces.get_at(at)?.dim(DimType::Div)?.max(most)))
    };
    most().map_or(0, |most| most as u64)
}
