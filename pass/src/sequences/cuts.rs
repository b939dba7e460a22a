//! Adds empty blocks to a function so that they can be taken out without a trace. Later passes
//! depend even on the order of a value's uses.

use crate::edit::{gather, set_incoming};
use crate::llvm::{Block, Value};

/// A place in the flow of control. It names instructions, which stay the same when blocks are split.
pub(super) enum Point {
    Before(Value),
    /// On the edges from these terminators to a block.
    Edges(Vec<Value>, Block),
}

enum Cut {
    /// The second half of a block.
    Split(Block),
    /// `middle` has taken over edges to `to`. The rest is as it was before that.
    Gather {
        middle: Block,
        to: Block,
        phis: Vec<(Value, Vec<(Value, Block)>)>,
        users: Vec<(Value, Vec<Value>)>,
    },
}

/// Dropping it undoes them.
#[derive(Default)]
pub(super) struct Cuts(Vec<Cut>);

impl Cuts {
    /// A new block at `point`, with one successor.
    pub fn block_at(&mut self, point: &Point) -> Block {
        let block_of = |instruction: &Value| instruction.block().expect("an instruction");
        match point {
            Point::Before(instruction) => {
                let (first, second) = (block_of(instruction), instruction.split_before());
                self.0.push(Cut::Split(second));
                self.gather(&[first], second)
            }
            Point::Edges(from, to) => {
                self.gather(&from.iter().map(block_of).collect::<Vec<_>>(), *to)
            }
        }
    }

    fn gather(&mut self, sources: &[Block], to: Block) -> Block {
        let phis: Vec<_> = to.phis().into_iter().map(|phi| (phi, phi.incoming())).collect();
        let merged = phis.iter().flat_map(|(phi, _)| phi.operands());
        let used = merged.filter(|value| !value.is_constant()).chain([to.value()]);
        let users = used.map(|value| (value, value.users())).collect();
        let middle = gather(sources, to);
        self.0.push(Cut::Gather { middle, to, phis, users });
        middle
    }

    pub fn keep(mut self) {
        self.0.clear();
    }
}

impl Drop for Cuts {
    fn drop(&mut self) {
        while let Some(cut) = self.0.pop() {
            match cut {
                Cut::Split(second) => second.merge_into_predecessor(),
                Cut::Gather { middle, to, phis, users } => {
                    phis.iter().for_each(|(phi, incoming)| set_incoming(*phi, incoming));
                    middle.predecessors().into_iter().for_each(|from| from.redirect(middle, to));
                    middle.erase();
                    // Setting an operand moves that use to the front.
                    for (value, users) in users {
                        // The jump of a sequence that has been lifted is a new one.
                        let remaining = value.users();
                        for user in users
                            .into_iter()
                            .rev()
                            .filter(|it| remaining.contains(it) && it.is_instruction())
                        {
                            user.map_operands(|operand| (operand == value).then_some(value));
                        }
                    }
                }
            }
        }
    }
}
