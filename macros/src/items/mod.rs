//! What each macro makes of the item that it marks.

pub mod builtin;
mod captures;
mod data;
mod derives;
pub mod device;
pub mod element;
pub mod group;
pub mod inline;
pub mod kernel;
mod links;
mod plain;
mod role;
pub mod soa;
