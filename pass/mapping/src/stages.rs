//! Schedules in which no task lags, so that all that has entered leaves even if the input stops.
//!
//! Each core takes consecutive tasks, a *stage*, and so waits only for the cores before it. A stage
//! with no serial task may take several cores in turn.

use crate::{ChainTask, Schedule};

/// Another core has to gain this share of the period.
const WORTHWHILE: f64 = 0.01;

#[derive(Clone, Default)]
struct Stages {
    period_ns: f64,
    /// The task after each, and its cores.
    list: Vec<(usize, usize)>,
}

/// The shortest period on at most `cores`, with no stage that holds tasks of two pins. `None` if
/// the cores are too few for that, or if one pin comes before another and after it.
pub fn in_stages(tasks: &[ChainTask], cores: usize) -> Option<Schedule> {
    let pins = |range: &[ChainTask]| {
        let mut all: Vec<usize> = range.iter().filter_map(ChainTask::pin).collect();
        all.sort_unstable();
        all.dedup();
        all
    };
    // By the tasks that are placed, and the cores that they take.
    let mut best = vec![vec![None::<Stages>; cores + 1]; tasks.len() + 1];
    best[0][0] = Some(Stages::default());
    for end in 1..=tasks.len() {
        for start in 0..end {
            let (stage, own) = (&tasks[start..end], pins(&tasks[start..end]));
            if own.len() > 1 || own.iter().any(|pin| pins(&tasks[..start]).contains(pin)) {
                continue;
            }
            let time_ns: f64 = stage.iter().map(|task| task.time_ns).sum();
            let widths =
                stage.iter().map(|task| match task.serial || task.pin().is_some() || start == 0 {
                    true => 1,
                    false => task.at_once.map_or(cores, |most| cores.min(most as usize)),
                });
            for width in 1..=widths.min().unwrap_or(1) {
                for used in 0..=cores - width {
                    let Some(mut found) = best[start][used].clone() else { continue };
                    found.period_ns = found.period_ns.max(time_ns / width as f64);
                    found.list.push((end, width));
                    let known = &mut best[end][used + width];
                    if known.as_ref().is_none_or(|it| found.period_ns < it.period_ns) {
                        *known = Some(found);
                    }
                }
            }
        }
    }
    let all = best.pop()?.into_iter().flatten();
    let Stages { period_ns, list } = all.reduce(|fewer, more| {
        if more.period_ns < fewer.period_ns * (1.0 - WORTHWHILE) { more } else { fewer }
    })?;
    let (mut patterns, mut used) = (Vec::new(), 0);
    for (end, width) in list {
        patterns.resize(end, (used..used + width).collect());
        used += width;
    }
    Some(Schedule { cores: used, patterns, lags: vec![0; tasks.len()], slots: 2 * used, period_ns })
}
