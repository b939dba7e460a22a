//! Regions through `derive`: snapshots of chosen ones, random ones, and plans spoilt on purpose.

mod corruption;
mod examples;
mod nest;
mod random;
