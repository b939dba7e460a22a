//! Puts the verdicts into the terms of the source, and finds the objects that they leave in doubt.

use crate::hints::numbering::name_of;
use crate::hints::{locals, marks, objects};
use crate::lift::Lifted;
use crate::llvm::{Analyses, Block, Diagnostic, Location, Loop, Severity, Value};
use crate::program::effects::MemoryLocation;
use crate::program::points_to::Targets;
use crate::program::{Program, known_callee};
use crate::remarks::{self, source};
use crate::select::{Outcome, Verdict};
use kpn_network::{Cell, ExitKind, Memory, Region, StmtId, Storage, Use};
use kpn_profile::{Certainty, Class, Datum, Dependence, Kind, Object, Place, Survey, SurveyedLoop};
use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::path::Path;

/// In one loop.
const MOST_DEPENDENCES: usize = 2000;

pub struct Surveyor<'a> {
    pub(super) program: &'a Program,
    pub(super) survey: Survey,
    /// For each of the survey's loops, unless it is a sequence.
    pub(super) headers: Vec<Option<Block>>,
    /// What some loop writes in a way that is not proved harmless.
    pub(super) doubtful: Targets,
}

impl<'a> Surveyor<'a> {
    /// `remarks` has one for each verdict.
    pub fn new(program: &'a Program, verdicts: &[Verdict], remarks: &[Diagnostic]) -> Self {
        let (survey, headers, doubtful) = Default::default();
        let mut surveyor = Self { program, survey, headers, doubtful };
        for (verdict, remark) in verdicts.iter().zip(remarks) {
            surveyor.add(verdict, remark);
            let cuts = remarks::impossible_cuts(verdict).into_iter();
            surveyor
                .survey
                .impossible_cuts
                .extend(cuts.map(|cut| format!("{}: {}", place(cut.at), cut.text)));
        }
        surveyor
    }

    pub fn append_to(&self, path: &Path) {
        let line = serde_json::json!(self.survey).to_string() + "\n";
        let file = std::fs::File::options().create(true).append(true).open(path);
        if let Err(cause) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
            let text = format!("--survey: cannot write {}: {cause}", path.display());
            Diagnostic::general(Severity::Error, self.program.functions[0], c"Survey", text).send();
        }
    }

    fn add(&mut self, verdict: &Verdict, remark: &Diagnostic) {
        let analyses = Analyses::of(verdict.host);
        let of = verdict.header.and_then(|header| analyses.loop_at(header));
        let (speed_ups, data, dependences) = Default::default();
        let labels = remark.details.iter().filter(|(key, ..)| *key == c"Label");
        let labels = labels.map(|(_, text, at)| (place(at.map(source::in_own_code)), text.clone()));
        let mut facts = SurveyedLoop {
            name: of.and_then(name_of),
            at: place(verdict.at),
            verdict: remark.text.clone(),
            labels: labels.collect(),
            speed_ups,
            is_speculative: false,
            asserts: false,
            hints: of.map_or(Vec::new(), hints_for),
            hidden_globals: of.map_or(Vec::new(), locals::hidden_globals),
            data,
            dependences,
        };
        match &verdict.outcome {
            Outcome::Planned(lifted, network) => {
                facts.speed_ups =
                    (1..=6).map(|power| network.plan.estimate.speed_up(1 << power)).collect();
                facts.is_speculative = network.is_speculative();
                self.describe(lifted, &network.region, &network.memory, &mut facts);
            }
            Outcome::Refused(lifted, refused) => {
                self.describe(lifted, &refused.region, &refused.memory, &mut facts)
            }
            Outcome::Unliftable(_) => {
                let effects = of
                    .into_iter()
                    .flat_map(|of| of.instructions())
                    .filter_map(|it| self.program.effects(it).ok());
                for touch in
                    effects.flat_map(|effects| effects.touches).filter(|touch| touch.writes)
                {
                    self.doubtful.join(&self.targets(touch.place), 0);
                }
            }
            _ => {}
        }
        self.headers.push(verdict.header);
        self.survey.loops.push(facts);
    }

    pub(super) fn targets(&self, place: MemoryLocation) -> Targets {
        match place {
            MemoryLocation::At { pointer, .. } => self.program.points_to().targets(pointer),
            MemoryLocation::Somewhere(targets, _) => targets,
        }
    }

    fn describe(
        &mut self,
        lifted: &Lifted,
        region: &Region,
        memory: &Memory,
        facts: &mut SurveyedLoop,
    ) {
        facts.asserts = region.exits.values().any(|exit| exit.kind == ExitKind::Abort);
        let (mut data, mut dependences) = (BTreeSet::new(), BTreeSet::new());
        let at = |id: StmtId| lifted.instructions.get(id)?.location().filter(|at| at.line() > 0);
        let mut add = |(from, to), variable: &str, carried, certainty| {
            let Some((from, to)) =
                at(from).zip(at(to)).filter(|_| dependences.len() < MOST_DEPENDENCES)
            else {
                return;
            };
            let (from, to, variable) = (place(Some(from)), place(Some(to)), variable.into());
            if carried || from != to {
                dependences.insert(Dependence {
                    variable,
                    piece: None,
                    kind: Kind::Flow,
                    from,
                    to,
                    carried,
                    certainty,
                    distances: None,
                    bytes: 0,
                });
            }
        };
        for (id, cell) in memory.cells.iter() {
            let variable = self.name(lifted, cell);
            let (class, certainty) = match cell.storage {
                Storage::ReadOnly if !memory.is_entangled(id) => {
                    (Class::ReadOnly, Certainty::Proved)
                }
                Storage::Private { .. } => (Class::Private, Certainty::Proved),
                Storage::InPlace { .. } | Storage::Windowed | Storage::Partial => {
                    (Class::Streamed, Certainty::Proved)
                }
                _ => (Class::Shared, Certainty::Possible),
            };
            let is_open = certainty == Certainty::Possible;
            if is_open {
                self.doubtful.join(&lifted.targets[cell.base], 0);
            }
            let (writes, mut reads): (Vec<Use>, Vec<Use>) =
                cell.uses.iter().partition(|used| used.access(region).writes);
            let copies = memory
                .snapshots
                .iter()
                .filter(|copy| copy.cell == id)
                .flat_map(|copy| &copy.readers);
            reads.extend(copies);
            // The planner asks only what cannot meet. A read surely meets a write if the unit
            // writes all that it reads, and on one line.
            let lines: BTreeSet<_> = writes.iter().map(|it| place(at(it.statement))).collect();
            let has_one_source = lines.len() == 1
                && matches!(cell.storage, Storage::Private { copy_in: false, .. })
                && !memory.is_entangled(id);
            for (write, read) in writes.iter().flat_map(|a| reads.iter().map(move |b| (a, b))) {
                let (pair, access) = ((write.statement, read.statement), read.access(region));
                if !write.access(region).may_meet(access) {
                    continue;
                }
                let is_sure = has_one_source
                    && access.extent.as_ref().is_some_and(|it| it.exact)
                    && region.statements[read.statement].choice.is_none();
                let certainty = if is_sure { Certainty::Proved } else { Certainty::Possible };
                let carried = is_open
                    || matches!(&cell.storage, Storage::InPlace { carried } if carried.contains(&pair));
                if carried || region.may_precede(pair.0, pair.1) {
                    add(pair, &variable, carried, certainty);
                }
            }
            data.insert(Datum { variable, class, certainty });
        }
        for user in region.statements.keys().filter(|&id| at(id).is_some()) {
            for (source, carried) in sources(region, user) {
                let variable = lifted
                    .instructions
                    .get(source)
                    .filter(|_| carried)
                    .and_then(|&it| source::variable(it));
                add((source, user), &variable.unwrap_or_default(), carried, Certainty::Proved);
            }
        }
        (facts.data, facts.dependences) = (Vec::from_iter(data), Vec::from_iter(dependences));
    }

    fn name(&self, lifted: &Lifted, cell: &Cell) -> String {
        let objects: Vec<_> = lifted.targets[cell.base].0.keys().collect();
        let only = objects
            .first()
            .filter(|_| objects.len() == 1)
            .and_then(|&&id| self.program.points_to().site(id));
        let mut uses = cell.uses.iter().filter_map(|used| lifted.instructions.get(used.statement));
        only.and_then(|site| self.object(site))
            .map(|object| object.name)
            .or_else(|| uses.find_map(|&it| source::variable(it)))
            .unwrap_or_default()
    }

    pub(super) fn object(&self, site: Value) -> Option<Object> {
        objects::of(self.program.module, site)
    }
}

