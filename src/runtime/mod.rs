//! Allocations, commands and their order. Private and untyped, so it compiles once.
//!
//! Each queue numbers its commands on a [`timeline`]. Under the one lock of [`order`], a command
//! takes its number and learns from its allocations which points of other queues it follows. It
//! is then *issued* to the driver: at once if nothing before it waits for the host, and otherwise
//! by the thread that drains the queue's [`backlog`]. When a fence shows it done it is *retired*,
//! which is where faults are found and poison spreads.
//!
//! # Locks
//!
//! | lock | taken while holding | held across driver calls |
//! |---|---|---|
//! | a graph's turn to replay | nothing | yes, and so before any of these |
//! | the order | nothing | no |
//! | a queue's backlog | the order | no |
//! | a queue's fences | nothing | yes, but none that waits |
//! | a channel's unread faults | the order or the fences | no |
//!
//! Other locks are leaves. No [`Allocation`] or user closure is dropped under any lock but
//! the first.

mod allocate;
mod allocation;
mod backlog;
mod builtin;
mod channel;
mod command;
mod context;
mod device;
mod exit;
mod faults;
mod foreign_copy;
mod globals;
mod graph;
pub(crate) mod image;
#[cfg(test)]
mod injection;
#[cfg(all(test, shuttle))]
mod interleavings;
mod janitor;
pub(crate) mod launch;
mod mapping;
mod order;
mod pool;
mod progress;
mod queue;
mod result;
mod segment;
mod span;
mod staging;
mod sync;
mod task;
mod timeline;
mod trace;
pub(crate) mod transfer;
mod virtual_memory;
mod watch;

pub(crate) use allocate::Contents;
pub(crate) use allocation::Allocation;
pub(crate) use command::{Access, Action, Command, Sink};
pub(crate) use context::ContextState;
pub(crate) use device::{DeviceState, DeviceUse};
pub(crate) use globals::Globals;
pub(crate) use graph::{GraphState, Recording};
pub(crate) use mapping::Mapping;
pub(crate) use order::current_task;
pub(crate) use queue::{QueueHandle, QueueState};
pub(crate) use span::Span;
pub(crate) use timeline::Point;
pub(crate) use virtual_memory::{Physical, Reservation};
pub(crate) use watch::Watch;
