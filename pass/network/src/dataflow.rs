//! Exact dataflow: for each read, the write that produced it.
