//! Periods as exact fractions.

use crate::Error;

/// Time per iteration. Displays as `13/2`, or as `7` when whole.
pub type Period = num_rational::Ratio<u64>;

/// Reads `7`, `13/2` or `7.2` without rounding.
pub fn parse_period(text: &str) -> Result<Period, Error> {
    let text = text.trim();
    let period = match text.split_once('.') {
        Some((whole, decimals)) => parse_decimal(whole, decimals),
        None => text.parse().ok(),
    };
    period.ok_or_else(|| {
        Error::Invalid(format!("'{text}' is not a period; write it as 7, 13/2 or 7.2"))
    })
}

fn parse_decimal(whole: &str, decimals: &str) -> Option<Period> {
    let scale = 10u64.checked_pow(decimals.len().try_into().ok()?)?;
    Some(Period::new(format!("{whole}{decimals}").parse().ok()?, scale))
}
