//! A run's totals in words.

use crate::stats::{Loop, Scout, Stats, Task};

/// Of the program's time, for a loop to be listed.
const LEAST_SHARE: f64 = 0.01;
/// Of a loop's time, for a reason to be listed.
const LEAST_DELAY: f64 = 0.05;
/// Of the time of the runs, for a task or the workers to count as always busy.
const SATURATED: f64 = 0.8;
/// Of the run. Sampling alone can take a loop's time a little past the whole.
const OVERLAPPING: f64 = 1.1;

pub fn render(stats: &Stats, wall_ns: u64) -> String {
    let sum = |times: &mut dyn Iterator<Item = u64>| times.fold(0, u64::saturating_add);
    let networks = sum(&mut stats.loops.iter().map(|of| of.outermost_ns)).min(wall_ns);
    let scouts = sum(&mut stats.scouts.values().map(|it| it.ns)).min(wall_ns - networks);
    let with_scout = match stats.scouts.is_empty() {
        true => String::new(),
        false => format!(", {} with a scout", percent(scouts, wall_ns)),
    };
    let mut parts = vec![format!(
        "kpn: {} in all: {} in networks{with_scout}, {} outside any network",
        duration(wall_ns),
        percent(networks, wall_ns),
        percent(wall_ns - networks - scouts, wall_ns),
    )];
    // The longest is listed however short, since it says why nothing gained.
    let hot = stats.loops.iter().filter(|of| ratio(of.ns(), wall_ns) >= LEAST_SHARE).count();
    let (hot, cold) = stats.loops.split_at(hot.max(1).min(stats.loops.len()));
    parts.extend(hot.iter().map(|of| of_loop(of, wall_ns)));
    if !cold.is_empty() {
        parts.push(format!("{} took under 1% each.", count(cold.len() as u64, "other loop")));
    }
    parts.extend(stats.scouts.iter().map(|(place, scout)| of_scout(place, scout, wall_ns)));
    if stats.is_cut_short {
        parts.push("The program did not end through exit or main, or could not write its last totals, so its last 0.25 s or more count as outside.".into());
    }
    let in_loops = sum(&mut stats.loops.iter().map(Loop::ns)).saturating_add(scouts);
    if stats.loops.is_empty() && stats.scouts.is_empty() {
        parts.push(
            "It entered no loop that has a network. `kpn explain` says why a loop has none.".into(),
        );
    } else if ratio(in_loops, wall_ns) < 0.5 && !stats.is_cut_short {
        parts.push(
            "Most of the time went to code that has no network. `kpn profile` finds its loops, and \
             `kpn explain` says why they have none."
                .into(),
        );
    }
    parts.join("\n\n")
}

fn of_loop(of: &Loop, wall_ns: u64) -> String {
    let entries = match of.entries {
        0 | 1 => String::new(),
        many => format!(", in {many} entries of {}", duration(of.ns() / many)),
    };
    let share = match ratio(of.ns(), wall_ns) {
        over if over > OVERLAPPING => {
            format!("{over:.1} times the run, as threads or recursion make its entries overlap")
        }
        _ => format!("{} of the time", percent(of.ns(), wall_ns)),
    };
    let mut lines = vec![format!("{}: {share}{entries}", of.place)];
    if of.runs == 0 {
        lines.push(format!("its network did not run: {}", main_delay(of)));
    } else {
        let failed =
            (of.failed_runs > 0).then(|| format!(", {} of them partly undone", of.failed_runs));
        lines.push(format!(
            "its network had {} of that, for {} in {}{}",
            percent(of.run_ns, of.ns()),
            count(of.iterations, "iteration"),
            count(of.runs, "run"),
            failed.unwrap_or_default()
        ));
        lines.extend(performance(of));
    }
    let others = delays(of).into_iter().skip(usize::from(of.runs == 0));
    lines.extend(others.filter(|&(_, ns)| ratio(ns, of.ns()) >= LEAST_DELAY).map(
        |(reason, ns)| format!("sequential for {}: {}", percent(ns, of.ns()), delay(of, reason)),
    ));
    lines.join("\n  ")
}

/// The longest first.
fn delays(of: &Loop) -> Vec<(&str, u64)> {
    let mut delays: Vec<_> = of.delays.iter().map(|(reason, &ns)| (&**reason, ns)).collect();
    delays.sort_by_key(|&(_, ns)| std::cmp::Reverse(ns));
    delays
}

/// Why the sequential loop had most of its time.
pub fn main_delay(of: &Loop) -> String {
    delays(of).first().map_or("the loop had only begun".into(), |(reason, _)| delay(of, reason))
}

fn delay(of: &Loop, reason: &str) -> String {
    match reason {
        "refused" => return format!("a check failed: {}", of.refusal),
        "probe" if of.runs == 0 => "too little work: the loop ended while it was being timed",
        "probe" => "the loop was being timed, to compare the network with it",
        "short-entry" => "too little work: what was left of each entry could not pay for a run",
        "first-thread" => "too little work so far to pay for starting a thread",
        "brief-runs" => {
            "its runs end too soon to pay, at an exit or a call that the network leaves to the loop"
        }
        "no-gain" => "the network was no faster than the loop, or other programs took its cores",
        "busy-machine" => "the machine was busy, with no idle core",
        "undone" => {
            "it did again what the network had to undo, after an exit or a failed assumption"
        }
        "left-over" => "it ran the last iteration, and those that the network leaves to it",
        "no-free-worker" => "a scout or other networks had the workers",
        "one-core" => "the program may use only one core, or KPN_WORKERS is 0",
        unknown => unknown,
    }
    .into()
}

