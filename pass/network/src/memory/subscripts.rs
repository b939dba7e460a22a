//! Turns byte offsets into affine subscripts. `y*w + x` is not affine, but it is the pair `(y, x)`
//! as long as `x` spans no more than `w`, which the guard then checks.

use super::Use;
use crate::symbols::Side;
use crate::{Condition, Effect, Interval, LoopId, OUTER, Poly, Region, StmtId, Symbols};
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

/// One way to see the accesses to a cell.
pub(crate) struct Reading {
    pub footprints: Vec<Footprint>,
    /// The bytes between rows, the largest first.
    pub strides: Vec<Poly>,
    /// It is valid if these are at least 0.
    pub assumed: Vec<Poly>,
}

/// Which row the last bytes before a multiple of a constant stride belong to.
#[derive(Clone, Copy, PartialEq)]
enum RowStart {
    /// The next one, as a stencil's `x - 1` does.
    Early,
    Exact,
}

impl Footprint {
    /// Stands for a value that is in no memory.
    pub fn scalar(region: &Region, statement: StmtId, writes: bool) -> Self {
        Self {
            statement,
            writes,
            exact: true,
            filled_by: None,
            rows: Some(Vec::new()),
            column: Poly::default(),
            size: 1.into(),
            conditions: region.blocks[region.statements[statement].block].conditions.clone(),
            dimensions: 0,
        }
    }

