//! Kernels on a part of a region: slices with a step, launches over ranges, and a view's rows.

use crate::support::{self, refused};
use guanaco::{prelude::*, simulation};

const INVALID: ErrorKind = ErrorKind::InvalidArgument;

fn counting(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}

#[kernel]
fn add(to: &mut u32, from: &u32) -> u64 {
    *to += from;
    *from as u64
}

/// Its index into an element is not a constant.
#[kernel]
fn rotate(Idx([y, x]): Idx<2>, to: &mut [u16; 3], from: &(u8, f32)) {
    to[(y + x) % 3] = from.0 as u16 + from.1 as u16;
}

/// The last element of each slice is the last of its buffer.
fn check_steps<A: Acc>(dev: &Device<A>, len: usize, steps: &[[usize; 2]]) -> Result<()> {
    let queue = Queue::non_blocking(dev)?;
    for &[to_step, from_step] in steps {
        let whole = |step: usize| counting((len - 1) * step + 2);
        let (mut to, from) = (
            Buffer::from_slice(dev, &whole(to_step))?,
            Buffer::from_slice(dev, &whole(from_step))?,
        );
        let (mut part, from) =
            (to.slice_mut((1..).step_by(to_step))?, from.slice((1..).step_by(from_step))?);
        queue.for_each(add::bind(&mut part, &from))?;
        let total = queue.reduce(op::Sum, add::bind(&mut part, &from))?;
        let mut expected = whole(to_step);
        (0..len).for_each(|at| expected[1 + at * to_step] += 2 * (1 + at * from_step) as u32);
        assert!(to.to_vec()? == expected, "{len} elements with steps {to_step} and {from_step}");
        assert_eq!(total, (0..len).map(|at| (1 + at * from_step) as u64).sum());
    }
    Ok(())
}

fn check_records<A: Acc>(dev: &Device<A>) -> Result<()> {
    let mut to = Buffer::zeros(dev, [7, 75])?;
    let from = Buffer::from_shape(dev, [3, 75], &Vec::from_iter((0..225).map(|at| (at, 1000.0))))?;
    let (mut part, from) =
        (to.slice_mut(((0..).step_by(3), (1..).step_by(2)))?, from.slice((.., (2..).step_by(2)))?);
    Queue::non_blocking(dev)?.for_each(rotate::bind(&mut part, &from))?;
    let mut expected = vec![[0; 3]; 7 * 75];
    for (y, x) in (0..3).flat_map(|y| (0..37).map(move |x| (y, x))) {
        expected[3 * y * 75 + 1 + 2 * x][(y + x) % 3] = 1002 + (y * 75 + 2 * x) as u16;
    }
    assert_eq!(to.to_vec()?, expected);
    Ok(())
}

#[kernel]
fn laplace(Idx([y, x]): Idx<2>, out: &mut u32, u: View<u32, 2>) -> usize {
    *out += u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]];
    x
}

fn check_ranges<A: Acc>(dev: &Device<A>, [h, w]: [usize; 2]) -> Result<()> {
    let (queue, host) = (Queue::non_blocking(dev)?, counting(h * w));
    let u = Buffer::from_shape(dev, [h, w], &host)?;
    for [down, right] in [[1, 1], [3, 2], [1, 7]] {
        let (ys, xs) = ((1..h - 1).step_by(down), (2..w - 1).step_by(right));
        let (mut out, mut expected, mut total) = (Buffer::zeros(dev, [h, w])?, vec![0; h * w], 0);
        for (y, x) in ys.clone().flat_map(|y| xs.clone().map(move |x| (y, x))) {
            total += laplace(Idx([y, x]), &mut expected[y * w + x], View::new(&host, [h, w]));
            expected[y * w + x] *= 2;
        }
        queue.for_each(laplace::bind(&mut out, &u).over((ys.clone(), xs.clone())))?;
        assert_eq!(queue.reduce(op::Sum, laplace::bind(&mut out, &u).over([ys, xs]))?, total);
        assert!(out.to_vec()? == expected, "steps {down} and {right}");
    }
    Ok(())
}

