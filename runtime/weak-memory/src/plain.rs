//! Finds data races on plain memory. Without one, the bytes in memory are what C11 says they are.

use crate::{Clock, THREADS};
use rustc_hash::FxHashMap;

const WORD: usize = 8;

#[derive(Clone, Copy, Default)]
struct Byte {
    read: Clock,
    written: Clock,
    original: Option<u8>,
}

#[derive(Default)]
pub struct Plain {
    words: FxHashMap<usize, [Byte; WORD]>,
}

impl Plain {
    /// Records an access that is about to happen. False if it races with an earlier one.
    ///
    /// # Safety
    /// Bytes that are written must stay valid until [`Self::undo`].
    pub unsafe fn access(
        &mut self,
        start: usize,
        bytes: usize,
        writes: bool,
        thread: usize,
        now: &Clock,
    ) -> bool {
        let precedes = |times: &Clock| (0..THREADS).fold(true, |all, t| all & (times[t] <= now[t]));
        let end = start + bytes;
        for word in start / WORD..end.div_ceil(WORD) {
            let shadow = self.words.entry(word).or_default();
            for address in start.max(word * WORD)..end.min((word + 1) * WORD) {
                let byte = &mut shadow[address % WORD];
                if !precedes(&byte.written) || (writes && !precedes(&byte.read)) {
                    return false;
                }
                if writes {
                    byte.written[thread] = now[thread];
                    // SAFETY: the caller is about to write this byte.
                    byte.original.get_or_insert(unsafe { (address as *const u8).read_volatile() });
                } else {
                    byte.read[thread] = now[thread];
                }
            }
        }
        true
    }

    /// Puts back every byte that was written, so each execution starts with the same statics.
    pub fn undo(&mut self) {
        for (word, shadow) in self.words.drain() {
            for (address, byte) in (word * WORD..).zip(shadow) {
                if let Some(original) = byte.original {
                    // SAFETY: `access` demands that it is still valid.
                    unsafe { (address as *mut u8).write_volatile(original) };
                }
            }
        }
    }
}
