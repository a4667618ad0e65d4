//! Queues, the commands that they take, and events.

mod commands;
mod event;
mod handle;

pub use commands::Commands;
pub use event::{Event, Trigger};
pub use handle::{Blocking, NonBlocking, Queue, QueueKind};
