//! Order, host tasks and events. Gates hold queues shut; nothing here depends on timing.

use crate::{
    kernels::{add, stir, value},
    support::{self, refused},
};
use guanaco::{Trigger, prelude::*};
use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

/// Holds a queue shut with a host task, until the result is dropped.
pub fn shut<A: Acc>(queue: &Queue<A>) -> Result<mpsc::Sender<()>> {
    let (open, gate) = mpsc::channel();
    queue.host_task(move || _ = gate.recv())?;
    Ok(open)
}

#[kernel]
fn wait_for_flag(_: Idx<1>, flag: Cells<u32>) {
    while flag[0].fetch_add(0) == 0 {}
}

#[test]
fn a_cpu_does_only_brief_commands_on_the_callers_thread() -> Result<()> {
    let dev = Platform::<CpuSerial>::new()?.device(0)?;
    let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::zeros(&dev, 1000)?);
    for round in 0..100 {
        queue.fill(&mut x, round)?;
        queue.for_each(stir::bind(&mut x, round))?;
        assert!(queue.is_empty()?);
    }
    // One index, but a loop that ends only after the submission has returned.
    let mut flag = Buffer::zeros(&dev, 1)?;
    queue.for_each(wait_for_flag::bind(&mut flag).over(1))?;
    let address = std::ptr::with_exposed_provenance_mut(flag.address().unwrap());
    // SAFETY: the buffer is host memory that outlives the call, and the kernel uses it atomically.
    unsafe { AtomicU32::from_ptr(address) }.store(1, Relaxed);
    queue.wait()
}

