//! For the release of LLVM that the package is named after: compiles the C++ shim, compiles the
//! runtimes to the bitcode or assembly that the plugin embeds, and links libLLVM.

#[path = "assembly.rs"]
mod assembly;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

/// A target that `pass/src/emit/runtime.rs` knows by its triple.
struct Target {
    triple: &'static str,
    /// The least processor, since one copy of a runtime serves all the files of a program.
    flags: &'static [&'static str],
    /// The Debian package that puts libc's headers in `/usr/TRIPLE/include`.
    package: &'static str,
}

const X86_64: Target = Target {
    triple: "x86_64-linux-gnu",
    flags: &["-fcf-protection"],
    package: "libc6-dev-amd64-cross",
};
const AARCH64: Target = Target {
    triple: "aarch64-linux-gnu",
    // The program may turn on BTI, and older processors take its landing pads for NOPs.
    flags: &["-march=armv8-a", "-mbranch-protection=standard"],
    package: "libc6-dev-arm64-cross",
};
const ARMHF: Target = Target {
    triple: "arm-linux-gnueabihf",
    // A cancelled thread unwinds through the runtime, and here the tables are not the default.
    flags: &["-march=armv7-a", "-mfpu=vfpv3-d16", "-funwind-tables"],
    package: "libc6-dev-armhf-cross",
};
const RISCV64: Target = Target {
    triple: "riscv64-linux-gnu",
    flags: &["-march=rv64gc"],
    package: "libc6-dev-riscv64-cross",
};

/// Any processor with atomics will do, as the plugin puts the file's own in its place.
const BOARDS: &[Target] = &[
    Target { triple: "riscv32-unknown-elf", flags: &["-march=rv32ima"], package: "" },
    Target { triple: "riscv64-unknown-elf", flags: &["-march=rv64ima"], package: "" },
    Target { triple: "aarch64-none-elf", flags: &[], package: "" },
    Target { triple: "armv7m-none-eabi", flags: &[], package: "" },
];

/// C files, as a runtime for each of some targets.
struct Runtime {
    name: &'static str,
    takes: fn(&Path) -> bool,
    flags: &'static [&'static str],
    /// The flags of `opt` for the linked files.
    optimise: &'static [&'static str],
    /// If so, it is left out for a target whose headers are missing.
    needs_libc: bool,
    /// If so, it is embedded as assembly.
    is_assembled: bool,
    targets: &'static [Target],
}

const FOLDERS: [&str; 6] = [
    "../../../runtime",
    "../../../runtime/static",
    "../../../runtime/profile",
    "../../../runtime/audit",
    "../../../runtime/scout",
    "../../../runtime/core",
];
const SHIM: &str = "../../shim";

