//! A device's thread for clean-up that has to wait, so that `drop` never does.

use crate::sync::{
    Mutex,
    mpsc::{self, Sender},
    thread::{self, ThreadId},
};

type Chore = Box<dyn FnOnce() + Send>;

/// Runs chores on a thread that starts with the first one and ends with the janitor. A chore may
/// wait only for work that the device already has, or it could hold up the others for ever.
#[derive(Default)]
pub(in crate::runtime) struct Janitor(Mutex<Option<(Sender<Chore>, ThreadId)>>);

fn start() -> Option<(Sender<Chore>, ThreadId)> {
    let (sender, chores) = mpsc::channel::<Chore>();
    let builder = thread::Builder::new().name("guanaco-janitor".into());
    let thread = builder.spawn(move || chores.into_iter().for_each(|chore| chore())).ok()?;
    Some((sender, thread.thread().id()))
}

impl Janitor {
    pub fn later(&self, chore: impl FnOnce() + Send + 'static) {
        let (mut thread, chore): (_, Chore) = (self.0.lock(), Box::new(chore));
        *thread = thread.take().or_else(start);
        let unsent = match &*thread {
            Some((sender, _)) => sender.send(chore).err().map(|unsent| unsent.0),
            None => Some(chore),
        };
        drop(thread);
        if let Some(chore) = unsent {
            chore();
        }
    }

    /// Waits for the chores given so far.
    pub fn catch_up(&self) {
        let janitor = self.0.lock().as_ref().map(|(_, id)| *id);
        if janitor.is_some_and(|janitor| janitor != thread::current().id()) {
            // Only the hang-up matters. The type is that of the other channel, so that `mpsc` is
            // compiled once.
            let (done, is_done) = mpsc::channel::<Chore>();
            self.later(move || drop(done));
            is_done.recv().ok();
        }
    }
}
