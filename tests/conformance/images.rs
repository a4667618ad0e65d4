//! Images: their copies, and reading, writing and sampling them in kernels.

use crate::support::{self, refused};
use guanaco::{Image, Pixel, Sampler, Surface, Texture, Unorm8, Unorm16, f16, prelude::*};
use std::fmt::Debug;

#[kernel]
pub fn transfer<P: Pixel, const D: usize>(Idx(at): Idx<D>, to: Surface<P, D>, from: Texture<P, D>) {
    to.write(at, from.read(at));
}

#[kernel]
fn sample<P: Pixel, const D: usize>(
    out: &mut P::Sample,
    at: &[f32; D],
    image: Texture<P, D>,
    sampler: Sampler,
) {
    *out = image.sample(sampler, *at);
}

#[device]
fn shade(image: &Texture<[Unorm8; 4], 2>, x: f32) -> [Unorm8; 4] {
    const TILED: Sampler = Sampler::nearest().repeat();
    image.sample(TILED, [0.0, x]).map(|channel| Unorm8::from_f32(1.0 - channel))
}

#[kernel]
fn invert_either(
    t: Thread<1>,
    to: Surface<[Unorm8; 4], 2>,
    even: Texture<[Unorm8; 4], 2>,
    odd: Texture<[Unorm8; 4], 2>,
) {
    let x = t.thread_rank();
    let from = if x.is_multiple_of(2) { even } else { odd };
    t.sync();
    to.write([0, to.extent()[1] - 1 - x], shade(&from, x as f32));
}

/// `None`, and a note, where the runtime lacks images or this format.
fn image<P: Pixel, A: Acc, const D: usize>(
    dev: &Device<A>,
    extent: [usize; D],
    pixels: &[P],
) -> Option<Image<P, A, D>> {
    let made = Image::from_shape(dev, extent, pixels).inspect_err(|error| {
        assert!(error.kind() == ErrorKind::Unsupported && A::NAME.starts_with("sycl"), "{error}");
        support::note_left_out(&error.to_string());
    });
    made.ok()
}

fn check_format<P: Pixel + PartialEq + Debug, A: Acc, const D: usize>(
    dev: &Device<A>,
    extent: [usize; D],
    pixel: fn(u32) -> P,
) -> Result<()> {
    let scattered = |n: usize| pixel((n as u32).wrapping_mul(0x9E37_79B9));
    let pixels = Vec::from_iter((0..extent.iter().product()).map(scattered));
    let Some(from) = image(dev, extent, &pixels) else { return Ok(()) };
    let mut to = Image::zeros(dev, extent)?;
    Queue::non_blocking(dev)?.for_each(transfer::bind(&mut to, &from).over(extent))?;
    assert_eq!(to.to_vec()?, pixels, "{}", std::any::type_name::<P>());
    Ok(())
}

/// What a sampler gives by the definitions of OpenCL and CUDA, for points that count pixels.
fn by_definition(
    pixels: &[f32],
    extent: &[usize],
    at: &[f32],
    filter: usize,
    address: usize,
) -> f32 {
    let Some((&len, inner)) = extent.split_first() else { return pixels[0] };
    let pixel = |index: f32| {
        let (index, last) = (index as isize, len as isize - 1);
        let mirrored = index.rem_euclid(2 * last + 2);
        let inside = [
            index.clamp(0, last),
            index.rem_euclid(last + 1),
            mirrored.min(2 * last + 1 - mirrored),
        ];
        let rest = &pixels[inside[address] as usize * pixels.len() / len..][..pixels.len() / len];
        by_definition(rest, inner, &at[1..], filter, address)
    };
    let (before, weight) = ((at[0] - 0.5).floor(), (at[0] - 0.5).rem_euclid(1.0));
    match filter {
        0 => pixel(at[0].floor()),
        _ => pixel(before) * (1.0 - weight) + pixel(before + 1.0) * weight,
    }
}

