//! Passes that remove checks, or make those that are left cheap.

mod assume;
mod group_checks;
mod hoist_checks;
mod hoist_loads;
mod narrow;
mod span;
mod unroll_gathers;

pub(crate) use assume::assume;
pub(crate) use group_checks::group_checks;
pub(crate) use hoist_checks::hoist_checks;
pub(crate) use hoist_loads::hoist_loads;
pub(crate) use narrow::narrow;
pub(crate) use unroll_gathers::unroll_gathers;
