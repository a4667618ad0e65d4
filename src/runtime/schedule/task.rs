//! Host tasks. The user's closure is run and dropped inside its command, where a panic is caught
//! and a wait that could never end is refused.

use super::order;
use crate::{
    error::{Error, ErrorKind, Result},
    runtime::{Action, Point, graph::Members, shield::discard},
};
use parking_lot::Mutex;
use std::{
    panic::{AssertUnwindSafe, Location, catch_unwind},
    sync::Arc,
};

pub(crate) struct Task {
    /// On a lost device it is given the error, and only lets go of what it owns.
    pub(super) run: Box<dyn Fn(Result<()>) -> Result<()> + Send + Sync>,
    /// Where the user submitted or recorded it. `None` for the library's own.
    pub(super) place: Option<&'static Location<'static>>,
}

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
    /// Waits until the task's earlier run is over. It waits for that command and not for a lock, so
    /// that the order can see a deadlock and refuse it.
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
    #[track_caller]
    pub fn task(task: impl FnOnce() + Send + 'static) -> Self {
        Self::once(Some(Location::caller()), |ready| ready.map(|()| task()))
    }

    /// A task of a graph, whose replays may be on several queues at once.
    #[track_caller]
    pub fn repeated_task(task: impl FnMut() + Send + 'static) -> Self {
        let (task, turn) = (Mutex::new(task), Turn::default());
        let run = move |ready: Result<()>| ready.and_then(|()| turn.take()).map(|()| task.lock()());
        Self::Task(Task { run: Box::new(run), place: Some(Location::caller()) })
    }

    /// Work of the library's own that the host carries out, unless the device is lost.
    pub fn on_host(work: impl Fn() -> Result<()> + Send + Sync + 'static) -> Self {
        Self::Task(Task { run: Box::new(move |ready| ready.and_then(|()| work())), place: None })
    }

    /// Stands in for a command that is known to fail, so that it is reported and poisons in turn.
    pub fn failure(error: &Error) -> Self {
        let error = error.clone();
        Self::on_host(move || Err(error.clone()))
    }

    /// An action of a graph, to be carried out once.
    pub(in crate::runtime) fn replay_of(action: &Arc<Self>, members: Option<Arc<Members>>) -> Self {
        let action = action.clone();
        let Self::Task(Task { place, .. }) = *action else {
            return Self::Recorded(action, members);
        };
        // If the graph is gone, this holds the user's closure last. `once` drops it inside the
        // command, where a panic of its destructor is caught.
        Self::once(place, move |ready| match &*action {
            Self::Task(task) => (task.run)(ready),
            _ => ready,
        })
    }

    fn once(
        place: Option<&'static Location<'static>>,
        task: impl FnOnce(Result<()>) -> Result<()> + Send + 'static,
    ) -> Self {
        let hold = Mutex::new(Some(task));
        let run = move |ready| {
            let task = hold.lock().take().expect("a command is carried out once");
            catch_panic(|| task(ready))
        };
        Self::Task(Task { run: Box::new(run), place })
    }
}
