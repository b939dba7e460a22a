//! The runtimes that `build.rs` embeds, and the choice of one for a module.
//!
//! A program keeps one copy of the runtime, from any of its files. So the runtime stays compiled
//! for its target's least processor, whatever `-march` or `-mcpu` a file has. It has no module
//! flags: the file's own set the relocation model and the ABI.

mod process;

use crate::edit::GENERATED;
use crate::llvm::{self, Embedded, Function, Module, Place, Value};
use crate::options::Options;
use std::hash::{DefaultHasher, Hasher};

/// What a statically mapped network calls under the prefix `kpn1_static_`.
const STATIC_ENTRIES: [&str; 5] = ["ask", "run", "note_errno", "journal", "replay"];
/// What emitted code calls, and the port's function for it on bare metal.
const PORTED: [(&str, &str); 2] =
    [("__errno_location", "kpn_port_errno"), ("kpn1_readable", "kpn_port_readable")];

pub struct Runtime {
    code: &'static [u8],
    is_assembled: bool,
    /// On bare metal, the file's own processor and features, as no other is known to run there.
    processor: Option<(String, String)>,
    /// The most that a statically mapped network of the file needs.
    arena_bytes: Option<u64>,
    /// The features by which the file keeps registers to itself, as with `-ffixed-x18`.
    reserved: Vec<String>,
}

impl Runtime {
    /// The runtime for the module's target, or why there is none.
    pub fn find(module: Module, options: &Options) -> Result<Self, String> {
        let first = module.functions().into_iter().find(|function| function.has_body());
        let features = first.map(|function| function.setting("target-features"));
        let features: Vec<&str> = features.iter().flat_map(|list| list.split(',')).collect();
        let board = board_of(&module.triple());
        if board.is_some() && options.cores.is_none() {
            return Err("on bare metal kpn needs --cores=N".into());
        }
        if board.is_none() && !options.instruments() {
            process::check(module)?;
        }
        let target = board.map(|(target, _)| target).or(target_of(&module.triple(), &features));
        let is_assembled = target == Some("x86_64-linux-gnu")
            && module.is_whole_program()
            && module.function("main").is_some_and(Function::has_body)
            && options.cores.is_none()
            && !(options.instruments() || options.audit || checks_races(module));
        let name = match board {
            _ if options.instruments() => "profile",
            _ if options.audit => "audit",
            Some(_) => "bare-metal",
            None if is_assembled => "linux-assembled",
            None => "linux",
        };

        let processor = board.zip(first).map(|((_, atomics), function)| {
            let features = features.iter().copied().chain(atomics).filter(|f| !f.is_empty());
            (function.setting("target-cpu"), features.collect::<Vec<_>>().join(","))
        });
        let embedded = llvm::runtimes()
            .iter()
            .find(|embedded| embedded.name == name && Some(embedded.target) == target)
            .ok_or("kpn has no runtime for this target")?;
        let code = embedded.code.map_err(|package| {
            format!(
                "kpn was built without its runtime for {}; install {package} and build kpn again",
                embedded.target
            )
        })?;
        let reserved = features.into_iter().filter(|feature| feature.starts_with("+reserve-"));
        Ok(Self {
            code,
            is_assembled,
            processor,
            arena_bytes: None,
            reserved: reserved.map(String::from).collect(),
        })
    }

    /// It finds its shadow at a fixed distance below the program, and its flags in the executable.
    pub fn of_scout(module: Module) -> Option<Self> {
        let target = target_of(&module.triple(), &[]);
        let is_it = |it: &&Embedded| it.name == "scout" && Some(it.target) == target;
        let code = llvm::runtimes().iter().find(is_it)?.code.ok()?;
        let runtime = Self {
            code,
            is_assembled: true,
            processor: None,
            arena_bytes: None,
            reserved: Vec::new(),
        };
        module.is_position_independent_executable().then_some(runtime)
    }

    pub fn is_bare_metal(&self) -> bool {
        self.processor.is_some()
    }

    pub fn reserve(&mut self, arena_bytes: u64) {
        self.arena_bytes = self.arena_bytes.max(Some(arena_bytes));
    }

    pub fn link(&self, module: Module) -> Result<(), String> {
        if self.is_assembled {
            module.add_assembly(self.code);
            return Ok(());
        }
        let rename = |from: &str, to: &str| {
            module.function(from).filter(|f| !f.has_body()).inspect(|f| f.value().rename(to));
        };
        if let Some(bytes) = self.arena_bytes {
            module.add_common_bytes("kpn1_static_arena", bytes).aligned(64);
            // Its batches and window are fixed, so it has no use for measurements.
            let notes = module.function("kpn1_note_allocation").map(|f| f.value().users());
            notes.into_iter().flatten().for_each(Value::erase);
            for entry in STATIC_ENTRIES {
                rename(&format!("kpn1_{entry}"), &format!("kpn1_static_{entry}"));
            }
        }
        PORTED.iter().filter(|_| self.is_bare_metal()).for_each(|(from, to)| rename(from, to));
        let checks_races = checks_races(module);
        module.link_library(self.code, |function| {
            function.set(GENERATED, "yes");
            if checks_races {
                function.add(Place::Whole, "sanitize_thread", 0);
            }
            if let Some((cpu, features)) = &self.processor {
                function.set("target-cpu", cpu);
                function.set("target-features", features);
            } else {
                // It is optimised already, and a second time would add most of a second to the file.
                for name in ["alwaysinline", "optsize", "minsize"] {
                    function.remove(Place::Whole, name);
                }
                ["noinline", "optnone"].iter().for_each(|name| function.add(Place::Whole, name, 0));
            }
            for register in &self.reserved {
                let features = function.setting("target-features");
                function.set("target-features", &format!("{features},{register}"));
            }
        })?;
        sign(module, self.code);
        Ok(())
    }
}

