//! Kernels of rank 4 to 6.

use crate::support::{self, refused};
use guanaco::{prelude::*, simulation};
use std::{array::from_fn, fs};

#[kernel]
fn number<const D: usize>(
    index: Idx<D>,
    out: &mut usize,
    own: &usize,
    extent: [usize; D],
) -> usize {
    let position = index.flatten(extent);
    assert!(Idx::unflatten(position, extent).0 == index.0);
    *out = position * 2 + own;
    position
}

#[kernel]
fn twice(out: &mut f32, own: &f32) {
    *out = 2.0 * own;
}

/// A box of `extent` in a buffer that is larger on the axes with a bit in `padded`.
fn inside<const D: usize>(
    extent: [usize; D],
    padded: u32,
) -> ([usize; D], [std::ops::Range<usize>; D]) {
    let margin = |axis: usize| (padded >> axis & 1) as usize;
    (
        from_fn(|axis| extent[axis] + 2 * margin(axis)),
        from_fn(|axis| margin(axis)..margin(axis) + extent[axis]),
    )
}

fn check_indices<A: Acc, const D: usize>(
    dev: &Device<A>,
    extent: [usize; D],
    padded: [u32; 2],
) -> Result<()> {
    let (queue, count) = (Queue::non_blocking(dev)?, extent.iter().product::<usize>());
    let [(out_extent, out_part), (own_extent, own_part)] = padded.map(|own| inside(extent, own));
    let (mut out, mut own) = (Buffer::zeros(dev, out_extent)?, Buffer::zeros(dev, own_extent)?);
    own.slice_mut(own_part.clone())?.write(&Vec::from_iter(0..count))?;
    let (own, mut part) = (own.slice(own_part)?, out.slice_mut(out_part)?);
    let total = queue.reduce(op::Sum, number::bind(&mut part, &own, extent))?;
    assert_eq!(total, (0..count).sum(), "{extent:?}");
    queue.fill(&mut part, 0)?;
    queue.for_each(number::bind(&mut part, &own, extent))?;
    assert!(part.to_vec()?.into_iter().eq((0..count).map(|at| 3 * at)), "{extent:?}, {padded:?}");
    assert_eq!(out.to_vec()?.iter().sum::<usize>(), 3 * total);
    Ok(())
}

fn check_all_indices<A: Acc>(dev: &Device<A>) -> Result<()> {
    check_indices(dev, [3, 2, 5, 19], [0, 0b1100])?;
    check_indices(dev, [3, 2, 5, 19], [0b10, 0])?;
    check_indices(dev, [3, 1, 1, 1], [0, 0b10])?;
    check_indices(dev, [2, 0, 3, 4], [0b1111, 0])?;
    check_indices(dev, [2, 3, 1, 2, 3, 9], [0b11_1111, 0b100])?;
    check_indices(dev, [1, 3, 2, 2, 1, 9], [0, 0b1000])
}

const VELOCITIES: [[isize; 3]; 19] = {
    let (mut all, mut count, mut code) = ([[0; 3]; 19], 0, 0);
    while code < 27 {
        let velocity = [code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1];
        if velocity[0] * velocity[1] * velocity[2] == 0 {
            all[count] = velocity;
            count += 1;
        }
        code += 1;
    }
    all
};

/// Streams D3Q19 populations on a periodic lattice.
#[kernel]
fn stream(Idx([z, y, x]): Idx<3>, to: Cells<f32, 4>, from: View<f32, 4>) {
    let [_, depth, height, width] = from.extent();
    for (q, [dz, dy, dx]) in VELOCITIES.into_iter().enumerate() {
        let back = |at: usize, by: isize, len: usize| (at + len).wrapping_add_signed(-by) % len;
        to[[q, z, y, x]]
            .set(from[[q, back(z, dz, depth), back(y, dy, height), back(x, dx, width)]]);
    }
}

