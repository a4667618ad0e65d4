//! Events and queues as futures.

use crate::{queues::shut, support::refused};
use guanaco::prelude::*;
use std::{
    pin::pin,
    sync::{Arc, mpsc},
    task::{Context, Poll, Wake, Waker},
};

struct Ring(mpsc::Sender<()>);

impl Wake for Ring {
    fn wake(self: Arc<Self>) {
        self.0.send(()).ok();
    }
}

/// Says that it was woken, and panics.
struct Broken(mpsc::Sender<()>);

impl Wake for Broken {
    fn wake(self: Arc<Self>) {
        self.0.send(()).ok();
        std::panic::resume_unwind(Box::new("the executor is gone"));
    }
}

/// Polls a future that has to be pending, lets it go on, and then polls only when woken.
fn block_on<T>(future: impl IntoFuture<Output = T>, release: impl FnOnce()) -> T {
    let (mut future, (send, rings)) = (pin!(future.into_future()), mpsc::channel());
    // The second poll brings another waker, which is the one that counts.
    assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    let waker = Waker::from(Arc::new(Ring(send)));
    assert!(future.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    release();
    loop {
        rings.recv().unwrap();
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
    }
}

conformance! {
    fn events_and_queues_can_be_awaited<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 1000)?);
        let first_gate = shut(&queue)?;
        queue.fill(&mut x, 1)?;
        let event = queue.event()?;
        let second_gate = shut(&queue)?;
        queue.host_task(|| std::panic::resume_unwind(Box::new("late")))?;
        queue.fill(&mut x, 2)?;

        block_on(event.clone(), || drop(first_gate))?;
        assert!(event.is_complete()? && !queue.is_empty()?);
        refused(block_on(&queue, || drop(second_gate)), ErrorKind::HostTaskPanic, &["late"]);
        assert!(queue.is_empty()?);
        queue.wait()
    }

    fn a_waker_that_panics_harms_no_other_future<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, (send, woken)) = (Queue::non_blocking(dev)?, mpsc::channel());
        let open = shut(&queue)?;
        let (mut abandoned, waker) = (pin!((&queue).into_future()), Arc::new(Broken(send)).into());
        assert!(abandoned.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        drop(open);
        woken.recv().unwrap();
        let open = shut(&queue)?;
        block_on(&queue, || drop(open))
    }

    fn a_host_task_cannot_await_what_follows_it<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, other) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let (open, own, follower) = (shut(&queue)?, queue.clone(), other.clone());
        queue.host_task(move || {
            for future in [(&own).into_future(), (&follower).into_future(), own.event().unwrap().into_future()] {
                let Poll::Ready(outcome) = pin!(future).poll(&mut Context::from_waker(Waker::noop())) else { panic!("it waits") };
                refused(outcome, ErrorKind::InvalidArgument, &["own queue"]);
            }
            refused(own.wait_timeout(std::time::Duration::MAX), ErrorKind::InvalidArgument, &["own queue"]);
        })?;
        other.wait_for(&queue.event()?)?;
        drop(open);
        queue.wait()
    }

    fn a_host_task_waits_for_a_future_only_until_it_drops_it<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (first, second) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let ((tell_first, first_hears), (tell_second, second_hears)) = (mpsc::channel(), mpsc::channel());
        let (open, awaited, waited) = (shut(&first)?, second.clone(), first.clone());
        first.host_task(move || {
            let mut future = Box::pin((&awaited).into_future());
            assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
            tell_second.send(()).unwrap();
            first_hears.recv().unwrap();
            drop(future);
            tell_second.send(()).unwrap();
        })?;
        second.host_task(move || {
            second_hears.recv().unwrap();
            refused(waited.wait(), ErrorKind::InvalidArgument, &["host task"]);
            tell_first.send(()).unwrap();
            second_hears.recv().unwrap();
            waited.wait().unwrap();
        })?;
        drop(open);
        second.wait()
    }
}