/// Each sampler at points in and around an image, one of whose channels holds random levels.
fn check_samplers<P: Pixel, A: Acc, const D: usize>(
    dev: &Device<A>,
    extent: [usize; D],
    pixel: fn(u8) -> P,
    channel: fn(P::Sample) -> f32,
) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(D as u64);
    let levels = Vec::from_iter((0..extent.iter().product()).map(|_| rng.u8(..)));
    let values = Vec::from_iter(levels.iter().map(|&level| f32::from(level) / 255.0));
    let Some(image) = image(dev, extent, &Vec::from_iter(levels.into_iter().map(pixel))) else {
        return Ok(());
    };
    // Odd eighths lie on no pixel's border.
    let mut point =
        || extent.map(|len| (2 * rng.i32(-9 * len as i32..13 * len as i32) + 1) as f32 / 8.0);
    let points = Vec::from_iter((0..100).map(|_| point()));
    let (queue, mut out) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, points.len())?);
    for case in 0..18 {
        let (filter, address, is_normalised) = (case % 3, case / 3 % 3, case >= 9);
        let sampler = [Sampler::nearest(), Sampler::exact_linear(), Sampler::linear()][filter];
        let sampler = [sampler, sampler.repeat(), sampler.mirror()][address];
        let sampler = if is_normalised { sampler.normalized() } else { sampler };
        let unit = extent.map(|len| if is_normalised { len as f32 } else { 1.0 });
        let scaled = |at: &[f32; D]| std::array::from_fn(|axis| at[axis] / unit[axis]);
        let at = Buffer::from_vec(dev, points.iter().map(scaled).collect())?;
        queue.for_each(sample::bind(&mut out, &at, &image, sampler))?;
        for (got, at) in out.to_vec()?.into_iter().map(channel).zip(&points) {
            let expected = by_definition(&values, &extent, at, filter, address);
            let tolerance = [1e-6, 2e-5, 0.012][filter];
            assert!(
                (got - expected).abs() < tolerance,
                "{sampler:?} at {at:?}: {got}, not {expected}"
            );
        }
        let wild = [f32::NAN, f32::INFINITY, f32::MIN, 1e30].map(|far| [far; D]);
        let mut out = out.slice_mut(..4)?;
        queue.for_each(sample::bind(
            &mut out,
            &Buffer::from_slice(dev, &wild)?,
            &image,
            sampler,
        ))?;
        assert!(out.to_vec()?.into_iter().all(|got| (0.0..=1.001).contains(&channel(got))));
    }
    Ok(())
}

