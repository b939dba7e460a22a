//! `kpn cc` and `kpn explain` against a script that stands in for clang. The tests with the real
//! compiler and plugin are in `test-suite/lit/driver`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use tempfile::TempDir;

/// Delivers the file `records` as the optimisation records.
const RECORDING_CLANG: &str = r#"
for word; do
  case $word in -foptimization-record-file=*) cp records "${word#*=}";; esac
done"#;

const RECORDS: &str = "\
--- !Missed
Pass: kpn
Name: Cycle
DebugLoc: { File: a.c, Line: 1, Column: COLUMN }
Args:
  - String: the one-line remark
  - Title: '''sum'' ties the iterations'
  - Label: written here
    DebugLoc: { File: a.c, Line: 2, Column: 2 }
  - Label: read here
    DebugLoc: { File: gone.h, Line: 7, Column: 1 }
  - Note: \"a name with \\e[31m\"
  - Help: keep it apart
...
";

struct Bench(TempDir);

impl Bench {
    fn new(script: &str) -> Self {
        let bench = Self(TempDir::new().unwrap());
        bench.write("libkpn.so", "");
        // A child writes the script. A file that this process had open could be inherited by
        // another test's child, and would then be too busy to execute.
        bench.write("script", format!("#!/bin/sh\n{script}\n"));
        let clang = bench.0.path().join("clang-19");
        Command::new("cp").arg(bench.0.path().join("script")).arg(&clang).status().unwrap();
        fs::set_permissions(clang, fs::Permissions::from_mode(0o755)).unwrap();
        bench
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn kpn(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kpn"));
        command.current_dir(&self.0).args(arguments.split(' ')).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", self.0.path().display()));
        command.env("KPN_PLUGIN", "libkpn.so");
        command
    }
}

fn text(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn status_and_signals_pass_through() {
    assert_eq!(Bench::new("exit 42").kpn("cc a.c").status().unwrap().code(), Some(42));
    assert_eq!(Bench::new("kill -PIPE $$").kpn("cc a.c").status().unwrap().signal(), Some(13));
}

#[test]
fn options_join_the_variable() {
    let bench = Bench::new(r#"echo "$KPN_OPTIONS; $*""#);
    let seen = text(bench.kpn("cc --force -c a.c --dump-ir").env("KPN_OPTIONS", "--dump"));
    assert!(seen.starts_with("--dump --force --dump-ir; -c a.c --start"), "{seen}");
}

#[test]
fn a_response_file_stays_a_file() {
    let bench = Bench::new(r#"echo "$*""#);
    bench.write("flags", "-c -flto=thin a.c");
    let seen = text(&mut bench.kpn("cc @flags"));
    assert!(seen.starts_with("@flags ") && seen.contains("-flto=full"), "{seen}");
    assert!(!seen.contains("--load-pass-plugin"), "{seen}");
}

#[test]
fn the_plugin_is_sought_beside_the_command() {
    let bench = Bench::new(r#"echo "$*""#);
    let output = bench.kpn("cc a.c").env_remove("KPN_PLUGIN").output().unwrap();
    // Whether it is there depends on what has been built. Either way the path is named.
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let plugin = fs::canonicalize(env!("CARGO_BIN_EXE_kpn")).unwrap().with_file_name("libkpn.so");
    assert!(said.contains(plugin.to_str().unwrap()), "{said}");
}

#[test]
fn a_missing_plugin_is_named() {
    let output = Bench::new("").kpn("cc a.c").env("KPN_PLUGIN", "/absent.so").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no plugin at /absent.so"));
}

#[test]
fn a_report_is_the_same_however_the_source_was_saved() {
    let expected = "\
sequential: 'sum' ties the iterations
 --> a.c:1:1
  |
1 | for (;;)
  | ^^^
2 |     sum += f(); // \u{fffd}
  |     --- written here
  |
  = note: gone.h:7: read here
  = note: a name with \u{fffd}[31m
  = help: keep it apart

0 of 1 loop parallelised
";
    let bench = Bench::new(RECORDING_CLANG);
    for (source, column) in [
        (&b"for (;;)\n\tsum += f(); // \xe9\n"[..], "1"),
        (b"for (;;)\r\tsum += f(); // \xe9", "1"),
        (b"\xef\xbb\xbffor (;;)\r\n\tsum += f(); // \xe9\r\n", "4"),
    ] {
        bench.write("a.c", source);
        bench.write("records", RECORDS.replace("COLUMN", column));
        assert_eq!(text(&mut bench.kpn("explain a.c")), expected);
    }
    assert!(text(bench.kpn("explain a.c").env("CLICOLOR_FORCE", "1")).contains('\x1b'));
}

#[test]
fn a_report_without_loops() {
    let bench = Bench::new(RECORDING_CLANG);
    bench.write("records", "");
    assert!(text(&mut bench.kpn("explain a.c")).starts_with("no loop has enough work"));
}

#[test]
fn models_go_beside_the_output() {
    let bench = Bench::new(r#"echo "$KPN_OPTIONS""#);
    for (line, options) in [
        ("-c src/a.c -o out/a.o", "--model-dir=out --model-name=a.o"),
        ("-c src/a.c", "--model-dir=. --model-name=a.o"),
        ("a.o b.o -flto -obin/prog", "--model-dir=bin --model-name=prog --at-link"),
        ("a.c b.c --output=bin/prog", "--model-dir=bin"),
        ("-c a.c -o /dev/null", "--model-dir=."),
    ] {
        let seen = text(&mut bench.kpn(&format!("cc --model {line}")));
        assert_eq!(shlex::split(&seen).unwrap().join(" "), options, "{line}");
    }
}
