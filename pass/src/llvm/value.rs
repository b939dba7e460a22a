//! Values and instructions.

use super::{
    Block, Function, Location, Opcode, Predicate, Type, collect_text, ffi, list, non_null, text,
};
use llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use llvm_sys::{
    LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMLinkage, core::*, prelude::LLVMValueRef,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub(super) LLVMValueRef);

/// What LLVM's list of library functions says of a callee.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
#[expect(dead_code, reason = "only the shim makes these")]
pub enum Builtin {
    Unlisted,
    Listed,
    /// The name is listed with another prototype.
    Excluded,
}

macro_rules! tests {
    ($($name:ident $test:ident)*) => {$(
        pub fn $name(self) -> bool {
            !unsafe { $test(self.0) }.is_null()
        }
    )*};
}

impl Value {
    tests! {
        is_instruction LLVMIsAInstruction
        is_argument LLVMIsAArgument
        is_constant LLVMIsAConstant
        is_global LLVMIsAGlobalValue
        is_variable LLVMIsAGlobalVariable
        is_undefined LLVMIsAUndefValue
        is_cast LLVMIsACastInst
        is_terminator LLVMIsATerminatorInst
    }

    pub fn ty(self) -> Type {
        Type(unsafe { LLVMTypeOf(self.0) })
    }

    pub fn name(self) -> String {
        let mut length = 0;
        text(unsafe { LLVMGetValueName2(self.0, &mut length) }, length)
    }

    pub fn name_starts_with(self, prefix: &str) -> bool {
        let mut length = 0;
        let start = unsafe { LLVMGetValueName2(self.0, &mut length) };
        length > 0
            && unsafe { std::slice::from_raw_parts(start.cast::<u8>(), length) }
                .starts_with(prefix.as_bytes())
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        let mut opcode = Opcode::LLVMRet;
        unsafe { ffi::kpn_opcode(self.0, &mut opcode) }.then_some(opcode)
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// Sign-extended; `None` for other values and for more than 64 bits.
    pub fn as_int(self) -> Option<i64> {
        let constant = non_null(unsafe { LLVMIsAConstantInt(self.0) })?;
        (self.ty().int_bits()? <= 64).then(|| unsafe { LLVMConstIntGetSExtValue(constant) })
    }

    pub fn as_real(self) -> Option<f64> {
        let constant = non_null(unsafe { LLVMIsAConstantFP(self.0) })?;
        Some(unsafe { LLVMConstRealGetDouble(constant, &mut 0) })
    }

    pub fn is_zero(self) -> bool {
        unsafe { LLVMIsNull(self.0) != 0 }
    }

    pub fn as_function(self) -> Option<Function> {
        non_null(unsafe { LLVMIsAFunction(self.0) }).map(Function)
    }

    pub fn as_block(self) -> Option<Block> {
        unsafe {
            (LLVMValueIsBasicBlock(self.0) != 0).then(|| Block(LLVMValueAsBasicBlock(self.0)))
        }
    }

    /// The function that this is a parameter of, and which one.
    pub fn as_parameter(self) -> Option<(Function, u32)> {
        let function = Function(unsafe { LLVMGetParamParent(non_null(LLVMIsAArgument(self.0))?) });
        Some((
            function,
            function.parameters().iter().position(|&parameter| parameter == self)? as u32,
        ))
    }

    /// What lies at an offset from a constant pointer, if that is in a constant.
    pub fn constant_at(self, offset: i64, ty: Type) -> Option<Value> {
        self.is_constant()
            .then(|| non_null(unsafe { ffi::kpn_constant_at(self.0, offset, ty.0) }))
            .flatten()
            .map(Value)
    }

    /// The text that a pointer to a constant C string leads to.
    pub fn as_string(self) -> Option<String> {
        let (found, string) =
            collect_text(|sink, to| unsafe { ffi::kpn_constant_string(self.0, sink, to) });
        found.then_some(string)
    }

    /// Empty for what is neither an instruction nor a constant.
    pub fn operands(self) -> Vec<Value> {
        let count = non_null(unsafe { LLVMIsAUser(self.0) })
            .map_or(0, |user| unsafe { LLVMGetNumOperands(user) });
        (0..count as u32).map(|index| self.operand(index)).collect()
    }

    pub fn operand(self, index: u32) -> Value {
        Value(unsafe { LLVMGetOperand(self.0, index) })
    }

    pub fn set_operand(self, index: u32, to: Value) {
        unsafe { LLVMSetOperand(self.0, index, to.0) }
    }

    /// Replaces each operand for which `replacement` has one.
    pub fn map_operands(self, mut replacement: impl FnMut(Value) -> Option<Value>) {
        for (index, operand) in (0..).zip(self.operands()) {
            if let Some(new) = replacement(operand) {
                self.set_operand(index, new);
            }
        }
    }

    pub fn users(self) -> Vec<Value> {
        list(unsafe { LLVMGetFirstUse(self.0) }, LLVMGetNextUse)
            .map(|used| Value(unsafe { LLVMGetUser(used) }))
            .collect()
    }

    pub fn replace_uses(self, with: Value) {
        unsafe { LLVMReplaceAllUsesWith(self.0, with.0) }
    }

    /// The source variable that debug information links to this value.
    pub fn variable_name(self) -> Option<String> {
        Some(collect_text(|sink, to| unsafe { ffi::kpn_variable_name(self.0, sink, to) }).1)
            .filter(|name| !name.is_empty())
    }

    /// The symbol of the function that declares that variable, if it is local.
    pub fn variable_owner(self) -> Option<String> {
        Some(collect_text(|sink, to| unsafe { ffi::kpn_variable_owner(self.0, sink, to) }).1)
            .filter(|name| !name.is_empty())
    }

    pub fn may_be_captured(self) -> bool {
        unsafe { ffi::kpn_may_be_captured(self.0) }
    }

    /// Promises that an integer argument lies between these signed ends.
    pub fn set_argument_range(self, low: i64, high: i64) {
        unsafe { ffi::kpn_set_range(self.0, low, high) }
    }
}

/// Globals.
impl Value {
    /// Visible only inside the module.
    pub fn is_local(self) -> bool {
        matches!(
            unsafe { LLVMGetLinkage(self.0) },
            LLVMLinkage::LLVMInternalLinkage | LLVMLinkage::LLVMPrivateLinkage
        )
    }

