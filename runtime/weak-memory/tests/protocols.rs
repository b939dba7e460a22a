//! Every scenario is free of faults, and has one if an order that the runtime relies on is weakened.

use kpn_weak_memory::{Fault, Order, Report, Site, explore};
use std::collections::BTreeSet;
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, ptr};

struct Scenario {
    name: &'static str,
    body: unsafe extern "C" fn(),
}

macro_rules! scenarios {
    ($($name:ident),* $(,)?) => {
        unsafe extern "C" { $(fn $name();)* }
        const SCENARIOS: &[Scenario] = &[$(Scenario { name: stringify!($name), body: $name }),*];
    };
}

scenarios![
    static_pipeline,
    static_moving_state,
    static_replicas,
    static_two_replicated_tasks,
    static_failure,
    static_wavefront,
    static_fork_and_join,
    static_short_channel,
    board_two_posts,
    board_handshake,
    hosted_token,
    hosted_seats,
    hosted_totals,
    posix_message,
    hosted_lock_of_two,
    hosted_lock_of_three,
    hosted_ring,
    hosted_wavefront,
];

fn check(scenario: &Scenario, weakened: Option<(Site, Order)>) -> Report {
    unsafe extern "C" fn start(scenario: *mut c_void) -> *mut c_void {
        // SAFETY: `check` passes a scenario.
        unsafe { ((*scenario.cast::<Scenario>()).body)() };
        ptr::null_mut()
    }
    // SAFETY: the scenario outlives the call, and is C.
    unsafe { explore(start, ptr::from_ref(scenario).cast_mut().cast(), weakened) }
}

static AS_WRITTEN: LazyLock<Vec<(&Scenario, Report)>> =
    LazyLock::new(|| SCENARIOS.iter().map(|scenario| (scenario, check(scenario, None))).collect());

fn sites() -> BTreeSet<Site> {
    AS_WRITTEN.iter().flat_map(|(_, report)| report.sites.iter().copied()).collect()
}

fn place_of(site: &Site) -> (PathBuf, u32) {
    (Path::new(site.file.to_str().unwrap()).canonicalize().unwrap(), site.line)
}

/// Whether a scenario that reaches the site then has a fault. The smallest go first.
fn is_needed(site: Site, weaker: Order) -> bool {
    let mut reaching: Vec<_> =
        AS_WRITTEN.iter().filter(|(_, report)| report.sites.contains(&site)).collect();
    reaching.sort_by_key(|(_, report)| report.executions);
    let found = reaching.iter().find_map(|(scenario, _)| {
        Some((scenario.name, check(scenario, Some((site, weaker))).fault?.0))
    });
    println!("{site:?} as {weaker:?}: {found:?}");
    found.is_some()
}

#[test]
fn no_execution_has_a_fault() {
    for (Scenario { name, .. }, report) in AS_WRITTEN.iter() {
        if let Some((fault, trace)) = &report.fault {
            panic!("{name}: {fault:?} after\n{trace}");
        }
        println!("{name}: {} executions, {} dead ends", report.executions, report.dead_ends);
        // Tasks that have to alternate leave one execution, but others are tried.
        assert!(report.executions + report.dead_ends > 1, "{name} has no concurrency");
    }
}

#[test]
fn relaxing_an_access_causes_a_fault() {
    for site in sites() {
        // The ring resets `reached` to a position that no follower waits for, so none relies on it.
        let is_spare = place_of(&site).0.ends_with("ring.c");
        assert_eq!(is_needed(site, Order::Relaxed), !is_spare, "{site:?}");
    }
}

#[test]
fn no_seq_cst_access_can_be_acq_rel() {
    for site in sites().into_iter().filter(|site| site.order == Order::SeqCst) {
        assert!(is_needed(site, Order::AcqRel), "{site:?}");
    }
}

#[test]
fn each_static_run_needs_both_its_orders() {
    for (scenario, report) in AS_WRITTEN.iter().filter(|(s, _)| s.name.starts_with("static")) {
        assert_eq!(report.sites.len(), 2);
        for &site in &report.sites {
            let fault = check(scenario, Some((site, Order::Relaxed))).fault;
            assert_eq!(fault.map(|(fault, _)| fault), Some(Fault::Race), "{}", scenario.name);
        }
    }
}

/// The lines on which an access starts that names an order other than relaxed.
fn ordered_lines(source: &str) -> impl Iterator<Item = u32> {
    source.match_indices("_explicit(").filter_map(|(start, _)| {
        let (_, order) = source[start..].split_once("memory_order_")?;
        (!order.starts_with("relaxed")).then(|| source[..start].lines().count() as u32)
    })
}

#[test]
fn the_scenarios_reach_every_ordered_access() {
    let mut written = BTreeSet::new();
    for folder in ["..", "../core", "../static", "../../boards"] {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path().canonicalize().unwrap();
            // Its other side is glibc's count of threads.
            let is_libcs = path.ends_with("port_linux_locks.c");
            if !is_libcs && path.extension().is_some_and(|it| it == "c" || it == "h") {
                let source = fs::read_to_string(&path).unwrap();
                written.extend(ordered_lines(&source).map(|line| (path.clone(), line)));
            }
        }
    }
    assert_eq!(written, sites().iter().map(place_of).collect());
}
