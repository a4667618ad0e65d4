//! What kernel code sees.

mod element;

pub use element::Element;
pub(crate) use element::bytes_of;
