//! The atomic locations of one execution, and which accesses C11 allows on them.

use crate::{Clock, THREADS, merge};
use std::ops::Range;

/// As in include/stdatomic.h.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
#[repr(u32)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Order {
    fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }
}

#[derive(Clone, Copy)]
pub struct Atomic {
    /// Only a name. Nothing is stored there.
    pub address: usize,
    pub initial: u64,
}

pub struct Store {
    /// Counts the location's stores in the order in which they were explored.
    pub id: usize,
    pub value: u64,
    /// What an acquire learns from it.
    released: Clock,
    /// When each thread first read or wrote it.
    touched: Clock,
    /// It read the store before it, so nothing can come between them.
    is_update: bool,
}

pub struct Location {
    /// None once the address has been initialised again.
    address: Option<usize>,
    /// In modification order.
    pub stores: Vec<Store>,
}

impl Location {
    /// Coherence: the stores from the last one that was touched in the past of `now`.
    pub fn visible(&self, now: &Clock) -> Range<usize> {
        let is_past = |store: &Store| (0..THREADS).any(|t| store.touched[t] <= now[t]);
        self.stores.iter().rposition(is_past).unwrap_or(0)..self.stores.len()
    }

    pub fn has_room_after(&self, index: usize) -> bool {
        self.stores.get(index + 1).is_none_or(|next| !next.is_update)
    }
}

/// What an access does with the store that it is placed after.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    Load,
    Store(u64),
    Update(u64),
}

struct SeqCst {
    thread: usize,
    location: usize,
    /// The id of the store that it made, or else of the one that it read.
    store: usize,
    writes: bool,
}

#[derive(Default)]
pub struct Memory {
    pub locations: Vec<Location>,
    seq_cst: Vec<SeqCst>,
}

impl Memory {
    pub fn locate(&mut self, atomic: Atomic) -> usize {
        let address = Some(atomic.address);
        self.locations.iter().position(|location| location.address == address).unwrap_or_else(
            || {
                let first = Store {
                    id: 0,
                    value: atomic.initial,
                    released: Clock::default(),
                    touched: [u16::MAX; THREADS],
                    is_update: false,
                };
                self.locations.push(Location { address, stores: vec![first] });
                self.locations.len() - 1
            },
        )
    }

    pub fn forget(&mut self, addresses: Range<usize>) {
        for location in &mut self.locations {
            location.address.take_if(|address| addresses.contains(address));
        }
    }

    /// Places an access just after a store. False if the seq_cst accesses then have no total order.
    pub fn place(
        &mut self,
        (location, index): (usize, usize),
        effect: Effect,
        order: Order,
        thread: usize,
        now: &mut Clock,
    ) -> bool {
        let stores = &mut self.locations[location].stores;
        let mut released = Clock::default();
        if !matches!(effect, Effect::Store(_)) {
            // Only an update continues a release sequence, as since C++20.
            released = stores[index].released;
            if order.acquires() {
                merge(now, &released);
            }
        }
        let mut own = index;
        if let Effect::Store(value) | Effect::Update(value) = effect {
            if order.releases() {
                merge(&mut released, now);
            }
            let (id, is_update) = (stores.len(), matches!(effect, Effect::Update(_)));
            own += 1;
            stores.insert(own, Store { id, value, released, touched: [u16::MAX; _], is_update });
        }
        let store = &mut stores[own];
        store.touched[thread] = store.touched[thread].min(now[thread]);
        now[thread] += 1;
        if order != Order::SeqCst {
            return true;
        }
        self.seq_cst.push(SeqCst { thread, location, store: store.id, writes: own != index });
        !self.closes_cycle()
    }

    /// Program order, modification order, from-reads and reads-from. RC11 has further edges, and
    /// leaving them out only adds executions.
    fn must_precede(&self, first: usize, second: usize) -> bool {
        let (a, b) = (&self.seq_cst[first], &self.seq_cst[second]);
        if a.thread == b.thread {
            return first < second;
        }
        let stores = &self.locations[a.location].stores;
        let index = |id| stores.iter().position(|store| store.id == id);
        a.location == b.location
            && if b.writes {
                index(a.store) < index(b.store)
            } else {
                a.writes && a.store == b.store
            }
    }

    /// Whether the newest seq_cst access must precede itself.
    fn closes_cycle(&self) -> bool {
        let newest = self.seq_cst.len() - 1;
        let mut reached = vec![false; self.seq_cst.len()];
        let mut pending = vec![newest];
        while let Some(from) = pending.pop() {
            for (to, is_reached) in reached.iter_mut().enumerate() {
                if !*is_reached && self.must_precede(from, to) {
                    *is_reached = true;
                    pending.push(to);
                }
            }
        }
        reached[newest]
    }
}
