//! The only change to the program's own functions: a test at the start of each unit, which hands
//! the loop to its region function when the fuel runs out.

use super::{abi, totals};
use crate::edit::{GENERATED, SEQUENTIAL_ATTRIBUTES, demote};
use crate::lift::exceptions::{self, Numbering};
use crate::lift::{Boundary, Lifted, RESUME};
use crate::llvm::{Analyses, Block, Builder, Function, Opcode, Place, Value};
use crate::program::flow;
use std::collections::{HashMap, HashSet};

/// `loops` are all the transformed loops of one function, each with its site. They may nest and
/// share values, so all edges are laid first and the values are connected afterwards.
pub fn add_gates(loops: &[(&Lifted, Value)]) {
    let host = loops[0].0.boundary.host;
    let original: HashSet<Value> = host.instructions().collect();
    let analyses = Analyses::of(host);
    let counts: Vec<Option<Value>> =
        loops.iter().map(|(lifted, _)| backedges(&analyses, &lifted.boundary)).collect();
    drop(analyses);
    let counts = keep_available(loops, &original, counts);
    let mut edges: HashMap<(Block, Block), Block> = HashMap::new();
    let mut after_pads = HashMap::new();
    for &(from, to, _) in loops.iter().flat_map(|(lifted, _)| &lifted.boundary.exits) {
        let way = || match to.landing_pad() {
            Some(_) => *after_pads.entry(to).or_insert_with(|| to.insertion_point().split_before()),
            None => from.split_edge(to),
        };
        edges.entry((from, to)).or_insert_with(way);
    }
    let gates: Vec<Gate> = loops
        .iter()
        .zip(counts)
        .map(|(&(lifted, site), count)| Gate::new(lifted, site, count, &edges))
        .collect();
    let arrivals: Vec<Arrival> = gates.iter().flat_map(|gate| gate.add(&edges)).collect();

    let mut slots = HashMap::new();
    for Arrival { gate, block, results } in arrivals {
        let builder = Builder::before(block.terminator());
        for &result in results {
            let slot = *slots.entry(result).or_insert_with(|| demote(result));
            let place = builder.at(gate.exchange, gate.lifted.boundary.offset_of(result));
            let mut value = builder.load(result.ty(), place);
            if result
                .block()
                .is_some_and(|block| after_pads.get(&block) == builder.block().successors().first())
                && result.is(Opcode::LLVMLandingPad)
            {
                value = exceptions::renumber(&builder, result, value, Numbering::FromPlace);
            }
            builder.store(value, slot);
        }
    }
    for (gate, &(lifted, site)) in gates.iter().zip(loops) {
        let mut seen = HashSet::new();
        // Other code shares a landing pad, and has not set the gate up.
        let exits = lifted.boundary.exits.iter().filter(|(_, to, _)| to.landing_pad().is_none());
        for (from, to, results) in exits.filter(|&&(from, to, _)| seen.insert((from, to))) {
            let kept = |&it: &Value| Some((*slots.get(&it)?, lifted.boundary.offset_of(it)));
            let results: Vec<(Value, u64)> = results.iter().filter_map(kept).collect();
            totals::leave(edges[&(*from, *to)], site, gate.exchange, &results);
        }
    }
    for variable in loops.iter().flat_map(|(lifted, _)| &lifted.boundary.straddling) {
        variable
            .users()
            .into_iter()
            .filter(|call| call.is_lifetime_marker())
            .for_each(Value::erase);
    }
    host.optimise("mem2reg");
    host.set(GENERATED, "gates");
    withdraw_promises(host);
}

/// For a loop that asks once, its count in front of it, so that a short entry makes no call.
fn backedges(analyses: &Analyses, boundary: &Boundary) -> Option<Value> {
    let of = analyses.loop_at(boundary.header).filter(|_| boundary.asks_once)?;
    analyses.expand(analyses.most_backedges(of)?, boundary.entries[0].terminator())
}

