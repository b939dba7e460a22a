//! The partial results of a batch: where they start, and how they join the totals.

use super::{Emitter, Shared};
use crate::emit::abi::{self, field};
use crate::emit::buffers::Contents;
use crate::emit::frame::Frame;
use crate::lift::reductions::{self, Operator};
use crate::llvm::{Builder, Opcode, Predicate, Type, Value};
use kpn_network::{CellId, Partial, Reduced, TaskId};

/// What a task does for each batch as a whole, in its `fire`.
pub(super) struct Batch<'a> {
    pub shared: &'a Shared<'a>,
    pub id: TaskId,
    pub builder: &'a Builder,
    pub frame: &'a mut Frame,
    pub frame_pointer: Value,
    pub views: Value,
}

impl Batch<'_> {
    pub fn clear_arrays(&mut self) {
        let (network, builder) = (self.shared.network, self.builder);
        for partial in &network.memory.partials {
            if let Reduced::Cell(cell) = partial.of
                && network.plan.owner[partial.updates[0]] == self.id
            {
                let (operator, ty) = self.update(partial);
                self.for_each_element(cell, ty, |own, _| {
                    _ = builder.store(operator.start(ty.zero()), own)
                });
            }
        }
    }

    pub fn combine(&mut self) {
        let Shared { lifted, network, .. } = self.shared;
        let builder = self.builder;
        let id = self.id;
        for partial in
            network.memory.partials.iter().filter(|it| network.plan.owner[it.combine] == id)
        {
            match partial.of {
                Reduced::Variables(index) => {
                    let [totals, parts] =
                        [true, false].map(|is_total| self.places(index, is_total));
                    let [old, new] = [&totals, &parts].map(|places| {
                        places.iter().map(|&(ty, at)| builder.load(ty, at)).collect::<Vec<_>>()
                    });
                    let sums = lifted.reductions[index].operator.combine(builder, &old, &new);
                    sums.into_iter()
                        .zip(totals)
                        .for_each(|(sum, (_, at))| _ = builder.store(sum, at));
                }
                Reduced::Cell(cell) => {
                    let (operator, ty) = self.update(partial);
                    // The span may reach into other objects, so only what has changed goes back.
                    self.for_each_element(cell, ty, |own, total| {
                        let part = builder.load(ty, own);
                        let has_changed =
                            builder.compare(Predicate::LLVMIntNE, part, operator.start(part));
                        builder.rarely(has_changed, || {
                            builder.store(
                                operator.combine(builder, &[builder.load(ty, total)], &[part])[0],
                                total,
                            );
                        });
                    });
                }
            }
        }
    }

    fn update(&self, partial: &Partial) -> (Operator, Type) {
        let load = self.shared.lifted.instructions[partial.updates[0]];
        (reductions::update(load).expect("the load of an update").0, load.ty())
    }

    fn view(&self, buffer: usize) -> Value {
        let builder = self.builder;
        builder.load(
            builder.module.pointer(),
            field(builder, self.views, abi::words!(kpn_view) * buffer),
        )
    }

    fn places(&self, reduction: usize, is_total: bool) -> Vec<(Type, Value)> {
        let (buffer, places) = variables(self.shared, reduction, is_total);
        let view = self.view(buffer);
        let place = |&(id, offset): &(_, u64)| {
            (self.shared.lifted.instructions[id].ty(), self.builder.at(view, offset))
        };
        places.iter().map(place).collect()
    }

    /// Gives `visit` the address of each element in the batch's copy, and in the program's array.
    fn for_each_element(&mut self, cell: CellId, ty: Type, visit: impl FnOnce(Value, Value)) {
        let found = self.shared.buffers.iter().enumerate().find(|(_, buffer)| {
            matches!(&buffer.contents, Contents::Cells { cells, .. } if cells.contains(&cell))
        });
        let (index, buffer) = found.expect("a home for each partial result");
        let builder = self.builder;
        let [origin, bytes] = [buffer.origin, buffer.bytes].map(|value| {
            builder.load(value.ty(), builder.at(self.frame_pointer, self.frame.share(value)))
        });
        let (copy, size) = (self.view(index), builder.module.size_of(ty) as i64);
        // Elements are aligned, and the span need not start with one.
        let back = builder.subtract(builder.word(0), builder.to_word(origin));
        let next = builder.variable(builder.module.word());
        builder.store(builder.binary(Opcode::LLVMAnd, back, builder.word(size - 1)), next);
        let [test, body, done] = [(); 3].map(|()| builder.add_block());
        builder.jump(test);
        builder.go_to(test);
        let at = builder.read(next);
        let end = builder.add(at, builder.word(size));
        builder.branch(builder.compare(Predicate::LLVMIntSLE, end, bytes), body, done);
        builder.go_to(body);
        visit(builder.offset(copy, at), builder.offset(origin, at));
        builder.store(end, next);
        builder.jump(test);
        builder.go_to(done);
    }
}

/// The buffer that holds the totals of a reduction or a batch's parts, and the place of each.
fn variables<'a>(
    shared: &'a Shared,
    of: usize,
    are_totals: bool,
) -> (usize, &'a [(kpn_network::StmtId, u64)]) {
    let is_it = |(index, buffer): (usize, &'a crate::emit::buffers::Buffer)| match &buffer.contents
    {
        Contents::Reduced { reduction, places, is_total }
            if (*reduction, *is_total) == (of, are_totals) =>
        {
            Some((index, &places[..]))
        }
        _ => None,
    };
    shared.buffers.iter().enumerate().find_map(is_it).expect("a buffer for each reduction")
}

impl Emitter<'_> {
    fn own_reductions(&self) -> Vec<usize> {
        let network = self.shared.network;
        let own = |partial: &Partial| match partial.of {
            Reduced::Variables(index) if network.plan.owner[partial.updates[0]] == self.id => {
                Some(index)
            }
            _ => None,
        };
        network.memory.partials.iter().filter_map(own).collect()
    }

    pub(super) fn start_partial_results(&mut self) {
        let lifted = self.shared.lifted;
        for reduction in self.own_reductions().into_iter().map(|index| &lifted.reductions[index]) {
            reduction.allow_any_order();
            for total in &reduction.totals {
                let mut ways = total.incoming().into_iter();
                let entry = ways.find(|(_, from)| lifted.blocks.values().all(|it| it != from));
                let start = self.value(reduction.operator.start(entry.expect("a way in").0));
                self.entry.store(start, self.phis[total]);
            }
        }
    }

    pub(super) fn hand_over_partial_results(&self) {
        for (buffer, places) in
            self.own_reductions().into_iter().map(|it| variables(self.shared, it, false))
        {
            for &(id, offset) in places {
                let part = self.builder.read(self.phis[&self.shared.lifted.instructions[id]]);
                self.builder.store(part, self.builder.at(self.views[&buffer], offset));
            }
        }
    }
}
