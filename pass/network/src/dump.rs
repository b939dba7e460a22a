//! The text form of each stage, for snapshots in tests and for `--dump`.

use crate::*;
use std::fmt::{self, Display, Formatter};

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

impl Display for Interval {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let end = |side| self.end(side).map_or(String::new(), |end| end.to_string());
        write!(out, "[{}..={}]", end(symbols::Side::Lower), end(symbols::Side::Upper))
    }
}

impl Display for Span {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}[{} .. {}]", self.base, self.start, self.end)
    }
}

impl Display for Rows {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}", self.span)?;
        self.table.iter().try_for_each(|table| write!(out, " for each of {table}"))
    }
}

impl Display for Check {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Check::AtLeastZero(poly) => write!(out, "{poly} >= 0"),
            Check::Disjoint(a, b) => write!(out, "{a} apart from {b}"),
            Check::RowsApart(a, b) => write!(out, "{a} apart from {b}"),
            Check::RowsDistinct(rows) => write!(out, "{rows} apart from each other"),
            Check::Readable(span) => write!(out, "{span} readable"),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Condition::AtLeastZero(poly) => write!(out, "({poly} >= 0)"),
            Condition::Zero(poly) => write!(out, "({poly} == 0)"),
            Condition::NonZero(poly) => write!(out, "({poly} != 0)"),
        }
    }
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(
            out,
            "{} {}{}",
            if self.writes { "writes" } else { "reads" },
            self.base,
            self.range
        )?;
        self.declared.iter().try_for_each(|range| write!(out, " (declared {range})"))?;
        match &self.extent {
            Some(Extent { offset, size, exact, .. }) => {
                write!(out, " {}{size} at {offset}", if *exact { "" } else { "up to " })
            }
            None => Ok(()),
        }
    }
}

impl Display for Region {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (id, symbol) in self.symbols.iter() {
            let kind = match &symbol.kind {
                SymbolKind::Counter { .. } => "counter up to".into(),
                SymbolKind::Opaque => "value".into(),
                SymbolKind::Min(..) => "min of".into(),
                SymbolKind::Max(..) => "max of".into(),
                SymbolKind::Quotient(_, divisor) => format!("1/{divisor} of"),
                SymbolKind::Wrapped { bits, .. } => format!("{bits} bits of"),
            };
            let operands = list(symbol.kind.operands().map(|poly| format!("({poly})")));
            let words = [
                format!("{id}{}:", symbol.range),
                kind,
                operands,
                list(symbol.scope.map(|scope| format!("in {scope}"))),
            ];
            writeln!(out, "{}", list(words.iter().filter(|word| !word.is_empty())))?;
        }
        for (id, base) in self.bases.iter() {
            let elsewhere = if base.read_elsewhere { ", read elsewhere" } else { "" };
            writeln!(out, "{id}: {}, {:?}{elsewhere}", base.name, base.lifetime)?;
        }
        for (a, b) in &self.may_alias {
            writeln!(out, "{a} may alias {b}")?;
        }
        for access in &self.early_reads {
            writeln!(out, "entry {access}")?;
        }
        for (id, block) in self.blocks.iter() {
            write!(out, "{id} in {} x{:.2}", block.within, block.frequency)?;
            if !block.controls.is_empty() {
                write!(out, " after {}", list(&block.controls))?;
            }
            block.conditions.iter().try_for_each(|condition| write!(out, " {condition}"))?;
            writeln!(out)?;
            for (id, statement) in
                self.statements.iter().filter(|(_, statement)| statement.block == id)
            {
                write!(out, "  {id} {:?}({})", statement.kind, list(&statement.operands))?;
                if statement.effect != Effect::None {
                    write!(out, " {:?}", statement.effect)?;
                }
                if statement.bails_out {
                    write!(out, " may bail out")?;
                }
                statement.accesses.iter().try_for_each(|access| write!(out, " {access}"))?;
                writeln!(out)?;
            }
        }
        for (id, test) in self.limited_loops() {
            writeln!(out, "{test} limits {id}")?;
        }
        self.exits
            .iter()
            .try_for_each(|(id, exit)| writeln!(out, "{id}: {:?} at {}", exit.kind, exit.branch))
    }
}

impl Display for Memory {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (id, cell) in self.cells.iter() {
            let storage = match &cell.storage {
                Storage::ReadOnly => "read-only".into(),
                Storage::Private { copy_in, live } => {
                    format!("private (copy in: {copy_in}, live: {live})")
                }
                Storage::InPlace { carried } => format!("in place ({} carried)", carried.len()),
                Storage::Windowed => "windowed".into(),
                Storage::Overlapping => "overlapping windows".into(),
                Storage::Partial => "partial results".into(),
                Storage::State => "state".into(),
            };
            writeln!(out, "{id}: {}{} {storage}", cell.base, cell.range)?;
        }
        if let Some(unit) = &self.split {
            writeln!(out, "split at unit {unit}")?;
        }
        if self.over_budget {
            writeln!(out, "isl ran out of steps")?;
        }
        self.entangled.iter().try_for_each(|(a, b)| writeln!(out, "{a} may overlap {b}"))?;
        for (base, own) in self.inspection.iter().flat_map(|inspection| &inspection.footprints) {
            write!(out, "{base} is inspected: {} at {}", own.length, own.start)?;
            own.scratch.iter().try_for_each(|range| write!(out, ", {range} written first"))?;
            writeln!(out)?;
        }
        for claim in &self.claims {
            let users = list(claim.uses.iter().map(|used| used.statement));
            let what = match &claim.what {
                crate::Claimed::Locations { reach, .. } => format!("{} bytes", reach.bytes),
                crate::Claimed::Row { base, start, bytes, .. } => {
                    format!("{bytes} bytes at {start} of {base}")
                }
            };
            writeln!(out, "{} claims {what} for {users}", claim.statement)?;
        }
        self.steps
            .iter()
            .try_for_each(|of| writeln!(out, "units follow each other through {of}"))?;
        for partial in &self.partials {
            writeln!(
                out,
                "{} combines the results of {}",
                partial.combine,
                list(&partial.updates)
            )?;
        }
        self.snapshots.iter().try_for_each(|copy| {
            writeln!(out, "{} copies {} before {}", copy.statement, copy.span, copy.before)
        })
    }
}

