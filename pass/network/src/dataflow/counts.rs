//! Numbers and formulas out of isl's sets: their ends, and how many points they hold.

use super::constraints::{Constraint, constraints, number};
use super::model::Model;
use super::text::{context_of, parameter, parameters_in};
use super::{Isl, Quantity, wording};
use crate::{Interval, LoopId, Poly, SymbolId};
use isl_rs::{DimType, PwAff, Set};

/// Where small parameters make special cases, formulas are for those in this range.
const LARGE: Interval = Interval { low: 64, high: 1 << 24 };
/// isl counts points line by line, which takes steps.
const MOST_COUNTED_LINES: i128 = 4096;

/// The least and the greatest value of a dimension, if each is one affine formula.
pub(super) fn ends(model: &Model, set: &Set, at: usize) -> Isl<Option<(Poly, Poly)>> {
    let after = set.dim(DimType::Out)? as u32 - at as u32 - 1;
    let line = set.copy()?.project_out(DimType::Out, at as u32 + 1, after)?;
    let line = line.project_out(DimType::Out, 0, at as u32)?.coalesce()?;
    if line.is_empty()? || !line.is_bounded()? {
        return Ok(None);
    }
    let large = parameters_in(model, &line, LARGE)?;
    let end = |value: PwAff| match formula(value.copy()?)? {
        None => formula(value.intersect_params(large.copy()?)?),
        found => Ok(found),
    };
    Ok(end(line.copy()?.dim_min(0)?)?.zip(end(line.dim_max(0)?)?))
}

fn formula(value: PwAff) -> Isl<Option<Poly>> {
    let value = value.coalesce()?;
    if value.n_piece()? != 1 {
        return Ok(None);
    }
    let domain = value.copy()?.domain()?;
    let value = value.gist(domain.copy()?)?;
    if !value.isa_aff()? {
        return Ok(None);
    }
    let value = value.as_aff()?;
    if value.involves_locals()? || !value.get_denominator_val()?.is_one()? {
        return Ok(None);
    }
    let mut poly = Poly::from(number(value.get_constant_val())?);
    for at in 0..value.dim(DimType::Param)? {
        let factor = number(value.get_coefficient_val(DimType::Param, at))?;
        poly = poly + parameter(value.get_dim_name(DimType::Param, at as u32)?) * factor;
    }
    Ok(Some(poly))
}

pub(super) fn larger(a: Poly, b: Poly) -> Option<Poly> {
    // A formula holds for large parameters.
    match (a.clone() - &b).terms().filter(|(monomial, _)| !monomial.is_empty()).collect::<Vec<_>>()
    {
        terms if terms.is_empty() => {
            Some(if a.constant_term() > b.constant_term() { a } else { b })
        }
        terms if terms.iter().all(|&(_, factor)| factor > 0) => Some(a),
        terms => terms.iter().all(|&(_, factor)| factor < 0).then_some(b),
    }
}

pub(super) fn at_most(count: Poly, limit: &Option<Poly>) -> Poly {
    let exceeds = |limit: &&Poly| larger(count.clone(), (*limit).clone()).as_ref() == Some(&count);
    limit.as_ref().filter(exceeds).cloned().unwrap_or(count)
}

/// The number of points in a process's domain, and its sides if it is a box.
pub(super) fn firings(
    model: &Model,
    within: LoopId,
    domain: &Set,
) -> Isl<(Option<Quantity>, Option<Vec<Quantity>>)> {
    let (mut domain, mut counters) = (domain.copy()?, model.region.counters(within));
    if model.is_endless() || model.is_sequence() {
        let each = domain.copy()?.project_out(DimType::Out, 0, 1)?;
        let all =
            each.copy()?.insert_dims(DimType::Out, 0, 1)?.lower_bound_si(DimType::Out, 0, 0)?;
        if model.is_endless() && !all.is_subset(&domain)? {
            return Ok((None, None));
        }
        (domain, counters) = (each, counters.split_off(1));
    }
    if domain.is_empty()? {
        return Ok((Some(Quantity::Number(0)), None));
    }
    let Some(bounds) = bounds(model, &domain, &counters)? else {
        return Ok((enumerate(model, &domain)?, None));
    };
    let is_fixed = |side: &Poly| model.region.symbols.scope(side).is_none();
    let sides: Vec<Poly> = bounds.iter().map(|(low, high)| high.clone() - low + 1).collect();
    let grid = (sides.iter().all(is_fixed))
        .then(|| sides.iter().map(|side| wording::quantity(model, side, 1)).collect());
    let mut inside_out = counters.iter().zip(&bounds).rev();
    let total =
        inside_out.try_fold((Poly::from(1), 1), |(points, divisor), (&counter, (low, high))| {
            Some((sum(&points, counter, low, high)?, divisor * POWER_SUM_DIVISOR))
        });
    Ok((total.map(|(points, divisor)| wording::quantity(model, &points, divisor)), grid))
}

