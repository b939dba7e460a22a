//! Divides offsets into subscripts, for rows of given lengths.

use super::model::{Known, Model};
use super::text::{Text, context_of, list, parameter, parameter_names, parameters_in, tuple};
use super::touches::Touch;
use super::{Case, Isl};
use crate::memory::subscripts::is_affine;
use crate::{Interval, Poly, Use};
use isl_rs::{Map, Set};

/// A shorter constant stride is more likely a pixel's channels, or a step, than a row.
pub(super) const LEAST_GUESSED_ROW: i128 = 8;

/// An access with its offsets and size in elements.
pub(super) struct Flat {
    pub used: Use,
    pub cases: Vec<Case>,
    pub size: Poly,
    pub exact: bool,
}

/// What may be done about an access that can run past a row's end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Misfits {
    None,
    /// Leave out the parameters for which it does.
    Assumed,
    /// That, or failing it do without the access's subscripts.
    Allowed,
}

/// Of which parameters one access may ask that it fits.
#[derive(Clone, Copy, PartialEq)]
enum Assume {
    Nothing,
    /// Of those that are tied to the row's length already. A pass over a whole frame with one
    /// index does not step by rows either, and must not be taken for a pass over the first.
    More,
    Anything,
}

pub(super) fn place_all(
    model: &mut Model,
    flats: &[Flat],
    lengths: &[Poly],
    element_bytes: i128,
    misfits: Misfits,
) -> Option<Vec<Touch>> {
    let steps_by_rows = |flat: &&Flat| {
        let rows = flat.cases.iter().filter_map(|case| Some(case.value.divide(lengths.last()?).0));
        rows.into_iter().any(|row| model.region.symbols.scope(&row).is_some())
    };
    // What the first assume may cover the others.
    let (stepping, others): (Vec<&Flat>, Vec<&Flat>) = flats.iter().partition(steps_by_rows);
    let mut assumed = match &model.assumed {
        Some(assumed) => assumed.copy().ok()?,
        None => model.ask(|| Set::read_from_str(model.context(), "{ : true }"))?,
    };
    let mut touches = Vec::new();
    for (index, flat) in stepping.iter().chain(&others).enumerate() {
        let steps = index < stepping.len();
        let may_assume = match misfits {
            Misfits::None => Assume::Nothing,
            _ if steps => Assume::Anything,
            _ => Assume::More,
        };
        // Only isl can divide the others, and only by constants.
        let needs_rows =
            steps || (!flat.cases.is_empty() && lengths.iter().any(|l| l.degree() > 0));
        let elements =
            model.ask(|| match subscripts(model, flat, lengths, may_assume, &mut assumed)? {
                None if needs_rows && misfits != Misfits::Allowed => Ok(None),
                None => unsplit(model, flat, lengths, element_bytes).map(Some),
                placed => Ok(placed),
            })??;
        touches.push(Touch {
            used: flat.used,
            writes: flat.used.access(&model.region).writes,
            elements,
            flow: None,
        });
    }
    touches.sort_by_key(|touch| touch.used);
    model.assumed = (!assumed.plain_is_universe().ok()?).then_some(assumed);
    Some(touches)
}

fn space(model: &Model, used: Use, lengths: &[Poly]) -> (String, String) {
    let counters = model.region.counters(model.region.loop_of(used.statement));
    (tuple(&counters), format!("[{}]", list((0..=lengths.len()).map(|at| format!("e{at}")))))
}

/// Divides the offsets by the lengths, if what remains fits them.
fn subscripts(
    model: &Model,
    flat: &Flat,
    lengths: &[Poly],
    may_assume: Assume,
    assumed: &mut Set,
) -> Isl<Option<Known<Map>>> {
    if flat.cases.is_empty() || lengths.is_empty() {
        return Ok(None);
    }
    let mut text = Text::within(model, model.block_of(flat.used.statement));
    let mut alternatives = Vec::new();
    for case in &flat.cases {
        let mut constraints = text.all_of(&case.conditions);
        let (mut offset, mut size) = (case.value.clone(), flat.size.clone());
        let mut spans = Vec::new();
        for length in lengths.iter().rev() {
            let (rows, rest) = size.divide(length);
            let (width, rows) =
                if rest == Poly::default() { (length.clone(), rows) } else { (size, 1.into()) };
            let column = Column { flat, case, offset: &offset, width: &width, length };
            let Some((row, column)) = column.split(model, may_assume, assumed)? else {
                return Ok(None);
            };
            spans.push((column, width));
            (offset, size) = (row, rows);
        }
        spans.push((offset, size));
        for (at, (first, count)) in spans.iter().rev().enumerate() {
            let (first, count) = (text.term(first), text.term(count));
            constraints += &format!(" and {first} <= e{at} < {first} + {count}");
        }
        alternatives.push(constraints);
    }
    text.require_any(alternatives);
    text.exact &= flat.exact;
    let (from, to) = space(model, flat.used, lengths);
    text.map(&from, &to).map(Some)
}

