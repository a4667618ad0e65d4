//! Copies and fills.

use crate::{
    kernels::{add, stir, value},
    support::{self, refused},
};
use guanaco::prelude::*;
use std::fmt::Debug;

fn counting(n: u32) -> Vec<u32> {
    (0..n).collect()
}

/// Fills the inside of a zeroed buffer of each rank, and checks the border too.
fn check_fill<A: Acc, T: Element + PartialEq + Debug>(dev: &Device<A>, value: T) -> Result<()> {
    let queue = Queue::non_blocking(dev)?;
    for [d, h, w] in [[1, 1, 1001], [1, 1, 5], [1, 7, 36], [4, 5, 11]] {
        let mut x = Buffer::<T, A, 3>::zeros(dev, [d + 1, h + 2, w + 3])?;
        let zero = x.to_vec()?[0];
        queue.fill(&mut x.slice_mut([1..d + 1, 1..h + 1, 1..w + 1])?, value)?;
        for (i, got) in x.to_vec()?.into_iter().enumerate() {
            let (z, y, x) = (i / (w + 3) / (h + 2), i / (w + 3) % (h + 2), i % (w + 3));
            let is_inside = z >= 1 && (1..=h).contains(&y) && (1..=w).contains(&x);
            assert_eq!(got, if is_inside { value } else { zero }, "at {:?}", [z, y, x]);
        }
        queue.fill(&mut x, value)?;
        assert!(x.to_vec()?.iter().all(|got| *got == value));
    }
    Ok(())
}

fn distinct_bytes<const N: usize>() -> [u8; N] {
    std::array::from_fn(|i| (i + i / 256 + 1) as u8)
}

