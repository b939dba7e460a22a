//! Several runs as one profile, in the terms of the source.

use crate::run::{Observation, Run};
use crate::{Certainty, Class, Datum, Dependence, Kind, Object, Place, Survey, SurveyedLoop};
use std::collections::{BTreeMap, BTreeSet};

/// The program counts work in sixteenths of an estimated nanosecond.
const WORK_PER_NS: f64 = 16.0;

#[derive(Default)]
pub struct Profile {
    pub runs: usize,
    /// The estimated time of the instructions that ran.
    pub work_ns: f64,
    /// One for each calling context, the heaviest first. Loops that never ran come last.
    pub loops: Vec<Loop>,
    /// How often each line that has code ran, by file. Empty without a run.
    pub lines: BTreeMap<String, BTreeMap<u32, u64>>,
    /// The counters of each function, by name and shape.
    pub counters: BTreeMap<(String, u64), Vec<u64>>,
    pub(crate) objects: BTreeSet<Object>,
    /// For each member, the object that it started a piece of in every run that used it.
    pub(crate) members: BTreeMap<String, Option<String>>,
}

pub struct Loop {
    /// With what the runs observed added to its data and dependences.
    pub facts: SurveyedLoop,
    /// The loops around it, outermost first.
    pub within: Vec<Place>,
    pub entries: u64,
    pub iterations: u64,
    pub work_ns: f64,
    /// With the instrumentation.
    pub wall_ns: f64,
}

type Loops = BTreeMap<(Vec<Place>, Place), Loop>;

impl Profile {
    /// `surveys` adds the loops of code that no run has.
    pub fn new(runs: &[Run], surveys: &[Survey]) -> Self {
        let (mut profile, mut loops) = (Self { runs: runs.len(), ..Self::default() }, Loops::new());
        for run in runs {
            profile.work_ns += run.work as f64 / WORK_PER_NS;
            profile.add_counters(run);
            add_loops(run, &mut loops);
            for member in &run.members {
                let object = member.piece_of.map(|object| run.object(object).name.clone());
                let known = profile.members.entry(member.name.clone()).or_insert(object.clone());
                known.take_if(|known| Some(&*known) != object.as_ref());
            }
        }
        for survey in runs.iter().flat_map(Run::surveys).chain(surveys) {
            profile.objects.extend(survey.objects.iter().cloned());
            for facts in &survey.loops {
                if !loops.keys().any(|(_, at)| *at == facts.at) {
                    loops.insert((Vec::new(), facts.at.clone()), Loop::new(facts, Vec::new()));
                }
            }
        }
        profile.loops = loops.into_values().collect();
        for seen in profile.loops.iter_mut().flat_map(|of| &mut of.facts.dependences) {
            let variable = Some(&seen.variable);
            let pieces =
                || profile.members.iter().filter(|(_, object)| object.as_ref() == variable);
            seen.piece
                .take_if(|piece| pieces().count() < 2 || pieces().all(|(name, _)| name != piece));
        }
        profile.loops.iter_mut().for_each(|of| of.classify(&profile.objects));
        profile.loops.sort_by(|a, b| b.work_ns.total_cmp(&a.work_ns));
        profile
    }

    fn add_counters(&mut self, run: &Run) {
        for module in &run.modules {
            let mut counters = module.counters.chunks(2);
            for code in &module.survey.functions {
                let totals = self.counters.entry((code.name.clone(), code.shape)).or_default();
                totals.resize(2 * code.blocks.len(), 0);
                for ((block, own), totals) in
                    code.blocks.iter().zip(&mut counters).zip(totals.chunks_mut(2))
                {
                    (totals.iter_mut().zip(own))
                        .for_each(|(sum, &more)| *sum = sum.saturating_add(more));
                    for (file, lines) in block {
                        let counts = self.lines.entry(file.clone()).or_default();
                        for &line in lines {
                            let count = counts.entry(line).or_default();
                            *count = totals[0].max(*count);
                        }
                    }
                }
            }
        }
    }
}

