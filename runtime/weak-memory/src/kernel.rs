//! Sleeping and waking, as runtime/port.h and boards/kpn_board.h specify them. In both, a sleep
//! that follows or is ended by a wake-up sees what came before it, and nothing else is ordered.

use crate::THREADS;
use crate::execution::{abandon, load, update, wait_for, with};
use crate::memory::{Atomic, Order};
use std::ffi::c_int;

#[derive(Default)]
pub struct Kernel {
    may_return_early: bool,
    wakes_seen: [u64; THREADS],
}

/// One bit for each thread that sleeps on the word.
fn queue_of(word: *const u32) -> Atomic {
    Atomic { address: word as usize + 1, initial: 0 }
}

/// Time never runs out, so a lost wake-up is a deadlock even where the real sleep would end.
#[unsafe(no_mangle)]
unsafe extern "C" fn kpn1_port_sleep(word: *const u32, expected: u32, _ns: u64) -> bool {
    // SAFETY: the runtime sleeps on one of its atomics.
    let atomic = Atomic { address: word as usize, initial: unsafe { *word }.into() };
    let has_changed = || load(atomic, Order::Relaxed) != expected.into();
    if has_changed() || returns_early() {
        return true;
    }
    let bit = 1 << with(|execution| execution.current);
    update(queue_of(word), Order::Acquire, |queue| queue | bit);
    // The kernel tests and queues in one step. On another path the first load saw this change.
    if has_changed() {
        abandon();
    }
    wait_for(queue_of(word), |queue| queue & bit == 0);
    true
}

#[unsafe(no_mangle)]
extern "C" fn model_allow_early_return() {
    with(|execution| execution.kernel.may_return_early = true);
}

fn returns_early() -> bool {
    with(|execution| {
        let does = execution.kernel.may_return_early && execution.choices.pick(2) == 1;
        execution.kernel.may_return_early &= !does;
        does
    })
}

/// Wakes the lowest numbers first. Wherever two threads sleep on one word they run the same code.
#[unsafe(no_mangle)]
extern "C" fn kpn1_port_wake(word: *const u32, sleepers: c_int) {
    let woken = sleepers.min(THREADS as c_int);
    update(queue_of(word), Order::Release, |queue| {
        (0..woken).fold(queue, |queue, _| queue & queue.wrapping_sub(1))
    });
}

const BOARD_WAKES: Atomic = Atomic { address: usize::MAX, initial: 0 };

#[unsafe(no_mangle)]
extern "C" fn kpn_board_wait() {
    let seen = with(|execution| execution.kernel.wakes_seen[execution.current]);
    let wakes = wait_for(BOARD_WAKES, |wakes| wakes > seen);
    with(|execution| execution.kernel.wakes_seen[execution.current] = wakes);
}

#[unsafe(no_mangle)]
extern "C" fn kpn_board_wake() {
    update(BOARD_WAKES, Order::Release, |wakes| wakes + 1);
}
