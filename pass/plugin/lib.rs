//! The plugin for one release of LLVM: the pass, linked with that release's shim and runtimes.

use kpn_pass::Embedded;
use std::ffi::{c_char, c_void};

const RUNTIMES: &[Embedded] = include!(concat!(env!("OUT_DIR"), "/runtimes.rs"));

/// LLVM's `PassPluginLibraryInfo`.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    #[cfg(llvm = "22")]
    before_code_generation: *const c_void,
}

#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    unsafe extern "C" fn register(pass_builder: *mut c_void) {
        unsafe { kpn_pass::register(pass_builder, RUNTIMES) }
    }
    PluginInfo {
        api_version: if cfg!(llvm = "22") { 2 } else { 1 },
        name: c"kpn".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register,
        #[cfg(llvm = "22")]
        before_code_generation: std::ptr::null(),
    }
}
