//! Each line of a region must get what it would get alone.

use crate::{
    order::{Hash, by_halves, words},
    support::{note_left_out, refused},
    *,
};

/// Empty, thin, odd and even extents, with lines on both sides of a thread's part and of a merge's limit.
fn extents(dev: &Device<AnyAcc>) -> &'static [[usize; 3]] {
    #[rustfmt::skip]
    let all = &[
        [3, 37, 5], [2, 0, 3], [1, 2, 4100], [0, 3, 2], [1, 1, 1], [2, 32, 16], [4099, 2, 1],
        [3, 301, 130], [3, 512, 512], [500_001, 1, 3], [2, 3, 250_007],
    ];
    // Each shape may need kernels of its own, which OpenCL on a CPU is slow to compile.
    match dev.tag() {
        "sycl-cpu" => &all[..2],
        "cuda" | "sycl-gpu" => all,
        _ => &all[..7],
    }
}

/// The row-major positions of each line's elements.
fn lines(extent: &[usize], axis: usize) -> Vec<Vec<usize>> {
    let [outer, inner] = [&extent[..axis], &extent[axis + 1..]].map(|own| own.iter().product());
    let (len, mut lines) = (extent[axis], Vec::new());
    for [before, after] in
        (0..outer).flat_map(|before| (0..inner).map(move |after| [before, after]))
    {
        lines.push(Vec::from_iter((0..len).map(|at| (before * len + at) * inner + after)));
    }
    lines
}

fn pick<T: Copy>(all: &[T], line: &[usize]) -> Vec<T> {
    line.iter().map(|&at| all[at]).collect()
}

/// `all`, with each line replaced.
fn with_lines<T: Copy>(all: &[T], lines: &[Vec<usize>], new: impl Fn(Vec<T>) -> Vec<T>) -> Vec<T> {
    let mut changed = all.to_vec();
    for line in lines {
        line.iter().zip(new(pick(all, line))).for_each(|(&at, value)| changed[at] = value);
    }
    changed
}

fn kept<const D: usize>(mut extent: [usize; D], axis: usize) -> [usize; D] {
    extent[axis] = 1;
    extent
}

fn reduces<T: Element + PartialEq + Debug, A: Acc, const D: usize>(
    op: impl Operator<T>,
    to: &mut Region<T, A, D>,
    from: &Region<T, A, D>,
    axis: usize,
) -> Result<()> {
    Queue::non_blocking(&from.device())?.reduce_axis(op, to, from, axis)?;
    let (host, lines) = (from.to_vec()?, lines(&from.extent(), axis));
    same(
        &to.to_vec()?,
        &Vec::from_iter(lines.iter().map(|line| by_halves(op, &pick(&host, line)))),
    );
    Ok(())
}

fn scans<T: Element + PartialEq + Debug, A: Acc, const D: usize>(
    op: impl Operator<T>,
    to: &mut Region<T, A, D>,
    from: &Region<T, A, D>,
    axis: usize,
) -> Result<()> {
    let (queue, host) = (Queue::non_blocking(&from.device())?, from.to_vec()?);
    let lines = lines(&from.extent(), axis);
    queue.inclusive_scan_axis(op, to, from, axis)?;
    same(&to.to_vec()?, &with_lines(&host, &lines, |line| totals(op, &line).split_off(1)));
    queue.exclusive_scan_axis(op, to, from, axis)?;
    same(&to.to_vec()?, &with_lines(&host, &lines, |line| totals(op, &line)));
    Ok(())
}

fn sorts<A: Acc, const D: usize>(
    keys: &mut Region<i8, A, D>,
    values: &mut Region<u32, A, D>,
    axis: usize,
) -> Result<()> {
    let before = Vec::from_iter(keys.to_vec()?.into_iter().zip(values.to_vec()?));
    Queue::non_blocking(&keys.device())?.sort_pairs_axis(keys, values, axis)?;
    let expected = with_lines(&before, &lines(&keys.extent(), axis), |mut line| {
        line.sort_by_key(|pair| pair.0);
        line
    });
    same(&Vec::from_iter(keys.to_vec()?.into_iter().zip(values.to_vec()?)), &expected);
    Ok(())
}

