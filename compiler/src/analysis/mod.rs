//! What can be learnt about a kernel. Nothing here changes one.

mod counter;
mod definitions;
mod elements;
mod known_bits;
mod live_across_barriers;
mod proof;
mod shapes;
mod sharing;
mod uniformity;
mod usage;
mod waiting;

pub use counter::{Counter, Direction};
pub use definitions::Definitions;
pub use elements::Field;
pub use known_bits::LowBits;
pub use live_across_barriers::bytes_across_barriers;
pub use proof::{Claim, Claims, Facts, Goal, Proof, Prover};
pub use shapes::{Shape, Shapes, Spread, linear};
pub use sharing::shares_its_work;
pub use uniformity::{check_uniformity, same_in_block};
pub use usage::Usage;
pub use waiting::waits;
