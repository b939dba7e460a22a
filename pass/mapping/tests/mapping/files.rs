//! Platform files and traces.

use kpn_mapping::{Error, Mesh, NetworkId, Platform, Times};

const MESH: &str = include_str!("../../../../examples/platforms/mesh16.toml");

#[test]
fn a_platform_counts_in_cycles_of_its_clock() {
    let platform = Platform::read(MESH).unwrap();
    assert_eq!((platform.cores, platform.local_bytes), (16, Some(256 << 10)));
    assert_eq!((platform.slowdown, platform.firing_ns), (5.0, 40e3 / 600.0));
    assert_eq!(platform.mesh, Some(Mesh { columns: 4, hop_ns: 125.0 / 600.0 }));
    assert_eq!(Platform::read(&format!("\u{feff}{}", MESH.replace('\n', "\r\n"))), Ok(platform));
}

#[test]
fn a_mistake_gets_its_line() {
    for (right, wrong, words) in [
        ("version = 1", "version = 2\nlayers = 3", "reads version 1"),
        ("cores = 16", "cores = 257", "from 1 to 256"),
        ("cores = 16", "cores = \"many\"", "a whole number"),
        ("clock_mhz = 600", "clock_mhz = nan", "clock_mhz must be"),
        ("clock_mhz = 600", "clock = 600", "unknown field `clock`"),
        ("\"256KiB\"", "\"lots\"", "write a size"),
        ("firing_cycles = 40", "firing_cycles 40", "="),
        ("byte_cycles = 0.25", "byte_cycles = -1", "byte_cycles must be"),
        ("rows = 4", "rows = 3", "are not 16 cores"),
        ("hop_cycles", "hops", "unknown field `hops`"),
    ] {
        let expected = 1 + MESH.lines().position(|line| line.contains(right)).unwrap();
        let found = Platform::read(&MESH.replace(right, wrong).replace('\n', "\r\n"));
        let Err(Error::Line { line, message }) = found else { panic!("{wrong}: {found:?}") };
        assert!(line == expected && message.contains(words), "{wrong}: line {line}: {message}");
    }
}

fn trace(header: &str, id: NetworkId) -> String {
    let run = |iterations, busy| {
        format!(
            r#"{{"args":{{"network":"{id}","units":{iterations},"iterations":{iterations},"busy_ns":{busy}}}}}"#
        )
    };
    let (first, second) = (run(10, "[100,4000]"), run(30, "[100,2000]"));
    format!(
        r#"{{"otherData":{{"format":"kpn-trace",{header}}},"traceEvents":[{first},{{"args":{{"units":3}}}},{second}]}}"#
    )
}

#[test]
fn times_are_means_over_all_runs() {
    let id = NetworkId::new("main", 1, 2);
    let times = Times::read(&trace(r#""version":1,"simulated":false"#, id)).unwrap();
    assert_eq!(times.of(NetworkId::new("main.copy.3", 1, 2)), Some(vec![5.0, 150.0]));
    assert_eq!(times.of(NetworkId::new("main", 2, 2)), None);
}

#[test]
fn an_identity_outlives_the_compiler_that_made_it() {
    assert_eq!(NetworkId::new("main", 1, 3).to_string(), "2f3e5fc3");
}

#[test]
fn other_traces_are_refused() {
    let id = NetworkId::new("main", 1, 2);
    for (text, words) in [
        (trace(r#""version":2,"simulated":false"#, id), "reads version 1"),
        (trace(r#""version":1,"simulated":true"#, id), "simulated"),
        (r#"{"traceEvents":[]}"#.into(), "otherData"),
        ("run tasks=3".into(), "line 1"),
    ] {
        let message = Times::read(&text).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
