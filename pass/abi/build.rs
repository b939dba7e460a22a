use std::{env, path::PathBuf};

const HEADERS: [&str; 5] =
    ["abi.h", "comparison.h", "footprint.h", "scout/abi.h", "static/mapping.h"];

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let all = bindgen::builder()
        .headers(HEADERS.map(|header| format!("../../runtime/{header}")))
        .generate_comments(false)
        .layout_tests(false)
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()));
    let parts = [
        ("records.rs", all.clone().allowlist_type("kpn_.*")),
        ("constants.rs", all.allowlist_var("KPN_.*")),
    ];
    for (file, part) in parts {
        let bindings = part.generate().expect("libclang reads the runtime's headers");
        bindings.write_to_file(out.join(file)).expect("OUT_DIR is writable");
    }
}
