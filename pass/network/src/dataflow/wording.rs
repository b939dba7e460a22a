//! Puts sets, relations and formulas into the source's variables and names.

use super::constraints::{Constraint, constraints};
use super::model::Model;
use super::text::{Text, context_of, is_static, list, parameter, parameter_names, tuple};
use super::{Isl, Points, Quantity};
use crate::{LoopId, Poly, SymbolId};
use isl_rs::{BasicSet, DimType, Map, Set};
use std::collections::BTreeSet;

const LEAST_ORDINARY_SIZE: i128 = 8;

/// Words of isl's notation, in any case.
const RESERVED: &str = "and or not implies exists min max mod floor ceil floord ceild true false \
    rat infty infinity nan list";

/// A name that isl reads back and that is not `taken`.
fn identifier(name: &str, taken: impl Fn(&str) -> bool) -> String {
    let mut name = name.replace("->", "_").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name.insert(0, '_');
    }
    while taken(&name) || RESERVED.split(' ').any(|word| word.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    name
}

fn symbol_name(model: &Model, symbol: SymbolId) -> String {
    let mut names: Vec<String> = Vec::new();
    for name in model.source.parameters.range(..=symbol).map(|(_, name)| name) {
        names.push(identifier(name, |name| names.iter().any(|taken| taken == name)));
    }
    let own = names.pop().filter(|_| model.source.parameters.contains_key(&symbol));
    own.unwrap_or_else(|| format!("_p{}", symbol.as_u32()))
}

fn product(model: &Model, monomial: &[SymbolId], separator: &str) -> String {
    monomial.iter().map(|&s| symbol_name(model, s)).collect::<Vec<_>>().join(separator)
}

