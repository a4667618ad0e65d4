//! The tag `AnyAcc`, and the error type of `for_each_device!`.

use crate::{
    kernels::{add, look_up, stir, value},
    support::{self, refused},
};
use guanaco::{
    Context, Error, Image, PageAccess, PhysicalMemory, Trigger, VirtualRange, VirtualVec,
    prelude::*,
};
use std::env;

const INVALID: ErrorKind = ErrorKind::InvalidArgument;

#[kernel]
fn rotate(t: Thread, x: Cells<u32>) {
    let ([me], tile) = (t.thread_idx(), t.shared::<u32, 1>([4]));
    tile[me].set(x[me].get());
    t.sync();
    x[me].set(tile[(me + 1) % 4].get());
}

#[kernel]
fn collide(Idx([i]): Idx, x: Cells<usize>) {
    x[0].set(i);
}

fn generic<A: Acc>(queue: &Queue<A>, x: &mut Region<u32, A>) -> Result<u32> {
    queue.for_each(stir::bind(x, 1))?;
    queue.reduce(op::Sum, value::bind(x))
}

fn runs_kernels(dev: &Device<AnyAcc>) -> Result<()> {
    let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[0, 1, 2, 3])?);
    assert_eq!(generic(&queue, &mut x)?, 190);
    let work = WorkDiv::new([1], [4]);
    let graph = Graph::record(dev, |recorder| recorder.launch(work, rotate::bind(&mut x)))?;
    queue.replay(&graph)?;
    assert_eq!(x.to_vec()?, [32, 63, 94, 1]);

    queue.for_each(look_up::bind(&mut Buffer::zeros(dev, 1)?, &x, 4))?;
    refused(queue.wait(), ErrorKind::KernelFault, &["the len is 4 but the index is 4"]);
    if dev.is::<CpuChecked>() {
        queue.for_each(collide::bind(&mut Buffer::zeros(dev, 1)?).over(2))?;
        refused(queue.wait(), ErrorKind::KernelFault, &["race"]);
    }
    Ok(())
}

fn runs_algorithms(dev: &Device<AnyAcc>) -> Result<()> {
    // A scan on a CPU has a tree past 8,192 elements.
    let len = if dev.is::<CpuChecked>() { 300 } else { 20_000 };
    let mut host = Vec::from_iter((0..len).map(|i| i * 7919 % 1000));
    let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::<u32, _>::from_slice(dev, &host)?);
    let mut out = Buffer::zeros(dev, host.len())?;

    queue.inclusive_scan(op::Sum, &mut out, &x)?;
    let sums = host.iter().scan(0, |sum, x| Some((*sum += x, *sum).1));
    assert_eq!(out.to_vec()?, Vec::from_iter(sums));

    let mut counts = Buffer::<u32, _>::zeros(dev, 2)?;
    queue.histogram(&mut counts, &x, 0..1000)?;
    let low = host.iter().filter(|&&x| x < 500).count() as u32;
    assert_eq!(counts.to_vec()?, [low, len - low]);

    let kept = Vec::from_iter(host.iter().copied().filter(|&x| x != 0));
    assert_eq!(queue.select(&mut out, &x, &x)?, kept.len());
    assert_eq!(out.slice(..kept.len())?.to_vec()?, kept);

    queue.sort(&mut x)?;
    host.sort_unstable();
    assert_eq!(x.to_vec()?, host);
    Ok(())
}

