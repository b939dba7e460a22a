//! Runs the threads of a scenario as coroutines, once for each path through its choices.
//!
//! A thread runs until it ends or waits. A load reads a store that exists, or is *postponed* and
//! then reads one that is made later. As no execution has a cycle of program order and reads-from,
//! each is reached, and by one path only. A path that leaves a load postponed is a dead end.

use crate::choices::Choices;
use crate::memory::{Atomic, Effect, Memory, Order};
use crate::plain::Plain;
use crate::{Clock, THREADS};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};
use std::fmt::Write;
use std::sync::Mutex;
use std::{array, mem, ptr};

/// A loop that never waits would otherwise run until the clocks overflow.
const MOST_STEPS: usize = 2000;

/// An atomic access in the source.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Site {
    pub line: u32,
    pub file: &'static CStr,
    pub order: Order,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    Race,
    Deadlock,
    Livelock,
    Unmet(&'static CStr),
}

#[derive(Default)]
pub struct Report {
    pub executions: u64,
    pub dead_ends: u64,
    /// Those that are not relaxed.
    pub sites: BTreeSet<Site>,
    /// The first, with the atomic accesses that led to it.
    pub fault: Option<(Fault, String)>,
}

pub type Body = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

#[derive(Clone, Copy)]
enum State {
    Ready,
    /// Until the location has more stores. It is `blocked` if it cannot go on with the last one.
    Postponed {
        location: usize,
        stores: usize,
        blocked: bool,
    },
    /// In a loop of that many loads.
    Spinning(usize),
    Ended,
}

struct Thread {
    body: Body,
    argument: *mut c_void,
    yielder: *const Yielder<(), ()>,
    state: State,
    now: Clock,
}

struct Step {
    thread: usize,
    site: Option<Site>,
    location: usize,
    /// The id and value of the store that it follows.
    after: (usize, u64),
    effect: Effect,
}

enum Ending {
    Complete,
    DeadEnd,
    Fault(Fault),
}

#[derive(Default)]
pub struct Execution {
    pub choices: Choices,
    pub current: usize,
    pub kernel: crate::kernel::Kernel,
    threads: Vec<Thread>,
    memory: Memory,
    plain: Plain,
    steps: Vec<Step>,
    ending: Option<Ending>,
    weakened: Option<(Site, Order)>,
}

thread_local!(static EXECUTION: RefCell<Execution> = RefCell::default());

pub fn with<T>(action: impl FnOnce(&mut Execution) -> T) -> T {
    EXECUTION.with_borrow_mut(action)
}

impl Execution {
    fn can_run(&self, thread: usize) -> bool {
        match self.threads[thread].state {
            State::Ready => true,
            State::Postponed { location, stores, .. } => {
                self.memory.locations[location].stores.len() > stores
            }
            State::Spinning(_) | State::Ended => false,
        }
    }

    /// Whether a thread that cannot run would be no better off if it saw every store.
    fn is_at_rest(&self, thread: usize) -> bool {
        match self.threads[thread].state {
            State::Postponed { blocked, .. } => blocked,
            State::Spinning(loads) => {
                let own = self.steps.iter().rev().filter(|step| step.thread == thread);
                own.take(loads).all(|step| {
                    let last = self.memory.locations[step.location].stores.last();
                    last.is_some_and(|store| store.id == step.after.0)
                })
            }
            State::Ready | State::Ended => true,
        }
    }

    /// Once no thread can run. Those other than the first may wait for ever, as a board's cores do.
    fn judge(&self) -> Ending {
        if !(0..self.threads.len()).all(|thread| self.is_at_rest(thread)) {
            Ending::DeadEnd
        } else if matches!(self.threads[0].state, State::Ended) {
            Ending::Complete
        } else {
            Ending::Fault(Fault::Deadlock)
        }
    }

