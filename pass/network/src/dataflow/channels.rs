//! Joins the flows of single accesses into channels between processes, and classifies them.

use super::model::{Known, Model};
use super::processes::{Group, Origin};
use super::text::coarse;
use super::touches::{Array, Touch};
use super::{Channel, Isl, Pattern, wording};
use crate::StmtId;
use isl_rs::{DimType, Map, Set};
use std::collections::BTreeMap;

/// A *token* is one value: `[producer's firing, subscripts]`.
pub(super) struct Link {
    pub producer: usize,
    pub consumer: usize,
    pub array: Option<usize>,
    name: String,
    /// `consumer's firing -> token`. `None` if all that is known is that there may be some.
    pub tokens: Option<Known<Map>>,
    /// The parts of that, one for each way of reading, which coalescing would make obscure.
    pieces: Vec<Map>,
    /// All the producer's tokens.
    produced: Option<Set>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Carrier {
    Array(usize),
    Result(StmtId),
}

/// By producer, consumer and carrier.
type Parts = BTreeMap<(usize, usize, Carrier), Vec<Option<Known<Map>>>>;

pub(super) fn find(model: &Model, arrays: &[Array], groups: &[Group]) -> Vec<Link> {
    let mut parts = Parts::new();
    for consumer in 0..groups.len() {
        for (origin, at) in groups[consumer].inputs.iter().flatten() {
            let mut add = |root, carrier, tokens| {
                if let Some(producer) = groups.iter().position(|group| group.roots.contains(&root))
                {
                    parts.entry((producer, consumer, carrier)).or_default().push(tokens);
                }
            };
            let through = |tokens: Isl<Map>, exact: bool| {
                let value = model.ask(|| at.value.copy()?.apply_range(tokens?))?;
                Some(Known { value, exact: exact && at.exact })
            };
            if let Origin::Result(root) = *origin {
                let tokens = at.value.copy().ok().map(|value| Known { value, exact: at.exact });
                add(root, Carrier::Result(root), tokens);
            }
            for (index, touch) in origin.touches(arrays) {
                let (array, carrier) = (&arrays[index], Carrier::Array(index));
                if touch.writes {
                    let tokens = tokens_of(touch);
                    add(touch.used.statement, carrier, through(tokens, touch.elements.exact));
                    continue;
                }
                match &touch.flow {
                    Some(flow) => flow.sources.iter().for_each(|(write, tokens)| {
                        let write = array.touches[*write].used.statement;
                        add(write, carrier, through(tokens.copy(), flow.exact));
                    }),
                    None => array.writers().for_each(|write| add(write, carrier, None)),
                }
                for &rival in &array.rivals {
                    arrays[rival]
                        .writers()
                        .for_each(|write| add(write, Carrier::Array(rival), None));
                }
            }
        }
    }
    parts.into_iter().filter_map(|(key, parts)| join(model, arrays, groups, key, parts)).collect()
}

/// `iteration -> token` of a write.
fn tokens_of(write: &Touch) -> Isl<Map> {
    write.elements.value.copy()?.domain_map()?.reverse()?.flatten_range()
}

/// `None` if no token passes from one firing to another.
fn join(
    model: &Model,
    arrays: &[Array],
    groups: &[Group],
    (producer, consumer, carrier): (usize, usize, Carrier),
    parts: Vec<Option<Known<Map>>>,
) -> Option<Link> {
    let source = &groups[producer];
    let mut pieces = Vec::new();
    let joined = parts.into_iter().collect::<Option<Vec<_>>>().and_then(|parts| {
        model.ask(|| {
            let mut exact = true;
            for Known { value: mut tokens, exact: is_exact } in parts {
                if producer == consumer {
                    let mut own = Map::universe(tokens.get_space()?)?;
                    for at in 0..tokens.dim(DimType::In)? {
                        own = own.equate(DimType::In, at, DimType::Out, at)?;
                    }
                    tokens = tokens.subtract(own)?.coalesce()?;
                }
                if !tokens.is_empty()? {
                    exact &= is_exact;
                    pieces.push(tokens);
                }
            }
            Ok(union(pieces.iter().map(Map::copy))?.map(|value| Known { value, exact }))
        })
    });
    if matches!(joined, Some(None)) {
        return None;
    }
    let (array, name, produced) = match carrier {
        Carrier::Array(index) => {
            let own = arrays[index].touches.iter();
            let own =
                own.filter(|touch| touch.writes && source.roots.contains(&touch.used.statement));
            let all = model.ask(|| union(own.map(tokens_of))?.map(Map::range).transpose());
            (Some(index), arrays[index].name.clone(), all.flatten())
        }
        Carrier::Result(root) => {
            let name = model.source.scalars.get(&root).cloned().unwrap_or_else(|| "a value".into());
            (None, name, model.ask(|| Ok(model.domain(source.block)?.value)))
        }
    };
    Some(Link { producer, consumer, array, name, tokens: joined.flatten(), pieces, produced })
}

pub(super) fn union(maps: impl IntoIterator<Item = Isl<Map>>) -> Isl<Option<Map>> {
    let mut all: Option<Map> = None;
    for map in maps {
        all = Some(match all {
            Some(all) => all.union(map?)?.coalesce()?,
            None => map?,
        });
    }
    Ok(all)
}

impl Link {
    pub fn describe(&self, model: &Model, groups: &[Group]) -> Channel {
        let (from, to) = (groups[self.producer].within, groups[self.consumer].within);
        let exact = self.tokens.as_ref().is_some_and(|tokens| tokens.exact);
        let described = self.tokens.as_ref().and_then(|tokens| {
            model.ask(|| {
                let depth = model.region.nest(from).len() as u32;
                let subscripts = tokens.value.dim(DimType::Out)? as u32 - depth;
                let firings_of =
                    |tokens: &Map| tokens.copy()?.project_out(DimType::Out, depth, subscripts);
                let mut pieces: Vec<Map> =
                    self.pieces.iter().map(firings_of).collect::<Isl<_>>()?;
                let mut firings = firings_of(&tokens.value)?;
                if !exact {
                    (firings, pieces) = (coarse(firings.wrap()?)?.unwrap()?, Vec::new());
                }
                Ok((
                    wording::relation(model, to, from, &firings, &pieces)?,
                    wording::set(model, from, &firings.copy()?.range()?)?,
                    wording::set(model, to, &firings.domain()?)?,
                ))
            })
        });
        let pattern = (self.tokens.as_ref().zip(self.produced.as_ref()).filter(|_| exact))
            .and_then(|(tokens, produced)| model.ask(|| classify(&tokens.value, produced)));
        let (relation, producer_port, consumer_port) =
            described.map_or((None, None, None), |(a, b, c)| (Some(a), Some(b), Some(c)));
        Channel {
            producer: self.producer,
            consumer: self.consumer,
            buffer: self.array,
            name: self.name.clone(),
            exact,
            relation,
            producer_port,
            consumer_port,
            pattern,
        }
    }
}

fn classify(tokens: &Map, produced: &Set) -> Isl<Pattern> {
    let (firings, values) = (tokens.get_space()?.domain()?, tokens.get_space()?.range()?);
    // `token -> token` that a later firing reads.
    let then = tokens.copy()?.reverse()?.apply_range(Map::lex_lt(firings)?)?;
    let then = then.apply_range(tokens.copy()?)?;
    Ok(Pattern {
        in_order: then.is_disjoint(&Map::lex_gt(values)?)?,
        rereads: !tokens.is_injective()?,
        skips: !produced.is_subset(&tokens.copy()?.range()?)?,
    })
}