/// ThreadSanitizer has to see the runtime's plain accesses too.
fn checks_races(module: Module) -> bool {
    module.functions().iter().any(|function| function.has(Place::Whole, "sanitize_thread"))
}

/// Ends the runtime's symbols in a digest of its code. The linker picks each symbol by itself, so
/// it would otherwise mix the functions and data of two versions of kpn.
fn sign(module: Module, bitcode: &[u8]) {
    let globals = module.functions().into_iter().map(Function::value).chain(module.variables());
    let is_ours = |name: &str| name.starts_with("kpn1_") || name.starts_with("kpn_port_");
    let named = globals.map(|global| (global.name(), global)).filter(|(name, _)| is_ours(name));
    let (signed, fresh): (Vec<_>, Vec<_>) = named.partition(|(name, _)| name.contains('.'));
    // Under LTO, the module may hold a runtime from an earlier run of the pass.
    let mut signature = signature(bitcode);
    while signed.iter().any(|(name, _)| name.ends_with(&signature)) {
        signature.push('x');
    }
    for (name, global) in fresh {
        module.rename_shared(global, &format!("{name}.{signature}"));
    }
}

fn signature(bitcode: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(bitcode);
    format!("{:012x}", hasher.finish() >> 16)
}

/// The bare-metal target of `build.rs`, and the feature by which LLVM loads and stores atomic words
/// without a library, even on a processor that has no atomic instructions.
fn board_of(triple: &str) -> Option<(&'static str, Option<&'static str>)> {
    let parts: Vec<&str> = triple.split('-').collect();
    let [architecture, _, "none" | "unknown", "elf" | "eabi" | "eabihf"] = parts[..] else {
        return None;
    };
    match architecture {
        "riscv32" => Some(("riscv32-unknown-elf", Some("+forced-atomics"))),
        "riscv64" => Some(("riscv64-unknown-elf", Some("+forced-atomics"))),
        "aarch64" => Some(("aarch64-none-elf", None)),
        _ => ["armv", "thumbv"]
            .iter()
            .any(|family| architecture.starts_with(family))
            .then_some(("armv7m-none-eabi", Some("+atomics-32"))),
    }
}

/// The target of `build.rs` whose code runs wherever code for this triple and these features does.
fn target_of(triple: &str, features: &[&str]) -> Option<&'static str> {
    let (architecture, rest) = triple.split_once('-')?;
    let has = |needed: &[&str]| needed.iter().all(|feature| features.contains(feature));
    // Some distributions' triples end in `linux`, and mean glibc.
    let is_gnu = rest.ends_with("linux-gnu") || rest.ends_with("linux");
    match architecture {
        "x86_64" | "amd64" if is_gnu => Some("x86_64-linux-gnu"),
        "aarch64" | "arm64" if is_gnu => Some("aarch64-linux-gnu"),
        "riscv64" if is_gnu && has(&["+m", "+a", "+f", "+d", "+c"]) => Some("riscv64-linux-gnu"),
        _ if rest.ends_with("linux-gnueabihf") && runs_armv7_a(architecture) => {
            Some("arm-linux-gnueabihf")
        }
        _ => None,
    }
}

/// Clang writes `-march`, `-mcpu` and `-mthumb` into the triple, as in `thumbv8.2a` or `armv7r`.
fn runs_armv7_a(architecture: &str) -> bool {
    let version = architecture.strip_prefix("armv").or(architecture.strip_prefix("thumbv"));
    version.is_some_and(|version| {
        version.starts_with(['7', '8', '9']) && !version.contains(['m', 'r'])
    })
}

#[cfg(test)]
mod tests {
    use super::target_of;

    #[test]
    fn spellings_of_a_target_share_its_runtime() {
        for (triple, target) in [
            ("x86_64-pc-linux-gnu", "x86_64-linux-gnu"),
            ("x86_64-redhat-linux", "x86_64-linux-gnu"),
            ("arm64-unknown-linux-gnu", "aarch64-linux-gnu"),
            ("armv7-unknown-linux-gnueabihf", "arm-linux-gnueabihf"),
            ("thumbv8.2a-unknown-linux-gnueabihf", "arm-linux-gnueabihf"),
        ] {
            assert_eq!(target_of(triple, &[]), Some(target), "{triple}");
        }
    }

    #[test]
    fn other_abis_and_lesser_processors_have_none() {
        for triple in [
            "x86_64-unknown-linux-gnux32",
            "x86_64-unknown-linux-musl",
            "aarch64_be-unknown-linux-gnu",
            "aarch64-unknown-linux-gnu_ilp32",
            "aarch64-unknown-linux-android21",
            "armv6kz-unknown-linux-gnueabihf",
            "armebv7-unknown-linux-gnueabihf",
            "thumbv7em-unknown-linux-gnueabihf",
            "armv7-unknown-linux-gnueabi",
            "riscv64-unknown-linux-gnu",
        ] {
            assert_eq!(target_of(triple, &["+m", "+a", "+c"]), None, "{triple}");
        }
    }
}
