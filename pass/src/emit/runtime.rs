//! The runtimes that `build.rs` embeds, and the choice of one for a module.
//!
//! A program keeps one copy of the runtime, from any of its files. So the runtime stays compiled
//! for its target's least processor, whatever `-march` or `-mcpu` a file has. It has no module
//! flags: the file's own set the relocation model and the ABI. Where it can, a file takes it as
//! assembly, which needs a fraction of the time that bitcode does.

mod process;

use crate::edit::GENERATED;
use crate::llvm::{self, Embedded, Function, Module, Place, Value};
use crate::options::Options;
use std::hash::{DefaultHasher, Hasher};

/// What a statically mapped network calls under the prefix `kpn1_static_`.
const STATIC_ENTRIES: [&str; 2] = ["ask", "run"];
/// What emitted code calls, and the port's function for it on bare metal.
const PORTED: [(&str, &str); 2] =
    [("__errno_location", "kpn_port_errno"), ("kpn1_readable", "kpn_port_readable")];
/// What `build.rs` ends the shared names of an assembled runtime in.
const PLACE_OF_SIGNATURE: &str = "KPN_SIGNATURE";

pub struct Runtime {
    code: &'static [u8],
    /// Of assembly.
    imports: Option<&'static str>,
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
        let reserved = features.iter().filter(|feature| feature.starts_with("+reserve-"));
        let reserved: Vec<String> = reserved.map(|it| it.to_string()).collect();
        let is_assembled = can_assemble(module, target, &features)
            && !module.is_for_later_link()
            && reserved.is_empty()
            && options.cores.is_none()
            && !(options.instruments() || options.audit || options.compare || checks_races(module));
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
        let imports = is_assembled.then_some(embedded.imports);
        Ok(Self { code, imports, processor, arena_bytes: None, reserved })
    }

    /// It finds its shadow at a fixed distance below the program, and its flags in the executable.
    pub fn of_scout(module: Module) -> Option<Self> {
        let target = target_of(&module.triple(), &[]);
        let is_it = |it: &&Embedded| it.name == "scout" && Some(it.target) == target;
        let embedded = llvm::runtimes().iter().find(is_it)?;
        let runtime = Self {
            code: embedded.code.ok()?,
            imports: Some(embedded.imports),
            processor: None,
            arena_bytes: None,
            reserved: Vec::new(),
        };
        module.is_position_independent_executable().then_some(runtime)
    }

    pub fn is_bare_metal(&self) -> bool {
        self.processor.is_some()
    }

    /// Whether the file's own calls will go through `kpn1_calls`.
    pub fn has_wrappers(&self) -> bool {
        self.imports.is_some()
    }

    pub fn reserve(&mut self, arena_bytes: u64) {
        self.arena_bytes = self.arena_bytes.max(Some(arena_bytes));
    }

    pub fn link(&self, module: Module) -> Result<(), String> {
        if let Some(imports) = self.imports {
            add_assembly(module, self.code, imports);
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

/// The assembler has the file's own processor, and at a link no extensions at all.
fn can_assemble(module: Module, target: Option<&str>, features: &[&str]) -> bool {
    let needed = match target {
        Some("x86_64-linux-gnu") => return true,
        Some("aarch64-linux-gnu") => &["+fp-armv8", "+neon"][..],
        Some("arm-linux-gnueabihf") => &["+vfp3d16", "+fp64"],
        _ => &[],
    };
    !module.is_whole_program()
        && !module.has_assembly()
        && needed.iter().all(|it| features.contains(it))
}

fn add_assembly(module: Module, code: &[u8], imports: &str) {
    // The assembler would take the file's own `static` namesake for libc's.
    let namesakes = imports
        .split(' ')
        .filter_map(|name| module.function(name).map(Function::value).or(module.variable(name)));
    namesakes.filter(|it| it.is_local()).for_each(|it| it.rename(&format!("{}.own", it.name())));
    let (text, signature) = (String::from_utf8_lossy(code), signature(code));
    // The text hides them. Saying so again after Thumb code would make them Thumb functions.
    let called = module.functions().into_iter().filter(|&it| is_of_runtime(it) && !it.has_body());
    for function in called.map(Function::value) {
        if text.contains(&format!("{}.{PLACE_OF_SIGNATURE}", function.name())) {
            function.rename(&format!("{}.{signature}", function.name()));
        }
    }
    module.add_assembly(text.replace(PLACE_OF_SIGNATURE, &signature).as_bytes());
}

/// `None` unless the module has the assembled runtime for networks.
pub fn assembled_variable(module: Module, name: &str) -> Option<Value> {
    let mut called = module.functions().into_iter().filter(|it| !it.has_body());
    let signature = called.find_map(|it| Some(it.name().strip_prefix("kpn1_ask.")?.to_owned()))?;
    Some(module.declare_variable(&format!("{name}.{signature}"), module.word()).hidden())
}

fn is_of_runtime(function: Function) -> bool {
    function.value().name_starts_with("kpn1_")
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
pub fn board_of(triple: &str) -> Option<(&'static str, Option<&'static str>)> {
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
    // One runtime serves glibc and musl. Some distributions' triples end in `linux`.
    let ends_in = |endings: &[&str]| endings.iter().any(|it| rest.ends_with(it));
    let is_linux = ends_in(&["linux-gnu", "linux-musl", "linux"]);
    match architecture {
        "x86_64" | "amd64" if is_linux => Some("x86_64-linux-gnu"),
        "aarch64" | "arm64" if is_linux => Some("aarch64-linux-gnu"),
        "riscv64" if is_linux && has(&["+m", "+a", "+f", "+d", "+c"]) => Some("riscv64-linux-gnu"),
        _ if ends_in(&["linux-gnueabihf", "linux-musleabihf"]) && runs_armv7_a(architecture) => {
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
            ("x86_64-alpine-linux-musl", "x86_64-linux-gnu"),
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
            "x86_64-unknown-linux-uclibc",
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
