//! Proves that a reused buffer carries nothing from one unit to the next.

use super::flow::{Accessed, last_writes};
use super::isl::{Executions, Solver};
use super::subscripts::{Footprint, merge_neighbours};
use super::{Cell, Check, Span, Storage};
use crate::symbols::Side;
use crate::{Condition, LoopId, OUTER, Poly, Region, StmtId, SymbolKind, TICK};
use isl_rs::{Map, Set};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) fn prove(
    region: &Region,
    solver: &Solver,
    cell: &Cell,
    footprints: &[Footprint],
) -> Option<Storage> {
    classify(region, solver, cell, footprints, region.bases[cell.base].read_elsewhere)
}

/// Whether no read can find what an earlier entry to a whole region wrote.
pub(crate) fn stays_in_entry(region: &Region, solver: &Solver, footprints: &[Footprint]) -> bool {
    let writes: Vec<Footprint> = footprints.iter().filter(|it| it.writes).cloned().collect();
    let mut cover =
        Cover { region, solver, sure: sure_writes(region, &writes), sets: BTreeMap::new() };
    let plain = cover.sure.iter().filter(|it| it.filled_by.is_none());
    let maps: Vec<(StmtId, Map)> = plain
        .filter_map(|it| Some((it.statement, solver.by_iteration(region, it, true)?)))
        .collect();
    let sources =
        maps.iter().map(|&(statement, ref elements)| Accessed { statement, elements, exact: true });
    let sources: Vec<_> = sources.enumerate().collect();
    let unwritten = |read: &Footprint| {
        let elements = &solver.by_iteration(region, read, false)?;
        let read = Accessed { statement: read.statement, elements, exact: false };
        let within = (region, solver.context());
        solver.ask(|| last_writes(within, read, &sources, false)?.unwritten.range())
    };
    footprints.iter().filter(|it| !it.writes).all(|read| {
        // Only the unit's own cover knows that a write and a read hang on the same data.
        let bytes = solver.bytes(region, read, Executions::One);
        let exposed = bytes.and_then(|bytes| cover.exposed(bytes, Some(read.statement)));
        exposed.and_then(|bytes| solver.is_empty(&bytes)) == Some(true)
            || unwritten(read)
                .is_some_and(|it| is_never_written(&cover, &it, &writes, Executions::Ever))
    })
}

/// For a buffer that each unit fills, and then uses with subscripts that follow the data. All that is
/// known of those is that they stay inside it. Also returns what the guard must find to be at least 0.
pub(super) fn refilled(
    region: &mut Region,
    solver: &Solver,
    cell: &mut Cell,
    footprints: &[Footprint],
) -> Option<(Storage, Vec<Poly>)> {
    let follows_data = |it: &Footprint| !it.exact || region.symbols.follows_data(&it.column);
    let fill = footprints.first().filter(|it| it.writes && it.exact)?;
    let can_move = cell.uses.iter().all(|used| used.access(region).operand.is_some());
    (!follows_data(fill) && footprints.iter().any(follows_data) && can_move).then_some(())?;
    let base = &region.bases[cell.base];
    let is_at_start = base.identified || base.allocated.is_some();
    let start = if is_at_start { cell.range.low.max(0) } else { cell.range.end(Side::Lower)? };
    let end = cell
        .range
        .end(Side::Upper)
        .map(|high| Poly::from(high + 1))
        .or(base.allocated.map(Poly::from))?;
    let start = Poly::from(start);
    let anywhere = |it: &Footprint| {
        let (column, size) = (start.clone(), end.clone() - &start);
        Footprint { column, size, exact: false, filled_by: None, ..it.clone() }
    };
    let footprints: Vec<Footprint> = footprints
        .iter()
        .map(|it| if follows_data(it) { anywhere(it) } else { it.clone() })
        .collect();
    if end.as_constant().is_some() {
        return cell
            .movable
            .then(|| Some((prove(region, solver, cell, &footprints)?, Vec::new())))?;
    }
    let found = assume(region, solver, cell, &footprints)?;
    let span = Span { base: cell.base, start, end };
    (cell.copy_checks, cell.span, cell.movable) =
        (vec![Check::Readable(span.clone())], Some(span), true);
    Some(found)
}

