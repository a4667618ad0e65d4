//! The way of a command through a queue: ordered, issued and retired.

mod backlog;
pub(super) mod channel;
pub(super) mod command;
pub(super) mod faults;
mod journal;
pub(super) mod order;
pub(super) mod owed;
pub(super) mod progress;
pub(super) mod queue;
pub(super) mod result;
pub(super) mod task;
pub(super) mod timeline;
pub(super) mod vitals;
mod waits;
pub(super) mod watch;
