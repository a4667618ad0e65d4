//! Platforms, contexts, properties, and what reaches all queues of a device.

use crate::{
    kernels::value,
    queues::shut,
    support::{self, refused},
};
use guanaco::{Context, prelude::*};

conformance! {
    fn properties_make_sense<A: Acc>(dev: &Device<A>) -> Result<()> {
        assert!(!dev.name().is_empty() && !dev.driver().is_empty() && dev.compute_units() > 0);
        assert!((1..=dev.memory_bytes()).contains(&dev.max_allocation_bytes()));
        assert!(dev.warp_sizes().is_sorted_by(|a, b| a > b) && dev.preferred_warp_size() <= 64);
        assert_eq!(dev.preferred_warp_size(), dev.warp_sizes()[0]);
        assert!(dev.max_block_extent().iter().all(|n| (1..=dev.max_block_threads()).contains(n)));
        assert!(dev.max_grid_extent().iter().all(|n| *n >= 65_535));
        assert!(dev.shared_memory_bytes() >= 16 << 10);
        assert!(dev.aspects().iter().all(|aspect| dev.has(*aspect)));
        Ok(())
    }

    fn two_look_ups_are_one_device<A: Acc>(dev: &Device<A>) -> Result<()> {
        let platform = Platform::<A>::new()?;
        assert_eq!(&platform.device(0)?, dev);
        let count = platform.devices().len();
        refused(platform.device(count), ErrorKind::Unavailable, &[&format!("{}:{count}", A::NAME)]);
        Ok(())
    }

    fn a_new_context_has_devices_of_its_own<A: Acc>(dev: &Device<A>) -> Result<()> {
        let context = Context::new(&[dev.clone(), dev.clone()])?;
        let [own] = context.devices() else { panic!("{context:?}") };
        assert!(own != dev && own.name() == dev.name() && own.context() == context);
        assert!(dev.context().devices().contains(dev));
        assert_eq!(context.allocator(own)?.zeros::<u8, 1>(2)?.to_vec()?, [0, 0]);
        refused(context.allocator(dev).map(drop), ErrorKind::InvalidArgument, &["context"]);
        refused(Context::<A>::new(&[]), ErrorKind::InvalidArgument, &["at least one"]);
        Ok(())
    }

    fn device_wide_waits_reach_every_queue<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::in_own_process() {
            return Ok(());
        }
        let (first, second) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let (blocking, x) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &[1_u8])?);
        let open = shut(&first)?;
        let event = first.event()?;
        Platform::<A>::new()?.device(0)?.wait_for(&event)?;
        assert!(!second.is_empty()? && !blocking.is_empty()?);
        // Neither the library's own transfers nor later queues are held.
        assert_eq!(x.to_vec()?, [1]);
        Queue::blocking(dev)?.host_task(|| ())?;

        let (send, ran) = std::sync::mpsc::channel();
        second.host_task(move || send.send(()).unwrap())?;
        drop((second, open));
        dev.wait()?;
        assert!(event.is_complete()? && blocking.is_empty()? && ran.try_recv().is_ok());

        first.host_task(|| std::panic::resume_unwind(Box::new("no")))?;
        refused(dev.wait(), ErrorKind::HostTaskPanic, &[]);
        dev.wait()
    }
}

fn check_reset<A: Acc>(test: &str)
where
    Device<A>: Reset + FreeMemory,
{
    let Some(dev) = support::device::<A>() else { return };
    if !support::is_child() {
        support::passes(&mut support::child(test));
        return;
    }
    assert!((1..=dev.memory_bytes()).contains(&dev.free_memory_bytes().unwrap()));
    for _ in 0..2 {
        let queue = Queue::non_blocking(&dev).unwrap();
        let mut x = queue.allocator().zeros(9).unwrap();
        queue.fill(&mut x, [1_u8, 2, 3]).unwrap();
        assert_eq!(x.to_vec().unwrap(), [[1, 2, 3]; 9]);
        let ones = Buffer::from_slice(&dev, &[1; 5]).unwrap();
        assert_eq!(queue.reduce(op::Sum, value::bind(&ones)).unwrap(), 5);
        drop(ones);
        refused(dev.reset(), ErrorKind::Busy, &["2 of its"]);
        drop(x);
        refused(dev.reset(), ErrorKind::Busy, &["1 of its"]);
        let open = shut(&queue).unwrap();
        drop(queue);
        refused(dev.reset(), ErrorKind::Busy, &["host task"]);
        drop(open);
        dev.wait().unwrap();
        dev.reset().unwrap();
    }
}

#[test]
fn reset_needs_an_unused_cpu_serial() {
    check_reset::<CpuSerial>("devices::reset_needs_an_unused_cpu_serial");
}

#[test]
fn reset_needs_an_unused_cpu_rayon() {
    check_reset::<CpuRayon>("devices::reset_needs_an_unused_cpu_rayon");
}

#[test]
fn reset_needs_an_unused_cuda() {
    check_reset::<Cuda>("devices::reset_needs_an_unused_cuda");
}

#[test]
fn handles_are_send_and_sync() {
    fn check<T: Send + Sync + ?Sized>() {}
    check::<(Platform<Cuda>, Context<Cuda>, Device<Cuda>, Queue<Cuda>, Event<Cuda>)>();
    check::<(Buffer<u8, SyclGpu>, guanaco::SliceMut<u8, SyclGpu>, guanaco::Trigger)>();
    check::<Region<u8, SyclGpu>>();
    check::<(Graph<Cuda>, guanaco::Image<f32, Cuda>, guanaco::Completion, guanaco::Error)>();
    check::<(guanaco::VirtualRange<Cuda>, guanaco::PhysicalMemory<Cuda>)>();
    check::<(guanaco::VirtualVec<u8, Cuda>, guanaco::Allocator<Cuda>, guanaco::MapMut<u8>)>();
}