/// `width` elements at `offset`, which are to lie in one row of `length`.
struct Column<'a> {
    flat: &'a Flat,
    case: &'a Case,
    offset: &'a Poly,
    width: &'a Poly,
    length: &'a Poly,
}

impl Column<'_> {
    /// The row and the column. Division alone takes `a[i][n - 1]` for `a[i + 1][-1]`.
    fn split(
        &self,
        model: &Model,
        may_assume: Assume,
        assumed: &mut Set,
    ) -> Isl<Option<(Poly, Poly)>> {
        let (mut row, column) = self.offset.divide(self.length);
        if let Some(length) = self.length.as_constant() {
            row = row + column.constant_term().div_euclid(length);
        }
        let mut best: Option<(Poly, Poly, Set)> = None;
        for shift in [0, 1, -1] {
            let row = row.clone() + shift;
            let column = self.offset.clone() - row.clone() * self.length;
            if !is_affine(&model.region.symbols, &column) {
                return Ok(None);
            }
            let misfit = self.parameters(model, Some(&column))?;
            if misfit.is_disjoint(assumed)? {
                return Ok(Some((row, column)));
            }
            if best.as_ref().map_or(Ok(true), |(.., worst)| misfit.is_strict_subset(worst))? {
                best = Some((row, column, misfit));
            }
        }
        let Some((row, column, misfit)) = best.filter(|_| may_assume != Assume::Nothing) else {
            return Ok(None);
        };
        if may_assume == Assume::More && row == Poly::default() {
            let (tied, own) = (parameter_names(assumed)?, parameter_names(&misfit)?);
            let is_in_length = |name: &str| {
                self.length
                    .terms()
                    .any(|(term, _)| parameter(name).symbols().eq(term.iter().copied()))
            };
            if !own.iter().all(|name| tied.contains(name) || is_in_length(name)) {
                return Ok(None);
            }
        }
        let runs = self.parameters(model, None)?;
        let fits = runs.copy()?.intersect(assumed.copy()?)?.subtract(misfit)?;
        // Rows of a few elements fit by chance.
        let least = if self.length.degree() == 0 { 2 } else { LEAST_GUESSED_ROW };
        if fits.is_disjoint(&parameters_in(model, &fits, Interval::new(least, 1 << 24))?)? {
            return Ok(None);
        }
        let known = context_of(model, &fits)?.intersect(runs)?;
        *assumed = assumed.copy()?.intersect(fits.coalesce()?.gist(known)?)?.coalesce()?;
        Ok(Some((row, column)))
    }

    /// Those for which the access is made, and if there is a `column`, leaves its row.
    fn parameters(&self, model: &Model, column: Option<&Poly>) -> Isl<Set> {
        let statement = self.flat.used.statement;
        let mut text = Text::within(model, model.block_of(statement));
        let conditions = text.all_of(&self.case.conditions);
        text.require(conditions);
        if let Some(column) = column {
            let [column, width, length] = [column, self.width, self.length].map(|p| text.term(p));
            text.require(format!("({column} < 0 or {column} + {width} > {length})"));
        }
        text.set(&tuple(&model.region.counters(model.region.loop_of(statement))))?.value.params()
    }
}

/// Leaves it to isl to divide, which it can by constants only.
fn unsplit(model: &Model, flat: &Flat, lengths: &[Poly], element_bytes: i128) -> Isl<Known<Map>> {
    let mut text = Text::within(model, model.block_of(flat.used.statement));
    text.exact &= flat.exact;
    let mut index = Some("e0".to_string());
    for (at, length) in (1..).zip(lengths) {
        let term = text.term(length);
        text.require(format!("0 <= e{at} < {term}"));
        index = index.zip(length.as_constant()).map(|(rows, by)| format!("{by}*({rows}) + e{at}"));
    }
    if let Some(index) = &index {
        let mut alternatives = Vec::new();
        for Case { conditions, value } in &flat.cases {
            let (all, first, size) =
                (text.all_of(conditions), text.term(value), text.term(&flat.size));
            alternatives.push(format!("{all} and {first} <= {index} < {first} + {size}"));
        }
        if !alternatives.is_empty() {
            text.require_any(alternatives);
        }
        let access = flat.used.access(&model.region);
        let is_anchored = model.region.is_anchored(access.base);
        for (end, relation) in [(access.range.low, ">="), (access.range.high, "<=")] {
            if !text.exact && is_anchored && end.abs() < 1 << 30 {
                text.require(format!("{index} {relation} {}", end.div_euclid(element_bytes)));
            }
        }
    }
    text.exact &= index.is_some();
    let (from, to) = space(model, flat.used, lengths);
    text.map(&from, &to)
}