/// `terms`, then `rest`, with what is added before what is subtracted and the constant last.
fn sum(model: &Model, mut terms: Vec<(String, i128)>, rest: &Poly) -> String {
    let mut others: Vec<_> = rest.terms().filter(|(monomial, _)| !monomial.is_empty()).collect();
    others.sort_by_key(|(monomial, _)| std::cmp::Reverse(monomial.len()));
    terms.extend(
        others.into_iter().map(|(monomial, factor)| (product(model, monomial, "*"), factor)),
    );
    terms.push((String::new(), rest.constant_term()));
    terms.retain(|&(_, factor)| factor != 0);
    if let Some(first) = terms.iter().position(|&(_, factor)| factor > 0) {
        terms[..=first].rotate_right(1);
    }
    let mut text = String::new();
    for (name, factor) in terms {
        text += match (text.is_empty(), factor < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &match factor.abs() {
            size if name.is_empty() => size.to_string(),
            1 => name,
            size => format!("{size}*{name}"),
        };
    }
    if text.is_empty() { "0".into() } else { text }
}

/// `count` divided by `divisor`.
pub(super) fn quantity(model: &Model, count: &Poly, divisor: i128) -> Quantity {
    let common = num_integer::gcd(count.content(), divisor);
    let (count, divisor) = (count.divide(&common.into()).0, divisor / common);
    match (count.as_constant().and_then(|count| count.try_into().ok()), divisor) {
        (Some(count), 1) => Quantity::Number(count),
        (_, 1) => Quantity::Formula(sum(model, Vec::new(), &count)),
        _ => Quantity::Formula(format!("({})/{divisor}", sum(model, Vec::new(), &count))),
    }
}

/// `counters -> variables` of a nest, and the variables' names.
fn variables(model: &Model, innermost: LoopId) -> Isl<(Map, Vec<String>)> {
    let counters = model.region.counters(innermost);
    let (mut text, mut names) = (Text::new(model, &counters), Vec::new());
    for (depth, id) in
        model.region.nest(innermost).into_iter().skip(model.is_sequence().into()).enumerate()
    {
        let counter = Poly::from(model.region.loops[id].counter);
        let variable =
            model.variables.get(&id).filter(|variable| is_static(model, &variable.start));
        let value = variable.map_or(counter.clone(), |v| counter * v.step + &v.start);
        let value = text.term(&value);
        text.require(format!("v{depth} = {value}"));
        let name = variable.and_then(|v| v.name.clone()).unwrap_or_else(|| format!("loop{depth}"));
        let is_parameter = |name: &str| model.source.parameters.values().any(|other| other == name);
        names.push(identifier(&name, |name| is_parameter(name) || names.iter().any(|n| n == name)));
    }
    let to = format!("[{}]", list((0..names.len()).map(|depth| format!("v{depth}"))));
    Ok((text.map(&tuple(&counters), &to)?.value, names))
}

fn tidy(model: &Model, set: Set) -> Isl<Set> {
    let context = context_of(model, &set)?;
    set.detect_equalities()?
        .coalesce()?
        .gist_params(context)?
        .remove_redundancies()?
        .drop_unused_params()
}

/// The values of the parameters of `set` for which its text must hold: those in which no loop is
/// only a few iterations long, unless there are none.
fn ordinary(model: &Model, set: &Set) -> Isl<Set> {
    let symbols = &model.region.symbols;
    let rising = model.lasts.values().flatten().flat_map(Poly::terms).filter(|term| term.1 > 0);
    let sizes = symbols.closure(rising.flat_map(|(monomial, _)| monomial).copied());
    let mut text = Text::new(model, &[]);
    for size in parameter_names(set)?.iter().map(|name| parameter(name)) {
        if size.symbols().all(|symbol| sizes.contains(&symbol)) {
            let size = text.term(&size);
            text.require(format!("{size} >= {LEAST_ORDINARY_SIZE}"));
        }
    }
    let ordinary = text.set("[]")?.value.params()?;
    let is_left_empty = set.copy()?.intersect_params(ordinary.copy()?)?.is_empty()?;
    if is_left_empty { context_of(model, set) } else { Ok(ordinary) }
}

fn simplest(set: Set, context: &Set) -> Isl<Set> {
    let set = set.intersect_params(context.copy()?)?.detect_equalities()?.coalesce()?;
    set.gist_params(context.copy()?)?.coalesce()?.remove_redundancies()
}

/// Iterations of `within`.
pub(super) fn set(model: &Model, within: LoopId, counters: &Set) -> Isl<Points> {
    let (to_variables, names) = variables(model, within)?;
    let set = counters.copy()?.apply(to_variables)?;
    let isl = notation(model, tidy(model, set.copy()?)?, &names, None)?;
    let context = ordinary(model, &set)?;
    Ok(Points { text: either(phrases(model, simplest(set, &context)?, &names, "once")?), isl })
}

/// `iteration of from -> iteration of to`, whole and in `pieces`. The text leaves out where it is
/// defined.
pub(super) fn relation(
    model: &Model,
    from: LoopId,
    to: LoopId,
    whole: &Map,
    pieces: &[Map],
) -> Isl<Points> {
    let ((inputs, mut names), (outputs, primed)) = (variables(model, from)?, variables(model, to)?);
    let renamed =
        |map: &Map| map.copy()?.apply_domain(inputs.copy()?)?.apply_range(outputs.copy()?)?.wrap();
    let (whole, count) = (renamed(whole)?, names.len() as u32);
    names.extend(primed.into_iter().map(|name| name + "'"));
    let isl = notation(model, tidy(model, whole.copy()?)?.flatten()?, &names, Some(count))?;

    let context = ordinary(model, &whole)?;
    let port = simplest(whole.copy()?.unwrap()?.domain()?, &context)?;
    let port = port.intersect_params(context.copy()?)?;
    let words = |piece: Set| {
        let bare = simplest(piece, &context)?.unwrap()?.gist_domain(port.copy()?)?.coalesce()?;
        phrases(model, bare.wrap()?.flatten()?, &names, "its one firing")
    };
    let (together, mut apart) = (words(whole)?, BTreeSet::new());
    for piece in pieces.iter().filter(|_| pieces.len() > 1 && !is_plain(&together)) {
        apart.extend(words(renamed(piece)?)?);
    }
    Ok(Points { text: either(if apart.is_empty() { together } else { apart }), isl })
}

/// One box, in which none of the producer's variables depends on another.
fn is_plain(phrases: &BTreeSet<String>) -> bool {
    let is_tangled = |text: &String| text.split('=').any(|part| part.matches('\'').count() > 1);
    phrases.len() == 1 && !phrases.iter().any(is_tangled)
}

fn either(phrases: BTreeSet<String>) -> String {
    if phrases.is_empty() { "never".into() } else { Vec::from_iter(phrases).join(" or ") }
}

pub(super) fn assumption(model: &Model) -> Isl<Option<String>> {
    let assumed = model.assumed.as_ref().map(|set| Set::from_params(set.copy()?));
    assumed.map(|set| phrases(model, set?, &[], "nothing").map(either)).transpose()
}

/// In isl's notation, as a relation if it has `inputs`.
fn notation(model: &Model, mut set: Set, names: &[String], inputs: Option<u32>) -> Isl<String> {
    for (at, name) in (0..).zip(parameter_names(&set)?) {
        let symbols: Vec<SymbolId> = parameter(&name).symbols().collect();
        set = set.set_dim_name(DimType::Param, at, &product(model, &symbols, "_x_"))?;
    }
    for (at, name) in (0..).zip(names) {
        set = set.set_dim_name(DimType::Out, at, name)?;
    }
    match inputs {
        Some(count) => {
            let map = Map::from_range(set)?.move_dims(DimType::In, 0, DimType::Out, 0, count)?;
            model.budget.unmetered(|| map.to_str().map(String::from))
        }
        None => model.budget.unmetered(|| set.to_str().map(String::from)),
    }
}

/// Like the loops that would go through `set`. `everything` stands for no constraint at all.
fn phrases(model: &Model, set: Set, names: &[String], everything: &str) -> Isl<BTreeSet<String>> {
    let pieces = set.get_basic_set_list()?;
    let mut phrases = BTreeSet::new();
    for at in 0..pieces.size()? {
        let piece = pieces.get_at(at)?;
        let text = match constraints(piece.copy()?)? {
            Some(all) => ranges(model, &with_both_ends(&piece, all)?, names),
            None => {
                let text = notation(model, piece.to_set()?, names, None)?;
                let (_, body) = text.split_once("{ ").unwrap_or_default();
                let (point, tests) =
                    body.trim_end_matches(" }").split_once(" : ").unwrap_or((body, ""));
                let values = point.trim_end_matches(" }").trim_matches(['[', ']']).split(", ");
                let parts = values.filter(|value| value.contains('=')).chain([tests]);
                list(parts.filter(|part| !part.is_empty()))
            }
        };
        phrases.insert(if text.is_empty() { everything.into() } else { text });
    }
    Ok(phrases)
}

fn innermost(constraint: &Constraint) -> Option<usize> {
    constraint.factors.iter().rposition(|&factor| factor != 0)
}

/// In a triangle, isl leaves out an outer variable's bound if the inner ones imply it.
fn with_both_ends(piece: &BasicSet, mut all: Vec<Constraint>) -> Isl<Vec<Constraint>> {
    let dimensions = piece.dim(DimType::Out)? as u32;
    for kept in 1..dimensions {
        let at = kept as usize - 1;
        let side = |c: &Constraint| (innermost(c) == Some(at)).then(|| c.factors[at] > 0);
        let sides: BTreeSet<bool> = all.iter().filter_map(side).collect();
        if sides.len() == 1 && !all.iter().any(|c| c.is_equality && side(c).is_some()) {
            let outer = piece.copy()?.project_out(DimType::Out, kept, dimensions - kept)?;
            let implied = constraints(outer.remove_redundancies()?)?.into_iter().flatten();
            all.extend(implied.filter(|c| side(c).is_some_and(|side| !sides.contains(&side))));
        }
    }
    Ok(all)
}

fn ranges(model: &Model, all: &[Constraint], names: &[String]) -> String {
    let mut parts = Vec::new();
    for (at, name) in names.iter().enumerate() {
        let (mut lows, mut highs) = (Vec::new(), Vec::new());
        for Constraint { factors, rest, is_equality } in
            all.iter().filter(|c| innermost(c) == Some(at))
        {
            let (sign, size) = (-factors[at].signum(), factors[at].abs());
            let outer = names.iter().cloned().zip(factors[..at].iter().map(|factor| factor * sign));
            let mut bound = sum(model, outer.collect(), &(rest.clone() * sign));
            if size > 1 {
                let whole = if bound.contains(' ') { format!("({bound})") } else { bound };
                bound = format!("{}({whole}/{size})", if sign < 0 { "ceil" } else { "floor" });
            }
            lows.extend((*is_equality || sign < 0).then(|| bound.clone()));
            highs.extend((*is_equality || sign > 0).then_some(bound));
        }
        let join = |function: &str, ends: Vec<String>| match ends.len() {
            0 | 1 => list(ends),
            _ => format!("{function}({})", list(ends)),
        };
        match (join("max", lows), join("min", highs)) {
            (low, high) if low.is_empty() && high.is_empty() => {}
            (low, high) if low == high => parts.push(format!("{name} = {low}")),
            (low, high) if high.is_empty() => parts.push(format!("{name} >= {low}")),
            (low, high) if low.is_empty() => parts.push(format!("{name} <= {high}")),
            (low, high) => parts.push(format!("{name} = {low}..{high}")),
        }
    }
    for Constraint { rest, is_equality, .. } in all.iter().filter(|c| innermost(c).is_none()) {
        let added = rest.terms().filter(|&(_, factor)| factor > 0);
        let added = added.fold(Poly::default(), |sum, (m, f)| sum + Poly::term(m.to_vec(), f));
        let [left, right] =
            [&added, &(added.clone() - rest)].map(|side| sum(model, Vec::new(), side));
        parts.push(match (is_equality, added.degree()) {
            (true, _) => format!("{left} = {right}"),
            (false, 0) => format!("{right} <= {left}"),
            (false, _) => format!("{left} >= {right}"),
        });
    }
    list(parts)
}
