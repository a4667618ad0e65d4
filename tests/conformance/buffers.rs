//! Allocation, and the regions of a buffer.

use crate::{
    kernels::{add, stir, value},
    queues::shut,
    support::{self, refused},
};
use guanaco::prelude::*;

const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Host, MemoryKind::Managed];

/// The kinds that a device has. It checks that the others are refused.
pub fn kinds<A: Acc>(dev: &Device<A>) -> Vec<MemoryKind> {
    let has = |kind: &MemoryKind| {
        let is_missing = *kind == MemoryKind::Managed && !dev.has(Aspect::ManagedMemory);
        if is_missing {
            let outcome = dev.allocator().kind(*kind).zeros::<u8, 1>(1);
            refused(outcome, ErrorKind::Unsupported, &["ManagedMemory"]);
        }
        !is_missing
    };
    KINDS.into_iter().filter(has).collect()
}

#[kernel]
fn never<const D: usize>(_t: Thread<D>) {
    panic!("an empty launch has no threads");
}

fn check_empty<A: Acc, const D: usize>(x: &mut Region<u32, A, D>) -> Result<()> {
    let queue = Queue::non_blocking(&x.device())?;
    let mut other = queue.allocator().pitched().zeros(x.extent())?;
    queue.fill(x, 1)?;
    queue.copy(&mut other, x)?;
    queue.copy(x, &other)?;
    queue.prefetch(x)?;
    queue.for_each(add::bind(x, &other))?;
    assert_eq!(queue.reduce(op::Sum, value::bind(x))?, 0);
    queue.launch(WorkDiv::cover(x.extent()), never::bind())?;
    x.write(&[])?;
    assert!(x.is_empty() && x.to_vec()?.is_empty());
    assert!(x.map()?.is_empty() && x.map_mut()?.is_empty() && x.map_discard()?.is_empty());
    queue.wait()
}

#[derive(Clone, Copy, Element)]
#[repr(align(256))]
struct Aligned(u32);

