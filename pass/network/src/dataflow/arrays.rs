//! Reads each cell as an array: finds its element and its rows, and each access's subscripts.

use super::model::Model;
use super::subscripts::{Flat, LEAST_GUESSED_ROW, Misfits, place_all};
use super::touches::{Array, Touch};
use super::{Case, overlaps};
use crate::{BaseId, CellId, Kind, Memory, Poly, Use};
use num_integer::gcd;
use std::collections::BTreeSet;

const MOST_GUESSES: usize = 4;

/// `None` if isl cannot so much as read an access.
pub(super) fn find(model: &mut Model, memory: &Memory) -> Option<Vec<Array>> {
    let mut arrays = Vec::new();
    for (cell, data) in memory.cells.iter() {
        let snapshots = memory.snapshots.iter().filter(|snapshot| snapshot.cell == cell);
        let uses = data.uses.iter().chain(snapshots.flat_map(|snapshot| &snapshot.readers));
        let is_own = |used: &Use| model.region.statements[used.statement].kind != Kind::Snapshot;
        let uses: BTreeSet<Use> =
            uses.copied().filter(is_own).filter(|&used| !model.is_covered(used)).collect();
        if !uses.is_empty() {
            arrays.push(describe(model, cell, data.base, &uses)?);
        }
    }
    for (rivals, array) in
        overlaps::rivals(&model.region, memory, &arrays).into_iter().zip(&mut arrays)
    {
        // A write through another pointer may come between any write and read.
        let is_shared = !rivals.is_empty();
        array.rivals = rivals;
        for Touch { elements, .. } in &mut array.touches {
            elements.exact &= !is_shared;
            if let Some(assumed) = &model.assumed {
                elements.value =
                    model.ask(|| elements.value.copy()?.intersect_params(assumed.copy()?))?;
            }
        }
    }
    Some(arrays)
}

fn describe(model: &mut Model, cell: CellId, base: BaseId, uses: &BTreeSet<Use>) -> Option<Array> {
    let declared = model.source.arrays.get(&base).cloned().unwrap_or_default();
    let extents = uses.iter().filter_map(|used| model.extents.get(used));
    let polys = extents.flat_map(|(cases, size)| cases.iter().map(|c| &c.value).chain([size]));
    let declared_element = declared.strides.last().copied();
    let element_bytes = polys
        .fold(declared_element.unwrap_or(0), |common, poly| gcd(common, poly.content()))
        .max(1);
    let flats: Vec<Flat> = uses.iter().map(|&used| flatten(model, used, element_bytes)).collect();

    let (lengths, touches) = match declared_element.filter(|_| declared.strides.len() > 1) {
        Some(element) => {
            let mut lengths: Vec<Poly> =
                declared.strides.windows(2).map(|pair| (pair[0] / pair[1]).into()).collect();
            if let Some(last) = lengths.last_mut() {
                *last = last.clone() * (element / element_bytes);
            }
            let touches = place_all(model, &flats, &lengths, element_bytes, Misfits::Allowed)?;
            (lengths, touches)
        }
        None => guess(model, &flats, element_bytes)?,
    };
    let own_name = Some(model.region.bases[base].name.clone()).filter(|name| !name.is_empty());
    Some(Array {
        cell,
        base,
        name: declared.name.or(own_name).unwrap_or_else(|| format!("buffer{}", cell.as_u32())),
        element_bytes,
        lengths,
        is_reused: !uses.iter().any(|&used| model.moves_with_unit(used)),
        touches,
        rivals: Vec::new(),
    })
}

