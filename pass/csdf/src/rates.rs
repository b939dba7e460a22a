//! A cyclic list of rates with its running sums.

pub(crate) struct Rates<'g> {
    pub per_phase: &'g [u64],
    /// Tokens moved by one cycle through all the phases.
    pub total: u64,
    before_phase: Vec<u64>,
}

impl<'g> Rates<'g> {
    pub fn new(per_phase: &'g [u64]) -> Self {
        let mut total = 0;
        let mut before_phase = Vec::with_capacity(per_phase.len());
        for rate in per_phase {
            before_phase.push(total);
            total += rate;
        }
        Self { per_phase, total, before_phase }
    }

    /// Tokens moved by the first `firings` firings.
    pub fn moved_by(&self, firings: usize) -> u64 {
        let phases = self.per_phase.len();
        (firings / phases) as u64 * self.total + self.before_phase[firings % phases]
    }

    /// The fewest firings that move `tokens` tokens.
    pub fn firings_to_move(&self, tokens: u64) -> usize {
        let Some(last_token) = tokens.checked_sub(1) else { return 0 };
        let in_cycle = last_token % self.total;
        (last_token / self.total) as usize * self.per_phase.len()
            + self.before_phase.partition_point(|&before| before <= in_cycle)
    }
}
