//! Recording and replaying.

use crate::{
    buffers::kinds,
    queues::shut,
    support::{self, refused},
};
use guanaco::{Advice, prelude::*};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
    mpsc,
};

conformance! {
    fn a_graph_holds_its_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (mut log, mut scratch) = (Buffer::zeros(dev, 4)?, Buffer::zeros(dev, 1)?);
        let graph = Graph::record(dev, |recorder| {
            recorder.fill(&mut scratch, 5)?;
            recorder.copy_within(&mut log, ..3, [1])?;
            recorder.copy(&mut log.slice_mut(..1)?, &scratch)
        })?;
        drop(scratch);
        assert_eq!(log.to_vec()?, [0; 4]);
        let mut others = Vec::new();
        for _ in 0..3 {
            queue.replay(&graph)?;
            others.push(Buffer::from_slice(dev, &[99])?);
        }
        drop(graph);
        assert_eq!(log.to_vec()?, [5, 5, 5, 0]);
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
                    queue.fill(&mut untouched, 1)?;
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
}
