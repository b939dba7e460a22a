//! Counts isl's steps against a limit for each question and another for the whole region.

use super::Isl;
use isl_rs::{Context, Options, Val};
use std::cell::Cell;

/// Several times what the planner allows, as a last write is dearer to find than an overlap.
const STEPS_PER_QUESTION: u64 = 400_000;
const STEPS_PER_REGION: u64 = 6_000_000;

pub(super) struct Budget {
    context: Context,
    spent: Cell<u64>,
    ran_out: Cell<bool>,
}

impl Budget {
    pub fn new() -> Self {
        let context = Context::alloc();
        // 1 is ISL_ON_ERROR_CONTINUE; the default also prints to stderr.
        let _ = Options::set_on_error(&context, 1);
        Self { context, spent: Cell::new(0), ran_out: Cell::new(false) }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    pub fn ran_out(&self) -> bool {
        self.ran_out.get()
    }

    /// Outside of this, isl has no limit.
    pub fn ask<T>(&self, question: impl FnOnce() -> Isl<T>) -> Option<T> {
        let mut answer = None;
        if self.spent() < STEPS_PER_REGION {
            self.context.reset_operations();
            self.context.set_max_operations(STEPS_PER_QUESTION);
            answer = question().ok();
            self.spent.set(self.spent() + self.steps_taken());
            self.context.set_max_operations(0);
        }
        self.ran_out.set(self.ran_out() || answer.is_none());
        answer
    }

    /// Runs what must not fail within a question: the bindings take a printer's result for a string.
    pub fn unmetered<T>(&self, print: impl FnOnce() -> T) -> T {
        self.context.set_max_operations(0);
        let printed = print();
        self.context.set_max_operations(STEPS_PER_QUESTION);
        printed
    }

    /// Rounded up. isl does not tell its count, but refuses to allocate once that passes the limit.
    fn steps_taken(&self) -> u64 {
        let is_within = |&limit: &u64| {
            // A failed call leaves the error set, which would fail the next one too.
            self.context.reset_error();
            self.context.set_max_operations(limit);
            Val::zero(&self.context).is_ok()
        };
        std::iter::successors(Some(256), |limit| Some(limit + limit / 4))
            .take(64)
            .find(is_within)
            .unwrap_or(STEPS_PER_REGION)
    }
}
