//! From what the macros record of a kernel to its IR.

pub mod description;
pub mod intrinsic;
pub(super) mod lower;
pub mod syntax;