fn filled<T: Element, A: Acc, const D: usize>(
    dev: &Device<A>,
    extent: [usize; D],
    element: impl FnMut(&mut Rng) -> T,
) -> Result<Buffer<T, A, D>> {
    Buffer::from_shape(dev, extent, &random(extent.iter().product(), element))
}

fn every_axis(
    dev: &Device<AnyAcc>,
    test: fn(&Device<AnyAcc>, [usize; 3], usize) -> Result<()>,
) -> Result<()> {
    extents(dev).iter().try_for_each(|&extent| (0..3).try_for_each(|axis| test(dev, extent, axis)))
}

fn float_scan<A: Acc>(dev: &Device<A>, extent: [usize; 2], axis: usize) -> Result<Vec<f32>> {
    let (from, mut to) = (filled(dev, extent, Rng::f32)?, Buffer::zeros(dev, extent)?);
    Queue::non_blocking(dev)?.inclusive_scan_axis(op::Sum, &mut to, &from, axis)?;
    to.to_vec()
}

conformance! {
    fn a_line_is_reduced_as_it_would_be_alone<A: Acc>(dev: &Device<A>) -> Result<()> {
        every_axis(&any(dev), |dev, extent, axis| {
            let from = Buffer::from_shape(dev, extent, &words::<1>(extent.iter().product()))?;
            reduces(Hash, &mut *Buffer::zeros(dev, kept(extent, axis))?, &from, axis)
        })
    }

    fn a_line_is_scanned_in_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        every_axis(&any(dev), |dev, extent, axis| {
            scans(Compose, &mut *Buffer::zeros(dev, extent)?, &*filled(dev, extent, Affine::random)?, axis)
        })
    }

    fn a_line_is_sorted_stably<A: Acc>(dev: &Device<A>) -> Result<()> {
        every_axis(&any(dev), |dev, extent, axis| {
            let mut keys = filled(dev, extent, |rng| rng.i8(..))?;
            sorts(&mut keys, &mut *filled(dev, extent, |rng| rng.u32(..))?, axis)
        })
    }

    fn gaps_are_neither_read_nor_written<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (dev, is_slow) = (&any(dev), A::NAME == "sycl-cpu");
        let (whole, at) = ([3, 4, 19, 6], |[a, b, c, d]: [usize; 4]| ((a * 4 + b) * 19 + c) * 6 + d);
        // Gaps on one axis, on none, on all, and between neighbours.
        let parts = [([0, 0, 0, 1], 1), ([0, 0, 1, 0], 1), ([1, 0, 0, 0], 1), ([1; 4], 1), ([0, 0, 0, 1], 2)];
        for (starts, step) in parts.into_iter().take(if is_slow { 1 } else { 5 }) {
            let part = || std::array::from_fn::<_, 4, _>(|axis| {
                (starts[axis]..whole[axis]).step_by(if axis == 3 { step } else { 1 })
            });
            for axis in if is_slow { 3..4 } else { 0..4 } {
                let from = filled(dev, whole, |rng| [rng.u32(..)])?;
                let (from, mut to) = (from.slice(part())?, Buffer::zeros(dev, whole)?);
                let corner = kept(from.extent(), axis).map(|len| 0..len);
                reduces(Hash, &mut *to.slice_mut(corner)?, &from, axis)?;

                let (from, mut to) = (filled(dev, whole, Affine::random)?, filled(dev, whole, Affine::random)?);
                scans(Compose, &mut *to.slice_mut(part())?, &*from.slice(part())?, axis)?;

                let mut keys = filled(dev, whole, |rng| rng.i8(..))?;
                let (before, mut values) = (keys.to_vec()?, filled(dev, whole, |rng| rng.u32(..))?);
                sorts(&mut *keys.slice_mut(part())?, &mut *values.slice_mut(part())?, axis)?;
                for outside in [at([0; 4]), at([2, 3, 18, 0]), at([0, 3, 0, 0])] {
                    if outside == 0 || starts[3] > 0 {
                        assert_eq!((to.to_vec()?[outside], keys.to_vec()?[outside]), (from.to_vec()?[outside], before[outside]));
                    }
                }
            }
        }
        Ok(())
    }

    fn floats_are_accurate_and_alike_everywhere<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (dev, reference) = (&any(dev), Device::select("cpu-serial")?);
        let (queue, &long) = (Queue::non_blocking(dev)?, extents(dev).iter().flatten().max().unwrap());
        for (extent, axis) in [([2, long], 1), ([long, 2], 0)] {
            let (from, mut sums) = (filled(dev, extent, Rng::f32)?, Buffer::zeros(dev, 2)?);
            queue.reduce_axis(op::Sum, &mut sums, &from, axis)?;
            let (host, running) = (from.to_vec()?, float_scan(dev, extent, axis)?);
            same(&running, &float_scan(&reference, extent, axis)?);
            for (line, sum) in lines(&extent, axis).iter().zip(sums.to_vec()?) {
                assert_eq!(sum, queue.reduce(op::Sum, &Buffer::from_slice(dev, &pick(&host, line))?)?);
                let mut exact = 0.0;
                for &at in line {
                    exact += f64::from(host[at]);
                    assert!((f64::from(running[at]) - exact).abs() <= 1e-6 * exact, "{}, not {exact}", running[at]);
                }
                assert!((f64::from(sum) - exact).abs() <= 1e-6 * exact, "{sum}, not {exact}");
            }
        }
        Ok(())
    }

    fn elements_may_be_large<A: Acc>(dev: &Device<A>) -> Result<()> {
        if A::NAME == "sycl-cpu" {
            note_left_out("OpenCL on a CPU takes seconds to compile these kernels");
            return Ok(());
        }
        let dev = &any(dev);
        let from = filled(dev, [17, 2], |rng| [(); 17].map(|()| rng.u64(..)))?;
        reduces(op::Sum, &mut *Buffer::zeros(dev, [1, 2])?, &from, 0)?;
        scans(op::Sum, &mut *Buffer::zeros(dev, [17, 2])?, &from, 0)
    }

    fn a_graph_does_it_again<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &any(dev);
        let (mut keys, mut sums) = (Buffer::zeros(dev, [40, 2])?, Buffer::zeros(dev, [40, 2])?);
        let mut totals = Buffer::zeros(dev, 2)?;
        let graph = Graph::record(dev, |recorder| {
            recorder.sort_axis(&mut keys, 0)?;
            recorder.inclusive_scan_axis(op::Sum, &mut sums, &keys, 0)?;
            recorder.reduce_axis(op::Sum, &mut totals, &sums, 0)
        })?;
        for scale in [1.0_f32, 2.0] {
            keys.write(&Vec::from_iter((0..80_u8).rev().map(|at| scale * f32::from(at / 2))))?;
            Queue::blocking(dev)?.replay(&graph)?;
            // The sum of the first 39 triangular numbers.
            assert_eq!(totals.to_vec()?, [scale * 10_660.0; 2]);
        }
        Ok(())
    }

    fn a_wrong_shape_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &any(dev);
        let (queue, from) = (Queue::non_blocking(dev)?, Buffer::<f32, _, 2>::zeros(dev, [2, 3])?);
        let (mut row, mut other) = (Buffer::zeros(dev, 3)?, Buffer::zeros(dev, [3, 2])?);
        let (mut keys, mut values) = (Buffer::<i8, _, 2>::zeros(dev, [2, 3])?, Buffer::<u32, _, 2>::zeros(dev, [3, 2])?);
        for (outcome, words) in [
            (queue.reduce_axis(op::Sum, &mut row, &from, 1), "[2, 3] along axis 1 into [3]; the totals have extent [2] or [2, 1]"),
            (queue.reduce_axis(op::Sum, &mut row, &from, 2), "[2, 3] along axis 2; its last axis is 1"),
            (queue.inclusive_scan_axis(op::Sum, &mut other, &from, 0), "scan extent [2, 3] into [3, 2]"),
            (queue.sort_axis(&mut other, usize::MAX), "its last axis is 1"),
            (queue.sort_pairs_axis(&mut keys, &mut values, 0), "[2, 3] with values of [3, 2]"),
        ] {
            refused(outcome, ErrorKind::InvalidArgument, &[words]);
        }
        Ok(())
    }
}
