//! Counts isl's steps against a limit for each question and another for the whole region.

use isl_rs::{Context, LibISLError, Options, Val};
use std::cell::Cell;

pub(crate) struct Budget {
    context: Context,
    per_question: u64,
    per_region: u64,
    /// What one of isl's own operations counts as.
    price: Cell<u64>,
    spent: Cell<u64>,
    ran_out: Cell<bool>,
}

impl Budget {
    pub fn new(per_question: u64, per_region: u64) -> Self {
        let context = Context::alloc();
        // 1 is ISL_ON_ERROR_CONTINUE; the default also prints to stderr.
        let _ = Options::set_on_error(&context, 1);
        let (spent, ran_out) = Default::default();
        Self { context, per_question, per_region, price: Cell::new(1), spent, ran_out }
    }

    /// isl counts an operation the same however many variables it has, so the caller may not.
    pub fn raise_price(&self, to: u64) {
        self.price.set(self.price.get().max(to));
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
    pub fn ask<T>(&self, question: impl FnOnce() -> Result<T, LibISLError>) -> Option<T> {
        self.ask_dearly(1, question)
    }

    /// For a question whose operations each take `times` as long as usual, so that it gets fewer.
    pub fn ask_dearly<T>(
        &self,
        times: u64,
        question: impl FnOnce() -> Result<T, LibISLError>,
    ) -> Option<T> {
        let (mut answer, price) = (None, self.price.get() * times);
        let affordable = self.per_region.saturating_sub(self.spent()) / price;
        if affordable > 0 {
            self.context.reset_operations();
            self.context.set_max_operations((self.per_question / times).clamp(1, affordable));
            answer = question().ok();
            self.spent.set(self.spent() + price * self.steps_taken());
            self.context.set_max_operations(0);
        }
        self.ran_out.set(self.ran_out() || answer.is_none());
        answer
    }

    /// Runs what must not fail within a question: the bindings take a printer's result for a string.
    pub fn unmetered<T>(&self, print: impl FnOnce() -> T) -> T {
        self.context.set_max_operations(0);
        let printed = print();
        self.context.set_max_operations(self.per_question);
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
            .unwrap_or(self.per_question)
    }
}
