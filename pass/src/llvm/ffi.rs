//! The functions of `shim/shim.cpp`. The C API's references are the C++ pointers themselves.

use super::{Severity, Stage};
use llvm_sys::prelude::{
    LLVMBasicBlockRef as Block, LLVMMetadataRef as Metadata, LLVMModuleRef as Module,
    LLVMTypeRef as Type, LLVMValueRef as Value,
};
use std::ffi::{c_char, c_void};

pub type Opaque = *mut c_void;
pub type Sink = extern "C" fn(Opaque, *const c_char, usize);

#[repr(C)]
pub struct Detail {
    pub key: *const c_char,
    pub text: *const c_char,
    pub at: Metadata,
}

unsafe extern "C" {
    pub fn kpn_register(pass_builder: Opaque, run: extern "C" fn(Module, Stage, bool) -> bool);
    pub fn kpn_options(sink: Sink, to: Opaque);
    pub fn kpn_diagnose(
        level: Severity,
        function: Value,
        at: Metadata,
        name: *const c_char,
        text: *const c_char,
        details: *const Detail,
        count: usize,
    );
    pub fn kpn_read_bitcode(beside: Module, start: *const u8, length: usize) -> Module;
    pub fn kpn_drop_module_flags(module: Module);
    pub fn kpn_add_constructor(function: Value);
    pub fn kpn_link(module: Module, library: Module) -> bool;

    pub fn kpn_opcode(value: Value, opcode: &mut super::Opcode) -> bool;
    pub fn kpn_switch_case(switch: Value, index: u32) -> Value;

    pub fn kpn_has_instruction(function: Value, operation: super::Operation, ty: Type) -> bool;
    pub fn kpn_fuses(function: Value, ty: Type) -> bool;
    pub fn kpn_orders_reductions(function: Value) -> bool;
    pub fn kpn_cycles(instruction: Value, cycles: &mut [f64; 2]);
    pub fn kpn_builtin(call: Value) -> super::Builtin;
    pub fn kpn_is_no_builtin(call: Value) -> bool;
    pub fn kpn_has_vector_variant(call: Value) -> bool;
    pub fn kpn_stage() -> Stage;
    pub fn kpn_wants_missed_remarks(module: Module) -> bool;
    pub fn kpn_later_passes(sink: Sink, to: Opaque);
    pub fn kpn_run_target_passes(function: Value, pipeline: *const c_char) -> bool;

    pub fn kpn_workshop_new() -> Opaque;
    pub fn kpn_workshop_free(workshop: Opaque);
    pub fn kpn_loop_info(workshop: Opaque, function: Value) -> Opaque;
    pub fn kpn_loop_for(info: Opaque, block: Block) -> Opaque;
    pub fn kpn_loop_parent(of: Opaque) -> Opaque;
    pub fn kpn_loop_header(of: Opaque) -> Block;
    pub fn kpn_loop_blocks(of: Opaque, count: &mut usize) -> *const Block;
    pub fn kpn_loop_contains(of: Opaque, block: Block) -> bool;
    pub fn kpn_loop_is_vectorised(of: Opaque) -> bool;
    pub fn kpn_loop_allows_reordering(of: Opaque) -> bool;
    pub fn kpn_loop_add_property(of: Opaque, name: *const c_char);
    pub fn kpn_loop_properties(of: Opaque, sink: Sink, to: Opaque);
    pub fn kpn_loop_location(of: Opaque) -> Metadata;
    pub fn kpn_dominators(workshop: Opaque, function: Value) -> Opaque;
    pub fn kpn_dominates(tree: Opaque, a: Block, b: Block) -> bool;
    pub fn kpn_immediate_dominator(tree: Opaque, block: Block) -> Block;

    pub fn kpn_evolution(workshop: Opaque, function: Value) -> Opaque;
    pub fn kpn_scev(evolution: Opaque, value: Value, scope: Opaque) -> Opaque;
    pub fn kpn_scev_minus(evolution: Opaque, a: Opaque, b: Opaque) -> Opaque;
    pub fn kpn_scev_guarded(evolution: Opaque, scev: Opaque, by: Opaque) -> Opaque;
    pub fn kpn_exit_count(evolution: Opaque, of: Opaque, exiting: Block) -> Opaque;
    pub fn kpn_most_backedges(evolution: Opaque, of: Opaque, constant: bool) -> Opaque;
    pub fn kpn_scev_bits(evolution: Opaque, scev: Opaque) -> u32;
    pub fn kpn_scev_range(evolution: Opaque, scev: Opaque, signed: bool, ends: &mut [i64; 2]);
    pub fn kpn_scev_kind(scev: Opaque) -> u32;
    pub fn kpn_scev_operand(scev: Opaque, index: usize) -> Opaque;
    pub fn kpn_scev_value(scev: Opaque) -> Value;
    pub fn kpn_scev_loop(scev: Opaque) -> Opaque;
    pub fn kpn_scev_no_wrap(scev: Opaque, signed: bool) -> bool;
    pub fn kpn_scev_expand(evolution: Opaque, scev: Opaque, before: Value) -> Value;

    pub fn kpn_fold(instruction: Value, operands: *const Value) -> Value;
    pub fn kpn_constant_at(pointer: Value, offset: i64, ty: Type) -> Value;
    pub fn kpn_may_return_twice(call: Value) -> bool;
    pub fn kpn_by_value_type(call: Value, index: u32) -> Type;
    pub fn kpn_is_position_independent_executable(module: Module) -> bool;
    pub fn kpn_is_speculatable(instruction: Value) -> bool;
    pub fn kpn_has_side_effects(instruction: Value) -> bool;
    pub fn kpn_may_be_captured(pointer: Value) -> bool;
    pub fn kpn_is_interposable(global: Value) -> bool;
    pub fn kpn_is_preemptible(global: Value) -> bool;
    pub fn kpn_is_inline_viable(function: Value) -> bool;
    pub fn kpn_constant_string(pointer: Value, sink: Sink, to: Opaque) -> bool;

    pub fn kpn_run_passes(function: Value, pipeline: *const c_char) -> bool;
    pub fn kpn_is_broken(function: Value, sink: Sink, to: Opaque) -> bool;
    pub fn kpn_clone_function(function: Value) -> Value;
    pub fn kpn_clone_with_pointer(function: Value) -> Value;
    pub fn kpn_replace_with_pointer(call: Value, copy: Value, last: Value) -> Value;
    pub fn kpn_take_body(function: Value, copy: Value);
    pub fn kpn_drop_unreachable(function: Value);
    pub fn kpn_strip_debug_information(function: Value);
    pub fn kpn_gut(function: Value);
    pub fn kpn_inline(call: Value) -> bool;
    pub fn kpn_split_before(instruction: Value) -> Block;
    pub fn kpn_change_to_call(invoke: Value);
    pub fn kpn_merge_into_predecessor(block: Block);
    pub fn kpn_move_before(instruction: Value, before: Value);
    pub fn kpn_mark_unlikely(branch: Value);
    pub fn kpn_first_location(function: Value) -> Metadata;
    pub fn kpn_is_twin(a: Value, b: Value) -> bool;
    pub fn kpn_intersect_flags(instruction: Value, other: Value);
    pub fn kpn_drop_assumptions(instruction: Value);
    pub fn kpn_speculate(instruction: Value);
    pub fn kpn_drop_overflow_flags(instruction: Value);
    pub fn kpn_set_incoming_block(phi: Value, index: u32, block: Block);
    pub fn kpn_remove_incoming(phi: Value, index: u32);
    pub fn kpn_copy_function_attributes(to: Value, from: Value);
    pub fn kpn_take_callee_type(call: Value);
    pub fn kpn_set_range(argument: Value, low: i64, high: i64);

    pub fn kpn_variable_name(value: Value, sink: Sink, to: Opaque);
    pub fn kpn_variable_owner(value: Value, sink: Sink, to: Opaque);
    pub fn kpn_members(module: Module, sink: Sink, to: Opaque);
    pub fn kpn_subprogram_name(at: Metadata, sink: Sink, to: Opaque);
    pub fn kpn_base_name(symbol: *const c_char, sink: Sink, to: Opaque) -> bool;
    pub fn kpn_adopt_locations(function: Value, host: Value, line: u32);
}
