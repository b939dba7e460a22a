//! What instructions cost on the file's processor.
//!
//! All times are nanoseconds at [`REFERENCE_MHZ`], so they count cycles and need no clock.

use super::libc;
use crate::llvm::{Module, Opcode, Operation, Type, Value};
pub use kpn_mapping::REFERENCE_MHZ;

pub const CYCLE: f64 = 1e3 / REFERENCE_MHZ;
/// One of the cycles that LLVM counts, on a desktop core that overlaps several.
const OVERLAPPED_CYCLE: f64 = 0.13;

/// The instructions of libgcc's routines for `float`, in C and in ARM's assembly: a sum, a product, a
/// quotient, and a comparison or conversion.
const SOFT_FLOAT: [f64; 4] = [70.0, 100.0, 130.0, 30.0];
const SOFT_FLOAT_OF_ARM: [f64; 4] = [45.0, 35.0, 110.0, 25.0];
const DOUBLE_OVER_FLOAT: f64 = 1.7;
const SOFT_PRODUCT: f64 = 100.0;
const SOFT_QUOTIENT: f64 = 120.0;
/// How much longer libm takes with no unit for its type.
const SOFT_LIBM: f64 = 25.0;

#[derive(Clone, Copy, Default)]
pub struct Processor {
    /// Such a processor is taken to run one instruction in each cycle.
    pub is_bare_metal: bool,
    pub is_microcontroller: bool,
    pub word_bytes: u64,
    is_risc_v: bool,
    has_thumb_2: bool,
    lacks_float: bool,
    lacks_double: bool,
    lacks_product: bool,
    lacks_quotient: bool,
    lacks_maximum: bool,
}

impl Processor {
    pub fn of(module: Module) -> Self {
        let (triple, word_bytes) = (module.triple(), module.size_of(module.word()));
        let first = module.functions().into_iter().find(|function| function.has_body());
        let Some(first) = first.filter(|_| crate::emit::runtime::board_of(&triple).is_some())
        else {
            return Self { word_bytes, ..Self::default() };
        };
        let lacks = |operation, ty| !first.has_instruction(operation, ty);
        let (architecture, is_risc_v) =
            (triple.split('-').next().unwrap_or(""), triple.starts_with("riscv"));
        Self {
            is_bare_metal: true,
            is_microcontroller: architecture == "riscv32"
                || architecture.trim_start_matches("thumb").trim_start_matches("arm").contains('m'),
            word_bytes,
            is_risc_v,
            has_thumb_2: !is_risc_v
                && !architecture.ends_with("v6m")
                && !architecture.ends_with(".base"),
            lacks_float: lacks(Operation::RealSum, module.float()),
            lacks_double: lacks(Operation::RealSum, module.double()),
            lacks_product: lacks(Operation::Product, module.word()),
            lacks_quotient: lacks(Operation::Quotient, module.word()),
            lacks_maximum: lacks(Operation::Maximum, module.word()),
        }
    }

    /// Where no platform gives one.
    pub fn usual_mhz(&self) -> f64 {
        match self {
            Self { is_microcontroller: true, .. } => 100.0,
            Self { is_bare_metal: true, .. } => 1000.0,
            _ => REFERENCE_MHZ,
        }
    }

    pub(super) fn of_libc(&self, instruction: Value, call: &libc::Call) -> f64 {
        let name = instruction.called().name();
        let intrinsic = name.strip_prefix("llvm.").and_then(|it| it.split('.').next());
        let soft = self.soft_float(instruction.ty());
        match (intrinsic, soft) {
            _ if !self.is_bare_metal || libc::is_hint(instruction) => call.cost(),
            (Some("fmuladd" | "fma"), Some([sum, product, ..])) => CYCLE * (sum + product),
            (Some("minnum" | "maxnum"), Some([.., comparison])) => CYCLE * 2.0 * comparison,
            (Some("fabs" | "copysign"), _) => CYCLE,
            (_, Some(_)) => SOFT_LIBM * call.cost() * CYCLE / OVERLAPPED_CYCLE,
            // Two with constants are one saturation.
            (Some("smin" | "smax"), _)
                if self.has_thumb_2 && instruction.operand(1).is_constant() =>
            {
                CYCLE
            }
            (Some("smin" | "smax" | "umin" | "umax"), _) if self.lacks_maximum => CYCLE * 2.0,
            (Some(_), _) if call.buffers.is_empty() && call.cost() < 2.0 => {
                CYCLE * instruction.cycles()[0].max(1.0)
            }
            // Embedded libcs copy byte by byte.
            _ => (call.cost() / OVERLAPPED_CYCLE + 4.0 * call.most_bytes()) * CYCLE,
        }
    }

