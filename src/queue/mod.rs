//! Queues, the commands that they take, and events.

mod arguments;
mod bound;
pub mod closure;
mod commands;
mod event;
mod future;
mod graph;
mod handle;
mod kernels;
mod reduce;

pub(crate) use arguments::ragged;
pub use arguments::{ArgumentList, Binds};
pub use bound::{Bound, bind};
pub use closure::Closure;
pub use commands::Commands;
pub(crate) use commands::Sealed as HasSink;
pub use event::{Event, Trigger};
pub use future::Completion;
pub use graph::{Graph, Recorder};
pub use handle::{Blocking, NonBlocking, Queue, QueueKind};
pub use reduce::Reducible;