    /// Picks a store to follow, among those from id `fresh` on, or postpones the access.
    fn pick(
        &mut self,
        location: usize,
        fresh: usize,
        effect_of: &impl Fn(u64) -> Option<Effect>,
    ) -> Result<(usize, Effect), State> {
        let history = &self.memory.locations[location];
        let options = history.visible(&self.threads[self.current].now).filter_map(|index| {
            let store = &history.stores[index];
            let effect = effect_of(store.value).filter(|_| store.id >= fresh)?;
            (matches!(effect, Effect::Load) || history.has_room_after(index))
                .then_some((index, effect))
        });
        let stores = history.stores.len();
        let on_last = effect_of(history.stores[stores - 1].value);
        let blocked = on_last.is_none();
        // A later store can be put before this one, so a store has nothing to wait for.
        let may_gain = !matches!(on_last, Some(Effect::Store(_)))
            && (0..self.threads.len()).any(|other| other != self.current && self.can_run(other));
        let count = options.clone().count() + usize::from(blocked || may_gain);
        let picked = self.choices.pick(count);
        options.clone().nth(picked).ok_or(State::Postponed { location, stores, blocked })
    }

    fn trace(&self) -> String {
        let mut text = String::new();
        for Step { thread, site, location, after, effect } in &self.steps {
            let place = site.map_or("kernel".into(), |site| {
                format!("{}:{}", site.file.to_string_lossy(), site.line)
            });
            let value = after.1;
            writeln!(text, "thread {thread} {place}: #{location} is {value}, {effect:?}").unwrap();
        }
        text
    }
}

fn suspend(state: State) {
    let yielder = with(|execution| {
        let thread = &mut execution.threads[execution.current];
        thread.state = state;
        thread.yielder
    });
    // SAFETY: the yielder lives as long as its coroutine, which is the one that is running.
    unsafe { (*yielder).suspend(()) }
}

fn end(ending: Ending) -> ! {
    with(|execution| execution.ending = Some(ending));
    suspend(State::Ended);
    unreachable!("an execution that has ended is not resumed")
}

pub fn fail(fault: Fault) -> ! {
    end(Ending::Fault(fault))
}

/// Makes this path a dead end.
pub fn abandon() -> ! {
    end(Ending::DeadEnd)
}

/// A round of a spin loop that finds nothing has no effect, so the executions in which the first
/// round succeeds stand for all others.
pub fn spin(loads: usize) {
    suspend(State::Spinning(loads));
}

/// An atomic access, which waits while `effect_of` a value is None. Returns the value.
pub fn access(
    atomic: Atomic,
    site: Option<Site>,
    order_of: impl Fn(Effect, Order) -> Order,
    order: Order,
    effect_of: impl Fn(u64) -> Option<Effect>,
) -> u64 {
    let location = with(|execution| execution.memory.locate(atomic));
    let mut fresh = 0;
    let (index, effect) = loop {
        match with(|execution| execution.pick(location, fresh, &effect_of)) {
            Ok(picked) => break picked,
            Err(postponed) => {
                fresh = with(|execution| execution.memory.locations[location].stores.len());
                suspend(postponed);
            }
        }
    };
    let outcome = with(|execution| {
        let Execution { current: thread, threads, memory, steps, weakened, .. } = execution;
        let order = weakened.filter(|(at, _)| Some(*at) == site).map_or(order, |(_, to)| to);
        let store = &memory.locations[location].stores[index];
        let after = (store.id, store.value);
        steps.push(Step { thread: *thread, site, location, after, effect });
        let now = &mut threads[*thread].now;
        if !memory.place((location, index), effect, order_of(effect, order), *thread, now) {
            Err(Ending::DeadEnd)
        } else if steps.len() > MOST_STEPS {
            Err(Ending::Fault(Fault::Livelock))
        } else {
            Ok(after.1)
        }
    });
    outcome.unwrap_or_else(|ending| end(ending))
}

/// An access with no place in the source.
pub fn unplaced(atomic: Atomic, order: Order, effect_of: impl Fn(u64) -> Option<Effect>) -> u64 {
    access(atomic, None, |_, order| order, order, effect_of)
}

pub fn load(atomic: Atomic, order: Order) -> u64 {
    unplaced(atomic, order, |_| Some(Effect::Load))
}

pub fn store(atomic: Atomic, value: u64, order: Order) {
    unplaced(atomic, order, |_| Some(Effect::Store(value)));
}

pub fn update(atomic: Atomic, order: Order, change: impl Fn(u64) -> u64) -> u64 {
    unplaced(atomic, order, |value| Some(Effect::Update(change(value))))
}

/// An acquire that blocks until it reads a value that is `wanted`.
pub fn wait_for(atomic: Atomic, wanted: impl Fn(u64) -> bool) -> u64 {
    unplaced(atomic, Order::Acquire, |value| wanted(value).then_some(Effect::Load))
}