const RUNTIMES: &[Runtime] = &[
    Runtime {
        name: "linux",
        takes: |source| !FOLDERS[2..5].iter().any(|folder| source.starts_with(folder)),
        flags: &["-O2", "-fPIC"],
        optimise: &["-passes=default<O2>"],
        needs_libc: true,
        is_assembled: false,
        targets: &[X86_64, AARCH64, ARMHF, RISCV64],
    },
    Runtime {
        name: "linux-assembled",
        takes: |source| {
            let compares = ["comparison.c", "twin_linux.c"].iter().any(|it| source.ends_with(it));
            (source.parent() == Some(Path::new(FOLDERS[0])) && !compares) || is_core(source)
        },
        flags: &["-O2", "-fPIC"],
        optimise: &["-passes=default<O2>"],
        needs_libc: true,
        is_assembled: true,
        targets: &[X86_64, AARCH64, ARMHF, RISCV64],
    },
    Runtime {
        name: "profile",
        takes: |source| {
            let port = ["port_linux.c", "port_linux_kernel.c", "port_linux_symbols.c"];
            source.starts_with(FOLDERS[2]) || port.iter().any(|file| source.ends_with(file))
        },
        flags: &["-O2", "-fPIC"],
        optimise: &["-passes=default<O2>"],
        needs_libc: true,
        is_assembled: false,
        targets: &[X86_64, AARCH64, RISCV64],
    },
    Runtime {
        name: "audit",
        takes: |source| source.starts_with(FOLDERS[3]) || is_common(source),
        // Every audited program compiles it again, so it is kept small.
        flags: &["-O2", "-fPIC", "-fno-unroll-loops", "-fno-vectorize"],
        optimise: &["-passes=globaldce"],
        needs_libc: true,
        is_assembled: false,
        targets: &[X86_64, AARCH64, RISCV64],
    },
    Runtime {
        name: "scout",
        takes: |source| {
            let name = source.file_name().unwrap_or_default().to_string_lossy();
            let port = ["", "_cores", "_kernel", "_process", "_symbols"];
            source.starts_with(FOLDERS[4])
                || ["settings.c", "sync.c"].contains(&&*name)
                || port.iter().any(|part| name == format!("port_linux{part}.c"))
        },
        // Without builtins, no loop of the tracker becomes a call of libc.
        flags: &[
            "-O2",
            "-fPIE",
            "-fno-builtin",
            "-ftls-model=local-exec",
            "-fno-unroll-loops",
            "-fno-vectorize",
        ],
        optimise: &[
            "-passes=internalize,default<O2>",
            "-internalize-public-api-list=kpn1_scout_ask,kpn1_scout_unit,kpn1_scout_section,\
             kpn1_scout_read,kpn1_scout_write,kpn1_scout_read_stub,kpn1_scout_write_stub,\
             kpn1_scout_untracked,kpn1_scout_quit,kpn1_scout_mode,kpn1_scout_known_ways",
        ],
        needs_libc: true,
        is_assembled: true,
        targets: &[X86_64],
    },
    Runtime {
        name: "bare-metal",
        takes: |source| {
            let needs_system =
                ["admission.c", "port_posix.c", "records.c"].iter().any(|f| source.ends_with(f));
            (source.starts_with(FOLDERS[1]) && !needs_system) || is_core(source)
        },
        flags: &["-Oz", "-ffreestanding"],
        // All but the entry points can be merged into their callers, which saves space.
        optimise: &[
            "-passes=internalize,default<Oz>,mergefunc",
            "-internalize-public-api-list=kpn1_static_ask,kpn1_static_run,kpn1_static_run_alone,\
             kpn1_static_lines,kpn1_static_wavefront,kpn1_note_errno,kpn1_journal,\
             kpn1_replay,kpn1_may_read,kpn1_rows_apart,kpn1_inspect,kpn1_visit,kpn1_footprint_at,\
             kpn1_readable_part,kpn1_undo,kpn1_copy,kpn1_static_failures",
        ],
        needs_libc: false,
        is_assembled: false,
        targets: BOARDS,
    },
];

fn is_core(source: &Path) -> bool {
    source.starts_with(FOLDERS[5])
}

/// What emitted code calls under every runtime.
fn is_common(source: &Path) -> bool {
    ["rows.c", "inspection.c", "undo.c"].iter().any(|file| source.ends_with(file))
}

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

fn release() -> &'static str {
    env!("CARGO_PKG_NAME").trim_start_matches("kpn-plugin-")
}

fn llvm_config(question: &str) -> String {
    run(Command::new(format!("llvm-config-{}", release())).args(["--link-shared", question]))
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
    for flag in llvm_config("--cxxflags").split_whitespace() {
        // As system headers, LLVM's do not raise our warnings.
        match flag.strip_prefix("-I") {
            Some(folder) => shim.flag("-isystem").flag(folder),
            None => shim.flag(flag),
        };
    }
    shim.cpp(true).opt_level(1).files(sources(SHIM, "cpp")).compile("kpn_shim");
}

fn link_llvm() {
    println!("cargo::rustc-link-search=native={}", llvm_config("--libdir"));
    for library in llvm_config("--libs").split_whitespace() {
        // As an argument it comes last. Before isl, it would supply Polly's older copy of that.
        println!("cargo::rustc-link-arg={library}");
    }
    // A function of the C API that this release lacks then fails here, and not inside clang.
    println!("cargo::rustc-link-arg=-Wl,--no-undefined");
    // `kpn cc` tells builds apart by it, for compiler caches.
    println!("cargo::rustc-link-arg=-Wl,--build-id");
}

/// The flags that find the target's libc headers, if it has any on this machine.
fn libc_flags(target: &Target) -> Option<Vec<String>> {
    let native = env::var("CARGO_CFG_TARGET_ARCH").expect("cargo names the architecture");
    if target.triple.split('-').next() == Some(&native) {
        return Some(Vec::new());
    }
    // Left to itself, clang would fall back on this machine's own headers.
    let folder = format!("/usr/{}/include", target.triple);
    let is_complete =
        ["stdio.h", "linux/futex.h"].iter().all(|header| Path::new(&folder).join(header).exists());
    is_complete.then(|| vec!["-nostdlibinc".into(), "-idirafter".into(), folder])
}