/// The same, with an index for each population.
#[kernel]
fn stream_each(Idx([q, z, y, x]): Idx<4>, to: &mut f32, from: View<f32, 4>) {
    let ([_, depth, height, width], [dz, dy, dx]) = (from.extent(), VELOCITIES[q]);
    let back = |at: usize, by: isize, len: usize| (at + len).wrapping_add_signed(-by) % len;
    *to = from[[q, back(z, dz, depth), back(y, dy, height), back(x, dx, width)]];
}

fn check_streaming<A: Acc>(
    dev: &Device<A>,
    lattice @ [depth, height, width]: [usize; 3],
) -> Result<()> {
    let (queue, extent) = (Queue::non_blocking(dev)?, [19, depth, height, width]);
    let host = Vec::from_iter((0..extent.iter().product()).map(|at: usize| at as f32));
    let mut expected = vec![0.0; host.len()];
    for (at, own) in expected.iter_mut().enumerate() {
        stream_each(Idx::unflatten(at, extent), own, View::new(&host, extent));
    }
    let from = Buffer::from_shape(dev, extent, &host)?;
    let (mut a, mut b) = (Buffer::zeros(dev, extent)?, Buffer::zeros(dev, extent)?);
    queue.for_each(stream::bind(&mut a, &from).over(lattice))?;
    queue.for_each(stream_each::bind(&mut b, &from))?;
    assert!(a.to_vec()? == expected && b.to_vec()? == expected);
    Ok(())
}

#[kernel]
fn look(found: &mut [usize; 2], at: &[usize; 6], u: View<usize, 6>) {
    *found = [u.len(), u.get(*at).map_or(usize::MAX, |own| *own)];
}

#[kernel]
fn pick(found: &mut u32, at: [usize; 5], u: View<u32, 5>) {
    *found = u[at];
}

#[kernel]
fn reverse(t: Thread<1>, out: Cells<usize, 4>, sized: Shared<usize, 5>) {
    let (fixed, me) = (t.shared::<usize, 4>([2, 3, 2, 2]), t.thread_rank());
    let [mine, other] = [me, 23 - me].map(|at| Idx::unflatten(at, out.extent()).0);
    fixed[mine].set(me);
    sized[Idx::unflatten(me, sized.extent()).0].set(100 * me);
    t.sync();
    out[mine].set(fixed[other].get() + sized[Idx::unflatten(23 - me, sized.extent()).0].get());
}

#[kernel]
fn collide(Idx([a, b, y, x]): Idx<4>, cells: Cells<u32, 4>) {
    cells[[1, b.min(1), y, x]].set((a + b) as u32);
}

