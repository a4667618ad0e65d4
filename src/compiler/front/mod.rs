//! From what the macros record of a kernel to its IR.

pub mod intrinsic;
pub(super) mod lower;
pub mod syntax;
pub mod twin;
