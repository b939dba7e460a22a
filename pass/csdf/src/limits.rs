//! The largest graphs accepted. Within these, token counts fit 64 bits and scaled times 128.

use crate::Error;

/// Phases of one actor.
pub const PHASES: u64 = 1_000_000;
/// Entries of all the rate and time lists of one file, with repeats written out.
pub const LIST_ENTRIES: u64 = 20_000_000;
/// Any one number, and the firings, time or tokens on a channel in one iteration.
pub const COUNT: u64 = 1 << 56;
/// Bytes of one token.
pub const TOKEN_BYTES: u64 = 1 << 40;
/// Firings timed together; each takes 28 bytes.
pub const TIMED_FIRINGS: u64 = 50_000_000;

/// Passes `value` if it is at most `limit`.
pub(crate) fn at_most(
    value: impl Into<u128>,
    limit: u64,
    what: impl FnOnce() -> String,
) -> Result<u64, Error> {
    match u64::try_from(value.into()) {
        Ok(value) if value <= limit => Ok(value),
        _ => Err(Error::TooLarge { what: what(), limit }),
    }
}

/// A sum of 64-bit values that cannot overflow.
pub(crate) fn wide_sum(values: &[u64]) -> u128 {
    values.iter().copied().map(u128::from).sum()
}
