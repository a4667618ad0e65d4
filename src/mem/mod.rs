//! Buffers, and the parts of them that commands take.

mod allocator;
mod buffer;
mod bytes;
mod global;
mod host;
mod image;
mod loan;
mod map;
#[cfg(feature = "ndarray")]
mod ndarray;
mod region;
mod shape;
mod slice;
mod virtual_range;
mod virtual_vec;

pub use allocator::Allocator;
pub use buffer::Buffer;
pub use image::Image;
pub use map::{Map, MapMut};
pub use region::Region;
pub use shape::{Domain, Extent, Ranges};
pub use slice::{Slice, SliceMut};
pub use virtual_range::{Granularity, PhysicalMemory, VirtualRange};
pub use virtual_vec::VirtualVec;