/// `other` is of another tag.
fn refuses_mixing(dev: &Device<AnyAcc>, other: &Device<AnyAcc>) -> Result<()> {
    let (queue, theirs) = (Queue::blocking(dev)?, Queue::blocking(other)?);
    let both = [dev.tag(), other.tag(), "another device"];
    let mut own = Buffer::from_slice(dev, &[1, 2, 3, 4])?;
    for kind in [MemoryKind::Device, MemoryKind::Host] {
        let mut foreign = other.allocator().kind(kind).copy_of(4, &[5, 6, 7, 8])?;
        let work = WorkDiv::new([1], [4]);
        refused(rotate::bind(&mut foreign).max_block_threads(dev), INVALID, &both);
        let outcomes = [
            queue.for_each(add::bind(&mut own, &foreign)),
            queue.for_each(look_up::bind(&mut own, &foreign, 0)),
            queue.for_each(stir::bind(&mut *foreign.slice_mut(..0)?, 1)),
            queue.launch(work, rotate::bind(&mut foreign)),
            queue.reduce(op::Sum, &foreign).map(drop),
            queue.reduce_into(op::Sum, &mut *foreign.slice_mut(..1)?, &own),
            queue.fill(&mut foreign, 0),
            queue.copy_within(&mut foreign, 1.., [0]),
            queue.prefetch(&foreign),
            queue.inclusive_scan(op::Sum, &mut own, &foreign),
            queue.sort(&mut foreign),
            queue.histogram(&mut own, &foreign, 0..9),
            queue.select(&mut own, &foreign, &foreign).map(drop),
            Graph::record(dev, |recorder| recorder.fill(&mut foreign, 0)).map(drop),
            queue.replay(&Graph::record(other, |recorder| recorder.fill(&mut foreign, 0))?),
        ];
        outcomes.into_iter().for_each(|outcome| drop(refused(outcome, INVALID, &both)));
        assert_eq!((own.to_vec()?, foreign.to_vec()?), (vec![1, 2, 3, 4], vec![5, 6, 7, 8]));

        // These two are meant to cross devices.
        queue.wait_for(&theirs.event()?)?;
        queue.copy(&mut foreign, &own)?;
        assert_eq!(foreign.to_vec()?, [1, 2, 3, 4]);
    }
    refused(Context::new(&[dev.clone(), other.clone()]), INVALID, &both[..2]);
    refused(dev.context().allocator(other).map(drop), INVALID, &["context"]);
    refused(queue.event()?.duration_since(&theirs.event()?), INVALID, &["one device"]);
    if other.has(Aspect::Images) {
        let mut image = Image::<u32, _>::zeros(other, 4)?;
        refused(queue.fill_image(&mut image, .., 1), INVALID, &both);
        refused(queue.copy_from_image(&mut own, &image, [0]), INVALID, &both);
    }
    if dev.has(Aspect::VirtualMemory) && other.has(Aspect::VirtualMemory) {
        let memory = PhysicalMemory::new(other, other.granularity()?.minimum)?;
        let mut range = VirtualRange::reserve(dev, dev.granularity()?.minimum)?;
        refused(range.map(0, &memory, PageAccess::Read), INVALID, &both[..2]);
    }
    Ok(())
}

