//! Turns byte offsets into affine subscripts. `y*w + x` is not affine, but it is the pair `(y, x)`
//! as long as `x` spans no more than `w`, which the guard then checks.

use super::Use;
use crate::{Condition, LoopId, OUTER, Poly, Region, StmtId, Symbols};
use std::collections::{BTreeMap, BTreeSet};

/// The bytes that one execution of a statement touches: `size` of them from `column`, in `rows`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Footprint {
    pub statement: StmtId,
    pub writes: bool,
    /// Whenever `conditions` hold, all of the bytes are touched.
    pub exact: bool,
    pub filled_by: Option<LoopId>,
    /// `None` if the access may be in any row and column.
    pub rows: Option<Vec<Poly>>,
    pub column: Poly,
    pub size: Poly,
    pub conditions: Vec<Condition>,
    pub dimensions: usize,
}

impl Footprint {
    pub fn polys(&self) -> impl Iterator<Item = &Poly> {
        self.rows.iter().flatten().chain([&self.column, &self.size])
    }

    /// A write that does not depend on the unit's number hits the same bytes in every unit.
    pub fn moves_with_unit(&self, region: &Region) -> bool {
        let used = region.symbols.closure(self.polys().flat_map(Poly::symbols));
        used.contains(&region.loops[OUTER].counter)
    }
}

/// Affine in what changes. A product of fixed symbols is just one more parameter.
pub(crate) fn is_affine(table: &Symbols, poly: &Poly) -> bool {
    poly.terms().all(|(monomial, _)| {
        monomial.len() < 2 || monomial.iter().all(|&s| table[s].scope.is_none())
    })
}

/// Ways to read the accesses, each with what it assumes: as rows if they have any, and as bytes.
pub(crate) fn readings(region: &mut Region, uses: &[Use]) -> Vec<(Vec<Footprint>, Vec<Poly>)> {
    let extents = uses.iter().filter_map(|used| used.access(region).extent.as_ref());
    let assumed: Vec<Poly> = extents.flat_map(|extent| extent.assumed.iter().cloned()).collect();
    let mut readings = vec![(subscripts(region, uses, &[]), assumed.clone())];
    let strides = strides(region, uses);
    let Some(shortest) = strides.last() else { return readings };

    let (mut footprints, mut assumed) = (subscripts(region, uses, &strides), assumed);
    for footprint in &mut footprints {
        // Such as a pass over all pixels with one index.
        let end =
            region.symbols.bounds(&(footprint.column.clone() + &footprint.size), &mut Vec::new());
        if end.is_none_or(|(_, end)| region.symbols.degree(&end) > shortest.degree()) {
            (footprint.rows, footprint.exact, footprint.filled_by) = (None, false, None);
        }
    }
    if rows_are_separate(region, &footprints, &strides, &mut assumed).is_some() {
        readings.insert(0, (footprints, assumed));
    }
    readings
}

/// The run-time strides in the offsets, the largest first.
fn strides(region: &Region, uses: &[Use]) -> Vec<Poly> {
    let mut strides = BTreeSet::new();
    for extent in uses.iter().filter_map(|used| used.access(region).extent.as_ref()) {
        for symbol in extent.offset.symbols().filter(|&s| region.symbols[s].scope.is_some()) {
            let (slope, _) = extent.offset.divide(&symbol.into());
            if let Some((_, lead)) = slope.leading()
                && slope.degree() > 0
                && region.symbols.scope(&slope).is_none()
            {
                strides.insert(slope.divide(&(slope.content() * lead.signum()).into()).0);
            }
        }
    }
    let mut strides: Vec<Poly> = strides.into_iter().collect();
    strides.sort_by_key(|stride| std::cmp::Reverse(stride.degree()));
    strides
}

