//! What remarks and warnings say of a mapping.

use super::candidates::Candidate;
use super::decision::Decision;
use crate::model::goal::{self, figure};
use kpn_network::Form;
use std::collections::BTreeSet;
use std::time::Duration;

/// Of the period, for larger batches to be advised.
const LEAST_GAIN: f64 = 0.1;

fn rate(of: &Candidate) -> f64 {
    figure(1e9 / of.schedule.period_ns)
}

impl Decision<'_> {
    pub fn summary(&self) -> String {
        let Self { all, chosen, .. } = self;
        let (slots, bytes) = (all.slots(&chosen.schedule), self.arena_bytes());
        let runs = self.least_units() < u64::MAX;
        let place = match runs {
            false if self.stands_alone => {
                format!("1 core, where its tasks take turns; {bytes} bytes")
            }
            false => "1 core, where it runs sequentially".into(),
            true => format!(
                "{} cores; {slots} slots, batches of {}, {bytes} bytes",
                chosen.schedule.cores, chosen.units
            ),
        };
        let mut parts = vec![format!(
            "mapped this loop onto {place}; predicted rate {} a second{}, which is only as good as {}",
            rate(chosen),
            if self.options.has_deadline() { " at worst" } else { "" },
            all.timing.basis(),
        )];
        parts.extend(runs.then(|| {
            let speed_up = all.sequential().schedule.period_ns / chosen.schedule.period_ns;
            format!("that is {speed_up:.1}x the rate on one core")
        }));
        if runs && !matches!(all.form(), Some(Form::Strips { .. })) {
            let pace = if all.period_ns.is_some() {
                "its --rate"
            } else {
                "that rate, and more at a lower one"
            };
            let latency = Duration::from_secs_f64(chosen.latency_ns.min(1e18) / 1e9);
            parts.push(format!(
                "it holds up to {} iterations, a latency of {latency:.3?} at {pace}",
                slots * chosen.units
            ));
        }
        if runs
            && all.network.region.device_batch().is_some()
            && chosen.schedule.lags.iter().any(|&lag| lag > 0)
        {
            parts.push(
                "its devices share a core, so output leaves only as later input comes".into(),
            );
        }
        parts.extend(self.advice_on_batches());
        if runs && self.may_lack_room {
            parts.push(
                "it runs sequentially if its sizes outgrow those bytes, which --memory sets".into(),
            );
        }
        parts.join("; ")
    }

    fn advice_on_batches(&self) -> Option<String> {
        let other =
            (!self.limits.is_fast_enough(&self.chosen)).then(|| self.with_larger_batches())??;
        let gains = other.schedule.period_ns < (1.0 - LEAST_GAIN) * self.chosen.schedule.period_ns;
        (gains || self.limits.is_fast_enough(&other)).then(|| {
            let (units, rate) = (other.units, rate(&other));
            format!("if each device can hold {units} iterations, batch = {units} in their hints gives {rate} a second, but then no output comes until a batch is full")
        })
    }

    /// Why a limit cannot be met, and what can. Each follows the words "the loop".
    pub fn shortfalls(&self) -> Vec<String> {
        let Self { limits, chosen, .. } = self;
        let mut all = Vec::new();
        if let Some(device) = self.misplaced_device() {
            let (name, core) = (&device.name, device.core.unwrap_or(0));
            all.push(format!("stays sequential, as device '{name}' cannot have core {core}: that is past --cores or 31, or its task has to be on another"));
        }
        if let Some(period_ns) = limits.period_ns.filter(|_| !limits.is_fast_enough(chosen)) {
            let (cause, most) = (self.limit_on_rate(period_ns), rate(chosen));
            let doubt = match self.all.timing.measured {
                Some(_) => "",
                None => {
                    "; that is by estimates for the longest path, and --times takes measured ones"
                }
            };
            all.push(format!(
                "cannot reach its --rate: {cause}, and here the most is --rate={most}{doubt}"
            ));
        }
        if let Some(limit) = self
            .options
            .memory
            .filter(|&it| !limits.is_fast_enough(chosen) && it < self.busy_bytes())
        {
            let (least, busy) = (self.least_bytes(), self.busy_bytes());
            match (self.fits, limit < least) {
                (_, true) => all.push(format!("stays sequential within --memory={limit}: its mapping needs --memory={least}")),
                (true, _) => all.push(format!("has cores that wait within --memory={limit}: to keep them busy it needs --memory={busy}")),
                (false, _) => {}
            }
        }
        if chosen.latency_ns > limits.latency_ns {
            let least = (chosen.latency_ns / 1e3).ceil() / 1e6;
            all.push(format!("cannot keep its --latency: one iteration takes longer, and the least is --latency={least}"));
        }
        all
    }

    fn limit_on_rate(&self, period_ns: f64) -> String {
        let (all, unlimited) = (&self.all, self.all.schedule(self.most_units()));
        let load = |&task: &usize| {
            all.tasks[task].time_ns / BTreeSet::from_iter(&unlimited.patterns[task]).len() as f64
        };
        let heaviest =
            1 + (0..all.tasks.len()).max_by(|a, b| load(a).total_cmp(&load(b))).unwrap_or(0);
        let limit = match () {
            () if let Some(cause) = goal::limiting_task(all.chain, period_ns) => return cause,
            () if unlimited.period_ns > period_ns && unlimited.cores == all.cores => {
                format!("--cores={}", all.cores)
            }
            () if unlimited.period_ns > period_ns || self.misplaced_device().is_some() => {
                "the cost of its firings".into()
            }
            () if self.options.latency_ns.is_some() => "--latency".into(),
            () => "--memory".into(),
        };
        format!("{limit} limits it, with task {heaviest} the heaviest")
    }
}
