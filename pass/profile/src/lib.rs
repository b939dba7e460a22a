//! Dependence profiles, which `docs/profile.md` describes. The crate does no I/O.
//!
//! ```text
//! plugin --> Survey --embedded in the program--> Run --merge--> Profile --> suggestions
//! ```

mod merge;
mod run;
mod suggest;
mod survey;

pub use merge::{Loop, Profile};
pub use run::{Breach, Fault, Run};
pub use suggest::{Suggestion, suggest};
pub use survey::*;
