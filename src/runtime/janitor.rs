//! A device's thread for clean-up that has to wait, so that `drop` never does.

use once_cell::sync::OnceCell;
use std::{
    sync::mpsc::{self, Sender},
    thread::{self, ThreadId},
};

type Chore = Box<dyn FnOnce() + Send>;

/// A chore waits only for work that the device already has. The thread starts with the first
/// one and ends with the janitor.
#[derive(Default)]
pub(super) struct Janitor(OnceCell<(Sender<Chore>, ThreadId)>);

impl Janitor {
    pub fn later(&self, chore: impl FnOnce() + Send + 'static) {
        let started = self.0.get_or_try_init(|| {
            let (sender, chores) = mpsc::channel::<Chore>();
            let builder = thread::Builder::new().name("guanaco-janitor".into());
            let thread = builder.spawn(move || chores.into_iter().for_each(|chore| chore()));
            thread.map(|thread| (sender, thread.thread().id()))
        });
        match started {
            Ok((sender, _)) => sender.send(Box::new(chore)).unwrap_or_else(|unsent| (unsent.0)()),
            Err(_) => chore(),
        }
    }

    /// Waits for the chores given so far.
    pub fn catch_up(&self) {
        if self.0.get().is_some_and(|(_, janitor)| *janitor != thread::current().id()) {
            let (done, is_done) = mpsc::channel::<()>();
            self.later(move || drop(done));
            is_done.recv().ok();
        }
    }
}
