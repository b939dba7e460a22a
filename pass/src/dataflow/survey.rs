//! Goes through a module's loops and sequences, outside in, and makes a remark of each dataflow.
//!
//! It lifts them for itself, because the selection passes over what is too light to transform.

use crate::edit::GENERATED;
use crate::lift::{self, LiftRequest, Lifted, Obstacle};
use crate::llvm::{Analyses, Block, Diagnostic, Function, Location, Module, Place, Severity};
use crate::program::{Program, flow};
use crate::sequences::{Nests, Sequences};
use kpn_network::dataflow::{self, Dataflow};
use kpn_network::{Memory, Region};
use std::collections::HashSet;

/// Instructions lifted in one module, and isl's steps for it.
const MOST_LIFTED: usize = 50_000;
const MOST_STEPS: u64 = 30_000_000;

/// Leaves the module as it was.
pub fn remarks(module: Module) -> Vec<Diagnostic> {
    let original = module.functions().into_iter().collect();
    let program = Program::new(module);
    let remarks = survey(&program, &Sequences::set_off(&program, Nests::Any));
    crate::erase_unused(module, &original);
    remarks
}

fn survey(program: &Program, sequences: &Sequences) -> Vec<Diagnostic> {
    let mut survey = Survey { program, sequences, lifted: 0, steps: 0, remarks: Vec::new() };
    for &function in &program.functions {
        if !function.is_borrowed()
            && !function.has(Place::Whole, "optnone")
            && function.setting(GENERATED).is_empty()
        {
            survey.visit(function);
        }
    }
    survey.remarks
}

struct Survey<'a> {
    program: &'a Program,
    sequences: &'a Sequences,
    lifted: usize,
    steps: u64,
    remarks: Vec<Diagnostic>,
}

impl Survey<'_> {
    /// Inside an approximate network, only an exact one with channels is news.
    fn visit(&mut self, host: Function) {
        let (program, analyses) = (self.program, Analyses::of(host));
        let [mut approximate, mut exact] = [HashSet::new(), HashSet::new()];
        for block in flow::ordered(&analyses, None, host.entry()) {
            if exact.contains(&block) {
                continue;
            }
            let sequence = self.sequences.of(host).iter().find(|found| found.header == block);
            let (blocks, at, found): (Vec<Block>, _, _) = match (sequence, analyses.loop_at(block))
            {
                (Some(sequence), _) if sequence.is_connected(program, &analyses) => {
                    let lift = |request: &mut _| lift::lift_sequence(program, sequence, request);
                    (
                        sequence.blocks().into_iter().collect(),
                        sequence.at,
                        self.analyse(sequence.at, lift),
                    )
                }
                (_, Some(of)) => {
                    let lift = |request: &mut _| lift::lift(program, &analyses, of, request);
                    (of.blocks(), of.location(), self.analyse(of.location(), lift))
                }
                _ => continue,
            };
            let is_nested = approximate.contains(&block);
            let lines = match found {
                Ok(network) if network.processes.is_empty() => continue,
                Ok(network) if is_nested && network.channels.is_empty() => continue,
                Ok(network) if network.exact => {
                    exact.extend(blocks);
                    network.paragraphs()
                }
                Ok(network) if !is_nested => {
                    approximate.extend(blocks);
                    network.paragraphs()
                }
                Err(Some(reason)) if !is_nested => vec![format!("no dataflow: {reason}")],
                _ => continue,
            };
            self.remarks.push(remark(host, at, lines));
        }
    }

    /// An error has no reason if the loop's own remark gives it.
    fn analyse(
        &mut self,
        at: Option<Location>,
        lift: impl Fn(&mut LiftRequest) -> Result<(Lifted, Region), Obstacle>,
    ) -> Result<Dataflow, Option<&'static str>> {
        if self.lifted > MOST_LIFTED || self.steps > MOST_STEPS {
            return Err(Some("the budget for this file is spent"));
        }
        let mut request = LiftRequest::new(usize::MAX);
        let lifted = lift(&mut request);
        self.lifted += request.used;
        let (lifted, mut region) = lifted.map_err(|_| None)?;
        let too_large = Some("this has too many accesses to memory");
        if !dataflow::is_small_enough(&region) {
            return Err(too_large);
        }
        let memory = Memory::of(&mut region).ok_or(None)?;
        let found = super::of(&lifted, region, &memory, at).ok_or(too_large)?;
        self.steps += found.steps;
        Ok(found)
    }
}

fn remark(function: Function, at: Option<Location>, lines: Vec<String>) -> Diagnostic {
    let keys = std::iter::once(c"Title").chain(std::iter::repeat(c"Note"));
    let text = lines.join("\n").replace('\n', "\n  ");
    let details = keys.zip(lines).map(|(key, line)| (key, line, None)).collect();
    Diagnostic { severity: Severity::Analysis, function, at, name: c"Dataflow", text, details }
}
