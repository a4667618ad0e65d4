//! What a kernel's fault spoils, and what it leaves alone.

use crate::{
    kernels::{add, divide, look_up, value},
    queues::shut,
    support::{self, refused},
};
use guanaco::prelude::*;
use std::{
    fmt::Debug,
    panic::resume_unwind,
    sync::{Arc, Mutex, PoisonError},
    thread,
};

/// Checks for the fault of `look_up` at `index`, in a table of four.
#[track_caller]
pub fn faulted<T: Debug>(outcome: Result<T>, index: usize) {
    refused(outcome, ErrorKind::KernelFault, &["look_up", "kernels.rs", &index.to_string()]);
}

pub fn buffers<A: Acc, const N: usize>(dev: &Device<A>) -> [Buffer<u32, A>; N] {
    std::array::from_fn(|_| Buffer::from_slice(dev, &[1, 2, 3, 4]).unwrap())
}

#[derive(Clone, Copy)]
struct Modulo<const M: u32>;

#[device]
impl<const M: u32> op::Operator<u32> for Modulo<M> {
    fn identity() -> u32 {
        assert!(M > 1, "the modulus is too small");
        1
    }

    fn combine(a: u32, b: u32) -> u32 {
        a * b % M
    }
}

conformance! {
    fn a_fault_is_reported_once_and_poisons_only_outputs<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [mut out, table, mut later]) = (Queue::non_blocking(dev)?, buffers(dev));
        queue.for_each(look_up::bind(&mut out.slice_mut(..1)?, &table, 7001))?;
        queue.for_each(add::bind(&mut later, &table))?;
        faulted(queue.wait(), 7001);
        queue.wait()?;
        faulted(out.to_vec(), 7001);
        faulted(out.slice(2..)?.map(), 7001);
        faulted(out.map_mut(), 7001);
        faulted(out.wait(), 7001);
        faulted(queue.reduce(op::Sum, value::bind(&out)), 7001);
        assert_eq!((table.to_vec()?, later.to_vec()?), (vec![1, 2, 3, 4], vec![2, 4, 6, 8]));
        assert_eq!(queue.reduce(op::Sum, value::bind(&later))?, 20);

        let blocking = Queue::blocking(dev)?;
        faulted(blocking.for_each(look_up::bind(&mut later, &table, 7002)), 7002);
        blocking.wait()?;
        faulted(later.into_vec(), 7002);
        Ok(())
    }

    fn poison_follows_commands_that_were_already_queued<A: Acc>(dev: &Device<A>) -> Result<()> {
        let host = Platform::<CpuSerial>::new()?.device(0)?;
        for is_held in [false, true] {
            let (queue, other) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
            let [mut out, table, mut before, mut copied, mut summed, mut total] = buffers(dev);
            let [mut abroad] = buffers(&host);
            let open = is_held.then(|| shut(&queue)).transpose()?;
            other.copy(&mut before, &out)?;
            queue.for_each(look_up::bind(&mut out, &table, 7003))?;
            other.copy(&mut copied, &out)?;
            other.fill(&mut out, 5)?;
            queue.for_each(add::bind(&mut summed, &copied))?;
            other.reduce_into(op::Sum, &mut total.slice_mut(..1)?, value::bind(&summed))?;
            queue.copy(&mut abroad, &total)?;
            drop((open, copied));
            faulted(abroad.to_vec(), 7003);
            faulted(summed.to_vec(), 7003);
            assert_eq!((before.to_vec()?, out.to_vec()?), (vec![1, 2, 3, 4], vec![5; 4]));
            other.wait()?;
            faulted(queue.wait(), 7003);
        }
        Ok(())
    }

    fn only_covering_the_whole_buffer_clears_poison<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [table]) = (Queue::blocking(dev)?, buffers(dev));
        type Cure<'a, A> = &'a dyn Fn(&mut Region<u32, A>) -> Result<()>;
        let cures: [Cure<A>; 5] = [
            &|x| queue.fill(x, 9),
            &|x| queue.set_bytes(x, 0),
            &|x| queue.copy(x, &table.slice(..x.len())?),
            &|x| x.write(&vec![9; x.len()]),
            &|x| x.map_discard().map(|mut guard| guard.fill(9)),
        ];
        for cure in cures {
            let mut out = queue.allocator().zeros(4)?;
            faulted(queue.for_each(look_up::bind(&mut out, &table, 7004)), 7004);
            cure(&mut out.slice_mut(..3)?)?;
            faulted(out.slice(..3)?.to_vec(), 7004);
            cure(&mut out)?;
            out.to_vec()?;
            // The next buffer from the pool gets this memory, and must not get its poison.
            faulted(queue.for_each(look_up::bind(&mut out, &table, 7004)), 7004);
        }
        queue.allocator().unspecified::<u32, 1>(4)?.to_vec().map(drop)
    }

    fn each_of_thousands_of_launches_has_its_own_fault<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [table, mut sound]) = (Queue::non_blocking(dev)?, buffers(dev));
        let mut spoilt = buffers::<A, 3>(dev);
        for (round, out) in spoilt.iter_mut().enumerate() {
            queue.for_each(look_up::bind(out, &table, 7010 + round))?;
            (0..1100).try_for_each(|_| queue.for_each(look_up::bind(&mut sound, &table, round)))?;
        }
        faulted(queue.wait(), 7010);
        spoilt.iter().zip(7010..).for_each(|(out, index)| faulted(out.to_vec(), index));
        assert_eq!(sound.to_vec()?, [3; 4]);
        queue.wait()
    }

    fn a_fault_outlives_its_queue_and_spares_the_next<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let [table, mut out, mut sound] = buffers(dev);
        for _ in 0..3 {
            Queue::non_blocking(dev)?.for_each(look_up::bind(&mut out, &table, 7005))?;
            faulted(out.to_vec(), 7005);
            Queue::blocking(dev)?.for_each(look_up::bind(&mut sound, &table, 1))?;
        }
        assert_eq!(sound.to_vec()?, [2; 4]);
        Ok(())
    }

    fn a_fault_in_a_loan_is_the_error_of_the_loan<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [table]) = (Queue::non_blocking(dev)?, buffers(dev));
        let body = |out: &mut Region<u32, A>| queue.for_each(look_up::bind(out, &table, 7006));
        faulted(dev.allocator().lend_mut(2, &mut [0; 2], body), 7006);
        Ok(())
    }

    fn a_graphs_scratch_memory_keeps_no_poison<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [table, mut out]) = (Queue::blocking(dev)?, buffers(dev));
        let mut keys = Buffer::<u8, A>::zeros(dev, 4)?;
        let graph = Graph::record(dev, |recorder| recorder.sort_pairs(&mut keys, &mut out))?;
        faulted(queue.for_each(look_up::bind(&mut out, &table, 7007)), 7007);
        queue.replay(&graph)?;
        faulted(keys.to_vec(), 7007);
        keys.write(&[9, 7, 8, 6]).and(queue.copy(&mut out, &table))?;
        queue.replay(&graph)?;
        assert_eq!((keys.to_vec()?, out.to_vec()?), (vec![6, 7, 8, 9], vec![4, 2, 3, 1]));
        Ok(())
    }

    fn a_fault_is_laid_to_the_replay_and_the_step_that_had_it<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let [mut divisors, table, mut quotients, mut beside] = buffers(dev);
        let graph = Graph::record(dev, |recorder| {
            recorder.for_each(look_up::bind(&mut beside, &table, 3))?;
            recorder.fill(&mut quotients, 0)?;
            recorder.for_each(divide::bind(&mut quotients, &divisors))
        })?;
        let mut seen = buffers::<A, 40>(dev);
        for (round, seen) in (0..).zip(&mut seen) {
            queue.fill(&mut divisors, round % 7)?;
            queue.replay(&graph)?;
            queue.copy(seen, &quotients)?;
        }
        drop(graph);
        refused(queue.wait(), ErrorKind::KernelFault, &["divide by zero"]);
        for (round, seen) in (0..).zip(&seen) {
            assert_eq!(seen.to_vec().ok(), 60_u32.checked_div(round % 7).map(|q| vec![q; 4]));
        }
        assert_eq!(beside.to_vec()?, [4; 4]);
        queue.wait()
    }

    fn threads_that_share_a_blocking_queue_get_their_own_faults<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [table]) = (&Queue::blocking(dev)?, &buffers(dev));
        thread::scope(|scope| {
            for index in [1, 7020, 7021] {
                scope.spawn(move || {
                    let [mut out] = buffers(dev);
                    let graph = Graph::record(dev, |recorder| recorder.for_each(look_up::bind(&mut out, table, index))).unwrap();
                    for _ in 0..200 {
                        for outcome in [queue.for_each(look_up::bind(&mut out, table, index)), queue.replay(&graph)] {
                            if index < 4 { outcome.unwrap() } else { faulted(outcome, index) }
                        }
                        assert_eq!(queue.reduce(op::Sum, table), Ok(10));
                        queue.wait().unwrap();
                    }
                });
            }
        });
        Ok(())
    }

    fn a_host_task_that_panics_poisons_what_it_has_mapped_for_writing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, all) = (Queue::non_blocking(dev)?, Arc::new(Mutex::new(buffers::<A, 4>(dev))));
        let shared = all.clone();
        queue.host_task(move || {
            let [changed, discarded, read, finished] = &mut *shared.lock().unwrap();
            finished.map_mut().unwrap().fill(5);
            let _guards = (changed.map_mut().unwrap(), discarded.map_discard().unwrap(), read.map().unwrap());
            resume_unwind(Box::new("halfway"))
        })?;
        refused(queue.wait(), ErrorKind::HostTaskPanic, &["halfway"]);
        let [changed, discarded, read, finished] = &mut *all.lock().unwrap_or_else(PoisonError::into_inner);
        refused(changed.to_vec(), ErrorKind::HostTaskPanic, &["mapped"]);
        refused(queue.reduce(op::Sum, &*discarded), ErrorKind::HostTaskPanic, &["mapped"]);
        assert_eq!((read.to_vec()?, finished.to_vec()?), (vec![1, 2, 3, 4], vec![5; 4]));
        Ok(())
    }

    fn a_fault_in_an_identity_is_that_of_the_reduction<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, [x, mut total, mut replayed]) = (Queue::non_blocking(dev)?, buffers(dev));
        let is_the_fault = |outcome| refused(outcome, ErrorKind::KernelFault, &["poison.rs", "the modulus is too small"]);
        is_the_fault(queue.reduce(Modulo::<1>, &x).map(drop));
        queue.reduce_into(Modulo::<1>, &mut total.slice_mut(..1)?, &x)?;
        is_the_fault(queue.wait());
        is_the_fault(total.wait());
        queue.replay(&Graph::record(dev, |recorder| recorder.reduce_into(Modulo::<1>, &mut replayed.slice_mut(..1)?, &x))?)?;
        is_the_fault(queue.wait());
        is_the_fault(replayed.wait());
        assert_eq!(queue.reduce(Modulo::<7>, &x)?, 3);
        Ok(())
    }
}