    pub(super) fn of_operation(&self, instruction: Value) -> f64 {
        match self.is_bare_metal {
            true => CYCLE * self.instructions(instruction),
            false => overlapped(instruction),
        }
    }

    fn soft_float(&self, ty: Type) -> Option<[f64; 4]> {
        let routines = if self.has_thumb_2 { SOFT_FLOAT_OF_ARM } else { SOFT_FLOAT };
        match ty.float_bytes()? {
            ..=4 => self.lacks_float.then_some(routines),
            8 if !self.lacks_double => None,
            _ => Some(routines.map(|it| it * DOUBLE_OVER_FLOAT)),
        }
    }

    fn instructions(&self, instruction: Value) -> f64 {
        use Opcode::*;
        let soft = || {
            let types = instruction.operands().into_iter().chain([instruction]).map(Value::ty);
            types.filter_map(|ty| self.soft_float(ty)).next_back()
        };
        let is_wide =
            instruction.ty().int_bits().is_some_and(|it| u64::from(it) > 8 * self.word_bytes);
        let by_variable = || !instruction.operand(1).is_constant();
        let feeds = |kinds: &[Opcode]| matches!(instruction.users()[..], [only] if kinds.iter().any(|&it| only.is(it)));
        match instruction.opcode() {
            Some(LLVMPHI | LLVMAlloca | LLVMTrunc | LLVMFreeze) => 0.0,
            // A loop also pays for the jump, or for a counter that LLVM adds.
            Some(LLVMBr) if instruction.has_metadata("llvm.loop") && !self.has_thumb_2 => 2.0,
            Some(LLVMBr | LLVMSwitch) => f64::from(u8::from(instruction.condition().is_some())),
            // These fold into their one user.
            Some(LLVMMul) if self.has_thumb_2 && !is_wide && feeds(&[LLVMAdd, LLVMSub]) => 0.0,
            Some(LLVMShl | LLVMLShr | LLVMAShr)
                if self.has_thumb_2
                    && !is_wide
                    && !by_variable()
                    && feeds(&[LLVMAdd, LLVMSub, LLVMXor, LLVMOr, LLVMAnd, LLVMCall]) =>
            {
                0.0
            }
            // RISC-V compares as it branches, and selects by branching.
            Some(LLVMICmp)
                if self.is_risc_v
                    && instruction.users().iter().all(|it| it.is(LLVMBr) || it.is(LLVMSelect)) =>
            {
                0.0
            }
            Some(LLVMSelect) => 2.0,
            Some(LLVMFAdd | LLVMFSub) if let Some([sum, ..]) = soft() => sum,
            Some(LLVMFMul) if let Some([_, product, ..]) = soft() => product,
            Some(LLVMFDiv | LLVMFRem) if let Some([_, _, quotient, _]) = soft() => quotient,
            Some(
                LLVMFCmp | LLVMFPToSI | LLVMFPToUI | LLVMSIToFP | LLVMUIToFP | LLVMFPExt
                | LLVMFPTrunc,
            ) if let Some([.., other]) = soft() => other,
            Some(LLVMMul) if self.lacks_product && by_variable() => SOFT_PRODUCT,
            Some(LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem) => match (is_wide, self.lacks_quotient)
            {
                _ if instruction.operand(1).as_int().is_some_and(|it| it.count_ones() == 1) => 4.0,
                (false, false) => 4.0,
                (true, true) => 3.0 * SOFT_QUOTIENT,
                _ => SOFT_QUOTIENT,
            },
            // LLVM prices the soft types' moves as if they were calls.
            Some(LLVMLoad | LLVMStore | LLVMFNeg) if !is_wide => 1.0,
            _ => instruction.cycles()[0],
        }
    }
}

fn overlapped(instruction: Value) -> f64 {
    use Opcode::*;
    // Most of LLVM's targets price a division like a sum, and all of them foresee every branch.
    let least = match instruction.opcode() {
        // These fold into their users.
        Some(
            LLVMPHI | LLVMGetElementPtr | LLVMAlloca | LLVMZExt | LLVMSExt | LLVMTrunc | LLVMFreeze,
        ) => return 0.0,
        Some(LLVMBr | LLVMSwitch) => {
            return if instruction.condition().is_some() { 0.4 } else { 0.0 };
        }
        Some(LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem)
            if !instruction.operand(1).is_constant() =>
        {
            4.0
        }
        Some(LLVMFDiv | LLVMFRem) => 2.5,
        _ => 0.0,
    };
    let [throughput, latency] = instruction.cycles();
    f64::max(least, OVERLAPPED_CYCLE * (2.0 * throughput + latency) / 3.0)
}
