//! The drivers, behind one thin and unsafe trait.

pub(crate) mod launch;