conformance! {
    fn each_index_has_its_own_elements<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_all_indices(dev)?;
        if A::NAME != CpuChecked::NAME {
            check_indices(dev, [7, 9, 11, 67], [0b110, 0b1000])?;
        }
        Ok(())
    }

    fn a_kernel_without_an_index_skips_the_gaps<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, extent) = (Queue::non_blocking(dev)?, [2, 3, 2, 4, 16]);
        let own = Buffer::from_shape(dev, extent, &Vec::from_iter((0..768_u16).map(f32::from)))?;
        for padded in [0, 0b110, 0b1_1111] {
            let (whole, part) = inside(extent, padded);
            let mut out = Buffer::zeros(dev, whole)?;
            queue.for_each(twice::bind(&mut out.slice_mut(part.clone())?, &own))?;
            assert!(out.slice(part)?.to_vec()?.into_iter().eq((0..768_u16).map(|at| f32::from(2 * at))));
            assert_eq!(queue.reduce(op::Sum, &out)?, 767.0 * 768.0);
        }
        Ok(())
    }

    fn a_lattice_streams<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_streaming(dev, if A::NAME == CpuChecked::NAME { [2, 3, 5] } else { [9, 17, 120] })
    }

    fn len_and_get_look_at_every_axis<A: Acc>(dev: &Device<A>) -> Result<()> {
        let extent = [2, 3, 2, 4, 3, 5];
        let (last, u) = (extent.map(|len| len - 1), Buffer::from_shape(dev, extent, &Vec::from_iter(0..720))?);
        let at: [_; 7] = from_fn(|past| from_fn(|axis| if past == axis { extent[axis] } else { last[axis] }));
        let mut found = Buffer::zeros(dev, 7)?;
        Queue::blocking(dev)?.for_each(look::bind(&mut found, &Buffer::from_slice(dev, &at)?, &u))?;
        assert_eq!(found.to_vec()?, from_fn::<_, 7, _>(|past| [720, if past < 6 { usize::MAX } else { 719 }]));
        Ok(())
    }

    fn an_index_is_checked_on_every_axis<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, extent) = (Queue::blocking(dev)?, [2, 3, 4, 5, 6]);
        let (mut found, u) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, extent)?);
        for (axis, len) in extent.into_iter().enumerate() {
            let at = from_fn(|own| if own == axis { len } else { 1 });
            let message = format!("index {at:?} is out of bounds for length {len} on axis {axis}");
            refused(queue.for_each(pick::bind(&mut found, at, &u)), ErrorKind::KernelFault, &[&message]);
        }
        Ok(())
    }

    fn shared_arrays_have_any_rank<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut out = Buffer::zeros(dev, [2, 3, 2, 2])?;
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [24]), reverse::bind(&mut out, [2, 2, 1, 3, 2]))?;
        assert!(out.to_vec()?.into_iter().eq((0..24).rev().map(|at| 101 * at)));
        Ok(())
    }

    fn extents_that_do_not_fit_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, invalid) = (Queue::blocking(dev)?, ErrorKind::InvalidArgument);
        let (mut out, own) = (Buffer::zeros(dev, [2, 3, 4, 5])?, Buffer::zeros(dev, [3, 2, 4, 5])?);
        refused(queue.for_each(twice::bind(&mut out, &own)), invalid, &["[2, 3, 4, 5]", "[3, 2, 4, 5]"]);
        refused(out.layer(2), invalid, &["index 2", "[2, 3, 4, 5]"]);
        refused(Buffer::<u8, A, 6>::zeros(dev, [1 << 11; 6]), invalid, &["2048"]);
        let mut cells = Buffer::zeros(dev, [1; 4])?;
        refused(queue.for_each(collide::bind(&mut cells).over([1 << 16; 4])), invalid, &["overflows"]);
        Ok(())
    }
}

#[test]
fn a_race_is_reported_with_every_axis() -> Result<()> {
    let Some(dev) = support::device::<CpuChecked>() else { return Ok(()) };
    let mut cells = Buffer::zeros(&dev, [2, 2, 1, 1])?;
    let outcome = Queue::blocking(&dev)?.for_each(collide::bind(&mut cells).over([1, 3, 1, 1]));
    let words = ["index [0, 1, 0, 0]", "index [0, 2, 0, 0]", "[1, 1, 0, 0]"];
    refused(outcome, ErrorKind::KernelFault, &words);
    Ok(())
}

#[test]
fn every_pass_keeps_the_indices() -> Result<()> {
    simulation::devices().iter().try_for_each(check_all_indices)
}

#[test]
fn a_lattice_needs_no_check_on_a_gpu() -> Result<()> {
    if support::is_child() {
        return check_streaming(&simulation::devices()[0], [3, 8, 16]);
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = support::child("ranks::a_lattice_needs_no_check_on_a_gpu");
    support::passes(child.env("GUANACO_DUMP", folder.path()));
    let mut files = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path()));
    files.retain(|file| file.extension().is_some_and(|own| own == "ir"));
    files.retain(|file| file.file_name().unwrap().to_str().unwrap().starts_with("stream"));
    assert!(files.len() >= 2, "{files:?}");
    for ir in files.into_iter().map(|file| fs::read_to_string(file).unwrap()) {
        let (written, proved) = ir.split_once("; for this launch").unwrap();
        assert!(written.contains("fault #") && !proved.contains("fault #"), "{ir}");
    }
    Ok(())
}
