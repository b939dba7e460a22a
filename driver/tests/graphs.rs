//! `kpn analyze` and `kpn size` on the graphs in `test-suite/graphs`.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};

const GRAPHS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../test-suite/graphs");
const DIAMOND: &str = "thesis_fig7_2.xml";

fn kpn(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_kpn")).current_dir(GRAPHS).args(arguments).output().unwrap()
}

fn text(arguments: &[&str]) -> String {
    let output = kpn(arguments);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn report(arguments: &[&str]) -> Value {
    serde_json::from_str(&text(&[arguments, &["--json"]].concat())).unwrap()
}

fn refusal(arguments: &[&str]) -> String {
    let output = kpn(arguments);
    assert!(output.status.code() == Some(1) && output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn verdicts_and_periods() {
    let expected = fs::read_to_string(format!("{GRAPHS}/expected.json")).unwrap();
    let expected: Value = serde_json::from_str(&expected).unwrap();
    for (file, fields) in expected.as_object().unwrap() {
        let found = report(&["analyze", file]);
        for (key, value) in fields.as_object().unwrap() {
            assert_eq!(found.get(key), Some(value), "{file}: {key}");
        }
    }
}

#[test]
fn a_deadlock_names_the_missing_tokens() {
    let found = text(&["analyze", "thesis_fig7_4_cap_10_1_1.xml"]);
    assert!(found.contains("t2 lacks 8 tokens from t0 on sx"), "{found}");
    assert!(refusal(&["size", "bad_deadlock_sdf.xml", "--live"]).contains("deadlocks"));
}

#[test]
fn the_diamond_under_each_goal() {
    for (goal, total, period) in [
        ("--live", 4, "4"),
        ("--period=2.5", 5, "2"),
        ("--period=4/3", 9, "4/3"),
        ("--max-throughput", 10, "1"),
        ("--memory=8", 5, "2"),
        ("--memory=1KiB", 10, "1"),
    ] {
        let found = report(&["size", DIAMOND, goal]);
        let found = [&found["total"], &found["period"], &found["optimal"]];
        assert_eq!(json!(found), json!([total, period, true]), "{goal}");
    }
    let front = text(&["size", DIAMOND, "--pareto"]);
    assert_eq!(front, "tokens  period\n4       4\n5       2\n9       4/3\n10      1\n");
}

#[test]
fn an_impossible_goal_names_the_nearest_possible() {
    assert!(refusal(&["size", DIAMOND, "--period=1/2"]).contains("the shortest period is 1"));
    assert!(refusal(&["size", DIAMOND, "--memory=3"]).contains("4 is enough"));
}

#[test]
fn a_short_budget_is_reported() {
    assert!(text(&["size", DIAMOND, "--max-throughput", "--budget=2000"]).contains("sufficient"));
    let found = report(&["analyze", DIAMOND, "--budget=1"]);
    assert!(found["live"].is_null() && found["unknown"]["live"].is_string(), "{found}");
}

#[test]
fn written_files_hold_the_capacities() {
    let folder = tempfile::tempdir().unwrap();
    let [xml, dot] = ["g.xml", "g.dot"].map(|name| folder.path().join(name).display().to_string());
    text(&["size", DIAMOND, "--period=4/3", "--xml", &xml, "--dot", &dot]);
    assert_eq!(report(&["analyze", &xml])["period"], "4/3");
    assert!(fs::read_to_string(dot).unwrap().contains("capacity 3"));
}

#[test]
fn encodings_and_bad_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("g.xml").display().to_string();
    let diamond = fs::read_to_string(format!("{GRAPHS}/{DIAMOND}")).unwrap();
    let utf16 = "\u{feff}".encode_utf16().chain(diamond.encode_utf16());
    fs::write(&path, utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assert_eq!(report(&["analyze", &path])["period"], "1");

    fs::write(&path, "<sdf3>\n<applicationGraph/>\n</sdf3>").unwrap();
    assert!(
        refusal(&["analyze", &path]).contains("g.xml: line 2: <applicationGraph> has no <sdf>")
    );
    assert!(refusal(&["analyze", "absent.xml"]).contains("absent.xml"));
}
