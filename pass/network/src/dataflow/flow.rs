//! For each element that an access reads, the last write before it.

use super::Isl;
use super::model::Model;
use super::text::{list, tuple};
use super::touches::{Array, Flow, Touch};
use crate::{Lifetime, LoopId};
use isl_rs::{DimType, Map, UnionAccessInfo, UnionMap};

pub(super) fn add(model: &Model, array: &mut Array) {
    for index in 0..array.touches.len() {
        if !array.touches[index].writes {
            array.touches[index].flow = model.ask(|| of(model, array, &array.touches[index]));
        }
    }
}

fn of(model: &Model, array: &Array, read: &Touch) -> Isl<Flow> {
    let writes: Vec<_> =
        array.touches.iter().enumerate().filter(|(_, touch)| touch.writes).collect();
    if writes.is_empty() {
        let unwritten = read.elements.value.copy()?;
        return Ok(Flow { sources: Vec::new(), unwritten, exact: read.elements.exact });
    }
    let depth = |touch: &Touch| model.nest(model.region.loop_of(touch.used.statement)).len();
    let deepest = array.touches.iter().map(depth).max().unwrap_or(1);
    let named = |map: Map, name: &str| UnionMap::from_map(map.set_tuple_name(DimType::In, name)?);
    let nothing = || UnionMap::read_from_str(model.context(), "{}");

    let mut order = named(time(model, read, deepest)?, "read")?;
    let (mut sure, mut possible) = (nothing()?, nothing()?);
    for (index, write) in &writes {
        let name = format!("write{index}");
        order = order.union(named(time(model, write, deepest)?, &name)?)?;
        let elements = named(write.elements.value.copy()?, &name)?;
        match write.elements.exact {
            true => sure = sure.union(elements)?,
            false => possible = possible.union(elements)?,
        }
    }
    let found = UnionAccessInfo::from_sink(named(read.elements.value.copy()?, "read")?)?
        .set_must_source(sure)?
        .set_may_source(possible)?
        .set_schedule_map(order)?
        .compute_flow()?;

    let (all, unwritten) = (found.get_full_may_dependence()?, found.get_may_no_source()?);
    let is_renewed =
        matches!(model.region.bases[array.base].lifetime, Lifetime::Scoped | Lifetime::Fresh);
    let (mut sources, mut exact) = (Vec::new(), read.elements.exact);
    let maps = all.get_map_list()?;
    for at in 0..maps.size()? {
        // `write -> [read -> element]`
        let map = maps.get_at(at)?;
        let name = map.get_tuple_name(DimType::In)?;
        let Some(&(index, write)) = writes.iter().find(|(i, _)| name == format!("write{i}")) else {
            continue;
        };
        let map = map.uncurry()?.domain_reverse()?.curry()?.flatten_range()?;
        let mut map = map.reset_tuple_id(DimType::In)?;
        if is_renewed {
            map = map.equate(DimType::In, 0, DimType::Out, 0)?;
        }
        if !map.is_empty()? {
            exact &= write.elements.exact;
            sources.push((index, map.coalesce()?));
        }
    }
    sources.sort_by_key(|&(index, _)| index);
    let space = read.elements.value.copy()?.set_tuple_name(DimType::In, "read")?.get_space()?;
    let space = space.align_params(unwritten.get_space()?)?;
    let unwritten = unwritten.align_params(space.copy()?)?.extract_map(space)?;
    Ok(Flow { sources, unwritten: unwritten.reset_tuple_id(DimType::In)?, exact })
}

/// `iteration -> time`: counters, with the places in the program between them.
fn time(model: &Model, touch: &Touch, deepest: usize) -> Isl<Map> {
    let region = &model.region;
    let start = |of: LoopId| {
        let inside =
            region.statements.iter().filter(|&(id, _)| region.encloses(of, region.loop_of(id)));
        inside.map(|(_, statement)| 2 * statement.position).min().unwrap_or(0)
    };
    let innermost = region.loop_of(touch.used.statement);
    let (nest, counters) = (model.nest(innermost), model.counters(innermost));
    // A statement reads before it writes.
    let own = 2 * region.statements[touch.used.statement].position + u32::from(touch.writes);
    let places = nest[1..].iter().map(|&inner| start(inner)).chain([own]);
    let mut time: Vec<String> =
        counters.iter().zip(places).map(|(counter, place)| format!("{counter}, {place}")).collect();
    time.resize(deepest, "0, 0".into());
    Map::read_from_str(model.context(), &format!("{{ {} -> [{}] }}", tuple(&counters), list(time)))
}