/// Only the carried dependences: the others can be read off the region.
impl Display for Dependences {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let carried: std::collections::BTreeSet<_> =
            self.list.iter().filter(|d| d.carried).map(|d| (d.cause, d.from, d.to)).collect();
        carried.iter().try_for_each(|(cause, from, to)| writeln!(out, "{from} -> {to}: {cause:?}"))
    }
}

impl Display for Plan {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (id, task) in self.tasks.iter() {
            let traits = [
                (task.serial, "serial"),
                (!task.serial, "replicable"),
                (task.on_caller, "caller"),
                (task.may_fail, "may-fail"),
                (task.follows_claims, "follows-claims"),
            ];
            writeln!(
                out,
                "{id} {}: {}",
                list(traits.iter().filter(|t| t.0).map(|t| t.1)),
                list(&task.runs)
            )?;
        }
        for (id, task) in self.tasks.iter().skip(1) {
            if task.follows.iter().map(|it| it.as_u32() + 1).ne([id.as_u32()]) {
                writeln!(out, "{id} follows {}", list(&task.follows))?;
            }
        }
        for channel in &self.channels {
            let payload = match &channel.payload {
                Payload::Values(values) => list(values),
                Payload::Snapshot { index, .. } => format!("snapshot {index}"),
            };
            writeln!(
                out,
                "{} -> {}: {payload}; {} bytes a unit",
                channel.from,
                list(&channel.to),
                channel.unit_bytes
            )?;
        }
        for home in &self.homes {
            match home {
                Home::Slot { span, per_unit, copy_in, copy_out, .. } => {
                    let each = if per_unit.is_some() { "unit" } else { "batch" };
                    writeln!(
                        out,
                        "{span}: a copy per {each} (copy in: {copy_in}, out: {copy_out})"
                    )?
                }
                Home::Task { owner, span, relocated, saved, .. } => {
                    writeln!(out, "{span}: with {owner} (relocated: {relocated}, saved: {saved})")?
                }
                Home::Lines(crate::Lines {
                    span,
                    pitch,
                    window: crate::Window { start, end },
                    copy_in,
                    ..
                }) => writeln!(
                    out,
                    "{span}: lines of {pitch}, from {start} to {end} (copy in: {copy_in})"
                )?,
            }
        }
        if let Some(UndoLog { task, writes, .. }) = &self.undo_log {
            writeln!(out, "{task} logs {}", list(writes.iter().map(|used| used.statement)))?;
        }
        for Bound { statement, base, range, end, .. } in &self.bounds {
            let end = list(end.map(|end| format!(" up to {end}")));
            writeln!(out, "{statement} is tested against {base}{range}{end}")?;
        }
        for (id, task) in self.tasks.iter() {
            task.counted
                .iter()
                .try_for_each(|(of, how)| writeln!(out, "{id} counts {of}: {how:?}"))?;
        }
        self.tiling.iter().try_for_each(|tiling| write!(out, "{tiling}"))?;
        self.exits.iter().try_for_each(|(id, mode)| writeln!(out, "{id}: {mode:?}"))?;
        self.guard.iter().try_for_each(|check| writeln!(out, "guard: {check}"))
    }
}

impl Display for Tiling {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match &self.form {
            Form::Wavefront { skew } => writeln!(out, "wavefront with skew {skew}")?,
            Form::Strips { rows } => writeln!(out, "strips of {rows} rows")?,
        }
        for (id, part) in self.parts.iter() {
            write!(
                out,
                "{id}: {} at {}",
                part.of.map_or("code".into(), |of| of.to_string()),
                part.start
            )?;
            if let Some(Spread { last, step, per }) = &part.spread {
                write!(out, " + {step}/{per} of 0..={last}")?;
            }
            writeln!(out)?;
        }
        writeln!(out, "kept: {}", list(&self.kept))
    }
}

impl Display for Network {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { region, memory, dependences, plan } = self;
        write!(
            out,
            "-- region\n{region}-- memory\n{memory}-- dependences\n{dependences}-- plan\n{plan}"
        )
    }
}

impl Display for Refused {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { region, memory, refusal } = self;
        writeln!(out, "-- region\n{region}-- memory\n{memory}-- refusal\n{refusal:?}")
    }
}