conformance! {
    fn kernels_and_algorithms_run_as_on_the_own_tag<A: Acc>(dev: &Device<A>) -> Result<()> {
        let any = Device::select(A::NAME)?;
        assert_eq!((&any, any.tag(), dev.tag()), (&dev.clone().into_any(), A::NAME, A::NAME));
        assert!(format!("{any:?}").contains(A::NAME));
        runs_kernels(&any)?;
        runs_algorithms(&any)
    }

    fn mixing_devices_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = dev.clone().into_any();
        let others = [Platform::new()?.devices(), &[Device::select("cpu-checked")?]].concat();
        others.iter().filter(|other| other.tag() != A::NAME).try_for_each(|other| refuses_mixing(&dev, other))
    }

    fn handles_convert_both_ways<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[1_u32])?);
        let (any, address) = (queue.clone().into_any(), x.address());
        let graph = Graph::record(dev, |recorder| recorder.fill(&mut x, 2))?.into_any();
        any.replay(&graph)?;
        any.for_each(stir::bind(x.as_any_mut(), 1))?;
        assert_eq!(x.as_any().downcast_ref::<A>()?.to_vec()?, [63]);

        let mut x = x.into_any();
        queue.replay(&graph.downcast()?)?;
        any.clone().downcast::<A>()?.fill(x.downcast_mut()?, 3)?;
        queue.event()?.duration_since(&any.event()?.downcast()?)?;
        let x = x.downcast::<AnyAcc>()?.downcast::<A>()?;
        assert_eq!((x.to_vec()?, x.address()), (vec![3], address));
        assert_eq!(dev.context().into_any().downcast()?, dev.context());
        assert!(any.device().is::<A>() && any.device().is::<AnyAcc>());

        if dev.has(Aspect::Images) {
            let image = Image::from_shape(dev, 1, &[7_u32])?.into_any();
            assert_eq!(image.downcast::<A>()?.to_vec()?, [7]);
        }
        if dev.has(Aspect::VirtualMemory) {
            let page = dev.granularity()?.minimum;
            let memory = PhysicalMemory::new(dev, page)?.into_any();
            let mut range = VirtualRange::reserve(dev, page)?.into_any().downcast::<A>()?;
            range.map(0, &memory.downcast()?, PageAccess::Read)?;
            let mut log = VirtualVec::new(dev, 9)?.into_any();
            log.extend_from_slice(&[7_u8])?;
            assert_eq!(log.downcast::<A>()?.to_vec()?, [7]);
        }
        Ok(())
    }

    fn what_opencl_lacks_is_unsupported<A: Acc>(dev: &Device<A>) -> Result<()> {
        let any = support::private_device(dev)?.into_any();
        // A buffer keeps a reset from disturbing other tests, and is counted once whatever its tag.
        let x = Buffer::<u8, A>::zeros(&any.clone().downcast()?, 1)?.into_any();
        if A::NAME.starts_with("sycl") {
            refused(any.reset(), ErrorKind::Unsupported, &["reset"]);
            refused(any.free_memory_bytes(), ErrorKind::Unsupported, &["free memory"]);
        } else {
            refused(any.reset(), ErrorKind::Busy, &["1 of its"]);
            assert!(any.free_memory_bytes()? > 0);
        }
        drop(x);
        Ok(())
    }
}

#[test]
fn a_downcast_to_another_tag_is_refused() -> Result<()> {
    let dev = Device::select("cpu-serial")?;
    let (queue, mut x) = (Queue::blocking(&dev)?, Buffer::<u8, _>::zeros(&dev, 1)?);
    let outcomes = [
        dev.clone().downcast::<CpuRayon>().map(drop),
        dev.context().downcast::<CpuRayon>().map(drop),
        queue.event()?.downcast::<CpuRayon>().map(drop),
        Trigger::new().event().into_any().downcast::<CpuRayon>().map(drop),
        queue.downcast::<CpuRayon>().map(drop),
        Graph::record(&dev, |_| Ok(()))?.downcast::<CpuRayon>().map(drop),
        Image::<u8, _>::zeros(&dev, 1)?.downcast::<CpuRayon>().map(drop),
        x.downcast_ref::<CpuRayon>().map(drop),
        x.downcast_mut::<CpuRayon>().map(drop),
        x.downcast::<CpuRayon>().map(drop),
    ];
    for outcome in outcomes {
        refused(outcome, INVALID, &["of `cpu-serial` to `cpu-rayon`"]);
    }
    assert!(!dev.is::<CpuRayon>());
    Ok(())
}

fn tags(platform: &Platform<AnyAcc>) -> Vec<&'static str> {
    platform.devices().iter().map(DeviceInfo::tag).collect()
}

#[test]
fn a_list_is_taken_in_its_order_and_whole() -> Result<()> {
    let list = " CPU-Checked : 0, cpu-serial,cpu-checked,";
    assert_eq!(tags(&Platform::select(list)?), ["cpu-checked", "cpu-serial"]);
    assert_eq!(Device::select(list)?.tag(), "cpu-checked");
    refused(Device::select("cpu-serial,cpu-serial:7"), ErrorKind::Unavailable, &["cpu-serial:7"]);
    refused(Device::select("any"), INVALID, &["`any` is not a tag", "sycl-gpu"]);
    refused(Platform::select("cuda:x"), INVALID, &["cuda:0"]);
    if let Err(why) = Platform::<Cuda>::new() {
        assert_eq!(Device::select("cuda,cpu-serial"), Err(why));
    }
    Ok(())
}