/// The hints that could give the loop a network.
fn hints_for(of: Loop) -> Vec<String> {
    let mut promises: BTreeSet<_> = marks::of_loop(of).into_iter().collect();
    let (mut work, mut seen): (Vec<Value>, _) = (of.instructions().collect(), HashSet::new());
    while let Some(instruction) = work.pop() {
        if instruction.is_call() {
            promises.extend(marks::of_call(instruction).map(|(promise, _)| promise));
            let callee = known_callee(instruction).filter(|&callee| seen.insert(callee));
            work.extend(callee.into_iter().flat_map(|callee| callee.instructions()));
        }
    }
    promises.into_iter().map(|promise| promise.label).collect()
}

/// What computes the operands of `user`, looking through merges, and whether in an earlier unit.
/// Counters are left out.
fn sources(region: &Region, user: StmtId) -> BTreeSet<(StmtId, bool)> {
    let operands = |id: StmtId, carried: bool| {
        region.statements[id].operands.iter().map(move |&it| (it, carried))
    };
    let (mut work, mut seen): (Vec<_>, _) = (operands(user, false).collect(), BTreeSet::new());
    while let Some((id, carried)) = work.pop() {
        let statement = &region.statements[id];
        if seen.insert((id, carried))
            && statement.kind == (kpn_network::Kind::Merge { induction: false })
        {
            work.extend(operands(id, carried || statement.carried));
        }
    }
    seen.retain(|&(id, _)| {
        !matches!(
            region.statements[id].kind,
            kpn_network::Kind::Merge { .. } | kpn_network::Kind::Branch
        )
    });
    seen
}

pub(super) fn place(at: Option<Location>) -> Place {
    let frames = std::iter::successors(at, |at| at.inlined_at());
    Place {
        file: at
            .map(|at| crate::paths::in_project(at.file()).display().to_string())
            .unwrap_or_default(),
        line: at.map_or(0, Location::line),
        functions: frames.map(Location::subprogram_name).collect(),
    }
}
