//! Exact dataflow (Feautrier): for each element that an access reads, the last write before it.
//!
//! It says which arrays can become circular buffers, and gives the channels of [`crate::dataflow`].

use crate::{LoopId, Region, StmtId};
use isl_rs::{Context, DimType, LibISLError, Map, UnionAccessInfo, UnionMap};

type Isl<T> = Result<T, LibISLError>;

pub(crate) struct Accessed<'a> {
    pub statement: StmtId,
    /// `iteration -> element`, where an iteration is the counters of [`Region::counters`].
    pub elements: &'a Map,
    /// Otherwise it may touch fewer.
    pub exact: bool,
}

pub(crate) struct Flow {
    /// The index of a write, with `iteration of the read -> [iteration of the write, element]`.
    pub sources: Vec<(usize, Map)>,
    /// `iteration of the read -> element` that the region may not have written.
    pub unwritten: Map,
    /// Otherwise each source is only possible.
    pub exact: bool,
}

/// In an array that `is_renewed`, nothing lasts from one unit to the next.
pub(crate) fn last_writes(
    (region, context): (&Region, &Context),
    read: Accessed,
    writes: &[(usize, Accessed)],
    is_renewed: bool,
) -> Isl<Flow> {
    if writes.is_empty() {
        let unwritten = read.elements.copy()?;
        return Ok(Flow { sources: Vec::new(), unwritten, exact: read.exact });
    }
    let depth = |it: &Accessed| region.enclosing(region.loop_of(it.statement)).count();
    let deepest = writes.iter().map(|(_, write)| depth(write)).fold(depth(&read), usize::max);
    let time = |it: &Accessed, writes| {
        Map::read_from_str(context, &time(region, it.statement, writes, deepest))
    };
    let named = |map: Map, name: &str| UnionMap::from_map(map.set_tuple_name(DimType::In, name)?);
    let nothing = || UnionMap::read_from_str(context, "{}");

    let mut order = named(time(&read, false)?, "read")?;
    let (mut sure, mut possible) = (nothing()?, nothing()?);
    for (index, write) in writes {
        let name = format!("write{index}");
        order = order.union(named(time(write, true)?, &name)?)?;
        let elements = named(write.elements.copy()?, &name)?;
        match write.exact {
            true => sure = sure.union(elements)?,
            false => possible = possible.union(elements)?,
        }
    }
    let found = UnionAccessInfo::from_sink(named(read.elements.copy()?, "read")?)?
        .set_must_source(sure)?
        .set_may_source(possible)?
        .set_schedule_map(order)?
        .compute_flow()?;

    let (all, unwritten) = (found.get_full_may_dependence()?, found.get_may_no_source()?);
    let (mut sources, mut exact) = (Vec::new(), read.exact);
    let maps = all.get_map_list()?;
    for at in 0..maps.size()? {
        // `write -> [read -> element]`
        let map = maps.get_at(at)?;
        let name = map.get_tuple_name(DimType::In)?;
        let Some((index, write)) = writes.iter().find(|(i, _)| name == format!("write{i}")) else {
            continue;
        };
        let map = map.uncurry()?.domain_reverse()?.curry()?.flatten_range()?;
        let mut map = map.reset_tuple_id(DimType::In)?;
        if is_renewed {
            map = map.equate(DimType::In, 0, DimType::Out, 0)?;
        }
        if !map.is_empty()? {
            exact &= write.exact;
            sources.push((*index, map.coalesce()?));
        }
    }
    sources.sort_by_key(|&(index, _)| index);
    let space = read.elements.copy()?.set_tuple_name(DimType::In, "read")?.get_space()?;
    let space = space.align_params(unwritten.get_space()?)?;
    let unwritten = unwritten.align_params(space.copy()?)?.extract_map(space)?;
    Ok(Flow { sources, unwritten: unwritten.reset_tuple_id(DimType::In)?, exact })
}

/// `iteration -> time`: counters, with the places in the program between them.
fn time(region: &Region, statement: StmtId, writes: bool, deepest: usize) -> String {
    let start = |of: LoopId| {
        let inside =
            region.statements.iter().filter(|&(id, _)| region.encloses(of, region.loop_of(id)));
        inside.map(|(_, statement)| 2 * statement.position).min().unwrap_or(0)
    };
    let innermost = region.loop_of(statement);
    let nest = region.nest(innermost);
    let counters: Vec<String> =
        region.counters(innermost).iter().map(ToString::to_string).collect();
    // A statement reads before it writes.
    let own = 2 * region.statements[statement].position + u32::from(writes);
    let places = nest[1..].iter().map(|&inner| start(inner)).chain([own]);
    let mut time: Vec<String> =
        counters.iter().zip(places).map(|(counter, place)| format!("{counter}, {place}")).collect();
    time.resize(deepest, "0, 0".into());
    format!("{{ [{}] -> [{}] }}", counters.join(", "), time.join(", "))
}
