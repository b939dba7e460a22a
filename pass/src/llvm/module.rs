//! The module that clang lends to the pass.

use super::{Function, Type, Value, c_string, collect_text, ffi, list, non_null};
use llvm_sys::comdat::{LLVMGetOrInsertComdat, LLVMSetComdat};
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};
use llvm_sys::target::{LLVMGetModuleDataLayout, LLVMSetModuleDataLayout};
use llvm_sys::{LLVMLinkage, core::*};
use std::ffi::CStr;

#[derive(Clone, Copy)]
pub struct Module(pub(super) LLVMModuleRef);

impl Module {
    pub(super) fn context(self) -> LLVMContextRef {
        unsafe { LLVMGetModuleContext(self.0) }
    }

    pub fn triple(self) -> String {
        unsafe { CStr::from_ptr(LLVMGetTarget(self.0)) }.to_string_lossy().into_owned()
    }

    /// Without its folders.
    pub fn source_name(self) -> String {
        let mut length = 0;
        let path = super::text(unsafe { LLVMGetSourceFileName(self.0, &mut length) }, length);
        path.rsplit('/').next().unwrap_or_default().into()
    }

    /// `STRUCTURE.MEMBER` and its offset, for all that the debug information has.
    pub fn members(self) -> Vec<(String, u64)> {
        let ((), list) = collect_text(|sink, to| unsafe { ffi::kpn_members(self.0, sink, to) });
        let member = |line: &str| {
            let (name, offset) = line.rsplit_once(' ')?;
            Some((name.into(), offset.parse().ok()?))
        };
        list.lines().filter_map(member).collect()
    }

    /// The address of a C string.
    pub fn add_text(self, text: &str) -> Value {
        let (start, length) = (text.as_ptr().cast(), text.len());
        let bytes = unsafe { LLVMConstStringInContext2(self.context(), start, length, 0) };
        self.add_variable("kpn.text", Value(bytes)).read_only_if(true)
    }

    /// Whether the linker has put it together. LLVM's inliner has then yet to run on it.
    pub fn is_whole_program(self) -> bool {
        unsafe { ffi::kpn_stage() == super::Stage::Link }
    }

    /// Whether they are shown, or go into an optimisation record.
    pub fn wants_missed_remarks(self) -> bool {
        unsafe { ffi::kpn_wants_missed_remarks(self.0) }
    }

    /// Whether it is bitcode for link-time optimisation, which clang marks with this flag.
    pub fn is_for_later_link(self) -> bool {
        let flag = "EnableSplitLTOUnit";
        let value = unsafe { LLVMGetModuleFlag(self.0, flag.as_ptr().cast(), flag.len()) };
        !value.is_null() && !self.is_whole_program()
    }

    pub fn is_position_independent_executable(self) -> bool {
        unsafe { ffi::kpn_is_position_independent_executable(self.0) }
    }

    /// If the compiler will run a pass of this class on it, that pass's options, such as `<a;no-b>`.
    pub fn later_pass(self, class: &str) -> Option<String> {
        let ((), passes) = collect_text(|sink, to| unsafe { ffi::kpn_later_passes(sink, to) });
        passes.split([',', '(', ')']).find_map(|pass| pass.strip_prefix(class)).map(String::from)
    }

    pub fn functions(self) -> Vec<Function> {
        list(unsafe { LLVMGetFirstFunction(self.0) }, LLVMGetNextFunction).map(Function).collect()
    }

    pub fn variables(self) -> Vec<Value> {
        list(unsafe { LLVMGetFirstGlobal(self.0) }, LLVMGetNextGlobal).map(Value).collect()
    }

    pub fn aliases(self) -> Vec<Value> {
        let aliases = list(unsafe { LLVMGetFirstGlobalAlias(self.0) }, LLVMGetNextGlobalAlias);
        aliases
            .chain(list(unsafe { LLVMGetFirstGlobalIFunc(self.0) }, LLVMGetNextGlobalIFunc))
            .map(Value)
            .collect()
    }

    pub fn function(self, name: &str) -> Option<Function> {
        non_null(unsafe { LLVMGetNamedFunction(self.0, c_string(name).as_ptr()) }).map(Function)
    }

    pub fn variable(self, name: &str) -> Option<Value> {
        non_null(unsafe { LLVMGetNamedGlobal(self.0, c_string(name).as_ptr()) }).map(Value)
    }