conformance! {
    fn a_box_is_copied_to_its_place_and_nowhere_else<A: Acc>(dev: &Device<A>) -> Result<()> {
        let from = Buffer::from_shape(dev, [4, 5, 6], &counting(120))?;
        let mut to = Buffer::zeros(dev, [3, 4, 7])?;
        let queue = Queue::non_blocking(dev)?;
        queue.copy(&mut to.slice_mut([1..3, 2..4, 4..6])?, &from.slice([2..4, 1..3, 3..5])?)?;
        let mut expected = [0; 84];
        let places = [46, 47, 53, 54, 74, 75, 81, 82];
        for (place, value) in places.into_iter().zip([69, 70, 75, 76, 99, 100, 105, 106]) {
            expected[place] = value;
        }
        assert_eq!(to.to_vec()?, expected);
        Ok(())
    }

    fn large_boxes_are_copied_and_filled_exactly<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        // More rows and planes than a grid has, and enough bytes for several threads.
        for [d, h, w] in [[3, 301, 1028], [70_001, 3, 5], [1, 600_001, 5]] {
            let from = Buffer::from_shape(dev, [d, h, w], &counting((d * h * w) as u32))?;
            let mut to = Buffer::zeros(dev, [d, h, w])?;
            queue.fill(&mut to.slice_mut((.., 1.., ..4))?, 0xdead_beef)?;
            queue.copy(&mut to.slice_mut((.., 1.., 4..))?, &from.slice((.., 1.., ..w - 4))?)?;
            let expected = (0..d * h * w).map(|i| match (i / w % h, i % w) {
                (0, _) => 0,
                (_, 0..4) => 0xdead_beef,
                _ => i as u32 - 4,
            });
            assert!(to.to_vec()?.into_iter().eq(expected), "{:?}", [d, h, w]);
        }
        Ok(())
    }

    fn boxes_of_bytes_are_copied_at_every_alignment<A: Acc>(dev: &Device<A>) -> Result<()> {
        const WIDTH: usize = 1024;
        let (queue, bytes) = (Queue::non_blocking(dev)?, distinct_bytes::<{ 16 * WIDTH }>());
        let from = Buffer::from_shape(dev, [2, 8, WIDTH], &bytes)?;
        // Each width of word, and rows that do and do not share out evenly among threads.
        for (start, rows) in [(1, 7), (2, 2), (4, 3), (8, 4), (16, 7)] {
            let mut to = Buffer::zeros(dev, [2, 8, WIDTH])?;
            queue.copy(&mut to.slice_mut((.., ..rows, start..))?, &from.slice((.., ..rows, ..WIDTH - start))?)?;
            let is_inside = |i: usize| i / WIDTH % 8 < rows && i % WIDTH >= start;
            let expected = (0..bytes.len()).map(|i| if is_inside(i) { bytes[i - start] } else { 0 });
            assert!(to.to_vec()?.into_iter().eq(expected), "{rows} rows from byte {start}");
        }
        Ok(())
    }

    fn large_host_transfers_are_exact<A: Acc>(dev: &Device<A>) -> Result<()> {
        let host = Vec::from_iter(0..251_u8).repeat(200_001);
        let mut x = Buffer::zeros(dev, host.len() + 3)?;
        x.slice_mut(3..)?.write(&host)?;
        assert!(x.map()?[3..] == host && x.slice(4..)?.to_vec()? == host[1..]);
        Ok(())
    }

    fn fill_takes_elements_of_any_size<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_fill(dev, 7_u8)?;
        check_fill(dev, 0x0102_u16)?;
        check_fill(dev, 1.5_f32)?;
        check_fill(dev, 0.1_f64)?;
        check_fill(dev, u64::MAX)?;
        check_fill(dev, [1_u32, 2, 3])?;
        check_fill(dev, [5_u16; 3])?;
        check_fill(dev, distinct_bytes::<3>())?;
        check_fill(dev, distinct_bytes::<200>())?;
        check_fill(dev, distinct_bytes::<256>())?;
        check_fill(dev, distinct_bytes::<1501>())?;
        check_fill(dev, [0_u8; 0])
    }

    fn set_bytes_leaves_the_gaps_alone<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::from_shape(dev, [2, 3], &counting(6))?;
        Queue::blocking(dev)?.set_bytes(&mut x.slice_mut((.., 1..))?, 1)?;
        assert_eq!(x.to_vec()?, [0, 0x0101_0101, 0x0101_0101, 3, 0x0101_0101, 0x0101_0101]);
        Ok(())
    }

    fn ranks_may_differ_if_counts_agree<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let cube = Buffer::from_shape(dev, [3, 3, 3], &counting(27))?;
        let corner = cube.slice([0..3, 1..3, 1..3])?;
        let expected = [4, 5, 7, 8, 13, 14, 16, 17, 22, 23, 25, 26];

        let mut line = Buffer::zeros(dev, 12)?;
        queue.copy(&mut line, &corner)?;
        assert_eq!(line.to_vec()?, expected);
        // Both ends have gaps, and their rows differ in length.
        for from_line in [false, true] {
            let mut sheet = Buffer::zeros(dev, [4, 5])?;
            let mut part = sheet.slice_mut((.., 1..4))?;
            if from_line { queue.copy(&mut part, &line) } else { queue.copy(&mut part, &corner) }?;
            assert_eq!(part.to_vec()?, expected);
            assert_eq!(sheet.to_vec()?.iter().sum::<u32>(), expected.iter().sum::<u32>());
        }
        Ok(())
    }

    fn copy_within_allows_overlap<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for (from, to) in [(0..9000, 1), (1..9001, 0), (0..100, 200), (5..5, 9001), (3..9, 3)] {
            let mut expected = counting(9001);
            let mut x = Buffer::from_slice(dev, &expected)?;
            queue.copy_within(&mut x, from.clone(), [to])?;
            expected.copy_within(from, to);
            assert_eq!(x.to_vec()?, expected);
        }
        let mut grid = Buffer::from_shape(dev, [2, 4], &counting(8))?;
        queue.copy_within(&mut grid, (.., ..2), [0, 2])?;
        assert_eq!(grid.to_vec()?, [0, 1, 0, 1, 4, 5, 4, 5]);
        refused(queue.copy_within(&mut grid, (.., ..2), [0, 3]), ErrorKind::InvalidArgument, &["3..5"]);
        Ok(())
    }

    fn steps_on_six_axes_are_copied_and_filled<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, every_other) = (Queue::non_blocking(dev)?, || [(); 6].map(|()| (0..).step_by(2)));
        let extent = [5, 3, 5, 3, 5, 3];
        let is_picked = |at: &u32| Idx::unflatten(*at as usize, extent).0.iter().all(|index| index % 2 == 0);
        let (from, mut to) = (Buffer::from_shape(dev, extent, &counting(3375))?, Buffer::zeros(dev, extent)?);
        assert_eq!(from.slice(every_other())?.to_buffer()?.to_vec()?, Vec::from_iter((0..3375).filter(is_picked)));
        queue.copy(&mut to.slice_mut(every_other())?, &from.slice(every_other())?)?;
        assert!(to.to_vec()?.into_iter().eq((0..3375).map(|at| if is_picked(&at) { at } else { 0 })));
        queue.fill(&mut to.slice_mut(every_other())?, 7)?;
        assert!(to.to_vec()?.into_iter().eq((0..3375).map(|at| if is_picked(&at) { 7 } else { 0 })));
        Ok(())
    }

    fn a_step_picks_what_the_iterator_would<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut x, invalid) = (Buffer::from_slice(dev, &counting(10))?, ErrorKind::InvalidArgument);
        assert_eq!(x.slice((1..).step_by(3))?.to_vec()?, [1, 4, 7]);
        assert_eq!(x.slice((1..7).step_by(3))?.to_vec()?, [1, 4]);
        assert_eq!(x.slice((1..=7).step_by(3))?.to_vec()?, [1, 4, 7]);
        assert_eq!(x.slice((1..).step_by(2))?.slice((1..).step_by(3))?.to_vec()?, [3, 9]);
        assert_eq!(x.slice((1..).step_by(3))?.strides(), [3]);
        for step in [10, isize::MAX as usize, usize::MAX] {
            assert_eq!(x.slice((9..).step_by(step))?.to_vec()?, [9]);
            assert_eq!(x.slice((9..usize::MAX).step_by(usize::MAX))?.to_vec()?, [9]);
            assert!(x.slice((10..).step_by(step))?.is_empty() && x.slice((4..4).step_by(step))?.is_empty());
        }
        refused(x.slice((11..).step_by(2)), invalid, &["11..10"]);
        refused(x.slice((0..11).step_by(2)), invalid, &["0..11", "[10]"]);
        refused(x.slice((0..).step_by(2))?.reshape([1, 5]), invalid, &["gaps"]);

        let queue = Queue::non_blocking(dev)?;
        refused(queue.copy_within(&mut x, (0..4).step_by(2), [5]), invalid, &["`copy_within`", "step"]);
        for (from, to) in [(0..2, 3), (0..4, 1)] {
            queue.copy_within(&mut x.slice_mut((0..).step_by(2))?, from, [to])?;
        }
        assert_eq!(x.to_vec()?, [0, 1, 0, 3, 2, 5, 4, 7, 0, 9]);
        if dev.has(Aspect::Images) {
            let image = guanaco::Image::<u32, A, 1>::zeros(dev, 4)?;
            refused(image.read((0..).step_by(2), &mut [0; 2]), invalid, &["image", "step"]);
        }
        Ok(())
    }

    fn a_buffer_is_copied_in_one_call<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let mut x = dev.allocator().kind(MemoryKind::Host).pitched().copy_of([2, 3], &counting(6))?;
        queue.fill(&mut x.row_mut(0)?, 9)?;
        let (same, part) = (x.try_clone()?, x.slice((.., 1..))?.to_buffer()?);
        queue.fill(&mut x, 0)?;
        assert_eq!((same.kind(), same.strides(), same.to_vec()?), (x.kind(), x.strides(), vec![9, 9, 9, 3, 4, 5]));
        assert_eq!((part.kind(), part.strides(), part.to_vec()?), (MemoryKind::Device, [2, 1], vec![9, 9, 4, 5]));
        assert!(x.slice((..0, ..))?.to_buffer()?.is_empty());

        let mut spoilt = part;
        queue.for_each(guanaco::inline_kernel!(|x: &mut u32| *x = 1 / (*x ^ 4)).bind(&mut spoilt))?;
        refused(spoilt.try_clone(), ErrorKind::KernelFault, &["divide"]);
        refused(queue.wait(), ErrorKind::KernelFault, &[]);
        Ok(())
    }

    fn halves_of_one_buffer_copy_to_each_other<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::from_shape(dev, [4, 4], &counting(16))?;
        let (mut top, bottom) = x.split_at_mut(0, 2)?;
        let queue = Queue::non_blocking(dev)?;
        queue.copy(&mut top.slice_mut((.., 2..))?, &bottom.row(1)?)?;
        assert_eq!(x.to_vec()?[..8], [0, 1, 12, 13, 4, 5, 14, 15]);
        Ok(())
    }

    fn host_arrays_may_be_pitched<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = dev.allocator().pitched().zeros([2, 2, 3])?;
        x.slice_mut((.., .., 1..))?.write_pitched(&counting(60)[6..], [3, 4, 5])?;
        assert_eq!(x.to_vec()?, [0, 6, 7, 0, 11, 12, 0, 26, 27, 0, 31, 32]);
        let mut host = [99; 7];
        x.plane(1)?.read_pitched(&mut host, [2, 4])?;
        assert_eq!(host, [0, 26, 27, 99, 0, 31, 32]);

        let invalid = ErrorKind::InvalidArgument;
        refused(x.plane(1)?.read_pitched(&mut host, [2, 5]), invalid, &["needs 8", "are 7"]);
        refused(x.plane(1)?.read_pitched(&mut host, [9, 2]), invalid, &["[2, 3]", "[9, 2]"]);
        refused(x.read(&mut host), invalid, &["has 7", "has 12"]);
        refused(x.write(&host), invalid, &["has 7", "has 12"]);
        Ok(())
    }

    fn copies_cross_contexts_and_tags<A: Acc>(dev: &Device<A>) -> Result<()> {
        fn there_and_back<A: Acc, B: Acc>(here: &Device<A>, there: &Device<B>) -> Result<()> {
            let (near, far) = (Queue::non_blocking(here)?, Queue::non_blocking(there)?);
            let mut x = near.allocator().copy_of([3, 4], &counting(12))?;
            let mut y = Buffer::zeros(there, [3, 3])?;
            near.copy(&mut y.slice_mut((.., ..2))?, &x.slice((.., 2..))?)?;
            far.fill(&mut y.slice_mut((.., 2..))?, 50)?;
            far.copy(&mut x.slice_mut((.., ..3))?, &y)?;
            assert_eq!(x.to_vec()?, [2, 3, 50, 3, 6, 7, 50, 7, 10, 11, 50, 11]);
            // Neither end has to be the queue's own.
            let mut z = Buffer::zeros(there, 9)?;
            near.copy(&mut z, &y)?;
            assert_eq!(z.to_vec()?, y.to_vec()?);
            let mut pinned = there.allocator().kind(MemoryKind::Host).zeros(4)?;
            far.copy(&mut pinned, &x.row(1)?)?;
            near.copy(&mut z.slice_mut(..4)?, &x.row(2)?)?;
            far.copy(&mut x.row_mut(0)?, &pinned)?;
            assert_eq!([&x.to_vec()?[..4], &z.to_vec()?[..4]], [[6, 7, 50, 7], [10, 11, 50, 11]]);
            Ok(())
        }
        there_and_back(dev, &support::private_device(dev)?)?;
        for_each_device!(in "", |other| there_and_back(dev, &other))
    }

    fn mismatched_extents_are_refused_and_the_queue_goes_on<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let mut to = Buffer::<u32, A, 2>::zeros(dev, [2, 3])?;
        let invalid = ErrorKind::InvalidArgument;
        refused(queue.copy(&mut to, &Buffer::zeros(dev, [3, 2])?), invalid, &["[3, 2]", "[2, 3]"]);
        refused(queue.copy(&mut to, &Buffer::zeros(dev, 7)?), invalid, &["7 elements", "6 elements"]);
        let other = Buffer::zeros(dev, [3, 2])?;
        refused(queue.for_each(add::bind(&mut to, &other)), invalid, &["[3, 2]", "[2, 3]"]);
        queue.fill(&mut to, 1)?;
        queue.wait()?;
        assert_eq!(to.to_vec()?, [1; 6]);
        Ok(())
    }

    fn a_buffer_of_another_device_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let mut foreign = Buffer::zeros(&support::private_device(dev)?, 4)?;
        refused(queue.fill(&mut foreign, 1), ErrorKind::InvalidArgument, &["another device"]);
        refused(queue.for_each(stir::bind(&mut foreign, 1)), ErrorKind::InvalidArgument, &["another device"]);
        refused(queue.reduce(op::Sum, value::bind(&foreign)), ErrorKind::InvalidArgument, &["another device"]);
        refused(queue.prefetch(&foreign), ErrorKind::InvalidArgument, &["another device"]);
        queue.wait()?;
        assert_eq!(foreign.to_vec()?, [0; 4]);
        Ok(())
    }
}
