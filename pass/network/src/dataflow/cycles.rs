//! Finds the cycles of the network, and whether sliding windows deadlock on them.
//!
//! A reader's step `l` acquires location `l + lead_in`, which a writer releases only after its own
//! step `l + lead_in + lead_out`. If those delays add up to 0 or more around a cycle, some step
//! waits for itself.

use super::Cycle;
use super::buffers::Draft;
use super::channels::Link;
use super::model::Model;
use super::touches::Array;
use super::windows::Leads;
use isl_rs::DimType;
use petgraph::graphmap::DiGraphMap;
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn find(
    model: &Model,
    arrays: &[Array],
    links: &[Link],
    buffers: &[Draft],
) -> Vec<Cycle> {
    // A process needs no window to wait for itself, and none reaches into the pass before.
    let is_stream = arrays.iter().all(|array| array.is_reused);
    let is_within_a_pass = |link: &&Link| {
        let is_reused = link.array.map_or(is_stream, |array| arrays[array].is_reused);
        let is_across = link.tokens.as_ref().filter(|_| is_reused).and_then(|tokens| {
            model.ask(|| tokens.value.copy()?.equate(DimType::In, 0, DimType::Out, 0)?.is_empty())
        });
        link.producer != link.consumer && is_across != Some(true)
    };
    let links: Vec<&Link> = links.iter().filter(is_within_a_pass).collect();
    let graph: DiGraphMap<usize, ()> = links.iter().map(|l| (l.producer, l.consumer)).collect();
    let mut cycles = Vec::new();
    for mut processes in petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|p| p.len() > 1) {
        processes.sort_unstable();
        let inside =
            links.iter().filter(|l| [l.producer, l.consumer].iter().all(|p| processes.contains(p)));
        let carriers: BTreeSet<Option<usize>> = inside.map(|link| link.array).collect();
        let own: Vec<usize> = carriers.iter().flatten().copied().collect();
        let deadlocks = match (own.is_empty(), carriers.contains(&None)) {
            (true, _) => Some(false),
            (false, true) => None,
            (false, false) => {
                deadlocks(&processes, &Vec::from_iter(own.iter().map(|&index| &buffers[index])))
            }
        };
        cycles.push(Cycle { processes, buffers: own, deadlocks });
    }
    cycles.sort_by(|a, b| a.processes.cmp(&b.processes));
    cycles
}

/// `(reader, writer) -> steps` by which the one follows the other, among the processes that
/// `count`. `None` if a window is unknown, or a process's windows do not step together.
pub(super) fn delays(
    buffers: &[&Draft],
    counts: impl Fn(usize) -> bool,
) -> Option<BTreeMap<(usize, usize), i128>> {
    let (mut clocks, mut delays) = (BTreeMap::new(), BTreeMap::new());
    let mut numbers = |process: usize, leads: &Option<Leads>| {
        let Leads { lead_in, lead_out, clock, .. } = leads.as_ref().filter(|leads| leads.exact)?;
        let is_in_step = clocks.entry(process).or_insert(clock.clone()) == clock;
        lead_in.as_constant().zip(lead_out.as_constant()).filter(|_| is_in_step)
    };
    for buffer in buffers {
        for (&reader, reading) in buffer.reading.iter().filter(|(process, _)| counts(**process)) {
            for (&writer, writing) in buffer.writing.iter().filter(|(process, _)| counts(**process))
            {
                let delay = numbers(reader, reading)?.0 + numbers(writer, writing)?.1;
                if reader != writer {
                    let known = delays.entry((reader, writer)).or_insert(delay);
                    *known = delay.max(*known);
                }
            }
        }
    }
    Some(delays)
}

fn deadlocks(processes: &[usize], buffers: &[&Draft]) -> Option<bool> {
    let mut delays = delays(buffers, |process| processes.contains(&process))?;
    for &via in processes {
        for (&from, &to) in
            processes.iter().flat_map(|from| processes.iter().map(move |to| (from, to)))
        {
            if let (Some(a), Some(b)) = (delays.get(&(from, via)), delays.get(&(via, to))) {
                let delay = a.saturating_add(*b);
                let known = delays.entry((from, to)).or_insert(delay);
                *known = delay.max(*known);
            }
        }
    }
    Some(delays.iter().any(|((from, to), &delay)| from == to && delay >= 0))
}