/// Each dimension's one lower and one upper bound, in terms of the dimensions before it.
fn bounds(model: &Model, domain: &Set, counters: &[SymbolId]) -> Isl<Option<Vec<(Poly, Poly)>>> {
    let mut bounds = Vec::new();
    let known = domain.copy()?.params()?.intersect(context_of(model, domain)?)?;
    let mut rest = domain.copy()?;
    for at in (0..counters.len()).rev() {
        let simple = rest.copy()?.gist_params(known.copy()?)?.coalesce()?.remove_redundancies()?;
        if simple.n_basic_set()? != 1 {
            return Ok(None);
        }
        let Some(all) = constraints(simple.get_basic_set_list()?.get_at(0)?)? else {
            return Ok(None);
        };
        let (mut lows, mut highs) = (Vec::new(), Vec::new());
        for Constraint { factors, rest, is_equality } in
            all.into_iter().filter(|c| c.factors[at] != 0)
        {
            let outer = counters.iter().zip(&factors[..at]);
            let rest =
                outer.fold(rest, |sum, (&counter, &factor)| sum + Poly::from(counter) * factor);
            let bound = rest * -factors[at];
            if factors[at].abs() != 1 {
                return Ok(None);
            }
            lows.extend((is_equality || factors[at] > 0).then(|| bound.clone()));
            highs.extend((is_equality || factors[at] < 0).then_some(bound));
        }
        let ([low], [high]) = (&lows[..], &highs[..]) else { return Ok(None) };
        bounds.insert(0, (low.clone(), high.clone()));
        rest = rest.project_out(DimType::Out, at as u32, 1)?;
    }
    Ok(Some(bounds))
}

fn enumerate(model: &Model, domain: &Set) -> Isl<Option<Quantity>> {
    let domain = domain.copy()?.gist_params(domain.copy()?.params()?)?.drop_unused_params()?;
    if domain.dim(DimType::Param)? > 0 || !domain.is_bounded()? {
        return Ok(None);
    }
    let mut lines: i128 = 1;
    for at in 1..domain.dim(DimType::Out)? as usize {
        let side = ends(model, &domain, at - 1)?.and_then(|(low, high)| (high - low).as_constant());
        lines = lines.saturating_mul(side.map_or(i128::MAX, |side| side + 1));
    }
    if lines > MOST_COUNTED_LINES {
        return Ok(None);
    }
    Ok(Some(Quantity::Number(domain.make_disjoint()?.count_val()?.get_num_si()?)))
}

const POWER_SUM_DIVISOR: i128 = 12;
/// 12 times the sum of `x^k` for `x` from 1 to `n`: the factors of `n`, `n^2` and so on.
const POWER_SUMS: [[i128; 4]; 4] = [[12, 0, 0, 0], [6, 6, 0, 0], [2, 6, 4, 0], [0, 3, 6, 3]];

/// 12 times the sum of `term` over `counter` from `low` to `high`.
fn sum(term: &Poly, counter: SymbolId, low: &Poly, high: &Poly) -> Option<Poly> {
    let (mut total, mut rest) = (Poly::default(), term.clone());
    for factors in POWER_SUMS {
        let up_to = |n: Poly| factors.iter().rev().fold(Poly::default(), |sum, &f| (sum + f) * &n);
        let (higher, factor) = rest.divide(&counter.into());
        total = total + factor * (up_to(high.clone()) - up_to(low.clone() - 1));
        rest = higher;
    }
    let is_small = total.terms().all(|(_, factor)| factor.abs() < 1 << 100);
    (rest == Poly::default() && is_small).then_some(total)
}
