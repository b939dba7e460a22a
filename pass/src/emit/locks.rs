//! Spares the program the locks that libc takes once a process has had a thread, for as long as all
//! other threads are helpers. This runs last, so that every analysis sees libc's own calls.

use super::abi;
use super::runtime;
use crate::llvm::{Builder, Function, Module, Opcode, Predicate, Value};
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

/// The atomic sum that such a load leads to if there are threads, with nothing else on the way.
fn sum_behind(load: Value) -> Option<Value> {
    let from = load.block().filter(|_| tests_for_threads(load))?;
    let [test] = load.users()[..] else { return None };
    let with_threads = match test.predicate().filter(|_| test.operand(1).is_zero())? {
        Predicate::LLVMIntEQ => 0,
        Predicate::LLVMIntNE => 1,
        _ => return None,
    };
    (test.users() == [from.terminator()] && from.terminator().is(Opcode::LLVMBr)).then_some(())?;
    let atomic = Some(from.successors()[with_threads]).filter(|it| it.predecessors() == [from])?;
    atomic
        .instructions()
        .into_iter()
        .find(|it| it.has_side_effects())
        .filter(|it| it.is_atomic_sum())
}

pub fn can_avoid(instruction: Value) -> bool {
    place_of(instruction).is_some() || sum_behind(instruction).is_some()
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
        } else if let Some(sum) = sum_behind(instruction) {
            hide_helpers(sum, company);
        }
    }
    true
}

/// Makes `sum` a plain one while all other threads are helpers. The program's own plain path would
/// not do: it may use a count that was loaded before the test, by when a thread can have changed it
/// and ended.
fn hide_helpers(sum: Value, company: Value) {
    let before = sum.block().expect("an instruction");
    let atomic = sum.split_before();
    let after = sum.next().expect("no terminator").split_before();
    before.terminator().erase();
    let builder = Builder::at_end(before);
    let (pointer, count) = (builder.module.pointer(), builder.module.int(32));
    let field = |ty, index| builder.load(ty, abi::field(&builder, company, index)).relaxed();
    let threads = field(pointer, abi::word!(kpn_company.threads_between_runs));
    let threads = builder.load(count, threads).acquiring();
    let own = field(count, abi::word!(kpn_company.own));
    let plain = builder.add_block();
    builder.branch(builder.compare(Predicate::LLVMIntEQ, threads, own), plain, atomic);

    builder.go_to(plain);
    let old = builder.load(sum.ty(), sum.operand(0));
    builder.store(builder.add(old, sum.operand(1)), sum.operand(0));
    builder.jump(after);
    let result = Builder::before(after.instructions()[0]).phi(sum.ty());
    sum.replace_uses(result);
    result.add_incoming(sum, atomic);
    result.add_incoming(old, plain);
}
