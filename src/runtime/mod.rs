//! Allocations, commands and their order. Private and untyped, so it compiles once.
//!
//! Each queue numbers its commands on a [timeline](schedule::timeline). Under the one lock of the
//! [order](schedule::order), a command takes its number and learns from its allocations which points
//! of other queues it follows. It is then *issued* to the driver: at once if nothing before it waits
//! for the host, and otherwise by the thread that drains the queue's backlog. When a fence shows it
//! done it is *retired*, which is where faults are found and poison spreads.
//!
//! # Locks
//!
//! | lock | taken while holding | held across driver calls |
//! |---|---|---|
//! | a graph's turn to replay | nothing | yes, and so before any of these |
//! | the order | nothing | no |
//! | a queue's backlog | the order | no |
//! | a queue's fences | nothing | yes, but none that waits |
//! | a device's profile | nothing | yes, but none that waits |
//! | a channel's unread faults | the order or the fences | no |
//!
//! The exit also reads the lists of devices and of their queues while it holds the order.
//! Other locks are leaves. No [`Allocation`] or user closure is dropped under any lock but
//! the first.

mod device;
mod graph;
pub(crate) mod launch;
pub(crate) mod memory;
pub(crate) mod profile;
mod schedule;
mod shield;
#[cfg(test)]
mod tests;
mod trace;
pub(crate) mod transfer;

pub(crate) use device::{DeviceState, DeviceUse, context::ContextState, globals::Globals};
pub(crate) use graph::{GraphState, Recording};
pub(crate) use memory::{
    allocate::Contents,
    allocation::Allocation,
    mapping::Mapping,
    part::{AxisRange, Part},
    span::Span,
    virtual_memory::{Physical, Reservation},
};
pub(crate) use schedule::{
    command::{Access, Action, Command, Sink},
    order::current_task,
    queue::{QueueHandle, QueueState},
    timeline::Point,
    watch::Watch,
};
pub(crate) use shield::shield;
