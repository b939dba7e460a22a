//! Emits instructions.

use super::{Block, Function, Module, Opcode, Place, Predicate, Type, Value};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMBuilderRef;
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder {
    raw: LLVMBuilderRef,
    pub module: Module,
}

impl Drop for Builder {
    fn drop(&mut self) {
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

impl Builder {
    pub fn at_end(block: Block) -> Self {
        let module = block.function().module();
        let builder = Self { raw: unsafe { LLVMCreateBuilderInContext(module.context()) }, module };
        builder.go_to(block);
        builder
    }

    /// New instructions take the source location of `instruction`.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::at_end(instruction.block().expect("an instruction"));
        unsafe { LLVMPositionBuilderBefore(builder.raw, instruction.0) };
        builder
    }

    pub fn go_to(&self, block: Block) {
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block.0) }
    }

    pub fn locate(&self, location: Option<super::Location>) {
        unsafe {
            LLVMSetCurrentDebugLocation2(
                self.raw,
                location.map_or(std::ptr::null_mut(), |location| location.0),
            )
        }
    }

    pub fn block(&self) -> Block {
        Block(unsafe { LLVMGetInsertBlock(self.raw) })
    }

    pub fn add_block(&self) -> Block {
        self.block().function().add_block()
    }

    pub fn word(&self, value: i64) -> Value {
        self.module.word().constant(value)
    }

    /// A copy of `instruction` with the same operands and source location.
    pub fn copy(&self, instruction: Value) -> Value {
        let copy = Value(unsafe { LLVMInstructionClone(instruction.0) });
        unsafe { LLVMInsertIntoBuilder(self.raw, copy.0) };
        copy.set_location(instruction.location());
        // It links a store to debug records, which are not copied.
        copy.set_tag("DIAssignID", None);
        copy
    }

    /// A stack slot in the function's entry block.
    pub fn variable(&self, ty: Type) -> Value {
        let entry = self.block().function().entry();
        let first = unsafe { LLVMGetFirstInstruction(entry.0) };
        let builder =
            if first.is_null() { Self::at_end(entry) } else { Self::before(Value(first)) };
        Value(unsafe { LLVMBuildAlloca(builder.raw, ty.0, UNNAMED) })
    }

    /// A stack slot that holds `value` from here on.
    pub fn variable_holding(&self, value: Value) -> Value {
        let variable = self.variable(value.ty());
        self.store(value, variable);
        variable
    }

    pub fn load(&self, ty: Type, address: Value) -> Value {
        Value(unsafe { LLVMBuildLoad2(self.raw, ty.0, address.0, UNNAMED) })
    }

    /// Loads from a stack slot.
    pub fn read(&self, variable: Value) -> Value {
        self.load(variable.held_type().expect("a stack slot"), variable)
    }

    pub fn store(&self, value: Value, address: Value) -> Value {
        Value(unsafe { LLVMBuildStore(self.raw, value.0, address.0) })
    }

    pub fn offset(&self, pointer: Value, mut bytes: Value) -> Value {
        Value(unsafe {
            LLVMBuildGEP2(self.raw, self.module.int(8).0, pointer.0, &mut bytes.0, 1, UNNAMED)
        })
    }

    pub fn at(&self, pointer: Value, bytes: u64) -> Value {
        self.offset(pointer, self.word(bytes as i64))
    }

    /// An offset that stays inside the object, or just past it.
    pub fn advance(&self, pointer: Value, mut bytes: Value) -> Value {
        Value(unsafe {
            LLVMBuildInBoundsGEP2(
                self.raw,
                self.module.int(8).0,
                pointer.0,
                &mut bytes.0,
                1,
                UNNAMED,
            )
        })
    }

    pub fn copy_bytes(&self, to: Value, from: Value, bytes: Value) {
        unsafe { LLVMBuildMemCpy(self.raw, to.0, 1, from.0, 1, bytes.0) };
    }

    pub fn clear_bytes(&self, start: Value, bytes: Value) {
        unsafe { LLVMBuildMemSet(self.raw, start.0, self.module.int(8).zero().0, bytes.0, 1) };
    }

    pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value {
        Value(unsafe { LLVMBuildBinOp(self.raw, opcode, a.0, b.0, UNNAMED) })
    }

    pub fn add(&self, a: Value, b: Value) -> Value {
        self.binary(Opcode::LLVMAdd, a, b)
    }

    pub fn subtract(&self, a: Value, b: Value) -> Value {
        self.binary(Opcode::LLVMSub, a, b)
    }

    pub fn compare(&self, predicate: Predicate, a: Value, b: Value) -> Value {
        Value(unsafe { LLVMBuildICmp(self.raw, predicate, a.0, b.0, UNNAMED) })
    }

    pub fn compare_reals(&self, predicate: super::RealPredicate, a: Value, b: Value) -> Value {
        Value(unsafe { LLVMBuildFCmp(self.raw, predicate, a.0, b.0, UNNAMED) })
    }

    pub fn is_zero(&self, value: Value) -> Value {
        self.compare(Predicate::LLVMIntEQ, value, value.ty().zero())
    }

    pub fn is_not_zero(&self, value: Value) -> Value {
        self.compare(Predicate::LLVMIntNE, value, value.ty().zero())
    }

    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        Value(unsafe { LLVMBuildSelect(self.raw, condition.0, yes.0, no.0, UNNAMED) })
    }

    /// Converts between integers of any width and pointers.
    pub fn cast(&self, value: Value, to: Type, signed: bool) -> Value {
        Value(match (value.ty().is_pointer(), to.is_pointer()) {
            (true, true) => value.0,
            (true, false) => unsafe { LLVMBuildPtrToInt(self.raw, value.0, to.0, UNNAMED) },
            (false, true) => unsafe { LLVMBuildIntToPtr(self.raw, value.0, to.0, UNNAMED) },
            (false, false) => unsafe {
                LLVMBuildIntCast2(self.raw, value.0, to.0, signed.into(), UNNAMED)
            },
        })
    }

    /// A `float` or a `double` as an integer of its size. Other values stay as they are.
    pub fn bits_of(&self, value: Value) -> Value {
        value.ty().float_bytes().map_or(value, |bytes| {
            let bits = self.module.int(8 * bytes as u32);
            Value(unsafe { LLVMBuildBitCast(self.raw, value.0, bits.0, UNNAMED) })
        })
    }

    pub fn to_word(&self, value: Value) -> Value {
        self.cast(value, self.module.word(), false)
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(unsafe { LLVMBuildFreeze(self.raw, value.0, UNNAMED) })
    }

    pub fn field(&self, aggregate: Value, index: u32) -> Value {
        Value(unsafe { LLVMBuildExtractValue(self.raw, aggregate.0, index, UNNAMED) })
    }

    /// Goes after the block's other phis. It must not take over the debug records that follow them.
    pub fn with_field(&self, aggregate: Value, index: u32, value: Value) -> Value {
        Value(unsafe { LLVMBuildInsertValue(self.raw, aggregate.0, value.0, index, UNNAMED) })
    }

    pub fn phi(&self, ty: Type) -> Value {
        let builder = Self::at_end(self.block());
        if let Some(next) = self.block().instructions().get(self.block().phis().len()) {
            unsafe { LLVMPositionBuilderBeforeInstrAndDbgRecords(builder.raw, next.0) };
        }
        Value(unsafe { LLVMBuildPhi(builder.raw, ty.0, UNNAMED) })
    }

    pub fn call(&self, function: Function, arguments: &[Value]) -> Value {
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
        let ty = unsafe { LLVMGlobalGetValueType(function.0) };
        Value(unsafe {
            LLVMBuildCall2(
                self.raw,
                ty,
                function.0,
                arguments.as_mut_ptr(),
                arguments.len() as u32,
                UNNAMED,
            )
        })
    }

    /// Declares the function from the types of the arguments if need be.
    pub fn call_named(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let parameters: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        self.call(self.module.declare(name, result.function(&parameters)), arguments)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument.
    pub fn intrinsic(&self, name: &str, arguments: &[Value]) -> Value {
        self.call(self.module.intrinsic(name, &[arguments[0].ty()]), arguments)
    }

    /// x86 assembly that may change flags and any memory. Each operand has its constraint, and a
    /// spare register comes before them.
    pub fn assembly(&self, text: &str, has_spare: bool, operands: &[(&str, Value)]) {
        let given = operands.iter().map(|&(constraint, _)| constraint);
        let all = has_spare.then_some("=&r").into_iter().chain(given).chain(["~{memory},~{flags}"]);
        let constraints = all.collect::<Vec<_>>().join(",");
        let types: Vec<Type> = operands.iter().map(|(_, value)| value.ty()).collect();
        let ty = if has_spare { self.module.word() } else { self.module.void() }.function(&types);
        let mut values: Vec<_> = operands.iter().map(|(_, value)| value.0).collect();
        let call = Value(unsafe {
            let code = LLVMGetInlineAsm(
                ty.0,
                text.as_ptr().cast(),
                text.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                1,
                0,
                llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
                0,
            );
            LLVMBuildCall2(self.raw, ty.0, code, values.as_mut_ptr(), values.len() as u32, UNNAMED)
        });
        call.add_to_call(Place::Whole, "nounwind");
        for (index, _) in (0..).zip(operands).filter(|(_, (kind, _))| kind.starts_with('*')) {
            call.add_type_to_call(Place::Parameter(index), "elementtype", self.module.int(8));
        }
    }

    /// Calls `llvm.lifetime.start` or `llvm.lifetime.end` on all of a stack slot.
    pub fn mark_lifetime(&self, name: &str, variable: Value) {
        let marker = self.module.intrinsic(name, &[variable.ty()]);
        // LLVM 22 takes no size, and AddressSanitizer ignores a marker whose size is -1.
        let other = variable.users().into_iter().find(|user| user.is_lifetime_marker());
        let size = other.map_or(self.module.int(64).constant(-1), |other| other.operand(0));
        let arguments = [size, variable];
        self.call(marker, &arguments[arguments.len() - marker.parameters().len()..]);
    }

    pub fn jump(&self, to: Block) -> Value {
        Value(unsafe { LLVMBuildBr(self.raw, to.0) })
    }

    pub fn branch(&self, condition: Value, yes: Block, no: Block) -> Value {
        Value(unsafe { LLVMBuildCondBr(self.raw, condition.0, yes.0, no.0) })
    }

    /// Emits `then` under `condition`, which seldom holds, and goes on after it.
    pub fn rarely(&self, condition: Value, then: impl FnOnce()) {
        let (body, after) = (self.add_block(), self.add_block());
        self.branch(condition, body, after).mark_unlikely();
        self.go_to(body);
        then();
        self.jump(after);
        self.go_to(after);
    }

    pub fn switch(&self, value: Value, otherwise: Block, cases: &[(i64, Block)]) -> Value {
        let switch = unsafe { LLVMBuildSwitch(self.raw, value.0, otherwise.0, cases.len() as u32) };
        for &(case, to) in cases {
            unsafe { LLVMAddCase(switch, value.ty().constant(case).0, to.0) };
        }
        Value(switch)
    }

    pub fn unreachable(&self) -> Value {
        Value(unsafe { LLVMBuildUnreachable(self.raw) })
    }

    pub fn ret_nothing(&self) {
        unsafe { LLVMBuildRetVoid(self.raw) };
    }

    pub fn ret(&self, value: Value) {
        unsafe { LLVMBuildRet(self.raw, value.0) };
    }
}