fn performance(of: &Loop) -> Vec<String> {
    let workers = count(of.workers, "worker");
    let heaviest = |is_wanted: fn(&Task) -> bool| {
        (1..)
            .zip(&of.tasks)
            .filter(|(_, task)| is_wanted(task))
            .max_by_key(|(_, task)| task.busy_ns)
    };
    let Some(of_all) = heaviest(|_| true) else {
        return vec![format!("a static mapping on {workers}; KPN_TRACE times its tasks")];
    };
    let busy_ns = of.tasks.iter().map(|task| task.busy_ns).fold(0, u64::saturating_add);
    let overlap = ratio(busy_ns, of.run_ns);
    let name = |(number, task): (u32, &Task)| {
        let kind = if task.is_serial { "serial" } else { "replicable" };
        let name = if task.name.is_empty() { String::new() } else { format!("{}; ", task.name) };
        format!("task {number} ({name}{kind}, {} of the work)", percent(task.busy_ns, busy_ns))
    };
    let bottleneck = match heaviest(|task| task.is_serial) {
        Some(serial) if ratio(serial.1.busy_ns, of.run_ns) >= SATURATED => {
            format!(
                "{}, which was busy {} of the time",
                name(serial),
                percent(serial.1.busy_ns, of.run_ns)
            )
        }
        _ if overlap >= SATURATED * of.workers as f64 => {
            format!("{}, with every worker busy", name(of_all))
        }
        _ => format!(
            "{}, but workers were often idle: runs took {} each, and other programs may have had the cores",
            name(of_all),
            duration(of.run_ns / of.runs)
        ),
    };
    vec![format!("overlap {overlap:.2} on {workers}"), format!("bottleneck: {bottleneck}")]
}

fn of_scout(place: &str, scout: &Scout, wall_ns: u64) -> String {
    let mut lines = vec![match scout.replays {
        0 => format!("{place}: its scout delivered nothing"),
        replays => format!(
            "{place}: a scout worked for {} of the time\n  {} taken and {} rejected, which saved about {}",
            percent(scout.ns, wall_ns),
            count(replays, "result"),
            scout.misses,
            duration(scout.saved_ns)
        ),
    }];
    lines.extend((scout.unscouted_ns > 0).then(|| {
        let speed_up = ratio(scout.unscouted_ns, scout.ns);
        format!("its plan predicted a speed-up of {speed_up:.1}x in that time")
    }));
    lines.extend(scout.obstacles.iter().map(|why| {
        let why = match &**why {
            "no-core" => "there was no idle core",
            "no-copy" => "the process could not be copied, or is larger than KPN_MEMORY",
            "no-rehearsal" => {
                "the loop reads a pipe, needs a forbidden system call, or was about to end"
            }
            "no-gain" => "the stages all feed each other, or are too short",
            "no-stable-plan" => "each stage that it could record needed one that it had skipped",
            "few-replays" => "it did not get ahead, or its results did not match",
            "no-speed-up" => "iterations got no shorter",
            unknown => unknown,
        };
        format!("it was given up: {why}")
    }));
    lines.join("\n  ")
}

fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * ratio(part, whole).min(1.0))
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn duration(ns: u64) -> String {
    match ns {
        ..1_000 => format!("{ns} ns"),
        1_000..1_000_000 => format!("{:.1} µs", ns as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} ms", ns as f64 / 1e6),
        _ => format!("{:.2} s", ns as f64 / 1e9),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_totals_of_each_process_are_added_up() {
        let line = |id, is_final, ns: u64| {
            format!(
                "loop id={id} final={is_final} entries=1 runs=1 failed=0 iterations=9 workers=2 ns={ns} \
                 outermost_ns={ns} serial=1 busy_ns={},{} why-busy-machine=50\t\ta.c:3 (f)\tread\tfilter\n",
                ns * 9 / 10,
                ns * 6 / 10
            )
        };
        let scout = "scout replays=5 misses=1 units=9 line=7 ns=200 saved_ns=80 unscouted_ns=320\tb.c:7 (g)\nunscouted line=7 why=no-core\tb.c:7 (g)\n";
        let text =
            [line("1.a", 0, 10), line("1.a", 1, 200), line("2.a", 1, 200), scout.into()].concat();
        assert_eq!(
            render(&Stats::parse(&text), 1000),
            "kpn: 1.0 µs in all: 40% in networks, 20% with a scout, 40% outside any network

a.c:3 (f): 50% of the time, in 2 entries of 250 ns
  its network had 80% of that, for 18 iterations in 2 runs
  overlap 1.50 on 2 workers
  bottleneck: task 1 (read; serial, 60% of the work), which was busy 90% of the time
  sequential for 20%: the machine was busy, with no idle core

b.c:7 (g): a scout worked for 20% of the time
  5 results taken and 1 rejected, which saved about 80 ns
  its plan predicted a speed-up of 1.6x in that time
  it was given up: there was no idle core"
        );
    }

    #[test]
    fn broken_lines_do_no_harm() {
        let most = u64::MAX;
        let text = format!(
            "loop\nloop id=1 runs=1 ns={most} why-x={most} busy_ns=,x,{most},1\nrun ns=\n\0"
        );
        assert!(render(&Stats::parse(&text), 0).contains("did not end through exit"));
    }
}
