//! Places in the source, and messages about them.

use super::{Function, c_string, ffi, non_null, text};
use llvm_sys::{debuginfo::*, prelude::LLVMMetadataRef};
use std::ffi::CStr;
use std::path::PathBuf;

/// The shim's `Severity`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub enum Severity {
    Passed,
    Missed,
    Analysis,
    Warning,
    Error,
}

/// A remark, a warning or an error.
pub struct Diagnostic {
    pub severity: Severity,
    /// It must have a body.
    pub function: Function,
    pub at: Option<Location>,
    pub name: &'static CStr,
    pub text: String,
    /// Keys and values that only optimisation records show.
    pub details: Vec<(&'static CStr, String, Option<Location>)>,
}

impl Diagnostic {
    /// About the whole module, of which `function` is a part.
    pub fn general(
        severity: Severity,
        function: Function,
        name: &'static CStr,
        text: String,
    ) -> Self {
        Self { severity, function, at: None, name, text, details: Vec::new() }
    }

    pub fn send(&self) {
        let raw = |at: Option<Location>| at.map_or(std::ptr::null_mut(), |location| location.0);
        let texts: Vec<_> = self.details.iter().map(|(_, text, _)| c_string(text)).collect();
        let details: Vec<_> = self
            .details
            .iter()
            .zip(&texts)
            .map(|((key, _, at), text)| ffi::Detail {
                key: key.as_ptr(),
                text: text.as_ptr(),
                at: raw(*at),
            })
            .collect();
        let (name, text) = (self.name.as_ptr(), c_string(&self.text));
        unsafe {
            ffi::kpn_diagnose(
                self.severity,
                self.function.0,
                raw(self.at),
                name,
                text.as_ptr(),
                details.as_ptr(),
                details.len(),
            )
        }
    }
}

/// A place in the source. It lives as long as the module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location(pub(super) LLVMMetadataRef);

impl Location {
    pub fn line(self) -> u32 {
        unsafe { LLVMDILocationGetLine(self.0) }
    }

    pub fn column(self) -> u32 {
        unsafe { LLVMDILocationGetColumn(self.0) }
    }

    /// The file, line and column, which all copies of some code share.
    pub fn point(self) -> (PathBuf, u32, u32) {
        (self.file(), self.line(), self.column())
    }

    /// The call whose inlining brought this code here.
    pub fn inlined_at(self) -> Option<Location> {
        non_null(unsafe { LLVMDILocationGetInlinedAt(self.0) }).map(Location)
    }

    pub fn file(self) -> PathBuf {
        let Some(file) = non_null(unsafe { LLVMDIScopeGetFile(LLVMDILocationGetScope(self.0)) })
        else {
            return PathBuf::new();
        };
        let part = |get: unsafe extern "C" fn(_, *mut u32) -> _| {
            let mut length = 0;
            text(unsafe { get(file, &mut length) }, length as usize)
        };
        PathBuf::from(part(LLVMDIFileGetDirectory)).join(part(LLVMDIFileGetFilename))
    }

    pub fn is_in_standard_header(self) -> bool {
        self.file().components().any(|part| part.as_os_str() == "c++")
    }

    /// The function in whose text it lies, which inlining does not change.
    pub fn subprogram_name(self) -> String {
        super::collect_text(|sink, to| unsafe { ffi::kpn_subprogram_name(self.0, sink, to) }).1
    }
}