fn add_loops(run: &Run, loops: &mut Loops) {
    let mut keys: Vec<(Vec<Place>, Place)> = Vec::new();
    for context in &run.contexts {
        let facts = &run.modules[context.of.0].survey.loops[context.of.1];
        let within = context.parent.map_or(Vec::new(), |parent| {
            let (outer, at) = keys[parent].clone();
            [outer, vec![at]].concat()
        });
        let key = (within.clone(), facts.at.clone());
        let total = loops.entry(key.clone()).or_insert_with(|| Loop::new(facts, within));
        total.entries = total.entries.saturating_add(context.entries);
        total.iterations = total.iterations.saturating_add(context.iterations);
        total.work_ns += context.work as f64 / WORK_PER_NS;
        total.wall_ns += context.wall_ns as f64;
        keys.push(key);
    }
    for seen in &run.dependences {
        loops.get_mut(&keys[seen.context]).expect("a loop for each context").observe(run, seen);
    }
}

impl Loop {
    fn new(facts: &SurveyedLoop, within: Vec<Place>) -> Self {
        Self { facts: facts.clone(), within, entries: 0, iterations: 0, work_ns: 0.0, wall_ns: 0.0 }
    }

    fn observe(&mut self, run: &Run, seen: &Observation) {
        let carried = seen.kind != Kind::LiveOut;
        let new = Dependence {
            variable: seen.object.map_or(String::new(), |object| run.object(object).name.clone()),
            piece: seen.piece.clone(),
            kind: seen.kind,
            from: run.place(seen.from),
            to: run.place(seen.to),
            carried,
            certainty: Certainty::Observed,
            distances: carried.then_some(seen.distances),
            bytes: seen.bytes,
        };
        let is_same = |old: &&mut Dependence| {
            (old.certainty, old.kind, &old.variable, &old.piece, &old.from, &old.to)
                == (new.certainty, new.kind, &new.variable, &new.piece, &new.from, &new.to)
        };
        match self.facts.dependences.iter_mut().find(is_same) {
            Some(old) => {
                old.bytes = old.bytes.saturating_add(new.bytes);
                old.distances =
                    old.distances.zip(new.distances).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
            }
            None => self.facts.dependences.push(new),
        }
    }

    pub fn observed(&self) -> impl Iterator<Item = &Dependence> {
        self.facts.dependences.iter().filter(|it| it.certainty == Certainty::Observed)
    }

    pub(crate) fn has_seen(&self, variable: &str, kinds: &[Kind]) -> bool {
        // Memory that has no name could be any variable's.
        let is_its = |name: &str| name == variable || name.is_empty();
        self.observed().any(|it| is_its(&it.variable) && kinds.contains(&it.kind))
    }

    /// Settles by observation what the compiler left open.
    fn classify(&mut self, watched: &BTreeSet<Object>) {
        let is_open = |datum: &&Datum| {
            datum.certainty == Certainty::Possible
                && watched.iter().any(|it| it.name == datum.variable)
        };
        let open =
            self.facts.data.iter().filter(is_open).filter(|_| self.iterations > self.entries);
        let names: BTreeSet<String> = (open.map(|datum| datum.variable.clone()))
            .chain(self.observed().map(|it| it.variable.clone()).filter(|name| !name.is_empty()))
            .collect();
        for variable in names {
            let is_proved = |datum: &Datum| datum.certainty == Certainty::Proved;
            let own = || self.facts.data.iter().filter(|datum| datum.variable == variable);
            if own().next().is_some() && own().all(is_proved) {
                continue;
            }
            let seen = |kinds: &[Kind]| self.has_seen(&variable, kinds);
            let class =
                match (seen(&[Kind::Anti, Kind::Output]), seen(&[Kind::Flow, Kind::LiveOut])) {
                    (true, true) => Class::Shared,
                    (true, false) => Class::Private,
                    (false, _) => Class::Streamed,
                };
            self.facts.data.retain(|datum| datum.variable != variable);
            self.facts.data.push(Datum { variable, class, certainty: Certainty::Observed });
        }
        self.facts.data.sort();
    }
}
