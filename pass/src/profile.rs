//! The plugin's side of profiling: what it knows of each loop, the calls that record what really
//! happens, and the counts that come back. `docs/profile.md` is the manual.

mod checks;
mod counts;
mod instrument;
mod pieces;
mod sources;
mod survey;

pub use counts::apply_counts;
pub use instrument::instrument;
pub use survey::Surveyor;
