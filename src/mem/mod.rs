//! Buffers, and the parts of them that commands take.

mod allocator;
mod buffer;
mod host;
mod region;
mod shape;
mod slice;

pub use allocator::Allocator;
pub use buffer::Buffer;
pub use region::Region;
pub use shape::{Extent, Ranges};
pub use slice::{Slice, SliceMut};
