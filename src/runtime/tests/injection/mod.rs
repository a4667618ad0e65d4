//! Tests that fail each driver call of a workload in turn, on a back end that wraps a real one.

mod faulty;
mod graphs;
mod unequal;

use crate::{
    DeviceGlobal, Image, Texture, Trigger, VirtualVec,
    backend::{self, Tag},
    device_global,
    prelude::*,
    runtime::ContextState,
};
use faulty::{Faulty, Plan, Wrapped};
use std::{
    sync::{Arc, atomic::Ordering::SeqCst, mpsc},
    time::{Duration, Instant},
};

fn device<A: Acc>(inner: &Wrapped, plan: &Arc<Plan>, poses_as_gpu: bool) -> Device<A> {
    let backend = Faulty::new(inner.clone(), plan.clone(), poses_as_gpu);
    Device::from_state(ContextState::new(A::NAME, vec![Arc::new(backend)]).devices().remove(0))
}

/// It may fail, but it never gives a wrong value. The queue is older than the failure.
type Workload<A> = fn(&Device<A>, &Queue<A>) -> Result<()>;

fn memory_and_queues<A: Acc>(dev: &Device<A>, old_queue: &Queue<A>) -> Result<()> {
    let queue = Queue::non_blocking(dev)?;
    let mut x = Buffer::from_shape(dev, [2, 2], &[[1_u8; 3], [2; 3], [3; 3], [4; 3]])?;
    let mut y = queue.allocator().zeros([2, 2])?;
    let mut pinned = dev.allocator().kind(MemoryKind::Host).zeros(4)?;
    queue.fill(&mut x.slice_mut((.., ..1))?, [5, 6, 7])?;
    old_queue.copy(&mut y, &x)?;
    queue.wait_for(&old_queue.event()?)?;
    queue.host_task(|| ())?;
    queue.fill(&mut y.row_mut(1)?, [8; 3])?;
    old_queue.replay(&Graph::record(dev, |recorder| recorder.copy(&mut pinned, &y))?)?;
    y.slice_mut((.., 1..))?.map_mut()?[0] = [9; 3];
    drop(x);
    assert_eq!(pinned.to_vec()?, [[5, 6, 7], [2; 3], [8; 3], [8; 3]]);
    assert_eq!(*y.map()?, [[5, 6, 7], [9; 3], [8; 3], [8; 3]]);
    let event = queue.event()?;
    while !event.is_complete()? {}
    queue.wait().and(old_queue.wait())
}

device_global! {
    static OFFSET: DeviceGlobal<u32, 1> = [100];
}

#[kernel]
fn add_pixels(Idx([i]): Idx<1>, x: &mut u32, image: Texture<[u32; 4], 1>) -> u32 {
    *x += image.read([i])[0] + OFFSET[0].get();
    *x
}

fn kernels<A: Acc>(dev: &Device<A>, queue: &Queue<A>) -> Result<()> {
    let image = Image::from_shape(dev, 2, &[[1; 4], [2; 4]])?;
    let (mut x, mut total) = (Buffer::zeros(dev, 2)?, Buffer::zeros(dev, 1)?);
    queue.for_each(add_pixels::bind(&mut x, &image))?;
    queue.replay(&Graph::record(dev, |recorder| {
        recorder.reduce_into(op::Sum, &mut total, add_pixels::bind(&mut x, &image))
    })?)?;
    assert_eq!(queue.reduce(op::Sum, add_pixels::bind(&mut x, &image))?, 609);
    assert_eq!(total.to_vec()?, [406]);
    if dev.has(Aspect::VirtualMemory) {
        let mut vector = VirtualVec::new(dev, 3)?;
        vector.resize(3)?;
        queue.copy(&mut vector.slice_mut(1..)?, &x)?;
        assert_eq!(vector.to_vec()?, [0, 303, 306]);
    }
    queue.wait()
}

