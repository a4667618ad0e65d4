//! Many threads on shared queues and buffers, against a sequential model.
//!
//! A thread updates the model and submits under the locks of the buffers concerned, so the order
//! of submission is the model's. The library has to keep that order across queues by itself.
//! Meanwhile calls run into limits and faults, and the process exits with work in every queue.
//! `GUANACO_STRESS_COMMANDS` makes the run longer and has it report its progress, and
//! `GUANACO_SEED` makes it another.

use crate::{
    kernels::{add, look_up, stir, value as value_of},
    model::setting,
    support::{self, refused},
};
use fastrand::Rng;
use guanaco::{Trigger, VirtualVec, prelude::*};
use std::{
    cmp::Reverse,
    collections::BTreeMap,
    process::Stdio,
    sync::{
        Arc, Mutex, RwLock,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

const THREADS: u64 = 8;
const SHORT_RUN: u64 = 8000;
const LENGTH: usize = 48;
const FILE_LIMIT: usize = 64 << 20;
/// What the last task for each buffer prints, while the process exits.
const VERDICT: &str = "<right at exit>";

struct Twin<A> {
    buffer: Buffer<u32, A>,
    model: Vec<u32>,
}

/// Tells a slow run from one that hangs. A kind of step is its number in [`World::step`].
#[derive(Default)]
struct Progress {
    done: u64,
    running: Vec<u8>,
    /// The time that steps of each kind have taken.
    spent: BTreeMap<u8, Duration>,
}

impl Progress {
    fn report(&self, start: Instant) {
        let (Self { done, running, spent }, seconds) = (self, start.elapsed().as_secs());
        let mut slowest = Vec::from_iter(spent);
        slowest.sort_by_key(|(_, time)| Reverse(**time));
        slowest.truncate(8);
        eprintln!("{seconds} s: {done} steps, now in kinds {running:?}, longest in {slowest:.1?}");
    }
}

struct World<A: Acc> {
    dev: Device<A>,
    queues: [Mutex<Queue<A>>; 6],
    /// All threads use it at once, and each must get its own command's outcome.
    blocking: Queue<A, Blocking>,
    twins: [Mutex<Twin<A>>; 12],
    /// Host tasks that were submitted and have not run.
    owed_tasks: Arc<AtomicU64>,
    /// Keeps a wait for the whole device from taking the fault that a step expects.
    faults: RwLock<()>,
    progress: Mutex<Progress>,
}

impl<A: Acc> World<A> {
    fn queue(&self, rng: &mut Rng) -> Queue<A> {
        rng.choice(&self.queues).unwrap().lock().unwrap().clone()
    }

    fn task(&self, queue: &Queue<A>) -> Result<()> {
        let owed = self.owed_tasks.clone();
        owed.fetch_add(1, Relaxed);
        queue.host_task(move || _ = owed.fetch_sub(1, Relaxed))
    }

    fn step(&self, rng: &mut Rng) -> Result<()> {
        let (queue, other) = (self.queue(rng), self.queue(rng));
        let first = rng.usize(..self.twins.len() - 1);
        let second = rng.usize(first + 1..self.twins.len());
        let mut guards = [first, second].map(|number| self.twins[number].lock().unwrap());
        rng.shuffle(&mut guards);
        let [a, b] = guards.each_mut().map(|guard| &mut **guard);
        let (start, value) = (rng.usize(..LENGTH), rng.u32(..));
        let (kind, began) = (rng.u8(..100), Instant::now());
        self.progress.lock().unwrap().running.push(kind);
        match kind {
            0..10 => {
                queue.for_each(stir::bind(&mut a.buffer, value))?;
                a.model.iter_mut().for_each(|x| stir(x, value));
            }
            10..20 => {
                queue.fill(&mut a.buffer.slice_mut(start..)?, value)?;
                a.model[start..].fill(value);
            }
            20..30 => {
                queue.for_each(add::bind(&mut a.buffer, &b.buffer))?;
                a.model.iter_mut().zip(&b.model).for_each(|(x, step)| add(x, step));
            }
            30..35 => {
                queue.for_each(look_up::bind(&mut a.buffer.slice_mut(..4)?, &b.buffer, start))?;
                a.model[..4].fill(b.model[start]);
            }
            35..39 => {
                let mut to = a.buffer.slice_mut(start..=start)?;
                queue.reduce_into(op::Max, &mut to, value_of::bind(&b.buffer))?;
                a.model[start] = *b.model.iter().max().unwrap();
            }
            // A fault, on a queue of its own so that no other thread's `wait` gets it.
            39 => {
                let own = Queue::non_blocking(&self.dev)?;
                let mut spoilt = own.allocator().zeros(4)?;
                let _no_device_wait = self.faults.read().unwrap();
                own.for_each(look_up::bind(&mut spoilt, &b.buffer, LENGTH + start))?;
                queue.copy(&mut a.buffer.slice_mut(..4)?, &spoilt)?;
                refused(a.buffer.to_vec(), ErrorKind::KernelFault, &["look_up"]);
                refused(own.wait(), ErrorKind::KernelFault, &["look_up"]);
                other.copy(&mut a.buffer, &b.buffer)?;
                a.model.clone_from(&b.model);
            }
            40..43 => {
                self.blocking.for_each(stir::bind(&mut a.buffer, value))?;
                a.model.iter_mut().for_each(|x| stir(x, value));
                assert_eq!(
                    self.blocking.reduce(op::Max, &b.buffer)?,
                    *b.model.iter().max().unwrap()
                );
            }
            43 => {
                let (index, _no_device_wait) =
                    (LENGTH + value as usize, self.faults.read().unwrap());
                let fault = self.blocking.for_each(look_up::bind(&mut a.buffer, &b.buffer, index));
                refused(fault, ErrorKind::KernelFault, &[&format!("the index is {index}")]);
                self.blocking.copy(&mut a.buffer, &b.buffer)?;
                a.model.clone_from(&b.model);
            }
            // A call that is refused changes nothing.
            44 => {
                let allocator =
                    if value % 2 == 0 { queue.allocator() } else { self.dev.allocator() };
                refused(allocator.zeros::<u32, 1>(1 << 50), ErrorKind::OutOfMemory, &[]);
                refused(
                    queue.copy(&mut a.buffer, &b.buffer.slice(1..)?),
                    ErrorKind::InvalidArgument,
                    &[],
                );
                if self.dev.has(Aspect::VirtualMemory) && A::NAME.starts_with("cpu-") {
                    let mut grown = VirtualVec::<u8, A>::new(&self.dev, 2 * FILE_LIMIT)?;
                    refused(grown.resize(FILE_LIMIT + 1), ErrorKind::OutOfMemory, &["ulimit -f"]);
                }
            }
            45..55 => {
                queue
                    .copy(&mut a.buffer.slice_mut(start..)?, &b.buffer.slice(..LENGTH - start)?)?;
                a.model[start..].copy_from_slice(&b.model[..LENGTH - start]);
            }
            55..63 => self.task(&queue)?,
            63..70 => other.wait_for(&queue.event()?)?,
            70..78 => {
                let mut moved = queue.allocator().unspecified(LENGTH)?;
                other.copy(&mut moved, &a.buffer)?;
                a.buffer = moved;
            }
            78..81 => {
                let trigger = Trigger::new();
                queue.wait_for(&trigger.event())?;
                queue.copy(&mut a.buffer, &b.buffer)?;
                other.fill(&mut b.buffer, value)?;
                a.model = std::mem::replace(&mut b.model, vec![value; LENGTH]);
            }
            81..84 => {
                let graph = Graph::record(&self.dev, |recorder| {
                    recorder.copy(&mut b.buffer.slice_mut(1..)?, &a.buffer.slice(..LENGTH - 1)?)?;
                    if value % 2 == 0 {
                        recorder.host_task(|| ())?;
                    }
                    recorder.for_each(add::bind(&mut a.buffer, &b.buffer))
                })?;
                for queue in [&queue, &other] {
                    queue.replay(&graph)?;
                    b.model[1..].copy_from_slice(&a.model[..LENGTH - 1]);
                    a.model.iter_mut().zip(&b.model).for_each(|(x, step)| add(x, step));
                }
            }
            84..90 => assert_eq!(a.buffer.to_vec()?, a.model),
            90..93 => {
                let mut guard = a.buffer.map_mut()?;
                assert_eq!(*guard, a.model);
                (guard[start], a.model[start]) = (value, value);
            }
            rest => {
                drop(guards);
                match rest {
                    93..95 => {
                        *rng.choice(&self.queues).unwrap().lock().unwrap() = Queue::new(&self.dev)?
                    }
                    95 => self.dev.wait_for(&queue.event()?)?,
                    96 => self.faults.write().map(|_alone| self.dev.wait()).unwrap()?,
                    97 => queue.event()?.wait()?,
                    _ => queue.wait()?,
                }
            }
        }
        let Progress { done, running, spent } = &mut *self.progress.lock().unwrap();
        running.swap_remove(running.iter().position(|other| *other == kind).unwrap());
        *spent.entry(kind).or_default() += began.elapsed();
        *done += 1;
        Ok(())
    }
}

/// The memory that the process has, where the system tells.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

conformance! {
    fn threads_and_queues_keep_the_order_of_submission<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::is_child() {
            let output = support::passes(support::this_test_again().stderr(Stdio::inherit()));
            assert_eq!(String::from_utf8_lossy(&output.stdout).matches(VERDICT).count(), 12);
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        let stress = |dev| crate::limits::under_limit(libc::RLIMIT_FSIZE as _, FILE_LIMIT as u64, || stress(dev));
        stress(dev)
    }
}

fn stress<A: Acc>(dev: &Device<A>) -> Result<()> {
    let twin = || Twin { buffer: Buffer::zeros(dev, LENGTH).unwrap(), model: vec![0; LENGTH] };
    let owner = World {
        dev: dev.clone(),
        queues: [(); 6].map(|()| Mutex::new(Queue::new(dev).unwrap())),
        blocking: Queue::blocking(dev)?,
        twins: [(); 12].map(|()| Mutex::new(twin())),
        owed_tasks: Arc::default(),
        faults: RwLock::default(),
        progress: Mutex::default(),
    };
    let world = &owner;
    let (seed, steps) = (setting("GUANACO_SEED", 0), setting("GUANACO_STRESS_COMMANDS", SHORT_RUN));
    let (mut resident, start) = (Vec::new(), Instant::now());
    for quarter in 0..4 {
        thread::scope(|scope| {
            let (at_work, all_ended) = mpsc::channel::<()>();
            for thread in 0..THREADS {
                let mut rng = Rng::with_seed((seed * 4 + quarter) * THREADS + thread);
                let at_work = at_work.clone();
                scope.spawn(move || {
                    (0..steps / 4 / THREADS).for_each(|_| world.step(&mut rng).unwrap());
                    drop(at_work);
                });
            }
            drop(at_work);
            let mut goes_on = steps > SHORT_RUN;
            while goes_on {
                goes_on = all_ended.recv_timeout(Duration::from_secs(5))
                    == Err(RecvTimeoutError::Timeout);
                world.progress.lock().unwrap().report(start);
            }
        });
        dev.wait()?;
        resident.extend(resident_bytes());
    }
    assert_eq!(world.owed_tasks.load(Relaxed), 0);
    for twin in &world.twins {
        let twin = twin.lock().unwrap();
        assert_eq!(twin.buffer.to_vec()?, twin.model);
    }
    // The first half lets pools, drivers and compilers reach their size.
    if let [_, half, _, end] = resident[..]
        && !support::is_emulated("keeps memory for each thread that has ended")
    {
        if steps > SHORT_RUN {
            eprintln!("resident bytes after each quarter: {resident:?}");
        }
        assert!(end < half + (48 << 20), "memory grows: {resident:?}");
    }
    leave_work_behind(owner, &mut Rng::with_seed(seed))
}

/// Holds every queue until the exit has begun. Then each buffer changes, and a task checks it.
fn leave_work_behind<A: Acc>(world: World<A>, rng: &mut Rng) -> Result<()> {
    let queues = world.queues.map(|queue| queue.into_inner().unwrap());
    for queue in &queues {
        queue.host_task(|| thread::sleep(Duration::from_millis(200)))?;
    }
    let mut twins = world.twins.map(|twin| twin.into_inner().unwrap());
    for _ in 0..200 {
        let first = rng.usize(..twins.len());
        let [a, b] = twins.get_disjoint_mut([first, (first + rng.usize(1..12)) % 12]).unwrap();
        rng.choice(&queues).unwrap().for_each(add::bind(&mut a.buffer, &b.buffer))?;
        a.model.iter_mut().zip(&b.model).for_each(|(x, step)| add(x, step));
    }
    twins.into_iter().try_for_each(|Twin { buffer, model }| {
        rng.choice(&queues).unwrap().host_task(move || {
            assert_eq!(buffer.to_vec().unwrap(), model);
            println!("{VERDICT}");
        })
    })
}
