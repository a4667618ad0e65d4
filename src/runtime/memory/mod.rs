//! Memory of every kind, from the request for it to its release.

pub(super) mod allocate;
pub(super) mod allocation;
pub(crate) mod image;
pub(super) mod mapping;
pub(super) mod part;
pub(super) mod pool;
pub(super) mod span;
pub(super) mod virtual_memory;
