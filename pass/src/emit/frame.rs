//! The memory through which a region function and its tasks pass values.

use crate::edit::Layout;
use crate::llvm::{Builder, Module, Value};
use std::collections::HashMap;

pub struct Frame {
    module: Module,
    layout: Layout,
    offsets: HashMap<Value, u64>,
    /// The region function's values that the tasks read.
    shared: Vec<Value>,
}

impl Frame {
    pub fn new(module: Module) -> Self {
        Self { module, layout: Layout::default(), offsets: HashMap::new(), shared: Vec::new() }
    }

    /// Where a task finds a value that is computed in front of the loop.
    pub fn share(&mut self, value: Value) -> u64 {
        self.shared.extend((!self.offsets.contains_key(&value)).then_some(value));
        self.place(value)
    }

    /// Where a task leaves a value of the loop for the code after an exit.
    pub fn place(&mut self, value: Value) -> u64 {
        *self.offsets.entry(value).or_insert_with(|| self.layout.add(self.module, value.ty()))
    }

    /// Makes the frame and stores the shared values, once every task has been emitted.
    pub fn fill(&self, builder: &Builder) -> Value {
        let frame = self.layout.allocate(builder);
        for value in &self.shared {
            builder.store(*value, builder.at(frame, self.offsets[value]));
        }
        frame
    }
}
