//! Passes from IR to IR. [`pipeline`](super::pipeline) has their order.
//!
//! Each keeps every bit that a kernel computes, and every fault. A pass that returns an `Option`
//! gives `None` if it found nothing to do.

pub(super) mod checks;
pub mod lanes;
pub mod optimise;
pub(super) mod shape;
