//! The window that hides an access pattern, `firing -> subscripts`: in one dimension as Bijlsma
//! defines it, and in all of them as Black-Schaffer does.

use super::channels::union;
use super::model::Model;
use super::processes::Group;
use super::text::{Text, list};
use super::touches::Array;
use super::{Isl, Kernel, Window, counts, wording};
use crate::Poly;
use isl_rs::{DimType, Map, Set};
use std::ops::Range;

pub(super) struct Leads {
    pub lead_in: Poly,
    pub lead_out: Poly,
    /// The access pattern does not depend on data.
    pub exact: bool,
    /// The loops that count steps, by depth, with unrolled copies as one more. Empty for one step.
    pub clock: Range<usize>,
}

impl Leads {
    pub fn size(&self) -> Poly {
        self.lead_in.clone() + &self.lead_out + 1
    }

    pub fn window(&self, model: &Model, locations: &Option<Poly>) -> Window {
        let size = counts::at_most(self.size(), locations);
        let [lead_in, lead_out, size] =
            [&self.lead_in, &self.lead_out, &size].map(|count| wording::quantity(model, count, 1));
        Window { lead_in, lead_out, size }
    }
}

/// The window moves by one location in each *step*: an iteration of the innermost loop that
/// changes the first subscript. `patterns` has `firing -> subscripts` for each copy of the process.
pub(super) fn leads(
    model: &Model,
    array: &Array,
    group: &Group,
    patterns: Vec<Option<Map>>,
    exact: bool,
) -> Isl<Option<Leads>> {
    let (counters, copies) = (model.region.counters(group.within), patterns.len() as i128);
    let numbered = (0..).zip(patterns).filter_map(|(copy, pattern)| {
        let pattern = pattern?.add_dims(DimType::In, 1);
        Some(pattern.and_then(|map| map.fix_si(DimType::In, counters.len() as u32, copy)))
    });
    let Some(pattern) = union(numbered)? else { return Ok(None) };
    let mut rows = pattern.project_out(DimType::Out, 1, array.lengths.len() as u32)?.coalesce()?;
    let (first, mut depth) = (usize::from(array.is_reused), counters.len() + 1);
    while depth > first {
        let fewer = rows.copy()?.project_out(DimType::In, depth as u32 - 1, 1)?;
        let spread = fewer.copy()?.add_dims(DimType::In, 1)?;
        if !spread.intersect_domain(rows.copy()?.domain()?)?.is_subset(&rows)? {
            break;
        }
        (rows, depth) = (fewer, depth - 1);
    }

    let domain = model.domain(group.block)?.value;
    let mut step = Some(Poly::default());
    for (at, &counter) in counters.iter().enumerate().take(depth).skip(first) {
        let (low, length) = match counts::ends(model, &domain, at)? {
            Some((low, high)) => (Some(low.clone()), (high - low + 1).as_constant()),
            None => ((at == 0).then(Poly::default), None),
        };
        let length = length.or((at == first).then_some(0));
        step = (|| Some(step? * length? + counter - low?))();
    }
    // Without a formula for the step's number, the window holds all that it ever will.
    let clock = if step.is_some() && depth > first { first..depth } else { 0..0 };
    let mut text = Text::new(model, &counters[..depth.min(counters.len())]);
    let step = text.term(&step.unwrap_or_default());
    text.require(match clock.end > counters.len() {
        true => format!("lead = row - {copies}*{step} - copy"),
        false => format!("lead = row - {step}"),
    });
    let from = counters.iter().map(ToString::to_string).chain(["copy".into()]).take(depth);
    let from = format!("[{}]", list(from.chain(["row".into()])));
    let leads = rows.wrap()?.flatten()?.apply(text.map(&from, "[lead]")?.value)?;
    let ends = counts::ends(model, &leads, 0)?;
    Ok(ends.map(|(least, most)| Leads { lead_in: most, lead_out: -least, exact, clock }))
}

/// `None` unless each subscript follows a loop of its own. `written` is all that a reader could read.
pub(super) fn kernel(model: &Model, pattern: &Map, written: Option<&Set>) -> Isl<Option<Kernel>> {
    let hull = pattern.get_range_simple_fixed_box_hull()?;
    if !hull.is_valid()? {
        return Ok(None);
    }
    let (sizes, corner) = (hull.get_size()?, hull.get_offset()?);
    let (mut size, mut step, mut loops) = (Vec::new(), Vec::new(), Vec::new());
    for at in 0..pattern.dim(DimType::Out)? {
        let offset = corner.get_at(at)?;
        if offset.involves_locals()? || !offset.get_denominator_val()?.is_one()? {
            return Ok(None);
        }
        let mut moves = Vec::new();
        for counter in 0..pattern.dim(DimType::In)? {
            let by = offset.get_coefficient_val(DimType::In, counter)?.get_num_si()?;
            moves.extend((by != 0).then_some((counter, by)));
        }
        match moves[..] {
            [(counter, by)] if !loops.contains(&counter) => {
                loops.push(counter);
                step.push(by);
            }
            _ => return Ok(None),
        }
        size.push(sizes.get_at(at)?.get_num_si()?);
    }
    let halo = size.iter().zip(&step).map(|(size, step)| (size - step.abs()).max(0)).collect();
    let inset = match written {
        Some(written) => inset(model, &pattern.copy()?.range()?, written, size.len())?,
        None => None,
    };
    Ok(Some(Kernel { size, step, halo, inset }))
}

fn inset(
    model: &Model,
    read: &Set,
    written: &Set,
    dimensions: usize,
) -> Isl<Option<Vec<[i64; 2]>>> {
    let mut margins = Vec::new();
    for at in 0..dimensions {
        let ends = counts::ends(model, read, at)?.zip(counts::ends(model, written, at)?);
        margins.push(ends.and_then(|((first, last), (low, high))| {
            let margin = |width: Poly| Some(width.as_constant()?.max(0) as i64);
            Some([margin(first - low)?, margin(high - last)?])
        }));
    }
    Ok(margins.into_iter().collect())
}