    /// Defined here, by a definition that the static linker keeps.
    pub fn is_definitive(self) -> bool {
        unsafe { LLVMIsDeclaration(self.0) == 0 && !ffi::kpn_is_interposable(self.0) }
    }

    /// Keeps a global out of the dynamic symbol table.
    pub fn hidden(self) -> Value {
        unsafe { LLVMSetVisibility(self.0, llvm_sys::LLVMVisibility::LLVMHiddenVisibility) };
        self
    }

    /// The dynamic linker may bind the name to another definition, as in a shared object.
    pub fn is_preemptible(self) -> bool {
        unsafe { ffi::kpn_is_preemptible(self.0) }
    }

    /// Other files see it, and none of them may define it too.
    pub fn is_strong(self) -> bool {
        unsafe { LLVMGetLinkage(self.0) == LLVMLinkage::LLVMExternalLinkage }
    }

    /// Its address is null if no file defines it.
    pub fn may_be_absent(self) -> bool {
        unsafe { LLVMGetLinkage(self.0) == LLVMLinkage::LLVMExternalWeakLinkage }
    }

    pub fn in_section(self, name: &std::ffi::CStr) -> Value {
        unsafe { LLVMSetSection(self.0, name.as_ptr()) };
        self
    }

    pub fn has_section(self) -> bool {
        let name = unsafe { LLVMGetSection(self.0) };
        !name.is_null() && unsafe { *name } != 0
    }

    pub fn is_read_only(self) -> bool {
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.0) != 0 }
    }

    pub fn is_thread_local(self) -> bool {
        self.is_variable() && unsafe { LLVMIsThreadLocal(self.0) != 0 }
    }

    pub fn initializer(self) -> Option<Value> {
        non_null(unsafe { LLVMGetInitializer(self.0) }).map(Value)
    }

    pub fn set_initializer(self, constant: Value) {
        unsafe { LLVMSetInitializer(self.0, constant.0) }
    }

    /// Makes a variable of an executable thread-local.
    pub fn in_each_thread(self) -> Value {
        use llvm_sys::LLVMThreadLocalMode::LLVMLocalExecTLSModel;
        unsafe { LLVMSetThreadLocalMode(self.0, LLVMLocalExecTLSModel) };
        self
    }

    /// The type of what a global variable or an `alloca` holds.
    pub fn held_type(self) -> Option<Type> {
        if self.is_variable() {
            return Some(Type(unsafe { LLVMGlobalGetValueType(self.0) }));
        }
        self.is(Opcode::LLVMAlloca).then(|| Type(unsafe { LLVMGetAllocatedType(self.0) }))
    }

    pub fn alignment(self) -> u32 {
        unsafe { LLVMGetAlignment(self.0) }
    }

    pub fn aligned(self, bytes: u32) -> Value {
        unsafe { LLVMSetAlignment(self.0, bytes) };
        self
    }
}