/// LLVM may work a count out from a value of an earlier loop, which that loop's network does not
/// hand back. The function then does without counts, as they only save calls.
fn keep_available(
    loops: &[(&Lifted, Value)],
    original: &HashSet<Value>,
    counts: Vec<Option<Value>>,
) -> Vec<Option<Value>> {
    let host = loops[0].0.boundary.host;
    let added: Vec<Value> = host.instructions().filter(|it| !original.contains(it)).collect();
    let mut uses: Vec<(Value, Block)> = Vec::new();
    for instruction in &added {
        let block = instruction.block().expect("an instruction");
        uses.extend(instruction.operands().into_iter().map(|operand| (operand, block)));
    }
    for ((lifted, _), count) in loops.iter().zip(&counts) {
        // The block that enters the loop may be the last of the loop before it.
        uses.extend(count.map(|count| (count, lifted.boundary.header)));
    }
    let is_missed = |Lifted { boundary, .. }: &Lifted| {
        let inside = flow::reachable([boundary.header], |from| {
            let stays =
                move |to: &Block| !boundary.exits.iter().any(|it| (it.0, it.1) == (from, *to));
            from.successors().into_iter().filter(stays)
        });
        uses.iter().any(|(value, at)| {
            value.block().is_some_and(|block| inside.contains(&block))
                && !inside.contains(at)
                && !boundary.exits.iter().all(|(.., results)| results.contains(value))
        })
    };
    if !loops.iter().any(|(lifted, _)| is_missed(lifted)) {
        return counts;
    }
    added.iter().for_each(|instruction| instruction.replace_uses(instruction.ty().zero()));
    added.into_iter().for_each(Value::erase);
    vec![None; loops.len()]
}

struct Gate<'a> {
    lifted: &'a Lifted,
    exchange: Value,
    fuel: Value,
    /// For a loop that asks once, a block on the way in.
    front: Option<Block>,
}

/// A block in which the host takes over what the region function has computed.
struct Arrival<'a> {
    gate: &'a Gate<'a>,
    block: Block,
    results: &'a [Value],
}

impl<'a> Gate<'a> {
    fn new(
        lifted: &'a Lifted,
        site: Value,
        count: Option<Value>,
        edges: &HashMap<(Block, Block), Block>,
    ) -> Self {
        let boundary = &lifted.boundary;
        let builder = Builder::before(boundary.start);
        let (exchange, fuel) =
            (boundary.exchange.allocate(&builder), builder.variable(builder.module.word()));
        let mut front = None;
        for entry in boundary
            .entries
            .iter()
            .map(|&entry| edges.get(&(entry, boundary.header)).copied().unwrap_or(entry))
        {
            front = boundary.asks_once.then(|| entry.split_edge(boundary.header));
            let builder = Builder::before(front.unwrap_or(entry).terminator());
            builder.store(builder.word(0), builder.at(exchange, Boundary::GATE));
            builder.store(
                builder.word(0),
                abi::field(
                    &builder,
                    builder.at(exchange, Boundary::GATE),
                    abi::word!(kpn_gate.failures),
                ),
            );
            // The static runtime never changes the fuel, and its processor may have no atomics.
            let granted = builder.load(builder.module.word(), site);
            let granted = if site.is_read_only() { granted } else { granted.relaxed() };
            let iterations =
                count.map_or(builder.word(-1), |count| builder.freeze(abi::count(&builder, count)));
            builder.store(
                if boundary.asks_once {
                    builder.intrinsic("llvm.usub.sat", &[granted, iterations])
                } else {
                    granted
                },
                fuel,
            );
        }
        Self { lifted, exchange, fuel, front }
    }

