//! Functions, their attributes and their blocks.

use super::{Module, Opcode, Type, Value, c_string, collect_text, ffi, list, non_null, text};
use llvm_sys::prelude::{LLVMAttributeRef, LLVMBasicBlockRef, LLVMContextRef, LLVMValueRef};
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, LLVMLinkage, core::*};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Function(pub(super) LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

/// What an attribute is attached to.
#[derive(Clone, Copy)]
pub enum Place {
    Whole,
    Result,
    Parameter(u32),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Place::Whole => LLVMAttributeFunctionIndex,
            Place::Result => LLVMAttributeReturnIndex,
            Place::Parameter(index) => index + 1,
        }
    }
}

/// Names are LLVM 19's. Later releases write `nocapture` as `captures(none)`, whose value is 0.
fn attribute_kind(name: &str) -> u32 {
    match unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) } {
        0 if name == "nocapture" => attribute_kind("captures"),
        kind => kind,
    }
}

fn attribute(context: LLVMContextRef, name: &str, value: u64) -> LLVMAttributeRef {
    let kind = attribute_kind(name);
    assert_ne!(kind, 0, "no attribute {name}");
    unsafe { LLVMCreateEnumAttribute(context, kind, value) }
}

fn setting(context: LLVMContextRef, key: &str, value: &str) -> LLVMAttributeRef {
    let [key, value] = [key, value].map(|text| (text.as_ptr().cast(), text.len() as u32));
    unsafe { LLVMCreateStringAttribute(context, key.0, key.1, value.0, value.1) }
}