fn fail_each_call<A: Acc>(inner: &Wrapped, poses_as_gpu: bool, workload: Workload<A>) {
    for kind in [ErrorKind::Driver, ErrorKind::OutOfMemory, ErrorKind::DeviceLost] {
        for call in 0.. {
            let plan = Arc::<Plan>::default();
            let dev = device::<A>(inner, &plan, poses_as_gpu);
            let queue = Queue::non_blocking(&dev).unwrap();
            let bystander = Buffer::from_slice(&dev, &[42_u32; 4]).unwrap();
            plan.fail(call, kind);
            let outcome = workload(&dev, &queue);
            let waited = dev.wait();
            let Some(failed) = plan.disarm() else {
                outcome.and(waited).unwrap();
                assert!(call > 10);
                break;
            };
            let case = format!("{kind:?} from call {call}, `{failed}`, on {dev:?}");
            match outcome {
                Err(error) => assert_eq!(error.kind(), kind, "{case}: {error}"),
                // Waits have a second way, and an allocation is tried again with more room.
                Ok(()) => assert!(
                    !matches!(failed, "stream" | "enqueue" | "build" | "instantiate")
                        && !matches!(failed, "reserve" | "map pages" | "protect")
                        && (failed != "allocate" || kind == ErrorKind::OutOfMemory),
                    "{case} went unnoticed"
                ),
            }
            if kind == ErrorKind::DeviceLost {
                let later = [bystander.to_vec().map(drop), queue.wait(), workload(&dev, &queue)];
                assert_eq!(later.map(|outcome| outcome.unwrap_err().kind()), [kind; 3], "{case}");
            } else {
                while dev.wait().is_err() {}
                assert_eq!(bystander.to_vec().expect(&case), [42; 4]);
                workload(&dev, &queue).expect(&case);
            }
            drop((bystander, queue, dev));
            // Each of the driver's objects holds the plan. Background threads let go in their own
            // time, so only a leak reaches the deadline.
            let deadline = Instant::now() + Duration::from_secs(60);
            while Arc::strong_count(&plan) > 1 {
                assert!(Instant::now() < deadline, "{case} leaks");
                std::thread::yield_now();
            }
        }
    }
}

#[test]
fn each_call_may_fail_on_the_host() {
    fail_each_call::<CpuSerial>(&backend::cpu::serial().into(), false, memory_and_queues);
    fail_each_call::<CpuSerial>(&backend::cpu::serial().into(), false, kernels);
}

#[test]
fn what_a_skipped_task_owns_may_wait_for_its_queue() {
    struct Flush(Queue<SyclGpu>, mpsc::Sender<ErrorKind>);
    impl Drop for Flush {
        fn drop(&mut self) {
            self.1.send(self.0.wait().unwrap_err().kind()).unwrap();
        }
    }
    let plan = Arc::default();
    let dev = device::<SyclGpu>(&backend::cpu::serial().into(), &plan, true);
    let (queue, start) = (Queue::non_blocking(&dev).unwrap(), Trigger::new());
    let (send, dropped) = mpsc::channel();
    let task = || {
        let flush = Flush(queue.clone(), send.clone());
        move || _ = &flush
    };
    queue.wait_for(&start.event()).unwrap();
    queue.host_task(task()).unwrap();
    queue.replay(&Graph::record(&dev, |recorder| recorder.host_task(task())).unwrap()).unwrap();
    queue.host_task(|| ()).unwrap();
    plan.fail(0, ErrorKind::DeviceLost);
    assert_eq!(Buffer::<u8, _>::zeros(&dev, 1).unwrap_err().kind(), ErrorKind::DeviceLost);
    start.fire();
    assert_eq!(Vec::from_iter(dropped.iter().take(2)), [ErrorKind::InvalidArgument; 2]);
    assert_eq!(queue.wait().unwrap_err().kind(), ErrorKind::DeviceLost);
}

#[test]
fn each_call_may_fail_on_a_stand_in_for_a_gpu() {
    fail_each_call::<SyclGpu>(&backend::cpu::serial().into(), true, memory_and_queues);
}

fn fail_each_call_of_the_driver<A: Acc>(tag: Tag) {
    match backend::discover(tag) {
        Ok(contexts) => {
            let wrapped = contexts[0][0].clone().into();
            fail_each_call::<A>(&wrapped, false, memory_and_queues);
            fail_each_call::<A>(&wrapped, false, kernels);
        }
        Err(why) => harness::note_missing(A::NAME, why),
    }
}

