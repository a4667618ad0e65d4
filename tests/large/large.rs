//! Kernels over more indices than 32 bits or a grid can count. This package is always optimised, so
//! it also tests the CPU loops as they are when vectorised.

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

use guanaco::prelude::*;

#[kernel]
fn index(Idx([i]): Idx<1>) -> u64 {
    i as u64
}

#[kernel]
fn one<const D: usize>(_: Idx<D>) -> f32 {
    1.0
}

#[kernel]
fn mark_far(Idx([i]): Idx<1>, marks: Cells<u32>, from: usize) {
    if i >= from {
        marks[i - from].fetch_add(1);
    }
}

#[kernel]
fn coordinate_sum(Idx([y, x]): Idx<2>, out: &mut u64) {
    *out = (y + x) as u64;
}

#[kernel]
fn coordinate_sum_by_blocks(t: Thread<2>, out: Cells<u64, 2>) {
    let [y, x] = t.global_idx();
    out[[y, x]].set((y + x) as u64);
}

#[kernel]
fn value<T: Number>(x: &T) -> T {
    *x
}

#[kernel]
fn ramp(Idx([i]): Idx<1>, out: &mut f32) {
    *out = (i % 1000) as f32;
}

#[kernel]
fn scaled(to: &mut f32, from: &f32, by: f32) {
    *to = *from * by;
}

#[kernel]
fn mismatches(Idx([i]): Idx<1>, x: &f32, first: usize) -> u32 {
    u32::from(*x != ((first + i) % 1000) as f32 * 2.0)
}

#[kernel]
fn spread(Idx([y, x]): Idx<2>, next: &mut f64, both: &mut [u32; 3], u: View<u32, 2>) {
    *next = f64::from(u[[y, x + 1]]);
    *both = [u[[y, x]], u[[y + 1, x]], 7];
}

/// `CpuChecked` interprets a kernel, and would take hours.
fn is_too_slow<A: Acc>() -> bool {
    let is_checked = A::NAME == CpuChecked::NAME;
    if is_checked {
        support::note_left_out("cpu-checked is too slow for launches of millions of indices");
    }
    is_checked
}

conformance! {
    fn an_index_counts_past_32_bits<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_too_slow::<A>() {
            return Ok(());
        }
        let queue = Queue::blocking(dev)?;
        assert_eq!(queue.reduce(op::Sum, index::bind().over((1 << 32) + 5))?, 9_223_372_056_182_128_650);

        let mut marks = Buffer::zeros(dev, 8)?;
        queue.for_each(mark_far::bind(&mut marks, (1 << 32) - 3).over((1 << 32) + 4))?;
        assert_eq!(marks.to_vec()?, [1, 1, 1, 1, 1, 1, 1, 0]);
        Ok(())
    }

    fn no_axis_is_bound_by_the_grid<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for extent in [[2, 131_072], [131_072, 2]] {
            let mut out = Buffer::zeros(dev, extent)?;
            queue.for_each(coordinate_sum::bind(&mut out))?;
            assert_eq!(queue.reduce(op::Sum, value::bind(&out))?, 17_179_869_184);

            queue.fill(&mut out, 0)?;
            queue.launch(WorkDiv::new(extent, [1, 1]), coordinate_sum_by_blocks::bind(&mut out))?;
            assert_eq!(queue.reduce(op::Sum, value::bind(&out))?, 17_179_869_184);
        }
        assert_eq!(queue.reduce(op::Sum, one::<3>::bind().over([131_072, 3, 2]))?, 786_432.0);
        Ok(())
    }

    fn a_hundred_million_ones_sum_exactly<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_too_slow::<A>() {
            return Ok(());
        }
        assert_eq!(Queue::blocking(dev)?.reduce(op::Sum, one::<1>::bind().over(100_000_000))?, 1e8);
        Ok(())
    }

    fn an_output_larger_than_the_caches_is_right_at_any_offset<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_too_slow::<A>() {
            return Ok(());
        }
        let (queue, len) = (Queue::non_blocking(dev)?, 40_000_003);
        let (mut from, mut to) = (Buffer::zeros(dev, len)?, Buffer::zeros(dev, len)?);
        queue.for_each(ramp::bind(&mut from))?;
        for (first, end) in [(0, len), (3, len - 9)] {
            queue.fill(&mut to, -1.0)?;
            queue.for_each(scaled::bind(&mut to.slice_mut(first..end)?, &from.slice(first..end)?, 2.0))?;
            assert_eq!(queue.reduce(op::Sum, mismatches::bind(&to.slice(first..end)?, first))?, 0);
            assert_eq!(queue.reduce(op::Sum, mismatches::bind(&to, 0))? as usize, first + len - end);
        }
        Ok(())
    }

    fn large_outputs_of_a_stencil_are_right_and_keep_its_checks<A: Acc>(dev: &Device<A>) -> Result<()> {
        if is_too_slow::<A>() {
            return Ok(());
        }
        let (queue, [height, width]) = (Queue::blocking(dev)?, [1301, 1501]);
        let (mut next, mut both) = (Buffer::zeros(dev, [height, width])?, Buffer::zeros(dev, [height, width])?);
        let u = dev.allocator().adopt([height + 1, width + 1], Vec::from_iter(0..1302 * 1502))?;
        queue.for_each(spread::bind(&mut next, &mut both, &u))?;
        for (position, found) in next.to_vec()?.into_iter().zip(both.to_vec()?).enumerate() {
            let here = (position + position / width) as u32;
            assert_eq!(found, (f64::from(here + 1), [here, here + 1502, 7]));
        }
        let outcome = queue.for_each(spread::bind(&mut next, &mut both, &u.slice([0..height, 0..width + 1])?));
        support::refused(outcome, ErrorKind::KernelFault, &["[1301, ", "out of bounds"]);
        Ok(())
    }
}