#[kernel]
fn index<const D: usize>(index: Idx<D>, own: &mut [usize; D]) {
    *own = index.0;
}

#[kernel]
fn itself(Idx([i]): Idx) -> usize {
    i
}

#[kernel]
fn smooth(Idx([i]): Idx, u: Cells<u32>) {
    u[i].set(u[i - 1].get() + u[i + 1].get());
}

#[kernel]
fn row_sums(Idx([y]): Idx, sum: &mut u32, u: View<u32, 2>) {
    *sum = u.row(y).iter().sum();
}

#[device]
fn longer<'a>(u: View<'a, u32, 4>, a: [usize; 3], other: &'a [u32]) -> &'a [u32] {
    if u.row(a).len() > other.len() { u.row(a) } else { other }
}

#[kernel]
fn in_row(found: &mut u32, u: View<u32, 4>, row: [usize; 3], x: usize) {
    *found = longer(u, row, &[7])[x];
}

conformance! {
    fn elements_may_have_a_step<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_steps(dev, 101, &[[2, 2], [1, 3], [4, 1], [5, 2]])?;
        check_steps(dev, 1, &[[2, 3]])?;
        if A::NAME != CpuChecked::NAME {
            check_steps(dev, 1 << 15, &[[2, 2], [3, 7]])?;
        }
        check_records(dev)
    }

    fn a_step_on_another_axis_serves_a_view<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (u, mut sums) = (Buffer::from_shape(dev, [5, 3], &counting(15))?, Buffer::zeros(dev, 3)?);
        Queue::blocking(dev)?.for_each(row_sums::bind(&mut sums, &u.slice(((0..).step_by(2), 1..))?))?;
        assert_eq!(sums.to_vec()?, [3, 15, 27]);
        Ok(())
    }

    fn a_step_on_the_last_axis_is_refused_where_neighbours_are_needed<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut x) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &[4, 3, 2, 1, 0, 5])?);
        let (mut sums, words) = (Buffer::zeros(dev, 2)?, ["step of 2", "`to_buffer`"]);
        let grid = x.reshape([2, 3])?;
        let outcome = queue.for_each(row_sums::bind(&mut sums, &grid.slice((.., (0..).step_by(2)))?));
        refused(outcome, INVALID, &["`row_sums`", "argument 2", "step of 2"]);
        let mut even = x.slice_mut((0..).step_by(2))?;
        refused(queue.for_each(smooth::bind(&mut even).over(1..2)), INVALID, &words);
        refused(queue.sort(&mut even), INVALID, &words);
        refused(queue.inclusive_scan_in_place(op::Sum, &mut even), INVALID, &words);
        assert_eq!(queue.reduce(op::Sum, &even)?, 6);
        assert_eq!(x.to_vec()?, [4, 3, 2, 1, 0, 5]);
        Ok(())
    }

    fn ranges_keep_each_index_and_its_elements<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_ranges(dev, if A::NAME == CpuChecked::NAME { [9, 20] } else { [100, 1003] })
    }

    fn ranges_have_any_rank<A: Acc>(dev: &Device<A>) -> Result<()> {
        let extent = [3, 5, 2, 4, 9];
        let mut found = Buffer::zeros(dev, extent)?;
        let ranges = (1.., (0..).step_by(2), .., ..=2, (1..).step_by(5));
        Queue::blocking(dev)?.for_each(index::bind(&mut found).over(ranges))?;
        for (at, found) in found.to_vec()?.into_iter().enumerate() {
            let Idx(own @ [a, b, _, y, x]) = Idx::unflatten(at, extent);
            assert_eq!(found, if a > 0 && b % 2 == 0 && y < 3 && x % 5 == 1 { own } else { [0; 5] });
        }
        Ok(())
    }

    fn ranges_need_no_index_and_no_elements<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, from) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &counting(6))?);
        let mut to = Buffer::zeros(dev, 6)?;
        queue.for_each(add::bind(&mut to, &from).over(2..5))?;
        queue.for_each(add::bind(&mut to, &from).over(6..))?;
        assert_eq!(to.to_vec()?, [0, 0, 2, 3, 4, 0]);
        queue.for_each(smooth::bind(&mut to).over((1..5).step_by(2)))?;
        assert_eq!(to.to_vec()?, [0, 2, 2, 6, 4, 0]);
        assert_eq!(queue.reduce(op::Sum, itself::bind().over(..4))?, 6);
        assert_eq!(queue.reduce(op::Sum, itself::bind().over(9..9))?, 0);
        assert_eq!(queue.reduce(op::Max, itself::bind().over(usize::MAX - 50..usize::MAX))?, usize::MAX - 1);
        assert_eq!(queue.reduce(op::Sum, itself::bind().over((0..3 << 40).step_by(1 << 40)))?, 3 << 40);
        Ok(())
    }

    fn ranges_that_do_not_fit_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut to) = (Queue::blocking(dev)?, Buffer::zeros(dev, 6)?);
        let (from, short) = (Buffer::zeros(dev, 6)?, Buffer::zeros(dev, 5)?);
        refused(queue.for_each(add::bind(&mut to, &from).over(2..7)), INVALID, &["`add`", "2..7", "[6]"]);
        refused(queue.for_each(add::bind(&mut to, &short).over(1..3)), INVALID, &["[5]", "[6]"]);
        refused(queue.for_each(itself::bind().over(1..)), INVALID, &["axis 0 has no end"]);
        refused(queue.for_each(itself::bind().over(1..usize::MAX)), INVALID, &["overflows"]);
        refused(queue.for_each(smooth::bind(&mut to).over(5..6)), ErrorKind::KernelFault, &["[6]"]);
        Ok(())
    }

    fn a_row_is_a_slice<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, fault) = (Queue::blocking(dev)?, ErrorKind::KernelFault);
        let u = dev.allocator().pitched().copy_of([40, 3], &counting(120))?;
        let mut sums = Buffer::zeros(dev, 40)?;
        queue.for_each(row_sums::bind(&mut sums, &u))?;
        assert!(sums.to_vec()?.into_iter().eq((0..40).map(|y| 9 * y + 3)));
        queue.for_each(row_sums::bind(&mut sums, &u.slice((.., 3..))?))?;
        assert_eq!(sums.to_vec()?, [0; 40]);
        let outcome = queue.for_each(row_sums::bind(&mut sums, &u.slice((1.., ..))?));
        refused(outcome, fault, &["row [39] is out of bounds for length 39 on axis 0", file!()]);

        let (u, mut found) = (Buffer::from_shape(dev, [2, 3, 4, 5], &counting(120))?, Buffer::zeros(dev, 1)?);
        queue.for_each(in_row::bind(&mut found, &u, [1, 2, 1], 4))?;
        assert_eq!(found.to_vec()?, [109]);
        refused(queue.for_each(in_row::bind(&mut found, &u, [0; 3], 5)), fault, &["the len is 5"]);
        let outcome = queue.for_each(in_row::bind(&mut found, &u, [0, 3, 0], 0));
        refused(outcome, fault, &["row [0, 3, 0] is out of bounds for length 3 on axis 1"]);
        Ok(())
    }
}

#[test]
fn a_race_is_reported_with_the_indices_of_the_range() -> Result<()> {
    let Some(dev) = support::device::<CpuChecked>() else { return Ok(()) };
    let mut u = Buffer::from_slice(&dev, &counting(9))?;
    let outcome = Queue::blocking(&dev)?.for_each(smooth::bind(&mut u).over(5..7));
    refused(outcome, ErrorKind::KernelFault, &["index [5]", "index [6]"]);
    Ok(())
}

#[test]
fn every_pass_keeps_steps_and_ranges() -> Result<()> {
    simulation::devices().iter().try_for_each(|dev| {
        check_steps(dev, 300, &[[2, 2], [1, 7]])?;
        check_records(dev)?;
        check_ranges(dev, [20, 60])
    })
}

#[test]
fn generated_code_stays_inside_a_slice_with_a_step() {
    let settings = [["1", "after", "on"], ["4", "after", "off"]];
    support::all_pass_with(&["parts::elements_may_have_a_step::cpu_rayon"], &settings);
}
