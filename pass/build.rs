//! Compiles the C++ shim, and the runtime to the bitcode that the plugin embeds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!("cannot run {command:?}: {error}; `make` installs what is missing")
    });
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn sources(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("the folder is part of the repository");
    let paths = entries.filter_map(|entry| Some(entry.ok()?.path()));
    let mut found: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|e| e == extension)).collect();
    found.sort();
    found
}

fn build_shim() {
    let mut shim = cc::Build::new();
    for flag in run(Command::new("llvm-config-19").arg("--cxxflags")).split_whitespace() {
        // As system headers, LLVM's do not raise our warnings.
        match flag.strip_prefix("-I") {
            Some(folder) => shim.flag("-isystem").flag(folder),
            None => shim.flag(flag),
        };
    }
    shim.cpp(true).opt_level(1).files(sources("shim", "cpp")).compile("kpn_shim");
}

fn build_runtime(out: &Path) {
    let tools = PathBuf::from(run(Command::new("llvm-config-19").arg("--bindir")));
    let mut link = Command::new(tools.join("llvm-link"));
    for source in sources("../runtime", "c") {
        let bitcode = out.join(source.file_name().expect("a file has a name")).with_extension("bc");
        run(Command::new(tools.join("clang"))
            .args([
                "-std=c11",
                "-O2",
                "-fPIC",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-emit-llvm",
                "-c",
                "-o",
            ])
            .args([&bitcode, &source]));
        link.arg(bitcode);
    }
    run(link.arg("-o").arg(out.join("runtime.bc")));
}

fn main() {
    println!("cargo::rerun-if-changed=shim");
    for source in [sources("../runtime", "c"), sources("../runtime", "h")].concat() {
        println!("cargo::rerun-if-changed={}", source.display());
    }
    build_shim();
    build_runtime(Path::new(&env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")));
}
