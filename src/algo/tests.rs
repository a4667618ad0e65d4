//! The forms that only a GPU takes, on `CpuChecked` and on an OpenCL CPU device. The suite under
//! `tests/algorithms` runs whatever form a device takes by itself. Scratch memory is counted here too.

use super::{
    histogram::histogram,
    reduce,
    scan::{by_offsets, scan},
    segments::with_offsets,
    select::select,
    sort::{segmented, sort},
    steps::{Steps, THREADS},
};
use crate::{
    backend::AllocRequest,
    op::Operator,
    prelude::*,
    queue::HasSink,
    runtime::{Allocation, Command, DeviceState, Sink},
};
use std::{
    cell::Cell,
    ops::{Bound, Range},
    sync::Arc,
};

fn as_gpu<A: Acc>(queue: &Queue<A>, is_cuda: bool) -> Result<Steps<'_, A>> {
    let mut steps = Steps::new(queue.sink(), &[], &[])?;
    steps.hardware.uses_tiles = true;
    steps.hardware.blocks_make_progress = is_cuda;
    Ok(steps)
}

fn checked() -> Result<Queue<CpuChecked>> {
    Queue::non_blocking(&Platform::new()?.device(0)?)
}

/// Composes maps `x -> a * x + b`, which shows any change of order.
#[device]
#[derive(Clone, Copy)]
struct Compose;

/// So large that a tile has one for each thread, and many tiles are few elements.
type Map = [u64; 5];

#[device]
impl Operator<Map> for Compose {
    fn identity() -> Map {
        [1, 0, 0, 0, 0]
    }

    fn combine(first: Map, then: Map) -> Map {
        let offset = then[0].wrapping_mul(first[1]).wrapping_add(then[1]);
        [then[0].wrapping_mul(first[0]), offset, 0, 0, 0]
    }
}

#[test]
fn tiles_are_scanned_in_order() -> Result<()> {
    let (queue, mut random) = (checked()?, fastrand::Rng::with_seed(1));
    // 34 tiles reach the second level of the look-back.
    let maps = Vec::from_iter(
        (0..33 * THREADS + 7).map(|_| [random.u64(..) | 1, random.u64(..), 0, 0, 0]),
    );
    let running =
        |total: &mut Map, map: &Map| Some(std::mem::replace(total, Compose::combine(*total, *map)));
    let expected = Vec::from_iter(maps.iter().scan(Compose::identity(), running));
    for is_cuda in [true, false] {
        let mut x = Buffer::from_slice(&queue.device(), &maps)?;
        scan(&as_gpu(&queue, is_cuda)?, Compose, &mut x, None, false)?;
        assert!(x.to_vec()? == expected, "is_cuda: {is_cuda}");
    }
    Ok(())
}

fn tiles_are_sorted_stably<A: Acc>(steps: &Steps<A>, dev: &Device<A>) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    // The greatest key is also what fills up a short tile.
    let mut pairs = Vec::from_iter((0..7000_u32).map(|i| (random.i8(..).saturating_mul(2), i)));
    let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let (mut keys, mut values) =
        (Buffer::from_slice(dev, &keys)?, Buffer::from_slice(dev, &values)?);
    sort(steps, &mut keys, &mut values)?;
    pairs.sort_by_key(|pair| pair.0);
    assert!(keys.to_vec()?.into_iter().zip(values.to_vec()?).eq(pairs));
    Ok(())
}

#[test]
fn tiles_are_sorted_by_warps() -> Result<()> {
    let queue = checked()?;
    tiles_are_sorted_stably(&as_gpu(&queue, true)?, &queue.device())
}

#[test]
fn tiles_are_sorted_with_the_warps_of_opencl() -> Result<()> {
    let platform = Platform::<SyclCpu>::new();
    let Ok(platform) = platform.inspect_err(|why| harness::note_missing(SyclCpu::NAME, why)) else {
        return Ok(());
    };
    let queue = Queue::non_blocking(&platform.device(0)?)?;
    tiles_are_sorted_stably(&as_gpu(&queue, false)?, &queue.device())
}

