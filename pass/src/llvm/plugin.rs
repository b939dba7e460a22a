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

/// Whether the C library that the compiler itself runs on defines `name`. LLVM lists only the
/// functions that it can optimise.
pub fn is_in_system_library(name: &str) -> bool {
    use std::ffi::{c_char, c_int, c_void};
    unsafe extern "C" {
        fn dlopen(file: *const c_char, mode: c_int) -> *mut c_void;
        fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    }
    /// `RTLD_LAZY | RTLD_NOLOAD`
    const IF_LOADED: c_int = 5;
    let name = super::c_string(name);
    [c"libc.so.6", c"libm.so.6"].iter().any(|file| unsafe {
        let library = dlopen(file.as_ptr(), IF_LOADED);
        !library.is_null() && !dlsym(library, name.as_ptr()).is_null()
    })
}