conformance! {
    fn boxes_of_an_image_are_copied_by_pixel<A: Acc>(dev: &Device<A>) -> Result<()> {
        let counting = Vec::from_iter((0..28_u8).map(f32::from));
        let Some(grid) = image(dev, [4, 7], &counting) else { return Ok(()) };
        let (queue, expected) = (Queue::non_blocking(dev)?, [9.0, 10.0, 11.0, 16.0, 17.0, 18.0]);
        let (mut host, mut other) = ([0.0; 6], Image::zeros(dev, [3, 5])?);
        grid.read([1..3, 2..5], &mut host)?;
        assert_eq!(host, expected);
        queue.copy_image(&mut other, [1, 1], &grid, [1..3, 2..5])?;
        queue.fill_image(&mut other, (..2, 4..), -1.0)?;
        queue.fill_image(&mut other, (3.., ..), -2.0)?;
        other.write((2.., ..1), &[7.0])?;
        let rows = [[0., 0., 0., 0., -1.], [0., 9., 10., 11., -1.], [7., 16., 17., 18., 0.]];
        assert_eq!(other.to_vec()?, rows.concat());
        Ok(())
    }

    fn images_and_any_regions_copy_to_each_other_also_in_graphs<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(mut cube) = image(dev, [3, 4, 5], &[[9_u8; 4]; 60]) else { return Ok(()) };
        let pixels = Vec::from_iter((0..24).map(|n| [n, 0, n + 100, 1]));
        let from = Buffer::from_shape(dev, [2, 3, 4], &pixels)?;
        let mut dense = dev.allocator().kind(MemoryKind::Host).zeros([3, 2, 2])?;
        let mut abroad = Buffer::zeros(&Platform::<CpuSerial>::new()?.device(0)?, [1, 1, 3])?;
        let graph = Graph::record(dev, |recorder| {
            recorder.copy_to_image(&mut cube, [1, 2, 3], &from.slice((.., 1.., 2..))?)?;
            recorder.copy_from_image(&mut dense.slice_mut((1.., .., ..))?, &cube, [1, 2, 3])?;
            recorder.copy_from_image(&mut abroad, &cube, [2, 3, 2])
        })?;
        Queue::non_blocking(dev)?.replay(&graph)?;
        assert_eq!(dense.to_vec()?[4..], [6, 7, 10, 11, 18, 19, 22, 23].map(|n| pixels[n]));
        assert_eq!(abroad.to_vec()?, [[9; 4], pixels[22], pixels[23]]);
        Ok(())
    }

    fn kernels_read_and_write_each_channel_type_exactly<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_format(dev, [300], |n| n as u8)?;
        check_format(dev, [3, 5], |n| [n as u16, !n as u16])?;
        check_format(dev, [2, 3, 4], |n| [n, !n, n >> 1, 7])?;
        check_format(dev, [2, 1, 9], |n| n.to_le_bytes().map(|byte| byte as i8))?;
        check_format(dev, [1, 9], |n| n as i16)?;
        check_format(dev, [9], |n| n as i32)?;
        check_format(dev, [16, 16], |n| n.to_le_bytes().map(Unorm8))?;
        check_format(dev, [64, 64], |n| Unorm16(n as u16))?;
        check_format(dev, [5, 3], |n| [0, 4, 8, 12].map(|by| f16::from_bits((n >> by) as u16 & 0xBFFF)))?;
        check_format(dev, [4, 3, 2], |n| n as i32 as f32 / 7.0)
    }

    fn every_sampler_follows_the_definition<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_samplers(dev, [5], |level| f32::from(level) / 255.0, |sample| sample)?;
        check_samplers(dev, [3, 4], |level| [0, 1, level, 3].map(Unorm8), |sample| sample[2])?;
        check_samplers(dev, [2, 1, 3], |level| [f32::from(level) / 255.0; 4], |sample| sample[3])?;
        check_samplers(dev, [4, 3], |level| -i16::from(level), |sample| sample / -255.0)
    }

    fn an_image_is_a_value_in_a_kernel<A: Acc>(dev: &Device<A>) -> Result<()> {
        let grey = |levels: &[u8]| Vec::from_iter(levels.iter().map(|&level| [Unorm8(level); 4]));
        let Some(even) = image(dev, [1, 3], &grey(&[0, 1, 2])) else { return Ok(()) };
        let (odd, mut to) = (Image::from_shape(dev, [1, 1], &grey(&[55]))?, Image::zeros(dev, [1, 5])?);
        let kernel = invert_either::bind(&mut to, &even, &odd);
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [5]), kernel)?;
        assert_eq!(to.to_vec()?, grey(&[254, 200, 253, 200, 255]));
        Ok(())
    }

    fn an_index_outside_an_image_is_a_fault<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(mut small) = image(dev, [2], &[1_u8, 2]) else { return Ok(()) };
        let (queue, mut large) = (Queue::blocking(dev)?, Image::zeros(dev, 3)?);
        let (fault, words) = (ErrorKind::KernelFault, ["images.rs", "index [2]", "extent [2]"]);
        refused(queue.for_each(transfer::bind(&mut large, &small).over(3)), fault, &words);
        refused(large.to_vec(), fault, &words);
        queue.fill_image(&mut large, .., 5)?;
        assert_eq!(large.to_vec()?, [5; 3]);
        refused(queue.for_each(transfer::bind(&mut small, &large).over(3)), fault, &words);
        Ok(())
    }

    fn bad_images_and_boxes_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let Some(mut grid) = image(dev, [2, 3], &[0_u8; 6]) else { return Ok(()) };
        let (queue, invalid) = (Queue::blocking(dev)?, ErrorKind::InvalidArgument);
        let [height, _] = dev.max_image_extent()?;
        refused(Image::<u8, A, 2>::zeros(dev, [height + 1, 1]), invalid, &[&height.to_string()]);
        refused(Image::<u8, A, 2>::zeros(dev, [4, 0]), invalid, &["[4, 0]"]);
        refused(Image::from_shape(dev, 3, &[1_u8]), invalid, &["1 elements", "[3]"]);
        refused(grid.read((.., 1..), &mut [0; 5]), invalid, &["5 elements", "[2, 2]"]);
        let row = Buffer::zeros(dev, [1, 2])?;
        refused(queue.copy_to_image(&mut grid, [0, 2], &row), invalid, &["2..4", "[2, 3]"]);
        refused(queue.copy_to_image(&mut grid, [usize::MAX, 0], &row), invalid, &["axis 0"]);
        let mut foreign = Image::zeros(&support::private_device(dev)?, [2, 3])?;
        refused(queue.fill_image(&mut foreign, (.., ..), 1), invalid, &["another device"]);
        refused(queue.copy_image(&mut grid, [0, 0], &foreign, (.., ..)), invalid, &["another device"]);
        assert_eq!(grid.to_vec()?, [0; 6]);
        Ok(())
    }
}

#[test]
fn the_checker_sees_a_race_on_a_surface() -> Result<()> {
    let dev = Platform::<CpuChecked>::new()?.device(0)?;
    let mut image = Image::zeros(&dev, [2, 2])?;
    let clash = inline_kernel!(|Idx([i]): Idx<1>, to: Surface<u32, 2>| to.write([1, 0], i as u32));
    let outcome = Queue::blocking(&dev)?.for_each(clash.bind(&mut image).over(2));
    refused(outcome, ErrorKind::KernelFault, &["race", "images.rs", "[1, 0]"]);
    Ok(())
}
