//! Element kernels: their arguments, extents and offsets.

use crate::support::{private_device, refused};
use guanaco::prelude::*;

#[kernel]
fn negate(x: &mut i32) {
    *x = -*x;
}

#[kernel]
fn widen_add<T: Number>(sum: &mut f64, a: &T, b: &u8) {
    *sum = f64::of(*a) + f64::from(*b);
}

#[kernel]
fn label(Idx([z, y, x]): Idx<3>, out: &mut u32) {
    *out = (z * 10_000 + y * 100 + x) as u32;
}

#[kernel]
fn keep_odd(to: &mut i32, from: &i32) {
    if from % 2 != 0 {
        *to = *from;
    }
}

#[kernel]
fn scatter(Idx([i]): Idx<1>, out: Cells<u32>, reversed: bool) {
    out[if reversed { out.len() - 1 - i } else { i }].set(i as u32);
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, align(16))]
struct Padded {
    small: u8,
    wide: f64,
    medium: u16,
}

#[kernel]
fn total(out: &mut f64, first: u8, by_value: Padded, in_array: [Padded; 2], in_buffer: &[Padded]) {
    let sum = |p: Padded| f64::from(first) + f64::from(p.small) + p.wide + f64::from(p.medium);
    *out = sum(by_value) + 1e3 * sum(in_array[in_buffer.len()]) + 1e6 * sum(in_buffer[0]);
}

#[kernel]
fn bump_medium(element: &mut Padded) {
    element.medium += 1;
}

#[kernel]
fn prefix_sums(row: &mut [u32; 100]) {
    for i in 1..row.len() {
        row[i] += row[i - 1];
    }
}

#[kernel]
fn too_much_by_value(out: &mut u8, table: [u8; 3000]) {
    *out = table[7];
}

#[kernel(fast_math)]
fn ratio(out: &mut f32, a: f32, b: f32) {
    *out = (a * a + b).sqrt() / b;
}

