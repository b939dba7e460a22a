//! Regions through `derive`: snapshots of chosen ones, random ones, and plans spoilt on purpose.
//! Random affine nests also go through the analysis of dataflow.

mod affine;
mod corruption;
mod dataflow;
mod examples;
mod nest;
mod random;