    fn add(&'a self, edges: &HashMap<(Block, Block), Block>) -> Vec<Arrival<'a>> {
        let boundary = &self.lifted.boundary;
        let at_entry = |value: &Value| {
            self.front
                .map_or(*value, |front| value.incoming_from(front).expect("a phi of the header"))
        };
        let arguments: Vec<Value> = boundary
            .inputs
            .iter()
            .copied()
            .chain(boundary.carried.iter().map(at_entry))
            .chain([self.exchange])
            .collect();
        let first = self.front.map_or(boundary.start, Block::terminator);
        let (before, body) = (first.block().expect("an instruction"), first.split_before());
        before.terminator().erase();
        let builder = Builder::at_end(before);
        builder.locate(boundary.start.location().or(boundary.host.first_location()));
        let entering = builder.add_block();
        let stands_alone = self.lifted.stands_alone();
        if stands_alone {
            builder.jump(entering);
        } else {
            builder
                .branch(builder.is_zero(builder.read(self.fuel)), entering, body)
                .mark_unlikely();
        }
        builder.go_to(entering);
        if self.front.is_none() {
            let spending = Builder::before(first);
            spending
                .store(spending.subtract(spending.read(self.fuel), spending.word(1)), self.fuel);
        }
        // The region function uses the loop's own variables; they end unless an exit needs them.
        let mark_scoped =
            |builder: &Builder, marker: &str, left_from: Option<Block>| {
                for scoped in boundary.scoped.iter().filter(|scoped| {
                    !left_from.is_some_and(|from| scoped.alive_after.contains(&from))
                }) {
                    builder.mark_lifetime(marker, scoped.variable);
                }
            };
        mark_scoped(&builder, "llvm.lifetime.start", None);
        let outcome = builder.call(self.lifted.function, &arguments);
        // Otherwise the host's variables would escape, and its own loop would be optimised worse.
        boundary
            .borrowed
            .iter()
            .for_each(|&index| outcome.add_to_call(Place::Parameter(index), "nocapture"));
        builder.store(
            builder.load(builder.module.word(), builder.at(self.exchange, Boundary::FUEL)),
            self.fuel,
        );

        let way_to = |to: Block, left_from: Option<Block>| {
            let way = Builder::at_end(builder.add_block());
            mark_scoped(&way, "llvm.lifetime.end", left_from);
            way.jump(to);
            way.block()
        };
        let resuming =
            self.front.is_none().then(|| (RESUME, way_to(body, None), &boundary.carried));
        let leaving = (1..).zip(&boundary.exits).map(|(code, (from, to, results))| {
            (code, way_to(edges[&(*from, *to)], Some(*from)), results)
        });
        let (mut cases, mut arrivals) = (Vec::new(), Vec::new());
        for (code, block, results) in resuming.into_iter().chain(leaving) {
            cases.push((code, block));
            arrivals.push(Arrival { gate: self, block, results });
        }
        // Nothing leads to a standalone network's loop any more, and LLVM deletes it.
        let otherwise = match cases.first().filter(|_| stands_alone) {
            Some(&(_, exit)) => exit,
            None => way_to(body, None),
        };
        builder.switch(outcome, otherwise, &cases);
        arrivals
    }
}

/// LLVM has inferred these attributes for the host and its callers, and threads make them false.
pub fn withdraw_promises(host: Function) {
    let (mut work, mut seen) = (vec![host], HashSet::from([host]));
    while let Some(function) = work.pop() {
        SEQUENTIAL_ATTRIBUTES.iter().for_each(|name| function.remove(Place::Whole, name));
        // Copies are made of memory that the program only writes, and changes are written back.
        for index in 0..function.parameters().len() as u32 {
            ["writeonly", "readnone", "nofree"]
                .iter()
                .for_each(|name| function.remove(Place::Parameter(index), name));
        }
        for call in
            function.value().users().into_iter().filter(|user| user.callee() == Some(function))
        {
            SEQUENTIAL_ATTRIBUTES.iter().for_each(|name| call.remove_from_call(Place::Whole, name));
            work.extend(call.block().map(Block::function).filter(|&caller| seen.insert(caller)));
        }
    }
}