/// An access that may be anywhere has no cases.
fn flatten(model: &Model, used: Use, element_bytes: i128) -> Flat {
    let access = used.access(&model.region);
    let is_anchored = model.region.is_anchored(access.base);
    let Some((cases, size)) = model.extents.get(&used).filter(|_| is_anchored) else {
        return Flat { used, cases: Vec::new(), size: 1.into(), exact: false };
    };
    let scaled = |poly: &Poly| poly.divide(&element_bytes.into()).0;
    let cases = cases.iter().map(|case| Case { value: scaled(&case.value), ..case.clone() });
    let exact = model.is_exact(used);
    Flat { used, cases: cases.collect(), size: scaled(size), exact }
}

/// Takes the rows from the factors in the offsets.
fn guess(model: &mut Model, flats: &[Flat], bytes: i128) -> Option<(Vec<Poly>, Vec<Touch>)> {
    let symbols = &model.region.symbols;
    let mut slopes = BTreeSet::new();
    for Case { value, .. } in flats.iter().flat_map(|flat| &flat.cases) {
        for symbol in value.symbols().filter(|&symbol| symbols[symbol].scope.is_some()) {
            let slope = value.divide(&symbol.into()).0;
            let sign = slope.leading().map_or(1, |(_, factor)| factor.signum());
            slopes.extend(symbols.scope(&slope).is_none().then(|| slope * sign));
        }
    }
    let (constant, varying): (Vec<Poly>, Vec<Poly>) =
        slopes.into_iter().partition(|slope| slope.degree() == 0);
    let mut guesses: Vec<Vec<Poly>> = Vec::new();
    if varying.is_empty() {
        let factors: Vec<i128> = constant.iter().map(Poly::constant_term).collect();
        // A kernel that takes every second row steps by two of them.
        let rows = factors
            .iter()
            .skip(1)
            .flat_map(|&f| [f / 2, f].into_iter().filter(move |r| *r > 0 && f % r == 0));
        let rows: BTreeSet<i128> = rows.filter(|&row| row >= LEAST_GUESSED_ROW).collect();
        guesses.extend(rows.into_iter().take(MOST_GUESSES).map(|row| vec![row.into()]));
    } else {
        let common = varying.iter().fold(0, |common, slope| gcd(common, slope.content()));
        // A diagonal steps by a row and a little, but rows may also be `n + 1` long.
        let terms = varying.iter().flat_map(Poly::terms).filter(|(term, _)| !term.is_empty());
        let terms: Vec<Poly> = terms.map(|(term, _)| Poly::term(term.to_vec(), 1)).collect();
        let alone = varying.iter().take(MOST_GUESSES).map(std::slice::from_ref);
        for slopes in [&varying[..], &terms].into_iter().chain(alone) {
            for factor in BTreeSet::from([1, common]) {
                guesses.extend(lengths_of(slopes, factor).filter(|new| !guesses.contains(new)));
            }
        }
    }
    let mut attempts: Vec<_> = guesses.iter().map(|lengths| (lengths, Misfits::None)).collect();
    if !varying.is_empty() {
        attempts.extend(guesses.iter().map(|lengths| (lengths, Misfits::Assumed)));
        attempts.extend(guesses.first().map(|lengths| (lengths, Misfits::Allowed)));
    }
    let flat = Vec::new();
    attempts.push((&flat, Misfits::Allowed));
    attempts.into_iter().find_map(|(lengths, misfits)| {
        Some((lengths.clone(), place_all(model, flats, lengths, bytes, misfits)?))
    })
}

/// `None` unless each stride is a multiple of the next.
fn lengths_of(slopes: &[Poly], factor: i128) -> Option<Vec<Poly>> {
    let bare = slopes.iter().map(|slope| slope.divide(&slope.content().into()).0);
    let mut strides = Vec::from_iter(BTreeSet::from_iter(bare));
    strides.sort_by_key(|stride| std::cmp::Reverse(stride.degree()));
    let ratio = |pair: &[Poly]| {
        let (ratio, rest) = pair[0].divide(&pair[1]);
        (rest == Poly::default()).then_some(ratio)
    };
    strides.windows(2).map(ratio).chain([Some(strides.last()?.clone() * factor)]).collect()
}