/// For a buffer that is filled up to one size and read up to another, such as `n` and `state->n`.
/// Also returns what the guard must find to be at least 0.
pub(super) fn assume(
    region: &mut Region,
    solver: &Solver,
    cell: &Cell,
    footprints: &[Footprint],
) -> Option<(Storage, Vec<Poly>)> {
    let mut assumed = Vec::new();
    let mut end = |it: &Footprint| {
        it.rows.as_ref().filter(|rows| rows.is_empty())?;
        region.symbols.bound(&(it.column.clone() + &it.size), Side::Upper, &mut assumed)
    };
    // It may be filled in parts, such as a history and then new samples.
    let fills = footprints.iter().take_while(|it| it.writes).filter(|it| it.exact);
    let further = |a: Poly, b: Poly| {
        if (b.clone() - a.clone()).terms().all(|(_, factor)| factor >= 0) { b } else { a }
    };
    let filled = fills.filter_map(&mut end).reduce(further)?;
    let reads = footprints.iter().filter(|it| !it.writes);
    let mut margins: BTreeSet<Poly> =
        reads.map(|read| Some(filled.clone() - end(read)?)).collect::<Option<_>>()?;
    margins.retain(|margin| region.symbols.range(margin).low < 0);
    // Reads that reach further by any amount are there for what an earlier unit has left.
    let compares_sizes = |margin: &Poly| {
        let factors = || margin.terms().filter(|(monomial, _)| !monomial.is_empty()).map(|it| it.1);
        factors().any(|it| it > 0) && factors().any(|it| it < 0) && margin.constant_term() >= 0
    };
    (!margins.is_empty() && margins.iter().all(compares_sizes)).then_some(())?;

    let mut footprints = footprints.to_vec();
    for read in footprints.iter_mut().filter(|it| !it.writes || !it.exact) {
        read.conditions.extend(margins.iter().cloned().map(Condition::AtLeastZero));
    }
    // At another entry the guard may fail, and the sequential loop read what this one has left.
    let base = &region.bases[cell.base];
    let storage =
        classify(region, solver, cell, &footprints, base.read_elsewhere || !base.used_once)?;
    Some((storage, assumed.into_iter().chain(margins).collect()))
}

fn classify(
    region: &Region,
    solver: &Solver,
    cell: &Cell,
    footprints: &[Footprint],
    is_read_later: bool,
) -> Option<Storage> {
    let base = &region.bases[cell.base];
    let writes: Vec<Footprint> = footprints.iter().filter(|f| f.writes).cloned().collect();
    let mut cover =
        Cover { region, solver, sure: sure_writes(region, &writes), sets: BTreeMap::new() };

    let mut exposed = Vec::new();
    let mut proved = BTreeSet::new();
    let mut reads: Vec<Footprint> = footprints.iter().filter(|f| !f.writes).cloned().collect();
    // A kernel's window is a few rows, and not a question for each pixel.
    if region.is_sequence() {
        let earliest = |(shape, members): (Footprint, Vec<StmtId>)| Footprint {
            statement: members.into_iter().min().unwrap_or(shape.statement),
            ..shape
        };
        reads = merge_neighbours(region, &reads).into_iter().map(earliest).collect();
    }
    for read in &reads {
        // An earlier read in the block had no more writes before it than this one has.
        if !proved.insert((
            region.statements[read.statement].block,
            &read.rows,
            &read.column,
            &read.size,
        )) {
            continue;
        }
        let bytes =
            cover.exposed(solver.bytes(region, read, Executions::One)?, Some(read.statement))?;
        if !solver.is_empty(&bytes)? {
            // What is read without having been written must be written nowhere, like a border.
            is_never_written(&cover, &bytes, &writes, Executions::ThisEntry).then_some(())?;
            exposed.push(bytes);
        }
    }

    // The border of one entry may be the inside of another, which must then leave it written.
    let fixed_border = |bytes: &Set| {
        base.identified
            && writes[0].dimensions == 0
            && is_never_written(&cover, bytes, &writes, Executions::Ever)
    };
    let live = is_read_later
        || !exposed.iter().all(fixed_border)
        || may_be_read_unguarded(region, cell, footprints);
    if live {
        last_copy_is_complete(&mut cover, &writes)?;
    }
    Some(Storage::Private { copy_in: live || !exposed.is_empty(), live })
}

