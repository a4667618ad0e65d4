//! What every tag must do, written once.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod buffers;
mod copies;
mod devices;
mod process;
mod queues;