    pub fn declare(self, name: &str, ty: Type) -> Function {
        self.function(name).unwrap_or_else(|| {
            Function(unsafe { LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0) })
        })
    }

    pub fn intrinsic(self, name: &str, overloads: &[Type]) -> Function {
        let mut overloads: Vec<_> = overloads.iter().map(|ty| ty.0).collect();
        let id = unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) };
        assert_ne!(id, 0, "no intrinsic {name}");
        Function(unsafe {
            LLVMGetIntrinsicDeclaration(self.0, id, overloads.as_mut_ptr(), overloads.len())
        })
    }

    /// A function that only this module sees. LLVM makes the name unique.
    pub fn add_function(self, name: &str, ty: Type) -> Function {
        let function = unsafe { LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0) };
        unsafe { LLVMSetLinkage(function, LLVMLinkage::LLVMInternalLinkage) };
        Function(function)
    }

    /// A variable that only this module sees.
    pub fn add_variable(self, name: &str, initializer: Value) -> Value {
        let variable =
            unsafe { LLVMAddGlobal(self.0, initializer.ty().0, c_string(name).as_ptr()) };
        unsafe { LLVMSetInitializer(variable, initializer.0) };
        unsafe { LLVMSetLinkage(variable, LLVMLinkage::LLVMInternalLinkage) };
        Value(variable)
    }

    /// Zeros that all files of a program share, as many as any of them asks for.
    pub fn add_common_bytes(self, name: &str, bytes: u64) -> Value {
        let variable = self.add_variable(name, self.int(8).array(bytes).zero());
        unsafe { LLVMSetLinkage(variable.0, LLVMLinkage::LLVMCommonLinkage) };
        variable.hidden()
    }

    /// A variable of libc.
    pub fn declare_variable(self, name: &str, ty: Type) -> Value {
        self.variable(name).unwrap_or_else(|| {
            Value(unsafe { LLVMAddGlobal(self.0, ty.0, c_string(name).as_ptr()) })
        })
    }

    /// Links in what this module uses of a library, such that a program ends up with one hidden
    /// copy of it. `prepare` sees each of the library's functions first.
    pub fn link_library(self, bitcode: &[u8], prepare: impl Fn(Function)) -> Result<(), String> {
        let library = unsafe { ffi::kpn_read_bitcode(self.0, bitcode.as_ptr(), bitcode.len()) };
        let view = Module(non_null(library).ok_or("its bitcode cannot be read")?);
        unsafe {
            LLVMSetTarget(view.0, LLVMGetTarget(self.0));
            LLVMSetModuleDataLayout(view.0, LLVMGetModuleDataLayout(self.0));
        }
        unsafe { ffi::kpn_drop_module_flags(view.0) };
        view.functions().into_iter().filter(|function| function.has_body()).for_each(prepare);
        let globals = view.functions().into_iter().map(Function::value).chain(view.variables());
        for global in globals.filter(|global| {
            global.is_definitive() && !global.is_local() && !global.name().starts_with("llvm.")
        }) {
            global.hidden();
            unsafe {
                LLVMSetLinkage(global.0, LLVMLinkage::LLVMLinkOnceODRLinkage);
                LLVMSetComdat(
                    global.0,
                    LLVMGetOrInsertComdat(view.0, c_string(&global.name()).as_ptr()),
                );
            }
        }
        unsafe { ffi::kpn_link(self.0, view.0) }
            .then_some(())
            .ok_or_else(|| "the linker rejected it".into())
    }

    pub fn has_assembly(self) -> bool {
        let mut length = 0;
        unsafe { LLVMGetModuleInlineAsm(self.0, &mut length) };
        length > 0
    }

    pub fn add_assembly(self, text: &[u8]) {
        unsafe { LLVMAppendModuleInlineAsm(self.0, text.as_ptr().cast(), text.len()) }
    }

    /// Renames a definition of which the linker keeps one copy, and leaves anything else alone.
    pub fn rename_shared(self, global: Value, name: &str) {
        match unsafe { LLVMGetLinkage(global.0) } {
            LLVMLinkage::LLVMLinkOnceODRLinkage => unsafe {
                LLVMSetComdat(global.0, LLVMGetOrInsertComdat(self.0, c_string(name).as_ptr()))
            },
            LLVMLinkage::LLVMCommonLinkage => {}
            _ => return,
        }
        global.rename(name);
    }
}