/// Instructions.
impl Value {
    /// `None` for what is not an instruction.
    pub fn block(self) -> Option<Block> {
        self.is_instruction().then(|| Block(unsafe { LLVMGetInstructionParent(self.0) }))
    }

    pub fn next(self) -> Option<Value> {
        non_null(unsafe { LLVMGetNextInstruction(self.0) }).map(Value)
    }

    pub fn erase(self) {
        unsafe { LLVMInstructionEraseFromParent(self.0) }
    }

    pub fn move_before(self, other: Value) {
        unsafe { ffi::kpn_move_before(self.0, other.0) }
    }

    /// Moves this and what follows it to a new block, which it returns.
    pub fn split_before(self) -> Block {
        Block(unsafe { ffi::kpn_split_before(self.0) })
    }

    pub fn location(self) -> Option<Location> {
        self.block()
            .and_then(|_| non_null(unsafe { LLVMInstructionGetDebugLoc(self.0) }))
            .map(Location)
    }

    pub fn set_location(self, location: Option<Location>) {
        unsafe {
            LLVMInstructionSetDebugLoc(
                self.0,
                location.map_or(std::ptr::null_mut(), |location| location.0),
            )
        }
    }

    /// Its result if these constants were its operands.
    pub fn fold(self, operands: &[Value]) -> Option<Value> {
        assert!(
            operands.len() == self.operands().len()
                && operands.iter().all(|operand| operand.is_constant())
        );
        let operands: Vec<_> = operands.iter().map(|operand| operand.0).collect();
        non_null(unsafe { ffi::kpn_fold(self.0, operands.as_ptr()) }).map(Value)
    }

    /// And all else that makes its result poison.
    pub fn drop_overflow_flags(self) {
        unsafe { ffi::kpn_drop_overflow_flags(self.0) }
    }

    /// The target's reciprocal throughput and latency.
    pub fn cycles(self) -> [f64; 2] {
        let mut cycles = [0.0; 2];
        unsafe { ffi::kpn_cycles(self.0, &mut cycles) };
        cycles
    }

    pub fn is_speculatable(self) -> bool {
        unsafe { ffi::kpn_is_speculatable(self.0) }
    }

    /// It may touch memory, throw or not return.
    pub fn has_side_effects(self) -> bool {
        unsafe { ffi::kpn_has_side_effects(self.0) }
    }

    /// Whether both compute the same from the same operands, whatever their flags promise.
    pub fn is_twin_of(self, other: Value) -> bool {
        self.is_instruction()
            && other.is_instruction()
            && unsafe { ffi::kpn_is_twin(self.0, other.0) }
    }

    /// A product that the code generator is free to fuse with a sum, though not to reassociate.
    pub fn may_only_be_contracted(self) -> bool {
        use llvm_sys::{
            LLVMFastMathAllowContract as CONTRACT, LLVMFastMathAllowReassoc as REASSOC,
        };
        self.is(Opcode::LLVMFMul)
            && unsafe { LLVMGetFastMathFlags(self.0) } & (CONTRACT | REASSOC) == CONTRACT
    }

    /// Keeps only the flags that `other` has too.
    pub fn intersect_flags(self, other: Value) {
        unsafe { ffi::kpn_intersect_flags(self.0, other.0) }
    }

    /// Forgets what was only known to hold where the instruction stood.
    pub fn drop_assumptions(self) {
        unsafe { ffi::kpn_drop_assumptions(self.0) }
    }

    /// As [`Self::drop_assumptions`], for a load whose users stay where they are. It keeps its type.
    pub fn speculate(self) {
        unsafe { ffi::kpn_speculate(self.0) }
    }

    pub fn is_access(self) -> bool {
        self.is(Opcode::LLVMLoad) || self.is(Opcode::LLVMStore)
    }

    /// What a load or a store goes through.
    pub fn address(self) -> Option<Value> {
        self.is_access().then(|| self.operand(self.is(Opcode::LLVMStore).into()))
    }

