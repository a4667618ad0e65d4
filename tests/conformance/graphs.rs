//! Recording and replaying.

use crate::{
    buffers::kinds,
    kernels::{add, look_up, stir, value},
    queues::shut,
    support::{self, refused},
};
use guanaco::{Advice, prelude::*};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
    mpsc,
};

#[kernel]
fn reverse(t: Thread<1>, x: Cells<u32>) {
    let (tile, i) = (t.shared::<u32, 1>([4]), t.thread_idx()[0]);
    tile[i].set(x[i].get());
    t.sync();
    x[i].set(tile[3 - i].get());
}

conformance! {
    fn a_graph_holds_its_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (mut log, mut scratch) = (Buffer::zeros(dev, 4)?, Buffer::zeros(dev, 1)?);
        let graph = Graph::record(dev, |recorder| {
            recorder.fill(&mut scratch, 5)?;
            recorder.copy_within(&mut log, ..3, [1])?;
            recorder.for_each(add::bind(&mut log.slice_mut(..1)?, &scratch))
        })?;
        drop(scratch);
        assert_eq!(log.to_vec()?, [0; 4]);
        let mut others = Vec::new();
        for _ in 0..3 {
            queue.replay(&graph)?;
            others.push(Buffer::from_slice(dev, &[99])?);
        }
        drop(graph);
        assert_eq!(log.to_vec()?, [15, 10, 5, 0]);
        others.into_iter().try_for_each(|other| other.to_vec().map(|got| assert_eq!(got, [99])))?;
        drop(log);
        queue.wait()
    }

    fn recording_disturbs_nothing_and_catches_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (held, is_done) = (Queue::non_blocking(dev)?, AtomicBool::new(false));
        let (open, mut x) = (shut(&held)?, Buffer::zeros(dev, 50)?);
        let mut untouched = Buffer::zeros(dev, 1)?;
        let graph = std::thread::scope(|scope| {
            let busy = scope.spawn(|| {
                let queue = Queue::blocking(dev)?;
                while !is_done.load(Relaxed) {
                    queue.fill(&mut Buffer::zeros(dev, 100)?, [1_u32, 2, 3])?;
                    queue.for_each(stir::bind(&mut untouched, 1))?;
                }
                queue.fill(&mut untouched, 0)
            });
            let graph = Graph::record(dev, |recorder| {
                (0..50).try_for_each(|i| recorder.fill(&mut x.slice_mut(i..)?, [i as u8; 3]))
            });
            is_done.store(true, Relaxed);
            busy.join().unwrap().and(graph)
        })?;
        Queue::blocking(dev)?.replay(&graph)?;
        assert!(x.to_vec()?.into_iter().eq((0..50).map(|i| [i; 3])));
        assert_eq!(untouched.to_vec()?, [0]);
        drop(open);
        held.wait()
    }

    fn a_graph_takes_every_kind_of_command<A: Acc>(dev: &Device<A>) -> Result<()> {
        let host = Platform::<CpuSerial>::new()?.device(0)?;
        let input = Buffer::from_shape(&host, [2, 2], &[1, 2, 3, 4])?;
        let mut output = Buffer::zeros(&host, [2, 3])?;
        let (send, calls) = mpsc::channel();
        for kind in kinds(dev) {
            let mut x = dev.allocator().kind(kind).zeros([2, 3])?;
            let mut pinned = dev.allocator().kind(MemoryKind::Host).zeros([2, 3])?;
            let (send, mut count) = (send.clone(), 0);
            let graph = Graph::record(dev, |recorder| {
                recorder.prefetch(&x)?;
                recorder.advise(&x, Advice::PreferDevice)?;
                recorder.set_bytes(&mut x, 0)?;
                recorder.copy(&mut x.slice_mut((.., 1..))?, &input)?;
                recorder.fill(&mut x.slice_mut((..0, ..))?, 6)?;
                recorder.fill(&mut pinned, 9)?;
                recorder.copy(&mut pinned.slice_mut((.., ..2))?, &x.slice((.., 1..))?)?;
                recorder.host_task(move || {
                    count += 1;
                    send.send(count).unwrap();
                })?;
                recorder.copy(&mut output, &pinned)
            })?;
            let queue = Queue::non_blocking(dev)?;
            queue.replay(&graph)?;
            queue.replay(&graph)?;
            assert_eq!(output.to_vec()?, [1, 2, 9, 3, 4, 9]);
            assert_eq!(calls.try_iter().collect::<Vec<_>>(), [1, 2]);
        }
        Ok(())
    }

    fn a_host_task_sees_the_commands_before_it<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (shared, (send, seen)) = (Arc::new(std::sync::OnceLock::<Buffer<u8, A>>::new()), mpsc::channel());
        let (mut x, for_task) = (Buffer::zeros(dev, 2)?, shared.clone());
        let graph = Graph::record(dev, |recorder| {
            recorder.fill(&mut x, 3)?;
            recorder.host_task(move || send.send(for_task.get().unwrap().to_vec()).unwrap())
        })?;
        shared.set(x).unwrap();
        Queue::blocking(dev)?.replay(&graph)?;
        assert_eq!(seen.try_recv().unwrap()?, [3, 3]);
        Ok(())
    }

    fn what_a_task_owns_may_wait_or_panic_when_its_graph_is_gone<A: Acc>(dev: &Device<A>) -> Result<()> {
        struct Flush<A: Acc>(Queue<A>);
        impl<A: Acc> Drop for Flush<A> {
            fn drop(&mut self) {
                std::panic::resume_unwind(Box::new(self.0.wait().unwrap_err().to_string()));
            }
        }
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 1)?);
        let (open, flush) = (shut(&queue)?, Flush(queue.clone()));
        queue.replay(&Graph::record(dev, |recorder| recorder.host_task(move || _ = &flush))?)?;
        queue.fill(&mut x, 7)?;
        drop(open);
        refused(queue.wait(), ErrorKind::HostTaskPanic, &["own queue"]);
        assert_eq!(x.to_vec()?, [7]);
        Ok(())
    }

    fn a_task_cannot_wait_for_its_own_next_replay<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (first, second) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let ((send, outcomes), (entered, has_entered)) = (mpsc::channel(), mpsc::channel());
        let (go, may_go) = mpsc::channel::<Queue<A>>();
        let graph = Graph::record(dev, |recorder| {
            recorder.host_task(move || {
                entered.send(()).unwrap();
                if let Ok(other) = may_go.recv() {
                    send.send(other.wait()).unwrap();
                }
            })
        })?;
        first.replay(&graph)?;
        has_entered.recv().unwrap();
        second.replay(&graph)?;
        go.send(second.clone()).unwrap();
        drop(go);
        // Either the first replay's wait is refused, or the second replay, whose error it then gives.
        refused(outcomes.recv().unwrap(), ErrorKind::InvalidArgument, &["host task"]);
        first.wait().and(second.wait())
    }

    fn replays_from_two_threads_are_not_mixed<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut total, mut step) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
        let graph = Graph::record(dev, |recorder| {
            recorder.fill(&mut step, 0)?;
            recorder.host_task(|| ())?;
            (0..2).try_for_each(|_| recorder.for_each(stir::bind(&mut step, 1)))?;
            recorder.for_each(add::bind(&mut total, &step))
        })?;
        let replay = || {
            let queue = Queue::non_blocking(dev).unwrap();
            (0..300).for_each(|_| queue.replay(&graph).unwrap());
        };
        std::thread::scope(|scope| _ = [scope.spawn(replay), scope.spawn(replay)]);
        assert_eq!(total.to_vec()?, [600 * 32]);
        Ok(())
    }

    fn a_refused_replay_runs_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (mut x, mut y) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
        let graph = Graph::record(dev, |recorder| {
            recorder.fill(&mut x, 1)?;
            recorder.host_task(|| ())?;
            recorder.fill(&mut y, 1)
        })?;
        let guard = y.map()?;
        refused(queue.replay(&graph), ErrorKind::Busy, &["mapped"]);
        drop(guard);
        let other = support::private_device(dev)?;
        refused(Queue::blocking(&other)?.replay(&graph), ErrorKind::InvalidArgument, &["another device"]);
        assert_eq!(x.to_vec()?, [0]);
        refused(Graph::record(&other, |r| r.fill(&mut x, 1)), ErrorKind::InvalidArgument, &["another device"]);
        queue.replay(&Graph::record(dev, |_| Ok(()))?)?;
        queue.replay(&Graph::record(dev, |r| r.fill(&mut x.slice_mut(..0)?, 1))?)?;
        queue.wait()
    }

    fn dependencies_come_from_buffers_and_barriers<A: Acc>(dev: &Device<A>) -> Result<()> {
        let [mut a, mut b, mut c, mut d] = [(); 4].map(|()| Buffer::<u8, A>::zeros(dev, 1).unwrap());
        let graph = Graph::record(dev, |recorder| {
            recorder.fill(&mut a, 1)?;
            recorder.copy(&mut b, &a)?;
            recorder.copy(&mut c, &a)?;
            recorder.barrier();
            recorder.fill(&mut d, 2)?;
            recorder.copy(&mut a, &d)
        })?;
        let dot = graph.to_dot();
        let edges: Vec<_> = dot.lines().map(str::trim).filter(|line| line.contains("->")).collect();
        assert_eq!(edges, ["0 -> 1;", "0 -> 2;", "1 -> 3;", "2 -> 3;", "3 -> 4;"]);
        assert!(dot.contains(r#"2 [label="copy\nwrites buffer 2\nreads buffer 0"];"#), "{dot}");
        Queue::non_blocking(dev)?.replay(&graph)?;
        assert_eq!([a, b, c, d].map(|x| x.to_vec().unwrap()[0]), [2, 1, 1, 2]);
        Ok(())
    }

    fn a_barrier_between_many_steps_has_few_edges<A: Acc>(dev: &Device<A>) -> Result<()> {
        const N: usize = 100;
        let buffers = || (0..N).map(|_| Buffer::<u32, A>::zeros(dev, 1)).collect::<Result<Vec<_>>>();
        let (mut first, mut second) = (buffers()?, buffers()?);
        let graph = Graph::record(dev, |recorder| {
            first.iter_mut().zip(0..).try_for_each(|(x, value)| recorder.fill(x, value))?;
            recorder.barrier();
            recorder.barrier();
            second.iter_mut().zip(&first).try_for_each(|(to, from)| recorder.copy(to, from))
        })?;
        assert_eq!(graph.to_dot().matches("->").count(), 2 * N);
        Queue::non_blocking(dev)?.replay(&graph)?;
        assert!(second.iter().zip(0..).all(|(x, value)| x.to_vec().unwrap() == [value]));
        Ok(())
    }

    fn kernels_and_reductions_feed_each_other_in_a_graph<A: Acc>(dev: &Device<A>) -> Result<()> {
        // Long enough for reductions of two passes, which share scratch memory.
        const N: usize = 100_000;
        let (mut a, mut b) = (Buffer::zeros(dev, N)?, Buffer::zeros(dev, N)?);
        let (mut sum_a, mut sum_b) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
        let mut log = Buffer::from_slice(dev, &[1, 2, 3, 4])?;
        let graph = Graph::record(dev, |recorder| {
            recorder.for_each(stir::bind(&mut a, 1))?;
            recorder.for_each(stir::bind(&mut b, 2))?;
            recorder.reduce_into(op::Sum, &mut sum_a, value::bind(&a))?;
            recorder.reduce_into(op::Sum, &mut sum_b, value::bind(&b))?;
            recorder.for_each(add::bind(&mut sum_a, &sum_b))?;
            recorder.for_each(look_up::bind(&mut log.slice_mut(..1)?, &sum_a, 0))?;
            recorder.launch(WorkDiv::new([1], [4]), reverse::bind(&mut log))
        })?;
        assert!(graph.to_dot().contains("reverse"));
        Queue::non_blocking(dev)?.replay(&graph)?;
        Queue::non_blocking(dev)?.replay(&graph)?;
        assert_eq!(log.to_vec()?, [3 * N as u32, 2, 3, 96 * N as u32]);
        Ok(())
    }

    fn a_thousand_kernels_replay_in_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x, mut expected) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 3)?, 0);
        let graph = Graph::record(dev, |recorder| {
            (0..1000).try_for_each(|salt| recorder.for_each(stir::bind(&mut x, salt)))
        })?;
        for _ in 0..3 {
            queue.replay(&graph)?;
            (0..1000).for_each(|salt| stir(&mut expected, salt));
        }
        assert_eq!(x.to_vec()?, [expected; 3]);
        Ok(())
    }
}