#[test]
fn each_call_may_fail_on_cuda() {
    fail_each_call_of_the_driver::<Cuda>(Tag::Cuda);
}

#[test]
fn each_call_may_fail_on_sycl_cpu() {
    fail_each_call_of_the_driver::<SyclCpu>(Tag::SyclCpu);
}

#[test]
fn each_call_may_fail_on_sycl_gpu() {
    fail_each_call_of_the_driver::<SyclGpu>(Tag::SyclGpu);
}

/// A real driver would grant too much managed memory, and hang.
#[test]
fn a_full_device_refuses_before_the_driver_is_asked_and_pools_give_back() {
    let plan = Arc::<Plan>::default();
    let dev = device::<SyclGpu>(&backend::cpu::serial().into(), &plan, true);
    let (queue, most) = (Queue::non_blocking(&dev).unwrap(), dev.memory_bytes() / 4 * 3);
    for kind in [MemoryKind::Device, MemoryKind::Managed] {
        let held = queue.allocator().kind(kind).zeros::<u8, 1>(most).unwrap();
        let asked = plan.allocations.load(SeqCst);
        let error = dev.allocator().kind(kind).zeros::<u8, 1>(most).unwrap_err();
        assert_eq!((error.kind(), plan.allocations.load(SeqCst)), (ErrorKind::OutOfMemory, asked));
        assert!(error.to_string().contains(&dev.memory_bytes().to_string()), "{error}");
        drop(held);
        dev.allocator().kind(kind).zeros::<u8, 1>(most + 1).unwrap();
    }
}

#[test]
fn a_pool_keeps_a_quarter_of_the_device_at_most() {
    let plan = Arc::<Plan>::default();
    let dev = device::<CpuSerial>(&backend::cpu::serial().into(), &plan, true);
    let (queue, eighth) = (Queue::blocking(&dev).unwrap(), dev.memory_bytes() / 8);
    let allocate = || queue.allocator().unspecified::<u8, 1>(eighth).unwrap();
    drop([(); 5].map(|()| allocate()));
    let asked = plan.allocations.load(SeqCst);
    drop([(); 5].map(|()| allocate()));
    assert_eq!(plan.allocations.load(SeqCst) - asked, 3);
}

#[test]
fn a_large_transfer_is_whole_or_fails() {
    let plan = Arc::<Plan>::default();
    let dev = device::<SyclGpu>(&backend::cpu::serial().into(), &plan, true);
    let host = Vec::from_iter(0..251_u8).repeat(140_001);
    let mut x = Buffer::zeros(&dev, host.len() + 3).unwrap();
    plan.fail(20, ErrorKind::Driver);
    assert!(x.slice_mut(3..).unwrap().write(&host).is_err() && x.to_vec().is_err());
    Queue::blocking(&dev).unwrap().fill(&mut x, 0).unwrap();
    x.slice_mut(3..).unwrap().write(&host).unwrap();
    assert!(x.map().unwrap()[3..] == host && x.slice(4..).unwrap().to_vec().unwrap() == host[1..]);
}

#[test]
fn a_large_transfer_needs_no_pinned_memory() {
    let plan = Arc::<Plan>::default();
    let dev = device::<SyclGpu>(&backend::cpu::serial().into(), &plan, true);
    plan.lacks_pinned_memory.store(true, SeqCst);
    let host = Vec::from_iter(0..251_u8).repeat(140_001);
    let x = Buffer::from_slice(&dev, &host).unwrap();
    assert!(x.slice(4..).unwrap().to_vec().unwrap() == host[4..]);
}

#[test]
fn a_producer_cannot_outrun_the_device_without_bound() {
    for poses_as_gpu in [false, true] {
        let plan = Arc::<Plan>::default();
        let dev = device::<CpuSerial>(&backend::cpu::serial().into(), &plan, poses_as_gpu);
        let (queue, mut x) =
            (Queue::non_blocking(&dev).unwrap(), Buffer::zeros(&dev, 1 << 14).unwrap());
        plan.fences_lag.store(true, SeqCst);
        for round in 0..10_000_u32 {
            queue.fill(&mut x, round).unwrap();
            let last = queue.state().last();
            assert!(last.ticket - last.timeline.retired() <= 1025);
        }
    }
}
