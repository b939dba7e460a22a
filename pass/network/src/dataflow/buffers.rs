//! Describes each array as a circular buffer with a window for each writer and reader.

use super::channels::union;
use super::model::{Known, Model};
use super::processes::Group;
use super::touches::Array;
use super::windows::Leads;
use super::{Buffer, BufferKind, Isl, Port, counts, windows, wording};
use crate::Poly;
use isl_rs::{DimType, Map, Set};
use std::collections::BTreeMap;

/// A buffer whose kind and capacity are not yet chosen.
pub(super) struct Draft {
    pub buffer: Buffer,
    pub locations: Option<Poly>,
    /// By process.
    pub writing: BTreeMap<usize, Option<Leads>>,
    pub reading: BTreeMap<usize, Option<Leads>>,
}

pub(super) fn describe(model: &Model, arrays: &[Array], index: usize, groups: &[Group]) -> Draft {
    let array = &arrays[index];
    let all = |writes_only: bool| {
        let touches = array.touches.iter().filter(move |touch| touch.writes || !writes_only);
        let each = touches.map(|touch| Map::from_range(touch.elements.value.copy()?.range()?));
        union(each)?.map(Map::range).transpose()
    };
    let written = model.ask(|| all(true)).flatten();
    let locations = declared_locations(model, array).or_else(|| {
        let ends = model.ask(|| all(false)?.map_or(Ok(None), |all| counts::ends(model, &all, 0)));
        let (first, last) = ends??;
        // A pointer may lead into the middle of an array.
        Some(last + 1 - first.as_constant().map_or(0, |first| first.min(0)))
    });

    let side = |writes: bool| -> (Vec<Port>, BTreeMap<usize, Option<Leads>>) {
        let port = |(process, group): (usize, &Group)| {
            let own = parts(arrays, index, group, writes);
            let is_exact =
                |(at, elements): &AccessMaps| elements.exact && at.is_none_or(|at| at.exact);
            let exact = own.first().map(|_| own.iter().all(is_exact))?;
            let margins = written.as_ref().filter(|_| !writes);
            let kernel = model.ask(|| match pattern(&own)?.filter(|_| exact) {
                Some(pattern) => windows::kernel(model, &pattern, margins),
                None => Ok(None),
            });
            let leads = model.ask(|| {
                let copies = group.copies().iter();
                let patterns = copies.map(|copy| pattern(&parts(arrays, index, copy, writes)));
                windows::leads(model, array, group, patterns.collect::<Isl<_>>()?, exact)
            });
            let leads = leads.flatten();
            let window = leads.as_ref().map(|leads| leads.window(model, &locations));
            Some((Port { process, exact, window, kernel: kernel.flatten() }, (process, leads)))
        };
        groups.iter().enumerate().filter_map(port).unzip()
    };
    let ((writers, writing), (readers, reading)) = (side(true), side(false));
    let buffer = Buffer {
        name: array.name.clone(),
        dimensions: array.lengths.len() + 1,
        element_bytes: array.element_bytes as i64,
        locations: locations.as_ref().map(|count| wording::quantity(model, count, 1)),
        writers,
        readers,
        single_assignment: written
            .and_then(|written| model.ask(|| is_assigned_once(model, array, &written)))
            .flatten(),
        kind: BufferKind::External,
        capacity: None,
    };
    Draft { buffer, locations, writing, reading }
}

/// An access's `iteration -> subscripts`, after `firing -> iteration` unless those are the same.
type AccessMaps<'a> = (Option<&'a Known<Map>>, &'a Known<Map>);

/// `firing -> subscripts`.
fn pattern(parts: &[AccessMaps]) -> Isl<Option<Map>> {
    union(parts.iter().map(|(at, elements)| match at {
        Some(at) => at.value.copy()?.apply_range(elements.value.copy()?),
        None => elements.value.copy(),
    }))
}

/// A process's writes to an array, or its reads.
fn parts<'a>(
    arrays: &'a [Array],
    index: usize,
    group: &'a Group,
    writes: bool,
) -> Vec<AccessMaps<'a>> {
    if writes {
        let own = arrays[index].touches.iter().filter(|t| group.roots.contains(&t.used.statement));
        return own.filter(|touch| touch.writes).map(|touch| (None, &touch.elements)).collect();
    }
    let inputs = group.inputs.iter().flatten().flat_map(|(origin, at)| {
        let own = origin.touches(arrays).filter(|&(array, _)| array == index);
        own.map(move |(_, touch)| (Some(at), &touch.elements))
    });
    inputs.collect()
}

fn declared_locations(model: &Model, array: &Array) -> Option<Poly> {
    let bytes = model.region.bases[array.base].size?;
    let declared = model.source.arrays.get(&array.base)?;
    Some((i128::from(bytes) / declared.strides.first()?).into())
        .filter(|_| declared.strides.len() > 1 || declared.strides[0] == array.element_bytes)
}

/// `None` if it depends on data.
fn is_assigned_once(model: &Model, array: &Array, written: &Set) -> Isl<Option<bool>> {
    let mut passes: Vec<Set> = Vec::new();
    for touch in array.touches.iter().filter(|touch| touch.writes) {
        let mut elements = touch.elements.value.copy()?;
        // A test on data may skip a write, but is not counted on to skip all but one.
        if !touch.elements.exact && !elements.is_single_valued()? {
            continue;
        }
        if array.is_reused {
            let unit = model.universe(elements.dim(DimType::In)? as usize, 1)?;
            elements =
                elements.flat_range_product(unit.equate(DimType::In, 0, DimType::Out, 0)?)?;
        }
        if !elements.is_injective()? {
            return Ok(Some(false));
        }
        if touch.elements.exact {
            let pass = elements.range()?;
            for other in &passes {
                if !pass.is_disjoint(other)? {
                    return Ok(Some(false));
                }
            }
            passes.push(pass);
        }
    }
    if array.touches.iter().any(|touch| touch.writes && !touch.elements.exact) {
        return Ok(None);
    }
    for flow in array.touches.iter().filter_map(|touch| touch.flow.as_ref()) {
        if flow.exact && !flow.unwritten.copy()?.range()?.is_disjoint(written)? {
            return Ok(Some(false));
        }
    }
    Ok(Some(true))
}