#[test]
fn bytes_are_counted_in_columns() -> Result<()> {
    let queue = checked()?;
    let bytes =
        Buffer::from_slice(&queue.device(), &Vec::from_iter((0..256 * 80).map(|i| i as u8)))?;
    let mut counts: Buffer<u32, _> = Buffer::zeros(&queue.device(), 4)?;
    let all = (Bound::Unbounded, Bound::Unbounded);
    histogram(&as_gpu(&queue, true)?, &mut counts, &bytes.slice(3..)?, all)?;
    assert_eq!(counts.to_vec()?, [64 * 80 - 3, 64 * 80, 64 * 80, 64 * 80]);
    Ok(())
}

/// The offsets of short segments, of one that a radix sort takes, and of an empty one.
const OFFSETS: [u32; 7] = [0, 1, 18, 290, 4400, 4400, 4405];

fn segments() -> impl Iterator<Item = Range<usize>> {
    OFFSETS.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
}

#[test]
fn twisted_reads_keep_the_order_of_a_reduction() -> Result<()> {
    let (queue, mut random) = (checked()?, fastrand::Rng::with_seed(3));
    let (steps, dev) = (as_gpu(&queue, true)?, queue.device());
    let maps = Vec::from_iter((0..4405).map(|_| [random.u64(..) | 1, random.u64(..), 0, 0, 0]));
    let total = |maps: &[Map]| maps.iter().copied().fold(Compose::identity(), Compose::combine);
    let (x, offsets) = (Buffer::from_slice(&dev, &maps)?, Buffer::from_slice(&dev, &OFFSETS)?);
    let mut totals = Buffer::zeros(&dev, 6)?;
    reduce::by_segments::<_, Compose, _, _>(&steps, &mut totals, &x, &offsets)?;
    assert!(totals.to_vec()?.into_iter().eq(segments().map(|own| total(&maps[own]))));
    let (to, rows) = (totals.slice_mut(..5)?, x.reshape([5, 881])?);
    reduce::along_axis::<Map, Compose, _>(&steps, [to.span(), rows.span()], [1, 2], 1)?;
    assert!(to.to_vec()?.into_iter().eq(maps.chunks(881).map(total)));
    Ok(())
}

#[test]
fn segments_are_scanned_in_tiles_with_the_same_bits() -> Result<()> {
    let (queue, mut random) = (checked()?, fastrand::Rng::with_seed(4));
    let (host, dev) = (Vec::from_iter((0..4405).map(|_| random.f64())), queue.device());
    let (x, offsets) = (Buffer::from_slice(&dev, &host)?, Buffer::from_slice(&dev, &OFFSETS)?);
    let (mut tiled, mut serial) = (Buffer::zeros(&dev, 4405)?, Buffer::zeros(&dev, 4405)?);
    by_offsets::<_, op::Sum, _, _>(&as_gpu(&queue, true)?, &mut tiled, &x, &offsets, true)?;
    queue.inclusive_scan_segments(op::Sum, &mut serial, &x, &offsets)?;
    assert!(tiled.to_vec()? == serial.to_vec()?);
    Ok(())
}

#[test]
fn segments_are_sorted_by_searches_and_in_tiles() -> Result<()> {
    let (queue, mut random) = (checked()?, fastrand::Rng::with_seed(5));
    let (steps, dev) = (as_gpu(&queue, true)?, queue.device());
    let mut pairs = Vec::from_iter((0..4405_u32).map(|i| (random.i8(..), i)));
    let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
    let (mut keys, mut values) =
        (Buffer::from_slice(&dev, &keys)?, Buffer::from_slice(&dev, &values)?);
    with_offsets(&steps, &*Buffer::from_slice(&dev, &OFFSETS)?, 4405, |segments| {
        segmented::by_segments(&steps, (&mut keys, &mut values), segments)
    })?;
    segments().for_each(|own| pairs[own].sort_by_key(|pair| pair.0));
    assert!(keys.to_vec()?.into_iter().zip(values.to_vec()?).eq(pairs));
    Ok(())
}