fn subscripts(region: &Region, uses: &[Use], strides: &[Poly]) -> Vec<Footprint> {
    let footprint = |used: &Use| {
        let access = used.access(region);
        let anywhere = Footprint {
            statement: used.statement,
            writes: access.writes,
            exact: false,
            filled_by: None,
            rows: strides.is_empty().then(Vec::new),
            column: access.range.low.into(),
            size: (access.range.high - access.range.low + 1).into(),
            conditions: region.blocks[region.statements[used.statement].block].conditions.clone(),
            dimensions: strides.len(),
        };
        let Some(extent) = &access.extent else { return anywhere };
        let mut column = extent.offset.clone();
        let mut rows = Vec::new();
        for stride in strides {
            let (row, rest) = column.divide(stride);
            rows.push(row);
            column = rest;
        }
        let size = extent.size.clone();
        let precise = Footprint {
            exact: extent.exact,
            filled_by: extent.filled_by,
            rows: Some(rows),
            column,
            size,
            ..anywhere.clone()
        };
        let affine = precise.polys().all(|poly| is_affine(&region.symbols, poly));
        if affine { precise } else { anywhere }
    };
    uses.iter().map(footprint).collect()
}

/// Requires that, in each dimension, all that lies inside one row fits into its stride.
fn rows_are_separate(
    region: &mut Region,
    footprints: &[Footprint],
    strides: &[Poly],
    assumed: &mut Vec<Poly>,
) -> Option<()> {
    let placed: Vec<_> = footprints.iter().filter_map(|f| Some((f, f.rows.as_ref()?))).collect();
    for (dimension, stride) in strides.iter().enumerate() {
        let (mut starts, mut ends) = (BTreeSet::new(), BTreeSet::new());
        let mut step = 0;
        for &(footprint, rows) in &placed {
            let inner = rows.iter().zip(strides).skip(dimension + 1);
            let start = inner
                .fold(footprint.column.clone(), |sum, (row, stride)| sum + row.clone() * stride);
            starts.insert(region.symbols.bounds(&start, assumed)?.0);
            ends.insert(region.symbols.bounds(&(start + &footprint.size), assumed)?.1);
            // Different rows are a multiple of `step` apart.
            let fixed = fixed_part(&region.symbols, &placed[0].1[dimension]);
            step = num_integer::gcd(step, (rows[dimension].clone() - fixed).content());
        }
        for (start, end) in starts.iter().flat_map(|start| ends.iter().map(move |end| (start, end)))
        {
            let room = stride.clone() * step - (end.clone() - start);
            let hopeless = room
                .leading()
                .is_some_and(|(lead, factor)| factor < 0 && lead.len() > stride.degree());
            if hopeless || region.symbols.range(&room).high < 0 {
                return None;
            }
            assumed.push(room);
        }
    }
    Some(())
}

fn fixed_part(table: &Symbols, poly: &Poly) -> Poly {
    let fixed =
        poly.terms().filter(|(monomial, _)| monomial.iter().all(|&s| table[s].scope.is_none()));
    fixed.fold(Poly::default(), |sum, (monomial, factor)| {
        sum + Poly::term(monomial.to_vec(), factor)
    })
}

/// Joins footprints that differ only by a constant and touch, as those of unrolled code do. The
/// result over-approximates, as it drops the conditions.
pub(crate) fn merge_neighbours(
    region: &Region,
    footprints: &[Footprint],
) -> Vec<(Footprint, Vec<StmtId>)> {
    let mut families: BTreeMap<_, Vec<&Footprint>> = BTreeMap::new();
    for footprint in footprints {
        let variable = |poly: &Poly| poly.clone() - poly.constant_term();
        let key = (
            footprint.writes,
            region.loop_of(footprint.statement),
            &footprint.rows,
            variable(&footprint.column),
            variable(&footprint.size),
        );
        families.entry(key).or_default().push(footprint);
    }
    let mut merged: Vec<(Footprint, Vec<StmtId>)> = Vec::new();
    for mut family in families.into_values() {
        family.sort_by_key(|footprint| footprint.column.constant_term());
        let first = merged.len();
        for footprint in family {
            let start = footprint.column.constant_term();
            match merged[first..].last_mut() {
                Some((run, members))
                    if start <= run.column.constant_term() + run.size.constant_term() =>
                {
                    let reach = start - run.column.constant_term() + footprint.size.constant_term();
                    run.size = run.size.clone() + (reach - run.size.constant_term()).max(0);
                    run.conditions.retain(|condition| footprint.conditions.contains(condition));
                    run.exact = false;
                    members.push(footprint.statement);
                }
                _ => merged.push((footprint.clone(), vec![footprint.statement])),
            }
        }
    }
    merged
}