    /// Of a load or a store.
    pub fn is_volatile(self) -> bool {
        unsafe { LLVMGetVolatile(self.0) != 0 }
    }

    /// Of a load or a store.
    pub fn is_atomic(self) -> bool {
        unsafe { LLVMGetOrdering(self.0) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic }
    }

    pub fn is_atomic_sum(self) -> bool {
        self.is(Opcode::LLVMAtomicRMW)
            && unsafe { LLVMGetAtomicRMWBinOp(self.0) } == LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpAdd
    }

    /// For a global variable.
    pub fn read_only_if(self, is_read_only: bool) -> Value {
        unsafe { LLVMSetGlobalConstant(self.0, is_read_only.into()) };
        self
    }

    pub fn rename(self, name: &str) {
        unsafe { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) };
    }

    pub fn volatile(self) -> Value {
        unsafe { LLVMSetVolatile(self.0, 1) };
        self
    }

    /// Makes a load atomic, with no ordering.
    pub fn relaxed(self) -> Value {
        unsafe { LLVMSetOrdering(self.0, LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic) };
        self
    }

    /// Makes a load atomic, and keeps later accesses behind it.
    pub fn acquiring(self) -> Value {
        unsafe { LLVMSetOrdering(self.0, LLVMAtomicOrdering::LLVMAtomicOrderingAcquire) };
        self
    }

    pub fn predicate(self) -> Option<Predicate> {
        (self.is_instruction() && self.is(Opcode::LLVMICmp))
            .then(|| unsafe { LLVMGetICmpPredicate(self.0) })
    }

    pub fn real_predicate(self) -> Option<super::RealPredicate> {
        (self.is_instruction() && self.is(Opcode::LLVMFCmp))
            .then(|| unsafe { LLVMGetFCmpPredicate(self.0) })
    }

    /// Of a `getelementptr`.
    pub fn is_inbounds(self) -> bool {
        unsafe { LLVMIsInBounds(self.0) != 0 }
    }

    /// The type that a `getelementptr` steps through.
    pub fn indexed_type(self) -> Type {
        Type(unsafe { LLVMGetGEPSourceElementType(self.0) })
    }

    /// Of a phi.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        let pair = |index| unsafe {
            (Value(LLVMGetIncomingValue(self.0, index)), Block(LLVMGetIncomingBlock(self.0, index)))
        };
        (0..unsafe { LLVMCountIncoming(self.0) }).map(pair).collect()
    }

    pub fn incoming_from(self, block: Block) -> Option<Value> {
        self.incoming().into_iter().find(|&(_, from)| from == block).map(|(value, _)| value)
    }

    pub fn add_incoming(self, mut value: Value, mut from: Block) {
        unsafe { LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1) }
    }

    pub fn set_incoming_block(self, index: u32, from: Block) {
        unsafe { ffi::kpn_set_incoming_block(self.0, index, from.0) }
    }

    pub fn remove_incoming(self, index: u32) {
        unsafe { ffi::kpn_remove_incoming(self.0, index) }
    }

    /// Says that a branch seldom takes its first successor.
    pub fn mark_unlikely(self) {
        unsafe { ffi::kpn_mark_unlikely(self.0) }
    }

    /// The values that lead a switch to its second and later successors. LLVM 22 does not count
    /// them as operands.
    pub fn cases(self) -> Vec<Value> {
        (0..)
            .map_while(|index| non_null(unsafe { ffi::kpn_switch_case(self.0, index) }))
            .map(Value)
            .collect()
    }

    /// What a branch or a switch tests.
    pub fn condition(self) -> Option<Value> {
        let tests =
            self.is(Opcode::LLVMSwitch) || (self.is(Opcode::LLVMBr) && self.operands().len() == 3);
        tests.then(|| self.operand(0))
    }
}

