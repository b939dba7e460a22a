//! The checker itself, on programs whose outcomes under C11 are well known.

use Op::{Add, Load, Store};
use kpn_weak_memory::Order::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use kpn_weak_memory::{Atomic, explore, join, load, spawn, store, update};
use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr;

const X: Atomic = Atomic { address: 100, initial: 0 };
const Y: Atomic = Atomic { address: 200, initial: 0 };

enum Op {
    Load(Atomic, Order),
    Store(Atomic, u64, Order),
    Add(Atomic, Order),
}

/// The first thread starts the others, and runs `last` after joining them.
struct Litmus<'a> {
    threads: &'a [&'a [Op]],
    last: &'a [Op],
    outcomes: RefCell<Vec<String>>,
}

/// A thread owns nothing, since it may be abandoned.
struct Job<'a> {
    ops: &'a [Op],
    read: [Option<u64>; 4],
}

impl<'a> Job<'a> {
    fn new(ops: &'a [Op]) -> Self {
        Self { ops, read: [None; _] }
    }
}

unsafe extern "C" fn run_job(job: *mut c_void) -> *mut c_void {
    // SAFETY: each thread is given a job of its own.
    let Job { ops, read } = unsafe { &mut *job.cast() };
    for (op, read) in ops.iter().zip(read) {
        match *op {
            Load(atomic, order) => *read = Some(load(atomic, order)),
            Store(atomic, value, order) => store(atomic, value, order),
            Add(atomic, order) => *read = Some(update(atomic, order, |value| value + 1)),
        }
    }
    ptr::null_mut()
}

unsafe extern "C" fn run_litmus(litmus: *mut c_void) -> *mut c_void {
    // SAFETY: `outcomes` passes one, and the jobs outlive their threads.
    unsafe {
        let Litmus { threads, last, outcomes } = &*litmus.cast();
        let mut jobs: [Job; 4] =
            std::array::from_fn(|i| Job::new(threads.get(i).unwrap_or(&&[][..])));
        let mut last = Job::new(last);
        for job in &mut jobs[1..threads.len()] {
            spawn(run_job, ptr::from_mut(job).cast());
        }
        run_job((&raw mut jobs[0]).cast());
        (1..threads.len()).for_each(join);
        run_job((&raw mut last).cast());
        let read = jobs.iter().chain([&last]).flat_map(|job| job.read).flatten();
        outcomes.borrow_mut().push(read.map(|value| value.to_string()).collect());
    }
    ptr::null_mut()
}

/// The values read in each execution, so an execution that is explored twice shows.
fn outcomes(threads: &[&[Op]], last: &[Op]) -> String {
    let litmus = Litmus { threads, last, outcomes: RefCell::default() };
    // SAFETY: no thread owns anything at an atomic access.
    let report = unsafe { explore(run_litmus, (&raw const litmus).cast_mut().cast(), None) };
    assert_eq!(report.fault, None);
    let mut outcomes = litmus.outcomes.take();
    outcomes.sort();
    outcomes.join(" ")
}

#[test]
fn message_passing() {
    let with = |release, acquire| {
        let reader = [Load(Y, acquire), Load(X, Relaxed)];
        outcomes(&[&reader, &[Store(X, 1, Relaxed), Store(Y, 1, release)]], &[])
    };
    assert_eq!(with(Release, Acquire), "00 01 11");
    assert_eq!(with(Relaxed, Acquire), "00 01 10 11");
    assert_eq!(with(Release, Relaxed), "00 01 10 11");
}

#[test]
fn store_buffering() {
    let with = |order, last| {
        let first = [Store(X, 1, order), Load(Y, order)];
        outcomes(&[&first, &[Store(Y, 1, order), Load(X, last)]], &[])
    };
    assert_eq!(with(SeqCst, SeqCst), "01 10 11");
    assert_eq!(with(SeqCst, Acquire), "00 01 10 11");
    assert_eq!(with(AcqRel, Acquire), "00 01 10 11");
}

#[test]
fn load_buffering_is_left_out() {
    let first = [Load(X, Relaxed), Store(Y, 1, Relaxed)];
    assert_eq!(outcomes(&[&first, &[Load(Y, Relaxed), Store(X, 1, Relaxed)]], &[]), "00 01 10");
}

#[test]
fn reads_are_coherent() {
    let writer = [Store(X, 1, Relaxed), Store(X, 2, Relaxed)];
    let reader = [Load(X, Relaxed), Load(X, Relaxed)];
    assert_eq!(outcomes(&[&writer, &reader], &[]), "00 01 02 11 12 22");
    assert_eq!(outcomes(&[&reader, &writer], &[]), "00 01 02 11 12 22");
}

#[test]
fn a_load_sees_a_store_that_follows_a_load() {
    let writer = [Load(X, Acquire), Store(X, 1, Release)];
    assert_eq!(outcomes(&[&[Load(X, Acquire)], &writer], &[]), "00 10");
}

#[test]
fn stores_need_not_follow_an_interleaving() {
    let with = |order| {
        let first = [Store(X, 1, order), Store(Y, 2, order)];
        let second = [Store(Y, 1, order), Store(X, 2, order)];
        outcomes(&[&first, &second], &[Load(X, Relaxed), Load(Y, Relaxed)])
    };
    assert_eq!(with(Release), "11 12 21 22");
    assert_eq!(with(SeqCst), "12 21 22");
}

#[test]
fn independent_readers_may_disagree() {
    let with = |order| {
        let readers = [[Load(X, order), Load(Y, order)], [Load(Y, order), Load(X, order)]];
        outcomes(&[&readers[0], &readers[1], &[Store(X, 1, order)], &[Store(Y, 1, order)]], &[])
    };
    let (weak, strong) = (with(AcqRel), with(SeqCst));
    assert_eq!(weak.split(' ').count(), 16);
    assert_eq!(weak.replace("1010 ", ""), strong);
}

#[test]
fn updates_are_atomic() {
    let add = [Add(X, Relaxed)];
    assert_eq!(outcomes(&[&add, &add, &add], &[Load(X, Relaxed)]), "0123 0213 1023 1203 2013 2103");
    assert_eq!(outcomes(&[&add, &[Store(X, 5, Relaxed)]], &[Load(X, Relaxed)]), "05 56");
}

#[test]
fn an_update_continues_a_release_sequence() {
    let writer = [Store(X, 1, Relaxed), Store(Y, 5, Release)];
    let all = outcomes(&[&[Load(Y, Acquire), Load(X, Relaxed)], &writer, &[Add(Y, Relaxed)]], &[]);
    assert!(all.contains("615") && !all.contains("605"), "{all}");
}
