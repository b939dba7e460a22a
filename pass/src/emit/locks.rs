//! Spares the program the locks that libc takes once a process has had a thread, for as long as all
//! other threads are helpers. This runs last, so that every analysis sees libc's own calls.

use super::abi;
use super::runtime;
use crate::llvm::{Block, Builder, Function, Module, Opcode, Predicate, Value};
use crate::program::libc;

const CALLS: [(&str, u32); abi::KPN_CALLS as usize] = [
    ("getc", abi::KPN_CALL_getc),
    ("fgetc", abi::KPN_CALL_fgetc),
    ("getchar", abi::KPN_CALL_getchar),
    ("putc", abi::KPN_CALL_putc),
    ("fputc", abi::KPN_CALL_fputc),
    ("putchar", abi::KPN_CALL_putchar),
    ("feof", abi::KPN_CALL_feof),
    ("fread", abi::KPN_CALL_fread),
    ("fwrite", abi::KPN_CALL_fwrite),
];

/// The place of a call of libc in `kpn1_calls`.
fn place_of(call: Value) -> Option<usize> {
    let (_, place) = CALLS.iter().find(|(name, _)| call.calls(name))?;
    libc::lookup(call).filter(|_| !call.called().is_definitive()).map(|_| *place as usize)
}

/// C++'s library asks this whether its reference counts have to be atomic.
pub fn tests_for_threads(load: Value) -> bool {
    load.is(Opcode::LLVMLoad)
        && load
            .address()
            .is_some_and(|it| it.is_variable() && it.name() == "__libc_single_threaded")
        && load.ty().int_bits() == Some(8)
}

/// The block that such a load ends, and where that leads without threads and with them. A load
/// with other uses is left alone, as they have to agree with the branch.
fn ways_of(load: Value) -> Option<[Block; 3]> {
    let from = load.block().filter(|_| tests_for_threads(load))?;
    let [test] = load.users()[..] else { return None };
    let when_alone = match test.predicate().filter(|_| test.operand(1).is_zero())? {
        Predicate::LLVMIntEQ => 1,
        Predicate::LLVMIntNE => 0,
        _ => return None,
    };
    (test.users() == [from.terminator()] && from.terminator().is(Opcode::LLVMBr)).then_some(())?;
    let [plain, atomic] = [when_alone, 1 - when_alone].map(|it| from.successors()[it]);
    (plain != atomic).then_some([from, plain, atomic])
}

pub fn can_avoid(instruction: Value) -> bool {
    place_of(instruction).is_some() || ways_of(instruction).is_some()
}

/// Returns whether the module changed. One with no network is left as it is.
pub fn avoid(module: Module) -> bool {
    let variables =
        ["kpn1_calls", "kpn1_company"].map(|it| runtime::assembled_variable(module, it));
    let [Some(calls), Some(company)] = variables else { return false };
    let all: Vec<Value> = module.functions().into_iter().flat_map(Function::instructions).collect();
    for instruction in all {
        if let Some(place) = place_of(instruction) {
            let builder = Builder::before(instruction);
            let callee = builder.load(module.pointer(), abi::field(&builder, calls, place));
            instruction.set_called_value(callee.relaxed());
        } else if let Some(ways) = ways_of(instruction) {
            hide_helpers(ways, company);
        }
    }
    true
}

/// Adds a second test on the way to the atomic code, so that a process with no threads pays nothing.
fn hide_helpers([from, plain, atomic]: [Block; 3], company: Value) {
    let second = from.split_edge(atomic);
    second.terminator().erase();
    let builder = Builder::at_end(second);
    let (pointer, count) = (builder.module.pointer(), builder.module.int(32));
    let field = |ty, index| builder.load(ty, abi::field(&builder, company, index)).relaxed();
    let threads = field(pointer, abi::word!(kpn_company.threads_between_runs));
    let threads = builder.load(count, threads).acquiring();
    let own = field(count, abi::word!(kpn_company.own));
    builder.branch(builder.compare(Predicate::LLVMIntEQ, threads, own), plain, atomic);
    for phi in plain.phis() {
        phi.add_incoming(phi.incoming_from(from).expect("a way in"), second);
    }
}
