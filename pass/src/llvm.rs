//! Every use of LLVM's C API and of the shim, and so all of the plugin's unsafe code.
//!
//! The handles are plain copies of LLVM's pointers, because the pass treats instructions of every
//! opcode and type alike. All the unsafe blocks here rest on two rules that callers keep: a handle
//! is not used after its object is erased, and [`Analyses`] are made anew after their function
//! changes.
//!
//! This crate is compiled once for all releases of LLVM. The shim hides their differences.

mod analyses;
mod builder;
mod diagnostic;
mod ffi;
mod function;
mod metadata;
mod module;
mod plugin;
mod types;
mod value;

pub use analyses::{Analyses, Loop, Scev, ScevKind};
pub use builder::Builder;
pub use diagnostic::{Diagnostic, Location, Severity};
pub use function::{Block, Function, Operation, Place};
pub use llvm_sys::{
    LLVMIntPredicate as Predicate, LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate,
};
pub use metadata::Scalar;
pub use module::Module;
pub use plugin::{Embedded, command_line_options, is_in_system_library, register, runtimes};
pub use types::Type;
pub use value::{Builtin, Value};

use std::ffi::{CString, c_char, c_void};

/// The shim's `Stage`: where in the pipeline the plugin is running.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
#[expect(dead_code, reason = "only the shim makes these")]
pub enum Stage {
    /// Before any inlining.
    Start,
    Optimiser,
    Link,
    /// After all optimisation.
    End,
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// Copies `length` bytes that LLVM owns.
fn text(start: *const c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) })
        .into_owned()
}

/// What the source calls the function with this symbol.
pub fn source_name(symbol: &str) -> String {
    let mangled = c_string(symbol);
    match collect_text(|sink, to| unsafe { ffi::kpn_base_name(mangled.as_ptr(), sink, to) }) {
        (true, name) => name,
        (false, _) => symbol.into(),
    }
}

/// From LLVM 22 on, InstCombine writes `&s->array[i]` as a byte offset and then `i` elements.
pub fn keeps_array_types() -> bool {
    let mut version = [0; 3];
    let [major, minor, patch] = &mut version;
    unsafe { llvm_sys::core::LLVMGetVersion(major, minor, patch) };
    version[0] < 22
}

/// Calls a shim function that answers through a [`ffi::Sink`].
fn collect_text<T>(call: impl FnOnce(ffi::Sink, *mut c_void) -> T) -> (T, String) {
    extern "C" fn append(to: *mut c_void, start: *const c_char, length: usize) {
        unsafe { &mut *to.cast::<String>() }.push_str(&text(start, length));
    }
    let mut collected = String::new();
    (call(append, (&raw mut collected).cast()), collected)
}

fn non_null<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

/// Walks one of LLVM's linked lists.
fn list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    std::iter::successors(non_null(first), move |&item| non_null(unsafe { next(item) }))
}
