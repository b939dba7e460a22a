//! What a file may do to its process that rules out a runtime, and that no runtime could detect.

use crate::llvm::{Module, Value};

const PR_SET_SECCOMP: i64 = 22;
const SIGBUS: i64 = 7;
const SIGSEGV: i64 = 11;

pub fn check(module: Module) -> Result<(), &'static str> {
    if confines_itself(module) {
        return Err("this file installs a seccomp filter, which may forbid threads");
    }
    if recovers_from_faults(module) {
        return Err(
            "this file handles SIGBUS or SIGSEGV, and may jump out of an iteration that faults",
        );
    }
    Ok(())
}

/// Whether some call of `name` has these constants as its first arguments.
fn is_called(module: Module, name: &str, with: &[i64]) -> bool {
    let users = module.function(name).map(|function| function.value().users());
    users.into_iter().flatten().filter(|call| call.calls(name)).any(|call| {
        let given = call.arguments().into_iter().map(Value::as_int).take(with.len());
        given.eq(with.iter().copied().map(Some))
    })
}

/// Under seccomp, even asking whether it is on may be fatal.
fn confines_itself(module: Module) -> bool {
    let (sys_prctl, sys_seccomp) = match module.triple().split('-').next() {
        Some("x86_64" | "amd64") => (157, 317),
        _ if module.word_bits() == 32 => (172, 383),
        _ => (167, 277),
    };
    is_called(module, "seccomp_load", &[])
        || is_called(module, "prctl", &[PR_SET_SECCOMP])
        || is_called(module, "syscall", &[sys_seccomp])
        || is_called(module, "syscall", &[sys_prctl, PR_SET_SECCOMP])
}

/// The handler would run on a helper, and jump on to the caller's stack. A handler that only
/// reports a crash looks the same at run time.
fn recovers_from_faults(module: Module) -> bool {
    let handles = |name: &&str| [SIGBUS, SIGSEGV].iter().any(|&it| is_called(module, name, &[it]));
    let jumps = ["siglongjmp", "longjmp", "_longjmp", "__longjmp_chk"];
    ["sigaction", "signal", "__sysv_signal"].iter().any(handles)
        && jumps.iter().any(|name| is_called(module, name, &[]))
}