fn setting_value(found: LLVMAttributeRef) -> Option<String> {
    let mut length = 0;
    let start = unsafe { LLVMGetStringAttributeValue(non_null(found)?, &mut length) };
    Some(text(start, length as usize))
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Operation {
    RealSum,
    Product,
    Quotient,
    Maximum,
}

impl Function {
    pub fn value(self) -> Value {
        Value(self.0)
    }

    pub fn name(self) -> String {
        self.value().name()
    }

    pub fn module(self) -> Module {
        Module(unsafe { LLVMGetGlobalParent(self.0) })
    }

    pub fn ty(self) -> Type {
        Type(unsafe { LLVMGlobalGetValueType(self.0) })
    }

    pub fn parameters(self) -> Vec<Value> {
        list(unsafe { LLVMGetFirstParam(self.0) }, LLVMGetNextParam).map(Value).collect()
    }

    pub fn has_body(self) -> bool {
        unsafe { LLVMIsDeclaration(self.0) == 0 }
    }

    /// Its body is only a copy, for inlining, of one that is compiled elsewhere.
    pub fn is_borrowed(self) -> bool {
        unsafe { LLVMGetLinkage(self.0) == LLVMLinkage::LLVMAvailableExternallyLinkage }
    }

    /// Whether its address is used for anything but calls.
    pub fn is_pointed_to(self) -> bool {
        let is_call =
            |user: &Value| user.callee() == Some(self) && !user.arguments().contains(&self.value());
        !self.value().users().iter().all(is_call)
    }

    pub fn blocks(self) -> Vec<Block> {
        list(unsafe { LLVMGetFirstBasicBlock(self.0) }, LLVMGetNextBasicBlock).map(Block).collect()
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    pub fn entry(self) -> Block {
        Block(unsafe { LLVMGetFirstBasicBlock(self.0) })
    }

    pub fn add_block(self) -> Block {
        Block(unsafe {
            LLVMAppendBasicBlockInContext(self.module().context(), self.0, c"".as_ptr())
        })
    }

    fn attribute(self, place: Place, name: &str) -> Option<LLVMAttributeRef> {
        non_null(unsafe {
            LLVMGetEnumAttributeAtIndex(self.0, place.index(), attribute_kind(name))
        })
    }

    pub fn has(self, place: Place, name: &str) -> bool {
        self.attribute(place, name).is_some_and(|found| {
            name != "nocapture" || unsafe { LLVMGetEnumAttributeValue(found) } == 0
        })
    }

    /// The type in an attribute such as `sret` or `byval`.
    pub fn attribute_type(self, place: Place, name: &str) -> Option<Type> {
        self.attribute(place, name)
            .map(|attribute| Type(unsafe { LLVMGetTypeAttributeValue(attribute) }))
    }

    pub fn add(self, place: Place, name: &str, value: u64) {
        unsafe {
            LLVMAddAttributeAtIndex(
                self.0,
                place.index(),
                attribute(self.module().context(), name, value),
            )
        }
    }

    pub fn remove(self, place: Place, name: &str) {
        unsafe { LLVMRemoveEnumAttributeAtIndex(self.0, place.index(), attribute_kind(name)) }
    }

    /// A string attribute, such as `target-features`; empty if there is none.
    pub fn setting(self, key: &str) -> String {
        let found = unsafe {
            LLVMGetStringAttributeAtIndex(
                self.0,
                Place::Whole.index(),
                key.as_ptr().cast(),
                key.len() as u32,
            )
        };
        setting_value(found).unwrap_or_default()
    }

    pub fn set(self, key: &str, value: &str) {
        let setting = setting(self.module().context(), key, value);
        unsafe { LLVMAddAttributeAtIndex(self.0, Place::Whole.index(), setting) }
    }

    pub fn unset(self, key: &str) {
        let (start, length) = (key.as_ptr().cast(), key.len() as u32);
        unsafe { LLVMRemoveStringAttributeAtIndex(self.0, Place::Whole.index(), start, length) }
    }

    pub fn copy_attributes(self, from: Function) {
        unsafe { ffi::kpn_copy_function_attributes(self.0, from.0) }
    }

    /// What unwinds through it.
    pub fn personality(self) -> Option<Value> {
        unsafe { (LLVMHasPersonalityFn(self.0) != 0).then(|| Value(LLVMGetPersonalityFn(self.0))) }
    }

    pub fn set_personality(self, routine: Value) {
        unsafe { LLVMSetPersonalityFn(self.0, routine.0) }
    }

    pub fn is_inline_viable(self) -> bool {
        unsafe { ffi::kpn_is_inline_viable(self.0) }
    }

    /// A copy that only this module sees.
    pub fn duplicate(self) -> Function {
        Function(unsafe { ffi::kpn_clone_function(self.0) })
    }

    /// A [duplicate](Self::duplicate) that takes one more pointer, and no variadic arguments.
    pub fn duplicate_with_pointer(self) -> Function {
        Function(unsafe { ffi::kpn_clone_with_pointer(self.0) })
    }

    /// Replaces its body with that of a [duplicate](Self::duplicate), which is erased.
    pub fn take_body(self, copy: Function) {
        unsafe { ffi::kpn_take_body(self.0, copy.0) }
    }

    pub fn run_at_start_up(self) {
        unsafe { ffi::kpn_add_constructor(self.0) }
    }

    pub fn strip_debug_information(self) {
        unsafe { ffi::kpn_strip_debug_information(self.0) }
    }

    /// Leaves it a body that is never to run.
    pub fn gut(self) {
        unsafe { ffi::kpn_gut(self.0) }
    }

    pub fn drop_unreachable_blocks(self) {
        unsafe { ffi::kpn_drop_unreachable(self.0) }
    }

    /// Prints its IR to the standard error.
    pub fn dump(self) {
        unsafe { LLVMDumpValue(self.0) }
    }

    pub fn erase(self) {
        assert!(self.value().users().is_empty(), "{} is erased while in use", self.name());
        unsafe { LLVMDeleteFunction(self.0) }
    }

    /// Panics if the function is malformed, as passes would crash on it.
    pub fn verify(self) {
        let (broken, faults) =
            collect_text(|sink, to| unsafe { ffi::kpn_is_broken(self.0, sink, to) });
        assert!(!broken, "{} is malformed: {faults}", self.name());
    }

    /// Runs passes, named as for `opt -passes`.
    pub fn optimise(self, pipeline: &str) {
        self.verify();
        assert!(
            unsafe { ffi::kpn_run_passes(self.0, c_string(pipeline).as_ptr()) },
            "no such passes: {pipeline}"
        );
    }

    /// Whether its processor does that without a call of a routine.
    pub fn has_instruction(self, operation: Operation, ty: Type) -> bool {
        unsafe { ffi::kpn_has_instruction(self.0, operation, ty.0) }
    }

    /// Whether the code generator makes one instruction of an `llvm.fmuladd` of this type in it.
    pub fn fuses(self, ty: Type) -> bool {
        unsafe { ffi::kpn_fuses(self.0, ty.0) }
    }

    /// Whether its target lets a floating-point sum be vectorised without reassociation.
    pub fn vectorises_sums_in_order(self) -> bool {
        unsafe { ffi::kpn_orders_reductions(self.0) }
    }

    /// As [`Self::optimise`], with what the compiler knows of the target and of the module.
    pub fn optimise_for_target(self, pipeline: &str) {
        assert!(
            unsafe { ffi::kpn_run_target_passes(self.0, c_string(pipeline).as_ptr()) },
            "no such passes: {pipeline}"
        );
    }

    /// Its opening line, for code that needs some place in it.
    pub fn first_location(self) -> Option<super::Location> {
        non_null(unsafe { ffi::kpn_first_location(self.0) }).map(super::Location)
    }

    /// Makes the source locations that were copied from `host` valid here.
    pub fn adopt_locations(self, host: Function, line: u32) {
        unsafe { ffi::kpn_adopt_locations(self.0, host.0, line) }
    }
}

/// Attributes of calls.
impl Value {
    pub fn add_to_call(self, place: Place, name: &str) {
        unsafe {
            LLVMAddCallSiteAttribute(
                self.0,
                place.index(),
                attribute(LLVMGetTypeContext(self.ty().0), name, 0),
            )
        }
    }

    pub(super) fn add_type_to_call(self, place: Place, name: &str, ty: Type) {
        unsafe {
            let context = LLVMGetTypeContext(ty.0);
            let attribute = LLVMCreateTypeAttribute(context, attribute_kind(name), ty.0);
            LLVMAddCallSiteAttribute(self.0, place.index(), attribute)
        }
    }

    pub fn set_on_call(self, key: &str, value: &str) {
        let setting = setting(unsafe { LLVMGetTypeContext(self.ty().0) }, key, value);
        unsafe { LLVMAddCallSiteAttribute(self.0, Place::Whole.index(), setting) }
    }

    pub fn unset_on_call(self, key: &str) {
        let (index, start, length) = (Place::Whole.index(), key.as_ptr().cast(), key.len() as u32);
        unsafe { LLVMRemoveCallSiteStringAttribute(self.0, index, start, length) }
    }

    pub fn call_setting(self, key: &str) -> Option<String> {
        let (index, start, length) = (Place::Whole.index(), key.as_ptr().cast(), key.len() as u32);
        self.is_call().then_some(())?;
        setting_value(unsafe { LLVMGetCallSiteStringAttribute(self.0, index, start, length) })
    }

    pub fn remove_from_call(self, place: Place, name: &str) {
        unsafe { LLVMRemoveCallSiteEnumAttribute(self.0, place.index(), attribute_kind(name)) }
    }
}

impl Block {
    pub fn value(self) -> Value {
        Value(unsafe { LLVMBasicBlockAsValue(self.0) })
    }

    pub fn function(self) -> Function {
        Function(unsafe { LLVMGetBasicBlockParent(self.0) })
    }

    pub fn instructions(self) -> Vec<Value> {
        list(unsafe { LLVMGetFirstInstruction(self.0) }, LLVMGetNextInstruction)
            .map(Value)
            .collect()
    }

    pub fn phis(self) -> Vec<Value> {
        let all =
            list(unsafe { LLVMGetFirstInstruction(self.0) }, LLVMGetNextInstruction).map(Value);
        all.take_while(|instruction| instruction.is(Opcode::LLVMPHI)).collect()
    }

    /// What follows its phis and its landing pad.
    pub fn insertion_point(self) -> Value {
        match self.landing_pad() {
            Some(pad) => pad.next().expect("a pad ends no block"),
            None => self.instructions()[self.phis().len()],
        }
    }

    pub fn landing_pad(self) -> Option<Value> {
        let first = self.instructions().get(self.phis().len()).copied();
        first.filter(|first| first.is(super::Opcode::LLVMLandingPad))
    }

    pub fn terminator(self) -> Value {
        Value(non_null(unsafe { LLVMGetBasicBlockTerminator(self.0) }).expect("a finished block"))
    }

    /// One for each edge.
    pub fn successors(self) -> Vec<Block> {
        let terminator = self.terminator().0;
        (0..unsafe { LLVMGetNumSuccessors(terminator) })
            .map(|index| Block(unsafe { LLVMGetSuccessor(terminator, index) }))
            .collect()
    }

    /// One for each edge.
    pub fn predecessors(self) -> Vec<Block> {
        self.value().users().into_iter().filter_map(Value::block).collect()
    }

    pub fn address_is_taken(self) -> bool {
        self.value().users().iter().any(|user| !user.is_instruction())
    }

    /// Points every edge to `old` at `new`. Phis are left alone.
    pub fn redirect(self, old: Block, new: Block) {
        self.terminator().map_operands(|operand| (operand == old.value()).then(|| new.value()));
    }

    /// Only in the function's list of blocks.
    pub fn move_before(self, other: Block) {
        unsafe { LLVMMoveBasicBlockBefore(self.0, other.0) }
    }

    /// Undoes [`Value::split_before`].
    pub fn merge_into_predecessor(self) {
        unsafe { ffi::kpn_merge_into_predecessor(self.0) }
    }

    /// Nothing may use it or its instructions.
    pub fn erase(self) {
        unsafe { LLVMDeleteBasicBlock(self.0) }
    }

    /// Puts a new block on the edges to `to`.
    pub fn split_edge(self, to: Block) -> Block {
        let middle = self.function().add_block();
        super::Builder::at_end(middle).jump(to);
        self.redirect(to, middle);
        for phi in to.phis() {
            let edges: Vec<u32> = (0..)
                .zip(phi.incoming())
                .filter(|(_, (_, from))| *from == self)
                .map(|(index, _)| index)
                .collect();
            phi.set_incoming_block(edges[0], middle);
            edges[1..].iter().rev().for_each(|&index| phi.remove_incoming(index));
        }
        middle
    }
}