conformance! {
    fn dropping_a_queue_cancels_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::zeros(dev, 100)?;
        let queue = Queue::non_blocking(dev)?;
        let open = shut(&queue)?;
        queue.fill(&mut x, 7)?;
        drop(queue);
        drop(open);
        assert_eq!(x.to_vec()?, [7; 100]);
        Ok(())
    }

    fn a_host_task_may_own_the_last_handle_of_its_queue<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::zeros(dev, 100)?;
        let queue = Queue::non_blocking(dev)?;
        let (open, own) = (shut(&queue)?, queue.clone());
        queue.host_task(move || drop(own))?;
        queue.fill(&mut x, 7)?;
        drop((queue, open));
        assert_eq!(x.to_vec()?, [7; 100]);
        Ok(())
    }

    fn a_host_task_may_drop_all_that_later_commands_use<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut out, dev) = (Buffer::zeros(dev, 4)?, support::private_device(dev)?);
        let queue = Queue::non_blocking(&dev)?;
        let (send, handles) = mpsc::channel();
        queue.host_task(move || drop(handles.recv()))?;
        let mut x = queue.allocator().zeros(4)?;
        let graph = Graph::record(&dev, |recorder| recorder.fill(&mut x, 7))?;
        queue.replay(&graph)?;
        queue.copy(&mut out, &x)?;
        send.send((queue.event()?, x, graph, queue, dev)).unwrap();
        assert_eq!(out.to_vec()?, [7; 4]);
        Ok(())
    }

    fn submitting_never_waits_for_a_host_task<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, count) = (Queue::non_blocking(dev)?, Arc::new(Mutex::new(0)));
        let submit = || {
            let (mut x, one) = (Buffer::zeros(dev, 1)?, Buffer::from_slice(dev, &[1])?);
            for _ in 0..500 {
                let held = count.lock().unwrap();
                queue.for_each(add::bind(&mut x, &one))?;
                for count in [count.clone(), count.clone()] {
                    queue.host_task(move || *count.lock().unwrap() += 1)?;
                }
                drop(held);
                queue.wait()?;
            }
            x.to_vec().map(|x| assert_eq!(x, [500]))
        };
        thread::scope(|scope| [scope.spawn(submit), scope.spawn(submit)].map(|t| t.join().unwrap()))
            .into_iter()
            .collect::<Result<()>>()?;
        assert_eq!(*count.lock().unwrap(), 2000);
        Ok(())
    }

    fn nothing_deadlocks_behind_a_blocked_host_task<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, other) = (Queue::non_blocking(dev)?, Queue::blocking(dev)?);
        let mut x = Buffer::zeros(dev, 4)?;
        drop(queue.allocator().zeros::<u8, 1>(2)?);
        let open = shut(&queue)?;
        assert_eq!(queue.allocator().copy_of(2, &[1_u8, 2])?.to_vec()?, [1, 2]);
        let mut expected = 0;
        for round in 0..100_000 {
            queue.for_each(stir::bind(&mut x, round))?;
            stir(&mut expected, round);
        }
        // An allocation, a first compilation, a host task, a read and a free.
        let mut y = Buffer::zeros(dev, 1000)?;
        other.fill(&mut y, 3)?;
        assert_eq!(other.reduce(op::Sum, value::bind(&y))?, 3000);
        other.host_task(|| ())?;
        assert_eq!(y.to_vec()?[999], 3);
        drop(y);
        dev.release_unused_memory()?;
        drop(open);
        assert_eq!(x.to_vec()?, [expected; 4]);
        Ok(())
    }

    fn a_panicking_host_task_is_an_error_once<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let open = shut(&queue)?;
        queue.host_task(|| std::panic::resume_unwind(Box::new("out of tea")))?;
        let waited = thread::scope(|scope| {
            let waiter = scope.spawn(|| queue.wait());
            drop(open);
            waiter.join().unwrap()
        });
        refused(waited, ErrorKind::HostTaskPanic, &["out of tea"]);
        let mut x = Buffer::zeros(dev, 5)?;
        queue.fill(&mut x, 3)?;
        queue.wait()?;
        assert_eq!(x.to_vec()?, [3; 5]);

        let blocking = Queue::blocking(dev)?;
        let outcome = blocking.host_task(|| std::panic::resume_unwind(Box::new(1)));
        refused(outcome, ErrorKind::HostTaskPanic, &[]);
        blocking.wait()
    }

    fn a_host_task_cannot_wait_for_what_follows_it<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, other) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let (send, receive) = mpsc::channel::<(Buffer<u8, A>, Event<A>)>();
        let (own, follower, free) = (queue.clone(), other.clone(), Buffer::from_slice(dev, &[4])?);
        queue.host_task(move || {
            let (later, event) = receive.recv().unwrap();
            let waits = [own.wait(), follower.wait(), event.wait(), later.to_vec().map(drop)];
            for outcome in waits {
                refused(outcome, ErrorKind::InvalidArgument, &["host task", "own queue"]);
            }
            assert_eq!(free.to_vec().unwrap(), [4]);
        })?;
        let (mut x, mut y) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
        queue.fill(&mut x, 1)?;
        other.copy(&mut y, &x)?;
        send.send((y, other.event()?)).unwrap();
        queue.wait()?;

        let blocking = Queue::blocking(dev)?;
        let own = blocking.clone();
        blocking.host_task(move || _ = refused(own.fill(&mut x, 2), ErrorKind::InvalidArgument, &[]))
    }

    fn of_two_host_tasks_that_wait_for_each_other_one_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queues = [Queue::non_blocking(dev)?, Queue::non_blocking(dev)?];
        let (start, (send, outcomes)) = (Trigger::new(), mpsc::channel());
        for (own, other) in [(0, 1), (1, 0)] {
            let (other, send) = (queues[other].clone(), send.clone());
            queues[own].wait_for(&start.event())?;
            queues[own].host_task(move || send.send(other.wait().is_ok()).unwrap())?;
        }
        start.fire();
        assert_eq!(outcomes.iter().take(2).collect::<Vec<_>>(), [false, true]);
        Ok(())
    }

    fn handles_work_on_any_thread_and_devices_alternate<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = thread::scope(|s| s.spawn(|| Buffer::zeros(dev, 8)).join().unwrap())?;
        thread::scope(|s| s.spawn(|| Queue::non_blocking(dev)?.fill(&mut x, 9)).join().unwrap())?;
        assert_eq!(thread::spawn(move || x.to_vec()).join().unwrap()?, [9; 8]);

        let other = support::private_device(dev)?;
        for dev in [dev, &other, dev, &other] {
            let mut x = Buffer::zeros(dev, 8)?;
            Queue::non_blocking(dev)?.for_each(stir::bind(&mut x, 9))?;
            assert_eq!((x.to_vec()?, &x.device()), (vec![9; 8], dev));
        }
        Ok(())
    }

    fn buffers_order_commands_across_queues<A: Acc>(dev: &Device<A>) -> Result<()> {
        let [writer, reader, overwriter] = [(); 3].map(|()| Queue::non_blocking(dev).unwrap());
        let (mut x, mut y) = (Buffer::zeros(dev, 4)?, Buffer::zeros(dev, 4)?);
        let (open_writer, open_reader) = (shut(&writer)?, shut(&reader)?);
        writer.fill(&mut x, 1)?;
        reader.copy(&mut y, &x)?;
        overwriter.fill(&mut x, 2)?;
        drop(open_writer);
        writer.wait()?;
        assert!(!overwriter.is_empty()?, "a write has to wait for an earlier read");
        drop(open_reader);
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![2; 4], vec![1; 4]));
        Ok(())
    }

    fn buffers_order_work_that_the_device_already_has<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queues = [Queue::non_blocking(dev)?, Queue::non_blocking(dev)?];
        let (mut x, mut seen) = (Buffer::zeros(dev, 1 << 18)?, Buffer::zeros(dev, 1500)?);
        for round in 0..1500 {
            queues[0].fill(&mut x, round as u32)?;
            let last = x.slice((1 << 18) - 1..)?;
            queues[1].copy(&mut seen.slice_mut(round..=round)?, &last)?;
        }
        assert!(seen.to_vec()?.into_iter().eq(0..1500));
        Ok(())
    }

    fn readers_do_not_wait_for_each_other<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (x, mut y) = (Buffer::from_slice(dev, &[5_u8])?, Buffer::zeros(dev, 1)?);
        let open = shut(&queue)?;
        queue.copy(&mut y, &x)?;
        assert_eq!(x.to_vec()?, [5]);
        drop((x, open));
        assert_eq!(y.to_vec()?, [5]);
        Ok(())
    }

    fn an_event_marks_one_point_for_good<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let first_gate = shut(&queue)?;
        let event = queue.event()?;
        let second_gate = shut(&queue)?;
        assert!(!event.is_complete()? && !event.wait_timeout(Duration::from_millis(1))?);
        drop(first_gate);
        event.wait()?;
        assert!(event.is_complete()? && !queue.is_empty()?);
        assert!(!queue.wait_timeout(Duration::ZERO)?);
        drop(second_gate);
        assert!(queue.wait_timeout(Duration::MAX)? && queue.is_empty()?);
        drop(queue);
        assert!(event.is_complete()?);
        Ok(())
    }

    fn a_queue_waits_for_events_of_any_tag<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for_each_device!(in "", |other| {
            let (other, trigger) = (Queue::non_blocking(&other)?, Trigger::new());
            other.wait_for(&trigger.event())?;
            queue.wait_for(&other.event()?)?;
            assert!(!queue.event()?.is_complete()?);
            trigger.fire();
            queue.wait()?;
            assert!(other.is_empty()?);
            Ok(())
        })
    }

    fn events_measure_time<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let start = queue.event()?;
        queue.host_task(|| thread::sleep(Duration::from_millis(20)))?;
        let end = queue.event()?;
        // Only a lower bound, which no load on the machine can break.
        assert!(end.duration_since(&start)? >= Duration::from_millis(15));
        assert_eq!(start.duration_since(&end)?, Duration::ZERO);
        let foreign = Queue::blocking(&support::private_device(dev)?)?.event()?;
        refused(end.duration_since(&foreign), ErrorKind::InvalidArgument, &["one device"]);
        Ok(())
    }

    fn empty_commands_keep_their_place<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (first, second) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let mut x = Buffer::zeros(dev, 4)?;
        let open = shut(&first)?;
        first.fill(&mut x.slice_mut(4..4)?, 1)?;
        second.for_each(stir::bind(&mut x.slice_mut(0..0)?, 2))?;
        assert!(!second.is_empty()?);
        drop(open);
        assert_eq!(x.to_vec()?, [0; 4]);
        Ok(())
    }
}
