//! The path of a command through a queue: it is ordered, issued to the driver, and retired.
//!
//! Each command gets a *ticket*, its number on its queue's *timeline*, and a *point* is a timeline
//! with a ticket. Commands are issued in the order of their tickets, and the next one is said to
//! have the *turn*. A *fence* is the driver's own event, by which we learn what it has finished.
//!
//! A *gate* is a wait for the user's own code: a host task or a `Trigger`. It may last for ever, so
//! a driver is never given a command behind one, and no submitter is made to wait for one.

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
pub(super) mod temporaries;
pub(super) mod timeline;
pub(super) mod vitals;
mod waits;
pub(super) mod watch;
