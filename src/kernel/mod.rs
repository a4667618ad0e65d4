//! What kernel code sees.

mod atomic;
mod cells;
pub(crate) mod collective;
#[doc(hidden)]
pub mod components;
mod constant;
mod element;
mod global;
mod image;
pub(crate) mod indices;
mod number;
pub mod op;
#[doc(hidden)]
pub mod params;
#[doc(hidden)]
pub mod patterns;
mod pixel;
#[doc(hidden)]
pub mod plain;
pub mod random;
mod sampler;
mod signature;
mod thread;
pub(crate) mod view;
mod warp;
pub(crate) mod window;
mod words;
mod work_div;

pub use atomic::Atomic;
pub use cells::{Cell, Cells, Shared, SharedCell};
pub use constant::Const;
pub use element::Element;
pub(crate) use element::bytes_of;
pub use global::{DeviceConstant, DeviceGlobal};
pub use image::{Surface, Texture};
pub use indices::{Idx, Indices};
pub use number::{Integer, Number, Real};
pub use pixel::{Pixel, Unorm8, Unorm16};
pub use sampler::Sampler;
pub(crate) use signature::Definition;
#[cfg(test)]
pub(crate) use signature::lower;
pub use signature::{BlockKernel, ElementKernel, Kernel, Params};
pub use thread::Thread;
#[cfg(feature = "linear")]
pub(crate) use thread::outside_resumable_form;
pub use view::View;
pub(crate) use words::{map_words, word_count};
pub use work_div::WorkDiv;
pub(crate) use work_div::{Division, Extents};
