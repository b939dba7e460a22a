use bindgen::callbacks::{IntKind, ParseCallbacks};
use std::{env, path::PathBuf};

const HEADERS: [&str; 4] = ["abi.h", "comparison.h", "scout/abi.h", "static/mapping.h"];

/// Sizes, which the model adds up in 64 bits.
#[derive(Debug)]
struct Bytes;

impl ParseCallbacks for Bytes {
    fn int_macro(&self, _name: &str, _value: i64) -> Option<IntKind> {
        Some(IntKind::U64)
    }
}

fn reading(headers: &[&str]) -> bindgen::Builder {
    bindgen::builder()
        .headers(headers.iter().map(|header| format!("../../runtime/{header}")))
        .generate_comments(false)
        .layout_tests(false)
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
}

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let parts = [
        ("records.rs", reading(&HEADERS).allowlist_type("kpn_.*")),
        ("constants.rs", reading(&HEADERS).allowlist_var("KPN_.*")),
        ("footprint.rs", reading(&["footprint.h"]).parse_callbacks(Box::new(Bytes))),
    ];
    for (file, part) in parts {
        let bindings = part.generate().expect("libclang reads the runtime's headers");
        bindings.write_to_file(out.join(file)).expect("OUT_DIR is writable");
    }
}