#[test]
fn an_empty_list_is_the_environments_or_the_fastest() -> Result<()> {
    if !support::is_child() {
        for list in ["", "cpu-checked", "gpu"] {
            let mut child = support::child("any::an_empty_list_is_the_environments_or_the_fastest");
            support::passes(child.env("GUANACO_DEVICE", list));
        }
        return Ok(());
    }
    let order = ["cuda", "sycl-gpu", "cpu-rayon", "sycl-cpu", "cpu-serial", "sycl-accelerator"];
    let mut all = tags(&Platform::new()?);
    match &*env::var("GUANACO_DEVICE").unwrap() {
        "" => {
            assert_eq!((Device::select("")?.tag(), &tags(&Platform::select(" ")?)), (all[0], &all))
        }
        "gpu" => drop(refused(Device::select(""), INVALID, &["GUANACO_DEVICE=gpu"])),
        named => assert_eq!(Device::select("")?.tag(), named),
    }
    assert_eq!(Device::select("cpu-serial")?.tag(), "cpu-serial");
    all.dedup();
    assert_eq!(all, Vec::from_iter(order.into_iter().filter(|tag| Device::select(tag).is_ok())));
    Ok(())
}

#[derive(Debug, PartialEq)]
enum Own {
    Guanaco(ErrorKind),
    Parse,
}

impl From<Error> for Own {
    fn from(error: Error) -> Self {
        Self::Guanaco(error.kind())
    }
}

impl From<std::num::ParseIntError> for Own {
    fn from(_: std::num::ParseIntError) -> Self {
        Self::Parse
    }
}

#[test]
fn for_each_device_takes_the_error_type_of_its_place_or_closure() {
    fn from_the_place(list: &str, len: &str) -> Result<(), Own> {
        for_each_device!(in list, |dev| {
            dev.allocator().align(len.parse()?).zeros::<u8, 1>(1)?;
            Ok(())
        })
    }
    assert_eq!(from_the_place("cpu-serial", "4"), Ok(()));
    assert_eq!(from_the_place("cpu-serial", "four"), Err(Own::Parse));
    assert_eq!(from_the_place("cpu-serial", "3"), Err(Own::Guanaco(INVALID)));
    assert_eq!(from_the_place("cpu-serial:7", "4"), Err(Own::Guanaco(ErrorKind::Unavailable)));

    let mut visits = 0;
    let from_the_closure = for_each_device!(in "cpu-serial,cpu-checked", |_| {
        visits += 1;
        Err(Own::Parse)
    });
    assert_eq!((from_the_closure, visits), (Err(Own::Parse), 1));

    fn boxed<A: Acc>(_: Device<A>) -> Result<(), Box<dyn std::error::Error>> {
        Err("own".into())
    }
    assert_eq!(for_each_device!(in "cpu-serial", boxed).unwrap_err().to_string(), "own");
}

#[test]
#[expect(clippy::useless_conversion, reason = "it leaves the error's type open")]
fn for_each_device_has_guanacos_error_where_nothing_names_one()
-> Result<(), Box<dyn std::error::Error>> {
    for_each_device!(in "cpu-serial", |dev| {
        dev.wait()?;
        Ok(())
    })?;
    let failed = for_each_device!(in &"cpu-serial".to_uppercase(), |_| Err(Error::other("no"))?);
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::Other);
    assert_eq!(for_each_device!(in "gpu", |_| panic!()).unwrap_err().kind(), INVALID);
    for_each_device!(in "cpu-serial", |dev| [dev.wait()].into_iter().collect()).unwrap();
    Ok(for_each_device!(in "cpu-serial", |dev| dev.wait().map_err(Into::into))?)
}