conformance! {
    fn offsets_add_up_and_need_no_alignment<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::from_slice(dev, &Vec::from_iter(0..12))?;
        Queue::blocking(dev)?.for_each(negate::bind(&mut x.slice_mut(3..11)?.slice_mut(2..5)?))?;
        assert_eq!(x.to_vec()?, [0, 1, 2, 3, 4, -5, -6, -7, 8, 9, 10, 11]);
        Ok(())
    }

    fn every_alignment_and_tail_of_mixed_sizes_is_right<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (a, b) = (Vec::from_iter((0..1100).map(|i| i as f32)), Vec::from_iter((0..1100).map(|i| i as u8)));
        let (on_a, on_b) = (Buffer::from_slice(dev, &a)?, Buffer::from_slice(dev, &b)?);
        for (start, from_a, from_b, len) in [(0, 0, 0, 1024), (0, 4, 16, 1027), (2, 2, 2, 515), (1, 0, 0, 3), (0, 0, 3, 1), (0, 1, 0, 77)] {
            let mut sum = Buffer::zeros(dev, 1100)?;
            let (part_a, part_b) = (on_a.slice(from_a..from_a + len)?, on_b.slice(from_b..from_b + len)?);
            queue.for_each(widen_add::bind(&mut sum.slice_mut(start..start + len)?, &part_a, &part_b))?;
            let mut expected = vec![0.0; 1100];
            (0..len).for_each(|i| widen_add(&mut expected[start + i], &a[from_a + i], &b[from_b + i]));
            assert_eq!(sum.to_vec()?, expected, "{len} elements from {start}, {from_a} and {from_b}");
        }
        Ok(())
    }

    fn a_box_has_its_own_indices_and_spares_the_rest<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for ranges in [[1..3, 2..5, 4..19], [0..4, 0..6, 0..20], [2..3, 1..2, 1..20], [0..4, 3..4, 7..8]] {
            let mut grid = Buffer::from_shape(dev, [4, 6, 20], &[u32::MAX; 480])?;
            queue.for_each(label::bind(&mut grid.slice_mut(ranges.clone())?))?;
            let expected = (0..480).map(|position| {
                let index = Idx::unflatten(position, [4, 6, 20]).0;
                let mut value = u32::MAX;
                if (0..3).all(|axis| ranges[axis].contains(&index[axis])) {
                    label(Idx(std::array::from_fn(|axis| index[axis] - ranges[axis].start)), &mut value);
                }
                value
            });
            assert_eq!(grid.to_vec()?, Vec::from_iter(expected), "{ranges:?}");
        }
        Ok(())
    }

    fn what_a_kernel_does_not_write_keeps_its_value<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (from, mut to) = (Buffer::from_slice(dev, &Vec::from_iter(0..37))?, Buffer::from_slice(dev, &[-9; 37])?);
        queue.for_each(keep_odd::bind(&mut to, &from))?;
        assert_eq!(to.to_vec()?, Vec::from_iter((0..37).map(|i| if i % 2 == 1 { i } else { -9 })));

        let padded = Padded { small: 1, wide: 2.5, medium: 300 };
        let mut structs = Buffer::from_slice(dev, &[padded; 3])?;
        queue.for_each(bump_medium::bind(&mut structs))?;
        assert_eq!(structs.to_vec()?, [Padded { medium: 301, ..padded }; 3]);
        Ok(())
    }

    fn a_padded_struct_arrives_whole_by_every_route<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (padded, other) = (Padded { small: 1, wide: 2.5, medium: 300 }, Padded { small: 9, wide: 9.0, medium: 9 });
        let (mut out, in_buffer) = (Buffer::zeros(dev, 1)?, Buffer::from_slice(dev, &[padded])?);
        Queue::blocking(dev)?.for_each(total::bind(&mut out, 7, padded, [other, padded], &in_buffer))?;
        assert_eq!(out.to_vec()?, [310.5 * 1_001_001.0]);
        Ok(())
    }

    fn a_large_element_is_indexed_in_place<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut rows = Buffer::from_slice(dev, &[[1; 100], [2; 100], [3; 100]])?;
        Queue::blocking(dev)?.for_each(prefix_sums::bind(&mut rows))?;
        assert_eq!(rows.to_vec()?, [1, 2, 3].map(|step| std::array::from_fn(|i| step * (i as u32 + 1))));
        Ok(())
    }

    fn over_gives_the_extent_of_a_kernel_with_no_element<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut out) = (Queue::blocking(dev)?, Buffer::zeros(dev, 5)?);
        queue.for_each(scatter::bind(&mut out, true).over(4))?;
        assert_eq!(out.to_vec()?, [0, 3, 2, 1, 0]);
        refused(queue.for_each(scatter::bind(&mut out, false)), ErrorKind::InvalidArgument, &["scatter", "over"]);
        Ok(())
    }

    fn an_empty_extent_runs_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut out) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 0)?);
        queue.for_each(scatter::bind(&mut out, true).over(0))?;
        queue.for_each(label::bind(&mut Buffer::zeros(dev, [3, 0, 2])?))?;
        queue.for_each(negate::bind(&mut Buffer::zeros(dev, [0, 5])?))?;
        let mut x = Buffer::from_slice(dev, &[1, 2, 3, 4])?;
        queue.for_each(negate::bind(&mut x.slice_mut(4..4)?))?;
        queue.wait()?;
        assert_eq!(x.to_vec()?, [1, 2, 3, 4]);
        Ok(())
    }

    fn bad_arguments_are_refused_with_their_numbers<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, invalid) = (Queue::non_blocking(dev)?, ErrorKind::InvalidArgument);
        let (mut to, from) = (Buffer::zeros(dev, [2, 3])?, Buffer::zeros(dev, [3, 2])?);
        refused(queue.for_each(keep_odd::bind(&mut to, &from)), invalid, &["keep_odd", "argument 2", "[3, 2]", "[2, 3]"]);
        refused(queue.for_each(negate::bind(&mut to).over([2, 4])), invalid, &["[2, 3]", "[2, 4]"]);
        refused(queue.for_each(negate::bind(&mut Buffer::zeros(&private_device(dev)?, 4)?)), invalid, &["device"]);
        let nothing = inline_kernel!(|_: Idx<2>| {});
        refused(queue.for_each(nothing.bind().over([1 << 40, 1 << 40])), invalid, &["1099511627776", "overflows"]);
        let mut byte = Buffer::zeros(dev, 1)?;
        refused(queue.for_each(too_much_by_value::bind(&mut byte, [0; 3000])), ErrorKind::Compile, &["3000", "2048", "buffer"]);

        queue.fill(&mut to, 5)?;
        queue.for_each(negate::bind(&mut to))?;
        assert_eq!(to.to_vec()?, [-5; 6]);
        Ok(())
    }

    fn fast_math_is_close<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut out = Buffer::zeros(dev, 1)?;
        Queue::blocking(dev)?.for_each(ratio::bind(&mut out, 3.0, 7.0))?;
        assert!((out.to_vec()?[0] - 4.0 / 7.0).abs() < 1e-6);
        Ok(())
    }

    fn both_sources_can_be_printed_on_any_device<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::zeros(dev, 1)?;
        let kernel = negate::bind(&mut x);
        assert!(kernel.cuda_source()?.contains("__global__") && kernel.opencl_source()?.contains("get_local_id"));
        assert!(kernel.cuda_source()?.contains("negate_kernel("));
        Ok(())
    }
}