/// Returns its path and its imports, or `None` if the headers are missing.
fn build_runtime(runtime: &Runtime, target: &Target, out: &Path) -> Option<(PathBuf, String)> {
    let headers =
        if runtime.needs_libc { libc_flags(target)? } else { vec!["-nostdlibinc".into()] };
    let tools = PathBuf::from(llvm_config("--bindir"));
    let parts = out.join(format!("{}-{}", runtime.name, target.triple));
    fs::create_dir_all(&parts).expect("OUT_DIR is writable");
    let mut link = Command::new(tools.join("llvm-link"));
    let all = FOLDERS.iter().flat_map(|folder| sources(folder, "c"));
    for (number, source) in all.filter(|source| (runtime.takes)(source)).enumerate() {
        let part = parts.join(format!("{number}.bc"));
        run(Command::new(tools.join("clang"))
            .arg(format!("--target={}", target.triple))
            .args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-emit-llvm", "-c"])
            // Otherwise `memcmp` may become this, which is a free name.
            .arg("-fno-builtin-bcmp")
            .args(runtime.flags)
            .args(target.flags)
            .args(&headers)
            .arg("-o")
            .args([&part, &source]));
        link.arg(part);
    }
    let whole = parts.join("linked");
    run(link.arg("-o").arg(&whole));
    run(Command::new(tools.join("opt")).args(runtime.optimise).arg("-o").args([&whole, &whole]));
    let mut imports = String::new();
    if runtime.is_assembled {
        imports = run(Command::new(tools.join("llvm-nm")).args(["-u", "-j"]).arg(&whole));
        imports += " memcpy memmove memset"; // intrinsics, until now
        let compile = ["-O2", "--relocation-model=pic", "--asm-verbose=false", "-o", "-"];
        let text = run(Command::new(tools.join("llc")).args(compile).arg(&whole));
        let text = assembly::embeddable(&text, runtime.name, target.triple);
        fs::write(&whole, text).expect("OUT_DIR is writable");
    }
    Some((whole, imports.replace('\n', " ")))
}

/// Builds a runtime, and returns its `Embedded` as Rust source.
fn embed(runtime: &Runtime, target: &Target, out: &Path) -> String {
    let (code, imports) = match build_runtime(runtime, target, out) {
        Some((path, imports)) => (format!("Ok(include_bytes!({path:?}))"), imports),
        None => {
            // Cargo takes a missing file for a changed one, so the header itself will not do.
            let installed = "/var/lib/dpkg/status";
            if Path::new(installed).exists() {
                println!("cargo::rerun-if-changed={installed}");
            }
            (format!("Err({:?})", target.package), String::new())
        }
    };
    let (name, target) = (runtime.name, target.triple);
    format!(
        "Embedded {{ name: {name:?}, target: {target:?}, code: {code}, imports: {imports:?} }},\n"
    )
}

fn main() {
    println!(r#"cargo::rustc-check-cfg=cfg(llvm, values("19", "22"))"#);
    println!("cargo::rustc-cfg=llvm={:?}", release());
    println!("cargo::rerun-if-changed={SHIM}");
    for folder in FOLDERS {
        for source in [sources(folder, "c"), sources(folder, "h")].concat() {
            println!("cargo::rerun-if-changed={}", source.display());
        }
    }
    let out = &PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // Clippy links nothing, and would repeat most of a minute's work.
    if cfg!(clippy) {
        return fs::write(out.join("runtimes.rs"), "&[]").expect("OUT_DIR is writable");
    }
    let entries: String = thread::scope(|scope| {
        let builds: Vec<_> = RUNTIMES
            .iter()
            .flat_map(|runtime| runtime.targets.iter().map(move |target| (runtime, target)))
            .map(|(runtime, target)| scope.spawn(move || embed(runtime, target, out)))
            .collect();
        build_shim();
        link_llvm();
        builds.into_iter().map(|build| build.join().expect("the runtime compiles")).collect()
    });
    fs::write(out.join("runtimes.rs"), format!("&[\n{entries}]")).expect("OUT_DIR is writable");
}
