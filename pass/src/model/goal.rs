//! Sizes the ring for the highest rate, or for `--rate` and `--memory`.

use super::chain::Chain;
use super::graph::Model;
use super::times::Stage;
use kpn_csdf::{Budget, Error, Goal, Period, Unit, size};

/// A chain of a few dozen tasks takes some thousands.
pub const STEPS: u64 = 5_000_000;

/// The cap in `runtime/settings.c`.
const DEFAULT_MEMORY: u64 = 256 << 20;

pub struct Ring {
    pub slots: u64,
    /// Nanoseconds per unit with that many.
    pub period: Period,
    /// The fewest slots without deadlock.
    pub live_slots: u64,
    /// Nanoseconds per unit with any number.
    pub shortest_period: Period,
    /// Why a limit cannot be met, and what can. It follows the words "the loop".
    pub shortfall: Option<String>,
}

pub fn size_ring(
    chain: &Chain,
    wanted: Option<Period>,
    memory: Option<u64>,
) -> Result<Ring, Error> {
    let model = Model::of_ring(chain, None, "ring")?;
    let solve = |goal| {
        let sizing = size(&model.graph, goal, Unit::Tokens, &mut Budget::new(STEPS))?;
        Ok::<_, Error>((sizing.total, sizing.period.ok_or(Error::OutOfSteps(STEPS))?))
    };
    let (live, fastest) = (solve(Goal::Live)?, solve(Goal::MaxThroughput)?);
    let (mut chosen, mut shortfalls) = (fastest, Vec::new());
    match wanted {
        Some(wanted) if wanted < fastest.1 => shortfalls.push(format!(
            "cannot reach its --rate: {}",
            limiting_task(chain, nanoseconds(wanted))
                .unwrap_or_else(|| format!("its ring allows at most --rate={}", rate(fastest.1)))
        )),
        Some(wanted) if wanted >= live.1 => chosen = live,
        Some(wanted) => chosen = solve(Goal::Period(wanted))?,
        None => {}
    }

    let footprint = &chain.footprint;
    let limit = memory.unwrap_or(DEFAULT_MEMORY);
    if limit < footprint.with(chosen.0).assumed {
        let unlimited = chosen;
        let fitting = limit.saturating_sub(footprint.fixed.assumed) / footprint.slot.assumed;
        chosen = solve(Goal::Memory(fitting.max(live.0)))?;
        // Sizes that only a run knows may turn out to fit, and the runtime keeps to the limit.
        let need = |slots| {
            let bytes = footprint.with(slots);
            let caveat = if bytes.least == bytes.assumed { "" } else { " or more, by its sizes" };
            (limit < bytes.least).then(|| format!("--memory={}{caveat}", bytes.least))
        };
        // Without --memory the runtime takes no fewer than two.
        if let Some(need) = need(live.0.max(if memory.is_some() { 1 } else { 2 })) {
            shortfalls.push(format!(
                "stays sequential within --memory={limit}: its network needs {need}"
            ));
        } else if let Some((wanted, need)) = wanted.zip(need(unlimited.0)) {
            shortfalls.push(format!(
                "reaches only --rate={} within --memory={limit}: --rate={} needs {need}",
                rate(chosen.1),
                rate(wanted.max(unlimited.1))
            ));
        }
    }
    Ok(Ring {
        slots: chosen.0,
        period: chosen.1,
        live_slots: live.0,
        shortest_period: fastest.1,
        shortfall: (!shortfalls.is_empty()).then(|| shortfalls.join("; it also ")),
    })
}

/// The task that no number of cores can bring down to this period, if there is one.
pub fn limiting_task(chain: &Chain, period_ns: f64) -> Option<String> {
    let each = |stage: &Stage| stage.time as f64 / stage.at_once as f64;
    let by_time = |a: &(usize, &Stage), b: &(usize, &Stage)| {
        each(a.1).total_cmp(&each(b.1)).then(a.1.worst.ns.total_cmp(&b.1.worst.ns))
    };
    let (number, stage) =
        (1..).zip(&chain.stages).max_by(by_time).filter(|it| each(it.1) > period_ns)?;
    let company = chain.stages.iter().filter(|it| it.on_caller).count() > 1 && stage.on_caller;
    Some(format!(
        "{}task {number}{} limits it to --rate={} on any number of cores",
        if stage.at_once == 1 { "serial " } else { "" },
        if company { ", with the others on the calling thread," } else { "" },
        figure(1e9 / each(stage))
    ))
}

pub fn nanoseconds(period: Period) -> f64 {
    *period.numer() as f64 / *period.denom() as f64
}

fn rate(period: Period) -> f64 {
    figure(1e9 / nanoseconds(period))
}

/// A rate rounded down, so that it can be asked for.
pub fn figure(rate: f64) -> f64 {
    if rate >= 1000.0 { rate.floor() } else { (rate * 1e6).floor() / 1e6 }
}