/// Whether the writes may cover the reads only because what was loaded in front of the loop stays
/// the same. Where the guard or a test finds that it need not, the sequential loop runs instead,
/// and may read what an earlier run left.
fn may_be_read_unguarded(region: &Region, cell: &Cell, footprints: &[Footprint]) -> bool {
    if region.is_sequence() && region.bases[cell.base].used_once {
        return false;
    }
    let (symbols, written) = (&region.symbols, region.written_bases());
    let conditions = footprints.iter().flat_map(|it| &it.conditions).map(Condition::poly);
    let polys = footprints.iter().flat_map(Footprint::polys).chain(conditions);
    let is_parameter =
        |id| symbols[id].scope.is_none() && matches!(symbols[id].kind, SymbolKind::Opaque);
    let may_change = |base| written.contains(&base) || region.may_alias_any(base, &written);
    region.early_reads.iter().any(|read| may_change(read.base))
        && symbols.closure(polys.flat_map(Poly::symbols)).into_iter().any(is_parameter)
}

fn is_never_written(
    cover: &Cover,
    bytes: &Set,
    writes: &[Footprint],
    executions: Executions,
) -> bool {
    let Cover { region, solver, .. } = *cover;
    merge_neighbours(region, writes).iter().all(|(write, _)| {
        solver
            .bytes(region, write, executions)
            .and_then(|written| solver.are_disjoint(bytes, &written))
            == Some(true)
    })
}

/// Copying out one unit's copy is right if a unit that writes at all writes everything that any
/// unit does, and no exit can interrupt it.
fn last_copy_is_complete(cover: &mut Cover, writes: &[Footprint]) -> Option<()> {
    let Cover { region, solver, .. } = *cover;
    if region.may_be_left_between(&writes.iter().map(|write| write.statement).collect::<Vec<_>>()) {
        return None;
    }
    // Conditions that all writes share, and that hold for a whole unit, decide whether it writes.
    let shared: Vec<Condition> = (writes.first()?.conditions.iter())
        .filter(|condition| {
            region.symbols.scope(condition.poly()).is_none_or(|scope| scope == OUTER)
        })
        .filter(|condition| writes.iter().all(|write| write.conditions.contains(condition)))
        .cloned()
        .collect();
    let anything =
        Footprint { statement: TICK, rows: None, conditions: shared, ..writes[0].clone() };
    let writing_units = solver.bytes(region, &anything, Executions::One)?;
    for write in writes {
        let missed = cover.exposed(solver.bytes(region, write, Executions::ThisEntry)?, None)?;
        solver.are_disjoint(&missed, &writing_units)?.then_some(())?;
    }
    Some(())
}

