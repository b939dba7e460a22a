//! Why there is no answer. Each message is fit to show to the user.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(String),
    #[error("line {line}: {message}")]
    Line { line: usize, message: String },
    #[error("the buffers do not fit: a core needs {needed} bytes of local memory and has {local}")]
    Memory { needed: u64, local: u64 },
    #[error("a core for each task takes {0} cores")]
    TooFewCores(usize),
}
