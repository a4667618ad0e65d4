//! Host tasks. The user's closure is run and dropped inside its command, where a panic is caught
//! and a wait that could never end is refused.

use super::order;
use crate::{
    error::{Error, ErrorKind, Result},
    runtime::{Action, Point, shield::discard},
};
use parking_lot::Mutex;
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

/// On a lost device it is given the error, and only lets go of what it owns.
pub(crate) type Task = Box<dyn Fn(Result<()>) -> Result<()> + Send + Sync>;

fn catch_panic(task: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(task)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let error = Error::new(ErrorKind::HostTaskPanic, format!("a host task panicked: {text}"));
        discard(panic);
        Err(error)
    })
}

/// The command that last began to run a graph's task.
#[derive(Default)]
struct Turn(Mutex<Option<Point>>);

impl Turn {
    /// Waits for that command, and not for a lock, so that the order sees the wait.
    fn take(&self) -> Result<()> {
        let own = order::current_task();
        loop {
            let mut last = self.0.lock();
            let Some(running) = last.clone().filter(|last| !last.is_retired()) else {
                *last = own;
                return Ok(());
            };
            drop(last);
            running.wait()?;
        }
    }
}

impl Action {
    pub fn task(task: impl FnOnce() + Send + 'static) -> Self {
        Self::once(|ready| ready.map(|()| task()))
    }

    /// A task of a graph, whose replays may be on several queues at once.
    pub fn repeated_task(task: impl FnMut() + Send + 'static) -> Self {
        let (task, turn) = (Mutex::new(task), Turn::default());
        Self::Task(Box::new(move |ready| ready.and_then(|()| turn.take()).map(|()| task.lock()())))
    }

    /// Stands in for a command that is known to fail, so that it is reported and poisons in turn.
    pub fn failure(error: &Error) -> Self {
        let error = error.clone();
        Self::Task(Box::new(move |ready| ready.and(Err(error.clone()))))
    }

    /// An action of a graph, to be carried out once.
    pub(in crate::runtime) fn replay_of(action: &Arc<Self>) -> Self {
        let action = action.clone();
        let Self::Task(_) = *action else { return Self::Recorded(action) };
        // If the graph is gone, this has the last hold on the user's closure.
        Self::once(move |ready| if let Self::Task(task) = &*action { task(ready) } else { ready })
    }

    fn once(task: impl FnOnce(Result<()>) -> Result<()> + Send + 'static) -> Self {
        let hold = Mutex::new(Some(task));
        Self::Task(Box::new(move |ready| {
            let task = hold.lock().take().expect("a command is carried out once");
            catch_panic(|| task(ready))
        }))
    }
}