/// # Safety
/// Bytes that are written must be static, or on the stack of a scenario's thread.
pub unsafe fn access_plain(start: usize, bytes: usize, writes: bool) {
    let is_ordered = with(|Execution { current, threads, memory, plain, .. }| {
        if writes {
            memory.forget(start..start + bytes);
        }
        // SAFETY: the stacks outlive the execution.
        unsafe { plain.access(start, bytes, writes, *current, &threads[*current].now) }
    });
    if !is_ordered {
        fail(Fault::Race);
    }
}

/// No object has such a low address.
fn has_ended(thread: usize) -> Atomic {
    Atomic { address: thread, initial: 0 }
}

/// # Safety
/// It must be safe to call `body` with `argument`, and to abandon it at any atomic access.
pub unsafe fn spawn(body: Body, argument: *mut c_void) -> usize {
    with(|Execution { current, threads, .. }| {
        let mut now = Clock::default();
        if let Some(parent) = threads.get_mut(*current) {
            now = parent.now;
            parent.now[*current] += 1;
        }
        now[threads.len()] = 1;
        threads.push(Thread { body, argument, yielder: ptr::null(), state: State::Ready, now });
        threads.len() - 1
    })
}

pub fn join(thread: usize) {
    wait_for(has_ended(thread), |value| value == 1);
}

fn thread_main(yielder: &Yielder<(), ()>, (): ()) {
    let (number, body, argument) = with(|Execution { current, threads, .. }| {
        threads[*current].yielder = yielder;
        (*current, threads[*current].body, threads[*current].argument)
    });
    // SAFETY: `spawn` demands it.
    unsafe { body(argument) };
    store(has_ended(number), 1, Order::Release);
    with(|execution| execution.threads[number].state = State::Ended);
}

fn run_threads(stacks: [DefaultStack; THREADS]) -> (Ending, [DefaultStack; THREADS]) {
    let mut coroutines = stacks.map(|stack| Coroutine::with_stack(stack, thread_main));
    let ending = loop {
        let next = with(|execution| {
            if let Some(ending) = execution.ending.take() {
                return Err(ending);
            }
            let next = (0..execution.threads.len()).find(|&thread| execution.can_run(thread));
            execution.current = next.ok_or_else(|| execution.judge())?;
            execution.threads[execution.current].state = State::Ready;
            Ok(execution.current)
        });
        match next {
            Ok(thread) => coroutines[thread].resume(()),
            Err(ending) => break ending,
        };
    };
    let stacks = coroutines.map(|mut coroutine| {
        // SAFETY: no frame that suspends owns anything with a destructor.
        unsafe { coroutine.force_reset() };
        coroutine.into_stack()
    });
    (ending, stacks)
}

/// Runs `scenario` through every execution, or up to the first fault. `weakened` gives one site
/// another order.
///
/// # Safety
/// As for [`spawn`].
pub unsafe fn explore(
    scenario: Body,
    argument: *mut c_void,
    weakened: Option<(Site, Order)>,
) -> Report {
    static STATICS_OF_C: Mutex<()> = Mutex::new(());
    let _guard = STATICS_OF_C.lock();
    let mut stacks = array::from_fn(|_| DefaultStack::default());
    let mut report = Report::default();
    with(|execution| *execution = Execution { weakened, ..Execution::default() });
    loop {
        // SAFETY: the caller's promise.
        unsafe { spawn(scenario, argument) };
        let ending;
        (ending, stacks) = run_threads(stacks);
        let goes_on = with(|execution| {
            match ending {
                Ending::Complete => {
                    report.executions += 1;
                    let sites = execution.steps.iter().filter_map(|step| step.site);
                    report.sites.extend(sites.filter(|site| site.order != Order::Relaxed));
                }
                Ending::DeadEnd => report.dead_ends += 1,
                Ending::Fault(fault) => report.fault = Some((fault, execution.trace())),
            }
            execution.plain.undo();
            let Execution { choices, plain, .. } = mem::take(execution);
            *execution = Execution { choices, plain, weakened, ..Execution::default() };
            report.fault.is_none() && execution.choices.advance()
        });
        if !goes_on {
            return report;
        }
    }
}
