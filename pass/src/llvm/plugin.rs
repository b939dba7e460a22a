//! The way in from `pass/plugin`, which links this crate for each release of LLVM.

use super::{Module, Stage, collect_text, ffi};
use llvm_sys::prelude::LLVMModuleRef;
use std::ffi::c_void;
use std::sync::OnceLock;

/// A runtime, as the release's own clang compiled it.
pub struct Embedded {
    pub name: &'static str,
    pub target: &'static str,
    /// Bitcode or assembly, or the package whose headers were missing.
    pub code: Result<&'static [u8], &'static str>,
    /// What assembly calls in libc, with spaces between.
    pub imports: &'static str,
}

static RUNTIMES: OnceLock<&[Embedded]> = OnceLock::new();

/// Adds the pass to the compiler's pipelines.
///
/// # Safety
///
/// `pass_builder` is a `PassBuilder` of the release that the shim was compiled for.
pub unsafe fn register(pass_builder: *mut c_void, runtimes: &'static [Embedded]) {
    extern "C" fn run(module: LLVMModuleRef, stage: Stage, optimising: bool) -> bool {
        crate::run(Module(module), stage, optimising)
    }
    RUNTIMES.get_or_init(|| runtimes);
    unsafe { ffi::kpn_register(pass_builder, run) }
}

pub fn runtimes() -> &'static [Embedded] {
    RUNTIMES.get().expect("the pass is registered")
}

/// The values of LLVM's option `-kpn-options`, each after a space.
pub fn command_line_options() -> String {
    collect_text(|sink, to| unsafe { ffi::kpn_options(sink, to) }).1
}
