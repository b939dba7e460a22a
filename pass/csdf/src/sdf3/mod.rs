//! The XML format of SDF3, which Kiter and other dataflow tools share.

mod list;
mod read;
mod write;

pub(crate) use list::format_list;
pub use read::{ReadError, read};
pub use write::write;
