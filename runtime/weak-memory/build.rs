//! Compiles the scenarios, each of which includes the runtime's own files.

/// Three scenarios bring a port each, so these get a prefix.
const PORT: [&str; 8] =
    ["enter", "leave", "run", "wait", "wake", "errno", "swap_fp_flags", "readable"];

fn main() {
    println!("cargo::rerun-if-changed=..");
    println!("cargo::rerun-if-changed=../../boards");
    let mut library = cc::Build::new();
    for unit in ["board", "hosted", "posix", "static"] {
        let mut build = cc::Build::new();
        build.compiler("gcc").std("c11").opt_level(0).warnings_into_errors(true);
        // src/hooks.rs stands in for ThreadSanitizer's library, as GCC calls it.
        build.flag("-fsanitize=thread").flag("--param=tsan-instrument-func-entry-exit=0");
        build.include("include").define("__errno_location", "model_errno");
        for name in PORT {
            build.define(&format!("kpn_port_{name}"), &*format!("{unit}_port_{name}"));
        }
        if unit == "static" {
            build.flag("-ffreestanding");
        }
        library.objects(build.file(format!("scenarios/{unit}.c")).compile_intermediates());
    }
    library.compile("scenarios");
}