/// Calls.
impl Value {
    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke | Opcode::LLVMCallBr))
    }

    /// Replaces an invoke.
    pub fn change_to_call(self) {
        unsafe { ffi::kpn_change_to_call(self.0) }
    }

    /// Nothing may come between such a call and the return.
    pub fn must_be_last(self) -> bool {
        use llvm_sys::LLVMTailCallKind::LLVMTailCallKindMustTail;
        self.is(Opcode::LLVMCall)
            && unsafe { LLVMGetTailCallKind(self.0) } == LLVMTailCallKindMustTail
    }

    pub fn called(self) -> Value {
        Value(unsafe { LLVMGetCalledValue(self.0) })
    }

    pub fn set_called(self, function: Function) {
        self.set_called_value(function.value());
    }

    /// Replaces a call by one of [such a copy](Function::duplicate_with_pointer) of its callee.
    pub fn replace_with_pointer(self, copy: Function, last: Value) -> Value {
        Value(unsafe { ffi::kpn_replace_with_pointer(self.0, copy.0, last.0) })
    }

    pub fn set_called_value(self, pointer: Value) {
        self.set_operand(self.operands().len() as u32 - 1, pointer);
    }

    pub fn may_return_twice(self) -> bool {
        self.is_call() && unsafe { ffi::kpn_may_return_twice(self.0) }
    }

    /// The pointers whose memory the call copies for its callee, with the type of that.
    pub fn arguments_by_value(self) -> Vec<(Value, Type)> {
        let typed = |(index, argument)| {
            Some((argument, Type(non_null(unsafe { ffi::kpn_by_value_type(self.0, index) })?)))
        };
        (0..).zip(self.arguments()).filter_map(typed).collect()
    }

    /// Gives a call that had no prototype its callee's type, if it passes and expects just that.
    /// Returns whether it has changed.
    pub fn take_callee_type(self) -> bool {
        let fits = |callee: Function| unsafe {
            let wanted = LLVMGlobalGetValueType(callee.0);
            let types = |values: Vec<Value>| values.into_iter().map(Value::ty);
            LLVMIsFunctionVarArg(LLVMGetCalledFunctionType(self.0)) != 0
                && LLVMIsFunctionVarArg(wanted) == 0
                && LLVMGetReturnType(wanted) == self.ty().0
                && callee.has_body()
                && types(self.arguments()).eq(types(callee.parameters()))
        };
        let changes = self.is_call() && self.called().as_function().is_some_and(fits);
        if changes {
            unsafe { ffi::kpn_take_callee_type(self.0) }
        }
        changes
    }

    /// Whether the call passes just what `function` takes.
    pub fn can_call(self, function: Function) -> bool {
        unsafe { LLVMGetCalledFunctionType(self.0) == LLVMGlobalGetValueType(function.0) }
    }

    /// `None` unless this is a direct call with the callee's own signature.
    pub fn callee(self) -> Option<Function> {
        self.is_call()
            .then(|| self.called().as_function())
            .flatten()
            .filter(|&function| self.can_call(function))
    }

    pub fn calls(self, name: &str) -> bool {
        self.callee().is_some_and(|callee| {
            let mut length = 0;
            let start = unsafe { LLVMGetValueName2(callee.0, &mut length) };
            length == name.len()
                && unsafe { std::slice::from_raw_parts(start.cast::<u8>(), length) }
                    == name.as_bytes()
        })
    }

    /// Of a direct call.
    pub fn builtin(self) -> Builtin {
        unsafe { ffi::kpn_builtin(self.0) }
    }

    pub fn is_no_builtin(self) -> bool {
        unsafe { ffi::kpn_is_no_builtin(self.0) }
    }

    /// Of a direct call: the vectoriser may replace it by one into the library of `-fveclib`.
    pub fn has_vector_variant(self) -> bool {
        unsafe { ffi::kpn_has_vector_variant(self.0) }
    }

    pub fn is_lifetime_start(self) -> bool {
        self.calls("llvm.lifetime.start.p0")
    }

    pub fn is_lifetime_marker(self) -> bool {
        self.is_lifetime_start() || self.calls("llvm.lifetime.end.p0")
    }

    /// Of a lifetime marker. Only LLVM 19 puts a size before it.
    pub fn marked_variable(self) -> Value {
        *self.arguments().last().expect("a lifetime marker")
    }

    /// The text of inline assembly.
    pub fn assembly(self) -> Option<String> {
        self.is_inline_assembly().then(|| {
            let mut length = 0;
            text(unsafe { LLVMGetInlineAsmAsmString(self.called().0, &mut length) }, length)
        })
    }

    pub fn is_inline_assembly(self) -> bool {
        self.is_call() && !unsafe { LLVMIsAInlineAsm(self.called().0) }.is_null()
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..unsafe { LLVMGetNumArgOperands(self.0) }).map(|index| self.operand(index)).collect()
    }

    pub fn inline(self) -> bool {
        unsafe { ffi::kpn_inline(self.0) }
    }
}