    /// Bytes from the start of its row in that dimension.
    pub fn offset_in_row(&self, strides: &[Poly], dimension: usize) -> Option<Poly> {
        let inner = self.rows.as_ref()?.iter().zip(strides).skip(dimension + 1);
        Some(inner.fold(self.column.clone(), |sum, (row, stride)| sum + row.clone() * stride))
    }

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

/// Ways to read the accesses, each with what it assumes: as rows of a length that only a run can
/// tell, as bytes, and as rows and planes of a constant length, of which the program may use any part.
pub(crate) fn readings(region: &mut Region, uses: &[Use]) -> Vec<(Vec<Footprint>, Vec<Poly>)> {
    let mut readings = vec![as_bytes(region, uses)];
    if let Some(rows) = as_rows(region, uses) {
        readings.insert(usize::from(rows.strides[0].degree() == 0), rows);
    }
    let declared = declared_strides(region, uses);
    if readings.iter().all(|reading| reading.strides != declared) {
        readings.extend(in_rows(region, uses, declared));
    }
    readings.into_iter().map(|reading| (reading.footprints, reading.assumed)).collect()
}

/// Rows if there are any, as isl finds distances between them far sooner.
pub(crate) fn finest_reading(region: &mut Region, uses: &[Use]) -> Reading {
    as_rows(region, uses).unwrap_or_else(|| as_bytes(region, uses))
}

pub(crate) fn as_bytes(region: &mut Region, uses: &[Use]) -> Reading {
    with_strides(region, uses, Vec::new(), RowStart::Exact)
}

fn with_strides(region: &mut Region, uses: &[Use], strides: Vec<Poly>, start: RowStart) -> Reading {
    let extents = uses.iter().filter_map(|used| used.access(region).extent.as_ref());
    let assumed = extents.flat_map(|extent| extent.assumed.iter().cloned()).collect();
    Reading { footprints: subscripts(region, uses, &strides, start), strides, assumed }
}

fn as_rows(region: &mut Region, uses: &[Use]) -> Option<Reading> {
    let strides = Some(strides(region, uses)).filter(|strides| !strides.is_empty());
    let strides = strides.unwrap_or_else(|| constant_strides(region, uses));
    in_rows(region, uses, strides)
}

/// With those of the dimensions that the region does not step through, as the planes of `u[m][i][j]`
/// for a constant `m`, or for one that an outer loop counts.
fn declared_strides(region: &Region, uses: &[Use]) -> Vec<Poly> {
    let stepped = constant_strides(region, uses);
    let accesses = || uses.iter().map(|used| used.access(region));
    let terms = accesses().filter_map(|it| it.extent.as_ref()).flat_map(|it| it.offset.terms());
    let (changing, fixed): (Vec<_>, Vec<_>) = (terms.filter(|(monomial, _)| monomial.len() == 1))
        .partition(|(monomial, _)| region.symbols[monomial[0]].scope.is_some());
    let Some(longest) = changing.iter().map(|(_, factor)| factor.abs()).max() else {
        return stepped;
    };
    let declared = accesses().take(1).flat_map(|it| &region.bases[it.base].strides).copied();
    let all = declared.chain(fixed.iter().map(|(_, factor)| factor.abs()));
    let next = all.filter(|&stride| stride >= 2 * longest && stride % longest == 0).min();
    next.map(Poly::from).into_iter().chain(stepped).collect()
}

fn in_rows(region: &mut Region, uses: &[Use], strides: Vec<Poly>) -> Option<Reading> {
    let mut starts = [RowStart::Early, RowStart::Exact].into_iter();
    starts.find_map(|start| in_rows_from(region, uses, strides.clone(), start))
}

fn in_rows_from(
    region: &mut Region,
    uses: &[Use],
    strides: Vec<Poly>,
    start: RowStart,
) -> Option<Reading> {
    let degree = strides.last()?.degree();
    let mut reading = with_strides(region, uses, strides, start);
    for footprint in &mut reading.footprints {
        // Such as a pass over all pixels with one index.
        let end =
            region.symbols.bounds(&(footprint.column.clone() + &footprint.size), &mut Vec::new());
        if end.is_none_or(|(_, end)| region.symbols.degree(&end) > degree.max(1)) {
            (footprint.rows, footprint.exact, footprint.filled_by) = (None, false, None);
        }
    }
    // Read as bytes, an access with constant strides would be no less exact.
    if degree == 0 && reading.footprints.iter().any(|footprint| footprint.rows.is_none()) {
        return None;
    }
    rows_are_separate(region, &reading.footprints, &reading.strides, &mut reading.assumed)?;
    Some(reading)
}

/// The steps that are several times any shorter one. A diagonal's step is a row and a little.
fn constant_strides(region: &Region, uses: &[Use]) -> Vec<Poly> {
    const LEAST_RATIO: i128 = 5;
    let extents = || uses.iter().filter_map(|used| used.access(region).extent.as_ref());
    let changes = |monomial: &[_]| monomial.iter().any(|&s| region.symbols[s].scope.is_some());
    let steps: BTreeSet<i128> = (extents().flat_map(|extent| extent.offset.terms()))
        .filter_map(|(monomial, factor)| changes(monomial).then_some(factor.abs()))
        .collect();
    let sizes = extents().filter_map(|extent| extent.size.as_constant());
    let mut shorter =
        sizes.min().unwrap_or(1).clamp(1, 16).max(steps.first().map_or(1, |&step| step.min(16)));
    let mut strides = Vec::new();
    for step in steps {
        if step >= LEAST_RATIO * shorter {
            strides.insert(0, step.into());
            shorter = step;
        }
    }
    strides
}

/// `(row, rest)` with `offset = row * stride + rest`, where the rest starts near 0.
fn split_off_row(
    symbols: &mut Symbols,
    offset: &Poly,
    stride: &Poly,
    start: RowStart,
) -> (Poly, Poly) {
    let Some(bytes) = stride.as_constant() else { return offset.divide(stride) };
    let terms = offset.terms().filter(|(monomial, _)| !monomial.is_empty());
    let row = terms.fold(Poly::default(), |row, (monomial, factor)| {
        row + Poly::term(monomial.to_vec(), (factor + bytes / 2).div_euclid(bytes))
    });
    let rest = offset.clone() - row.clone() * bytes;
    let first = symbols.bound(&rest, Side::Lower, &mut Vec::new()).unwrap_or(rest.clone());
    let lowest = symbols.range(&first).end(Side::Lower).unwrap_or(first.constant_term());
    let whole = (lowest + if start == RowStart::Early { bytes / 4 } else { 0 }).div_euclid(bytes);
    (row + whole, rest - whole * bytes)
}

/// The run-time strides in the offsets, the largest first.
fn strides(region: &Region, uses: &[Use]) -> Vec<Poly> {
    let mut found = BTreeSet::new();
    for extent in uses.iter().filter_map(|used| used.access(region).extent.as_ref()) {
        for symbol in extent.offset.symbols().filter(|&s| region.symbols[s].scope.is_some()) {
            let (slope, _) = extent.offset.divide(&symbol.into());
            if let Some((_, lead)) = slope.leading()
                && slope.degree() > 0
                && region.symbols.scope(&slope).is_none()
            {
                found.insert(slope.divide(&(slope.content() * lead.signum()).into()).0);
            }
        }
    }
    // A diagonal's step is a row and a little.
    let rank = |stride: &Poly| (stride.constant_term().abs(), stride.constant_term());
    let is_diagonal = |stride: &Poly| {
        let is_near = |other: &&Poly| (stride.clone() - *other).as_constant().is_some();
        found.iter().filter(is_near).any(|other| rank(other) < rank(stride))
    };
    let mut strides: Vec<Poly> = found.iter().filter(|s| !is_diagonal(s)).cloned().collect();
    strides.sort_by_key(|stride| std::cmp::Reverse(stride.degree()));
    strides
}

fn subscripts(
    region: &mut Region,
    uses: &[Use],
    strides: &[Poly],
    start: RowStart,
) -> Vec<Footprint> {
    let footprint = |used: &Use| {
        let access = used.access(region).clone();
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
            let (row, rest) = split_off_row(&mut region.symbols, &column, stride, start);
            rows.push(row);
            column = rest;
        }
        // `fread(buffer, size, 1, file)` stores all of `size` or nothing.
        let (mut size, mut conditions) = (extent.size.clone(), anywhere.conditions.clone());
        let is_input = region.statements[used.statement].effect == Effect::Input;
        let is_flag = |&it: &_| is_input && region.symbols[it].range == Interval::new(0, 1);
        if let Some(flag) =
            extent.size.symbols().find(is_flag).filter(|_| !is_affine(&region.symbols, &size))
            && let (whole, rest) = size.divide(&flag.into())
            && rest == Poly::default()
        {
            size = whole;
            conditions.push(Condition::AtLeastZero(Poly::from(flag) - 1));
        }
        let precise = Footprint {
            conditions,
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
            let start = footprint.offset_in_row(strides, dimension)?;
            let start = region.symbols.confine(&start, &footprint.conditions);
            starts.insert(region.symbols.bounds(&start, assumed)?.0);
            ends.insert(region.symbols.bounds(&(start + &footprint.size), assumed)?.1);
            // Different rows are a multiple of `step` apart.
            let fixed = region.symbols.fixed_part(&placed[0].1[dimension]);
            step = num_integer::gcd(step, (rows[dimension].clone() - fixed).content());
        }
        for (start, end) in starts.iter().flat_map(|start| ends.iter().map(move |end| (start, end)))
        {
            let room = stride.clone() * step - (end.clone() - start);
            let hopeless = room
                .leading()
                .is_some_and(|(lead, factor)| factor < 0 && lead.len() > stride.degree().max(1));
            // Such as one that only a run over the loop's last few units could meet.
            let range = region.symbols.range(&room);
            let is_remote = range.end(Side::Lower).is_some_and(|low| 16 * range.high < -low);
            if hopeless || is_remote || range.high < 0 {
                return None;
            }
            assumed.push(room);
        }
    }
    Some(())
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