#[test]
fn waiting_algorithms_share_scratch_but_not_its_poison() -> Result<()> {
    let dev = Platform::<CpuSerial>::new()?.device(0)?;
    let (queue, gate) = (Queue::non_blocking(&dev)?, crate::Trigger::new());
    queue.wait_for(&gate.event())?;
    let two_buffers = || -> Result<[u64; 2]> {
        let steps = Steps::<CpuSerial>::new(queue.sink(), &[], &[])?;
        let (mut first, mut second) = (steps.scratch(9)?, steps.scratch(9)?);
        steps.fill(&mut first, 0_u32)?;
        steps.copy(&mut second, &first)?;
        Ok([first, second].map(|own| own.span().allocation.id()))
    };
    let ([first, second], again) = (two_buffers()?, two_buffers()?);
    assert!(first != second && again == [second, first]);

    let x = Buffer::from_slice(&dev, &[1_u32; 40])?;
    let (mut spoilt, mut sum) = (Buffer::zeros(&dev, 1)?, Buffer::zeros(&dev, 1)?);
    queue.reduce_segments(op::Sum, &mut spoilt, &x, &*Buffer::from_slice(&dev, &[0_u32, 41])?)?;
    queue.reduce_segments(op::Sum, &mut sum, &x, &*Buffer::from_slice(&dev, &[0_u32, 40])?)?;
    gate.fire();
    assert!(queue.wait().is_err() && spoilt.to_vec().is_err());
    assert_eq!(sum.to_vec()?, [40]);
    Ok(())
}

/// Runs nothing, and adds up the memory that a queue gives for all temporaries.
struct Meter<'a> {
    queue: &'a dyn Sink,
    bytes: Cell<usize>,
}

impl Sink for Meter<'_> {
    fn device(&self) -> &Arc<DeviceState> {
        self.queue.device()
    }

    fn submit(&self, _: Command) -> Result<()> {
        Ok(())
    }

    fn allocate_temporary(&self, request: AllocRequest) -> Result<Arc<Allocation>> {
        let allocation = self.queue.allocate_temporary(request)?;
        self.bytes.set(self.bytes.get() + allocation.bytes());
        Ok(allocation)
    }

    fn release_temporary(&self, _: AllocRequest, _: std::sync::Weak<Allocation>) {}
}

#[test]
fn scratch_is_at_most_a_copy_and_a_tenth() -> Result<()> {
    const SMALL: usize = 8 << 10;
    let queue = checked()?;
    let meter = Meter { queue: queue.sink(), bytes: Cell::new(0) };
    let allows = |tenths: usize, input: usize| {
        let bytes = meter.bytes.take();
        assert!(bytes <= input * tenths / 10 + SMALL, "{bytes} bytes for an input of {input}");
        bytes
    };
    // One past a power of two, the pool rounds up the most.
    for (len, is_gpu) in
        [2, 70_001, (1 << 22) + 1].into_iter().flat_map(|n| [(n, true), (n, false)])
    {
        let mut steps = Steps::<CpuChecked>::new(&meter, &[], &[])?;
        steps.hardware.uses_tiles = is_gpu;
        steps.hardware.blocks_make_progress = is_gpu;
        // Many cores make for the most chunks.
        steps.hardware.compute_units = 1000;
        let allocator = queue.allocator();
        let (mut keys, mut values) =
            (allocator.zeros::<i8, 1>(len)?, allocator.zeros::<u32, 1>(len)?);
        sort(&steps, &mut keys, &mut values)?;
        assert!(allows(11, 5 * len) >= 5 * len, "the meter sees the copy");
        let mut maps = allocator.zeros(len / 8)?;
        scan(&steps, Compose, &mut maps, None, true)?;
        allows(1, len / 8 * size_of::<Map>());
        let offsets = Buffer::from_slice(&queue.device(), &[0, len as u32])?;
        with_offsets(&steps, &offsets, len, |segments| {
            segmented::by_segments(&steps, (&mut keys, &mut values), segments)
        })?;
        allows(10, 6 * len);
        let (mut total, mut sums) = (allocator.zeros(1)?, allocator.zeros(len)?);
        reduce::by_segments::<_, op::Sum, _, _>(&steps, &mut total, &values, &offsets)?;
        allows(10, 4 * len / 8 + len / 32);
        by_offsets::<_, op::Sum, _, _>(&steps, &mut sums, &values, &offsets, true)?;
        allows(10, 4 * len / 4);
        let (mut count, mut counts) = (allocator.zeros(1)?, allocator.zeros::<u32, 1>(4)?);
        select(&steps, &mut *allocator.zeros(0)?, &mut count, &keys, &keys)?;
        allows(1, len);
        let all = (Bound::Unbounded, Bound::Unbounded);
        histogram(&steps, &mut counts, &keys, all)?;
        allows(0, len);
        histogram(
            &steps,
            &mut counts,
            &keys.slice(1..)?.reshape([len / 2, 2.min(len - 1)])?.slice((.., ..1))?,
            all,
        )?;
        allows(11, len / 2);
    }
    Ok(())
}
