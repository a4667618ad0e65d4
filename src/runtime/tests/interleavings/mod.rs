//! The real runtime under shuttle, which picks the thread that runs at each lock and atomic.
//!
//! A deadlock fails a run, and so does a leak, since that leaves a thread waiting for ever.
//! `.ci/thorough` has the command.

mod gpu;
#[cfg(feature = "cpu-rayon")]
mod hand_off;

use crate::{
    Trigger,
    backend::{self, Backend},
    prelude::*,
    runtime::ContextState,
    sync::{Mutex, choose, mpsc, thread},
};
use shuttle::{
    Config, Runner,
    scheduler::{PctScheduler, RandomScheduler},
};
use std::sync::Arc;

/// The tag has no say, since no kernel runs.
type Any = CpuSerial;

const RUNS: usize = 2500;

fn some_device() -> Device<Any> {
    let backend: Arc<dyn Backend> =
        if choose(3) == 0 { backend::cpu::serial() } else { Arc::new(gpu::Gpu::new()) };
    Device::from_state(ContextState::new(Any::NAME, vec![backend]).devices().remove(0))
}

/// Buffers are each paired with the values that they should have.
struct World {
    dev: Device<Any>,
    queues: [Mutex<Queue<Any>>; 3],
    twins: [Mutex<(Buffer<u8, Any>, [u8; 2])>; 3],
}

impl World {
    fn queue(&self) -> Queue<Any> {
        self.queues[choose(3)].lock().clone()
    }

    fn step(&self, value: u8) -> Result<()> {
        let (queue, other, first) = (self.queue(), self.queue(), choose(2));
        let mut guards = [first, first + 1 + choose(2 - first)].map(|at| self.twins[at].lock());
        guards.swap(0, choose(2));
        let [(a, in_a), (b, in_b)] = guards.each_mut().map(|guard| &mut **guard);
        match choose(16) {
            0 | 1 => (0..=choose(8)).try_for_each(|_| {
                in_a[1] = value;
                queue.fill(&mut a.slice_mut(1..)?, value)
            }),
            2..=4 => queue.copy(a, b).map(|()| *in_a = *in_b),
            5 => queue.host_task(|| ()),
            6 => other.wait_for(&queue.event()?),
            7 => {
                let mut moved = queue.allocator().unspecified(2)?;
                other.copy(&mut moved, a).map(|()| *a = moved)
            }
            8 => {
                let trigger = Trigger::new();
                queue.wait_for(&trigger.event())?;
                queue.copy(a, b)?;
                *in_a = std::mem::replace(in_b, [value; 2]);
                (0..=choose(8)).try_for_each(|_| other.fill(b, value))
            }
            9 => queue.replay(&Graph::record(&self.dev, |recorder| {
                *in_a = *in_b;
                recorder.host_task(|| ()).and_then(|()| recorder.copy(a, b))
            })?),
            10 => a.to_vec().map(|seen| assert_eq!(seen, *in_a)),
            11 => a.map_mut().map(|mut seen| {
                assert_eq!(*seen, *in_a);
                seen[0] = value;
                in_a[0] = value;
            }),
            rest => {
                drop(guards);
                match rest {
                    12 => Queue::new(&self.dev).map(|new| *self.queues[choose(3)].lock() = new),
                    13 => self.dev.wait_for(&queue.event()?).and_then(|()| self.dev.wait()),
                    14 => self.dev.release_unused_memory(),
                    _ => queue.wait(),
                }
            }
        }
    }
}

fn threads_keep_the_order_of_submission() {
    let dev = some_device();
    let twin = |value| (Buffer::from_slice(&dev, &[value; 2]).unwrap(), [value; 2]);
    let world = Arc::new(World {
        queues: [(); 3].map(|()| Mutex::new(Queue::new(&dev).unwrap())),
        twins: [1, 2, 3].map(|value| Mutex::new(twin(value))),
        dev,
    });
    let threads = [10, 20, 30].map(|first| {
        let world = world.clone();
        thread::spawn(move || (first..first + 5).try_for_each(|value| world.step(value)).unwrap())
    });
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    let World { twins, queues, .. } = Arc::into_inner(world).unwrap();
    drop(queues);
    for twin in twins {
        let (buffer, expected) = &*twin.lock();
        assert_eq!(buffer.to_vec().unwrap(), expected);
    }
}

fn one_of_two_host_tasks_that_wait_for_each_other_is_refused() {
    let dev = some_device();
    let queues = [(); 2].map(|()| Queue::non_blocking(&dev).unwrap());
    let (report, outcomes) = mpsc::channel();
    let both_are_in = Trigger::new();
    for (own, other) in [(0, 1), (1, 0)] {
        let (other, report) = (queues[other].clone(), report.clone());
        queues[own].wait_for(&both_are_in.event()).unwrap();
        queues[own].host_task(move || report.send(other.wait().is_ok()).unwrap()).unwrap();
    }
    drop((both_are_in, queues, report));
    assert_eq!(outcomes.into_iter().filter(|has_waited| *has_waited).count(), 1);
}

fn explore(scenario: fn()) {
    let mut config = Config::new();
    config.stack_size = 1 << 20;
    Runner::new(RandomScheduler::new_from_seed(1, RUNS), config.clone()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(1, 5, RUNS), config).run(scenario);
}

/// One test, since the order's lock is a static that two runs at once would share.
#[test]
fn no_interleaving_hangs_leaks_or_gives_a_wrong_value() {
    for scenario in [
        threads_keep_the_order_of_submission,
        one_of_two_host_tasks_that_wait_for_each_other_is_refused,
    ] {
        explore(scenario);
    }
}
