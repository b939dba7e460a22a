//! Why a lifted region has no network.

use crate::Dependence;

#[derive(Clone, Debug)]
pub enum Refusal {
    /// One serial task would do `share` of the work, held together by `blocker` above all.
    Serial { blocker: Dependence, subject: Subject, share: f64, over_budget: bool },
    /// Most of the work is in an inner loop that no cut can cross; this is its test.
    Unbounded(crate::StmtId),
    /// The tasks would spend on passing values what they gain.
    Communication,
    /// This statement may overwrite what was loaded from that base in front of the loop.
    NotInvariant(crate::StmtId, crate::BaseId),
    /// The checker found these faults in the plan, which is a bug in the planner.
    Rejected(Vec<String>),
}

/// The bases that a blocking dependence goes through.
pub type Subject = Vec<crate::BaseId>;