/// The exact writes, with neighbours in one block joined and with the same write on both sides of
/// a condition counted as unconditional. Each is credited to the later of its statements.
fn sure_writes(region: &Region, writes: &[Footprint]) -> Vec<Footprint> {
    let mut sure: Vec<Footprint> = writes.iter().filter(|write| write.exact).cloned().collect();
    // What a loop fills counts as written on the way in, though not for readers inside the loop.
    sure.extend(writes.iter().filter_map(|write| {
        let statement = region.loops[write.filled_by?].entry;
        let conditions = region.blocks[region.statements[statement].block].conditions.clone();
        Some(Footprint { statement, conditions, exact: true, ..write.clone() })
    }));
    let mut next = 0;
    while let Some(write) = sure.get(next).filter(|_| sure.len() < 4 * writes.len()) {
        let both_ways = sure[..next].iter().find_map(|other| {
            let ((last, rest), (other_last, other_rest)) =
                (write.conditions.split_last()?, other.conditions.split_last()?);
            let same = write.polys().eq(other.polys())
                && write.filled_by.or(other.filled_by).is_none()
                && region.loop_of(write.statement) == region.loop_of(other.statement);
            (same && rest == other_rest && *last == other_last.negated()).then(|| Footprint {
                statement: write.statement.max(other.statement),
                conditions: rest.to_vec(),
                ..write.clone()
            })
        });
        sure.extend(both_ways);
        next += 1;
    }
    sure
}

struct Cover<'a> {
    region: &'a Region,
    solver: &'a Solver,
    sure: Vec<Footprint>,
    sets: BTreeMap<(Footprint, LoopId, Option<LoopId>), Option<Set>>,
}

impl Cover<'_> {
    /// The part of `bytes` that the unit may not have written before `reader`, or before its end.
    fn exposed(&mut self, mut bytes: Set, reader: Option<StmtId>) -> Option<Set> {
        let region = self.region;
        let position = |statement: StmtId| region.statements[statement].position;
        let mut earlier = Vec::new();
        let mut earlier_iterations = Vec::new();
        for write in &self.sure {
            let common = reader.map_or(OUTER, |reader| region.common_loop(write.statement, reader));
            let is_inside = |reader| {
                write
                    .filled_by
                    .is_some_and(|filling| region.encloses(filling, region.loop_of(reader)))
            };
            if reader.is_none_or(|reader| {
                position(write.statement) < position(reader) && !is_inside(reader)
            }) {
                earlier.push((write.clone(), common, None));
            }
            for child in region.enclosing(common) {
                earlier_iterations.extend(
                    region.loops[child].parent.map(|level| (write.clone(), level, Some(child))),
                );
            }
        }
        for key in join_neighbours(region, earlier)
            .into_iter()
            .chain(join_neighbours(region, earlier_iterations))
        {
            let written = self.sets.entry(key).or_insert_with_key(|(write, level, child)| {
                let executions = child.map_or(Executions::SureWithin(*level), |child| {
                    Executions::SureBefore(*level, child)
                });
                self.solver.bytes(region, write, executions)
            });
            if let Some(written) = written {
                bytes = self.solver.subtract(bytes, written)?;
                if self.solver.is_empty(&bytes)? {
                    break;
                }
            }
        }
        Some(bytes)
    }
}

type SureWrite = (Footprint, LoopId, Option<LoopId>);

/// Unrolled code writes an array with many small stores, which isl is faster to take as one.
fn join_neighbours(region: &Region, mut writes: Vec<SureWrite>) -> Vec<SureWrite> {
    let family = |(write, level, child): &SureWrite| {
        let column = write.column.clone() - write.column.constant_term();
        (
            region.loop_of(write.statement),
            *level,
            *child,
            write.conditions.clone(),
            write.rows.clone(),
            column,
        )
    };
    writes.sort_by_cached_key(|write| (family(write), write.0.column.constant_term()));
    writes.dedup_by(|next, run| {
        let (Some(size), Some(run_size)) = (next.0.size.as_constant(), run.0.size.as_constant())
        else {
            return false;
        };
        let gap = next.0.column.constant_term() - run.0.column.constant_term();
        let touches = gap <= run_size && family(next) == family(run);
        if touches {
            run.0.size = run_size.max(gap + size).into();
        }
        touches
    });
    writes
}
