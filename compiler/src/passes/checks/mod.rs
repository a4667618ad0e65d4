//! Passes that remove checks, or make those that are left cheap.

mod assume;
mod group_checks;
mod hoist_checks;
mod hoist_loads;
mod narrow;
mod span;
mod unroll_gathers;

pub use assume::assume;
pub use group_checks::group_checks;
pub use hoist_checks::hoist_checks;
pub use hoist_loads::hoist_loads;
pub use narrow::narrow;
pub use unroll_gathers::unroll_gathers;
