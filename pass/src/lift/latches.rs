//! LLVM may give each path through a loop its own copy of the test at the end. Such a loop has no
//! count until the copies are one again.

use super::{Obstacle, counts, marker, region_loop};
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Predicate, Value};

/// An exit that also leads to `stay`.
struct End {
    block: Block,
    test: Value,
    stay: Block,
    leave: Block,
}

pub(super) fn merge(function: Function) -> Result<(), Obstacle> {
    counts::merge_twins(function);
    while twins(function)?.is_some() {
        function.optimise("lcssa");
        let Some(((analyses, of), ends)) = twins(function)? else { break };
        let start = marker::find(function, marker::STATE)[0].next().expect("not a terminator");
        let side = |index| {
            let scev = analyses.scev(ends[0].test.operand(index), Some(of))?;
            analyses.expand(scev, start)
        };
        let Some((left, right)) = side(0).zip(side(1)) else { break };
        join(&ends, left, right);
    }
    Ok(())
}

type Twins = ((Analyses, Loop), [End; 2]);

/// Two exits that test a counter against the same bound, and lead on to the same block.
fn twins(function: Function) -> Result<Option<Twins>, Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let describe = |(block, leave): (Block, Block)| {
        let test =
            block.terminator().condition().filter(|_| block.terminator().is(Opcode::LLVMBr))?;
        let stay = block.successors().into_iter().find(|&to| to != leave)?;
        let [left, right] = [0, 1]
            .map(|side| test.predicate().and_then(|_| analyses.scev(test.operand(side), Some(of))));
        let (left, right) = (left?, right?);
        let is_fixed = !of.defines(test.operand(1));
        let counts =
            left.recurs_in() == Some(of) && is_fixed && analyses.loop_for(block) == Some(of);
        let form = (test.predicate(), left, right, stay, block.successors()[0] == stay);
        counts.then_some((form, End { block, test, stay, leave }))
    };
    let mut ends: Vec<_> = of.exits().into_iter().filter_map(describe).collect();
    while let Some((form, end)) = ends.pop() {
        if let Some(index) = ends.iter().position(|(other, _)| *other == form) {
            return Ok(Some(((analyses, of), [ends.swap_remove(index).1, end])));
        }
    }
    Ok(None)
}

fn join(ends: &[End; 2], left: Value, right: Value) {
    let (stay, function) = (ends[0].stay, ends[0].block.function());
    let (merged, leaving) =
        (Builder::at_end(function.add_block()), Builder::at_end(function.add_block()));
    let pick = |values: [Value; 2]| {
        let phi = merged.phi(values[0].ty());
        ends.iter().zip(values).for_each(|(end, value)| phi.add_incoming(value, end.block));
        phi
    };
    let take = |phi: Value, from: Block| {
        let (index, (value, _)) =
            (0..).zip(phi.incoming()).find(|(_, (_, block))| *block == from).expect("an edge");
        phi.remove_incoming(index);
        value
    };
    let way = pick([0, 1].map(|way| merged.module.int(32).constant(way)));
    for phi in stay.phis() {
        phi.add_incoming(pick(ends.each_ref().map(|end| take(phi, end.block))), merged.block());
    }
    let exits = [0, 1].map(|_| Builder::at_end(function.add_block()));
    for (index, (end, exit)) in ends.iter().zip(&exits).enumerate() {
        for phi in end.leave.phis() {
            let mut values = [phi.ty().zero(); 2];
            values[index] = take(phi, end.block);
            phi.add_incoming(pick(values), exit.block());
        }
        exit.jump(end.leave);
    }
    let is_first = leaving.compare(Predicate::LLVMIntEQ, way, way.ty().zero());
    leaving.branch(is_first, exits[0].block(), exits[1].block());

    merged.locate(ends[0].test.location());
    let test = merged.compare(ends[0].test.predicate().expect("a comparison"), left, right);
    if ends[0].block.successors()[0] == stay {
        merged.branch(test, stay, leaving.block());
    } else {
        merged.branch(test, leaving.block(), stay);
    }
    for end in ends {
        end.block.terminator().erase();
        Builder::at_end(end.block).jump(merged.block());
    }
}