conformance! {
    fn empty_extents_do_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        for kind in kinds(dev) {
            let allocator = dev.allocator().kind(kind);
            check_empty(&mut allocator.zeros(0)?)?;
            check_empty(&mut allocator.zeros([0, 5])?)?;
            check_empty(&mut allocator.zeros([3, 0, 2])?)?;
            check_empty(&mut allocator.zeros([usize::MAX, usize::MAX, 0])?)?;
            check_empty(&mut allocator.zeros([0, usize::MAX, usize::MAX])?.slice_mut((.., 9.., 9..))?)?;
            check_empty(&mut allocator.zeros(4)?.slice_mut(4..4)?)?;
        }
        Ok(())
    }

    fn every_kind_of_memory_takes_every_command<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for to in kinds(dev) {
            for from in kinds(dev) {
                let mut x = dev.allocator().kind(from).copy_of([2, 3], &[1, 2, 3, 4, 5, 6])?;
                let mut y = queue.allocator().kind(to).zeros([2, 3])?;
                assert_eq!((x.kind(), y.kind()), (from, to));
                queue.prefetch(&x)?;
                use guanaco::Advice::*;
                for advice in [ReadMostly, PreferDevice, PreferHost, AccessedByDevice, Normal] {
                    queue.advise(&x.row(1)?, advice)?;
                }
                queue.fill(&mut x.slice_mut((.., ..1))?, 9)?;
                queue.copy(&mut y.slice_mut((.., 1..))?, &x.slice((.., ..2))?)?;
                queue.for_each(add::bind(&mut y, &x))?;
                assert_eq!(y.to_vec()?, [9, 11, 5, 9, 14, 11], "{from:?} to {to:?}");
            }
        }
        queue.wait()
    }

    fn a_context_knows_the_kind_at_an_address<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        for kind in kinds(dev) {
            let x = dev.allocator().kind(kind).zeros::<u32, 1>(10)?;
            let Some(address) = x.address() else {
                assert!(A::NAME.starts_with("sycl") && kind != MemoryKind::Managed);
                continue;
            };
            assert_eq!(x.slice(3..)?.address(), Some(address + 12));
            let kind_at = |offset| dev.context().kind_at(address + offset);
            assert_eq!([0, 39, 40].map(kind_at), [Some(kind), Some(kind), None]);
            drop(x);
            assert_eq!(kind_at(0), None);
        }
        Ok(())
    }

    fn alignment_is_met_or_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for (kind, align) in kinds(dev).into_iter().flat_map(|k| [1, 256, 8192].map(|a| (k, a))) {
            for allocator in [dev.allocator(), queue.allocator()] {
                match allocator.kind(kind).align(align).copy_of(3, &[1_u8, 2, 3]) {
                    Ok(x) => {
                        assert_eq!(x.address().unwrap_or(0) % align.max(128), 0);
                        assert_eq!(x.to_vec()?, [1, 2, 3]);
                    }
                    outcome => {
                        assert!(align > 128 && A::NAME.starts_with("sycl"));
                        refused(outcome, ErrorKind::Unsupported, &[&align.to_string()]);
                    }
                }
            }
        }
        for kind in kinds(dev) {
            match dev.allocator().kind(kind).copy_of(2, &[Aligned(1), Aligned(2)]) {
                Ok(x) => {
                    assert_eq!(x.address().unwrap_or(0) % 256, 0);
                    assert_eq!((x.map()?.as_ptr().addr() % 256, x.map()?[1].0), (0, 2));
                }
                outcome => _ = refused(outcome, ErrorKind::Unsupported, &["256"]),
            }
        }
        let outcome = dev.allocator().align(48).zeros::<u8, 1>(1);
        refused(outcome, ErrorKind::InvalidArgument, &["48"]);
        Ok(())
    }

    fn impossible_sizes_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for kind in kinds(dev) {
            for allocator in [dev.allocator().kind(kind), queue.allocator().kind(kind)] {
                let invalid = ErrorKind::InvalidArgument;
                refused(allocator.zeros::<f64, 1>(1 << 61), invalid, &["2305843009213693952", "8"]);
                refused(allocator.zeros::<[u8; 0], 2>([1 << 40; 2]), invalid, &["overflows"]);
                refused(allocator.pitched().zeros::<u8, 2>([1 << 60, 1]), invalid, &["overflows"]);
                // The library refuses this by itself, before a driver could grant it.
                let outcome = allocator.zeros::<u8, 1>(1 << 50);
                refused(outcome, ErrorKind::OutOfMemory, &["1125899906842624"]);
                assert_eq!(allocator.zeros::<u8, 1>(3)?.to_vec()?, [0; 3]);
            }
        }
        refused(Buffer::from_shape(dev, [2, 3], &[0; 5]), ErrorKind::InvalidArgument, &["5", "6"]);
        Ok(())
    }

    fn threads_allocate_managed_memory_at_once<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::has(dev, Aspect::ManagedMemory) {
            return Ok(());
        }
        let allocate = |byte: u8| {
            let x = dev.allocator().kind(MemoryKind::Managed).copy_of(3, &[byte; 3])?;
            x.to_vec().map(|x| assert_eq!(x, [byte; 3]))
        };
        std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| (0..25).try_for_each(allocate)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    }

    fn pooled_memory_is_reused_and_zeroed<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, other) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let (mut seen, mut addresses) = (Buffer::zeros(dev, [200, 2])?, Vec::new());
        for round in 0..200 {
            let mut temporary = queue.allocator().zeros(5000)?;
            addresses.push(temporary.address());
            queue.copy(&mut seen.slice_mut((round..=round, ..1))?, &temporary.slice(4999..)?)?;
            let user = if round % 3 == 0 { &other } else { &queue };
            user.fill(&mut temporary, round as u32)?;
            user.copy(&mut seen.slice_mut((round..=round, 1..))?, &temporary.slice(..1)?)?;
            if round % 10 == 0 {
                user.wait()?;
            }
        }
        assert!(seen.to_vec()?.into_iter().eq((0..200).flat_map(|round| [0, round])));
        addresses.sort();
        addresses.dedup();
        assert!(addresses.len() < 200);
        Ok(())
    }

    fn dropping_a_buffer_waits_for_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let mut y = Buffer::zeros(dev, 1000)?;
        let open = shut(&queue)?;
        queue.copy(&mut y, &Buffer::from_slice(dev, &[5_u32; 1000])?)?;
        let others = [(); 8].map(|()| Buffer::from_slice(dev, &[99_u32; 1000]));
        drop(open);
        assert_eq!(y.to_vec()?, [5; 1000]);
        others.into_iter().try_for_each(|other| other.map(drop))
    }

    fn slices_of_slices_add_their_offsets<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::from_slice(dev, &Vec::from_iter(0..12))?;
        let negate = inline_kernel!(|x: &mut i32| *x = -*x);
        Queue::blocking(dev)?.for_each(negate.bind(&mut x.slice_mut(3..11)?.slice_mut(2..=4)?))?;
        assert_eq!(x.to_vec()?, [0, 1, 2, 3, 4, -5, -6, -7, 8, 9, 10, 11]);

        let cube = x.reshape([2, 2, 3])?;
        assert_eq!((cube.len(), cube.strides()), (12, [6, 3, 1]));
        assert_eq!(cube.plane(1)?.row(1)?.slice(1..)?.to_vec()?, [10, 11]);
        assert_eq!(cube.slice((1.., .., ..=0))?.to_vec()?, [-6, 9]);
        let mut sheet = x.reshape_mut([3, 4])?;
        let (mut left, mut right) = sheet.split_at_mut(1, 1)?;
        left.write(&[20, 21, 22])?;
        right.row_mut(2)?.write(&[30, 31, 32])?;
        assert_eq!(x.to_vec()?, [20, 1, 2, 3, 21, -5, -6, -7, 22, 30, 31, 32]);
        Ok(())
    }

    #[expect(clippy::reversed_empty_ranges)]
    fn slices_out_of_range_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::<u8, A, 2>::zeros(dev, [3, 4])?;
        let invalid = ErrorKind::InvalidArgument;
        refused(x.slice([0..3, 2..5]), invalid, &["2..5", "axis 1", "[3, 4]"]);
        refused(x.slice([2..1, 0..4]), invalid, &["2..1", "axis 0"]);
        refused(x.slice((..=usize::MAX, ..)), invalid, &["18446744073709551616"]);
        refused(x.row(3), invalid, &["index 3", "[3, 4]"]);
        refused(x.split_at_mut(0, 4), invalid, &["at 4"]);
        refused(x.split_at_mut(2, 0), invalid, &["axis 2"]);
        refused(x.reshape(13), invalid, &["12 elements", "13 elements"]);
        refused(x.slice((.., 1..))?.reshape(9), invalid, &["gaps"]);
        Ok(())
    }

    fn pitched_rows_are_aligned<A: Acc>(dev: &Device<A>) -> Result<()> {
        let x = dev.allocator().pitched().copy_of([2, 3], &[[7_u32; 3]; 6])?;
        assert_eq!((x.strides(), x.is_contiguous()), ([32, 1], false));
        assert_eq!(x.to_vec()?, [[7; 3]; 6]);
        let mut y = dev.allocator().pitched().copy_of([2, 3], &[0, 1, 2, 3, 4, 5])?;
        Queue::blocking(dev)?.for_each(stir::bind(&mut y, 1))?;
        assert_eq!(y.to_vec()?, [1, 32, 63, 94, 125, 156]);
        Ok(())
    }

    fn fpga_placement_is_only_a_wish<A: Acc>(dev: &Device<A>) -> Result<()> {
        let x = dev.allocator().buffer_location(0).memory_channel(1).copy_of(2, &[1_u8, 2])?;
        assert_eq!(x.to_vec()?, [1, 2]);
        Ok(())
    }

    fn a_copy_of_2_gib_is_exact<A: Acc>(dev: &Device<A>) -> Result<()> {
        const LEN: usize = (1 << 28) + 1;
        if dev.max_allocation_bytes() < 8 * LEN || dev.memory_bytes() < 100 * LEN {
            support::note_left_out(&format!("{} has too little memory for a copy of 2 GiB", A::NAME));
            return Ok(());
        }
        let dev = &support::private_device(dev)?;
        let (mut to, mut from) = (Buffer::<f64, A>::zeros(dev, LEN)?, Buffer::zeros(dev, LEN)?);
        let marked = [0, LEN / 2 + 1, LEN - 3];
        marked.iter().try_for_each(|&at| from.slice_mut(at..at + 3)?.write(&[at as f64, 0.0, 0.5]))?;
        Queue::non_blocking(dev)?.copy(&mut to, &from)?;
        for at in marked {
            assert_eq!(to.slice(at..at + 3)?.to_vec()?, [at as f64, 0.0, 0.5]);
        }
        Ok(())
    }

    fn offsets_past_32_bits_are_exact<A: Acc>(dev: &Device<A>) -> Result<()> {
        // Three rows that are further apart than CUDA's longest pitch. A CPU touches only their ends.
        let width = (1 << 31) + 7;
        if dev.max_allocation_bytes() < 3 * width || dev.memory_bytes() < 9 * width {
            support::note_left_out(&format!("{} has too little memory for 2^32 elements", A::NAME));
            return Ok(());
        }
        let dev = &support::private_device(dev)?;
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, [3, width])?);
        let mut ends = x.slice_mut((.., width - 3..))?;
        queue.fill(&mut ends, 9_u8)?;
        ends.slice_mut((1.., 1..))?.write(&[1, 2, 3, 4])?;
        let mut y = Buffer::zeros(dev, [3, 4])?;
        queue.copy(&mut y, &x.slice((.., width - 4..))?)?;
        assert_eq!(y.to_vec()?, [0, 9, 9, 9, 0, 9, 1, 2, 0, 9, 3, 4]);
        assert_eq!(x.slice((.., width - 1..))?.to_vec()?, [9, 2, 4]);
        Ok(())
    }
}
