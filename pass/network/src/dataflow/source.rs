//! What the source says of a region, beyond what planning needs. Every entry is optional.

use crate::{BaseId, BlockId, Condition, LoopId, Poly, StmtId, SymbolId, Use};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Source {
    /// Fixed symbols whose value is known when the loop runs from its start.
    pub values: BTreeMap<SymbolId, Poly>,
    /// The names of the other fixed symbols.
    pub parameters: BTreeMap<SymbolId, String>,
    pub variables: BTreeMap<LoopId, Variable>,
    pub places: BTreeMap<StmtId, Place>,
    /// The variables that statements assign.
    pub scalars: BTreeMap<StmtId, String>,
    pub arrays: BTreeMap<BaseId, ArrayType>,
    /// The last values of counters. These and the next two replace the region's.
    pub lasts: BTreeMap<LoopId, Poly>,
    /// The offset and the size of accesses that touch all of those bytes.
    pub extents: BTreeMap<Use, (Vec<Case>, Poly)>,
    /// When blocks run.
    pub conditions: BTreeMap<BlockId, Alternatives>,
    /// When a merge, given first, takes one of its operands.
    pub choices: BTreeMap<(StmtId, StmtId), Alternatives>,
}

/// Holds when all the conditions of any one list do.
pub type Alternatives = Vec<Vec<Condition>>;

/// A loop's own variable: `start + step * counter`.
#[derive(Clone)]
pub struct Variable {
    pub name: Option<String>,
    pub start: Poly,
    pub step: i128,
}

/// Statements of one block with the same line form one process.
#[derive(Clone, Default)]
pub struct Place {
    /// 0 if unknown.
    pub line: u32,
    pub callee: Option<String>,
    /// The same only for the copies that unrolling has made of one instruction.
    pub original: Option<usize>,
}

#[derive(Clone, Default)]
pub struct ArrayType {
    pub name: Option<String>,
    /// If declared, the bytes between neighbours in each dimension, outermost first.
    pub strides: Vec<i128>,
}

/// A value, and the conditions under which it is the one.
#[derive(Clone, PartialEq, Eq)]
pub struct Case {
    pub conditions: Vec<Condition>,
    pub value: Poly,
}
