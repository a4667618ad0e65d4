//! Each segment must get what it would get alone, and damaged offsets must be named.

use crate::{
    order::{Hash, by_halves, words},
    support::refused,
    *,
};
use std::{iter::once, ops::Range};

/// Lengths on both sides of where a sort stops merging.
const AT_THE_LIMIT: [u32; 8] = [4096, 4095, 4097, 8192, 3, 4097, 4097, 0];

/// The offsets of no segments, of empty ones, of short ones, and of long ones among those.
fn cuts<A: Acc>() -> Vec<Vec<u32>> {
    let short =
        |count| random(count, |rng| if rng.bool() { 0 } else { rng.u32(..64) >> rng.u32(..6) });
    let mut all = vec![vec![], [&short(300)[..], &[4097], &[0; 600], &[256, 17, 0]].concat()];
    // OpenCL on a CPU is slow to compile for each shape.
    if A::NAME != "sycl-cpu" {
        all.splice(..0, [vec![0; 3], vec![1], short(300)]);
    }
    match A::NAME {
        "cpu-checked" | "sycl-cpu" => {}
        "cuda" | "sycl-gpu" => all.extend([
            AT_THE_LIMIT.to_vec(),
            [short(500_000), vec![3_000_001], short(500_001)].concat(),
        ]),
        _ => all.push([&AT_THE_LIMIT[..], &short(300), &[140_001], &short(301)].concat()),
    }
    let offsets = |lens: Vec<u32>| totals(op::Sum, &lens);
    all.into_iter().map(offsets).collect()
}

fn ranges(offsets: &[u32]) -> impl Iterator<Item = Range<usize>> {
    offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
}

fn len_of(offsets: &[u32]) -> usize {
    offsets[offsets.len() - 1] as usize
}

/// A buffer with one more element in front, so that a slice of it is not aligned.
fn shifted<T: Element, A: Acc>(dev: &Device<A>, front: T, host: &[T]) -> Result<Buffer<T, A>> {
    Buffer::from_slice(dev, &Vec::from_iter(once(front).chain(host.iter().copied())))
}

fn float_scan<A: Acc>(dev: &Device<A>, host: &[f32], offsets: &[u32]) -> Result<Vec<f32>> {
    let (from, mut to) = (Buffer::from_slice(dev, host)?, Buffer::zeros(dev, host.len())?);
    let offsets = Buffer::from_slice(dev, offsets)?;
    Queue::non_blocking(dev)?.inclusive_scan_segments(op::Sum, &mut to, &from, &offsets)?;
    to.to_vec()
}

conformance! {
    fn a_segment_is_reduced_as_it_would_be_alone<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &any(dev);
        let queue = Queue::non_blocking(dev)?;
        for cut in cuts::<A>() {
            let host = words::<1>(len_of(&cut));
            let (from, offsets) = (shifted(dev, [9], &host)?, shifted(dev, 9, &cut)?);
            let mut to = Buffer::zeros(dev, cut.len())?;
            queue.reduce_segments(Hash, &mut to.slice_mut(1..)?, &from.slice(1..)?, &offsets.slice(1..)?)?;
            let expected = ranges(&cut).map(|own| by_halves(Hash, &host[own]));
            same(&to.to_vec()?, &Vec::from_iter(once([0]).chain(expected)));
        }
        Ok(())
    }

    fn a_segment_is_scanned_in_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &any(dev);
        let queue = Queue::non_blocking(dev)?;
        for cut in cuts::<A>() {
            let host = random(len_of(&cut), Affine::random);
            let (from, offsets) = (shifted(dev, Compose::identity(), &host)?, Buffer::from_slice(dev, &cut)?);
            let (from, mut to) = (from.slice(1..)?, Buffer::zeros(dev, host.len())?);
            let all = Vec::from_iter(ranges(&cut).map(|own| totals(Compose, &host[own])));
            queue.inclusive_scan_segments(Compose, &mut to, &from, &offsets)?;
            same(&to.to_vec()?, &Vec::from_iter(all.iter().flat_map(|own| &own[1..]).copied()));
            queue.exclusive_scan_segments(Compose, &mut to, &from, &offsets)?;
            same(&to.to_vec()?, &Vec::from_iter(all.iter().flat_map(|own| &own[..own.len() - 1]).copied()));
        }
        Ok(())
    }

    fn floats_are_accurate_and_alike_everywhere<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &any(dev);
        let cut = cuts::<A>().pop().unwrap();
        let host = random(len_of(&cut), Rng::f32);
        let found = float_scan(dev, &host, &cut)?;
        same(&found, &float_scan(&Device::select("cpu-serial")?, &host, &cut)?);
        for segment in ranges(&cut) {
            let mut exact = 0.0;
            for at in segment {
                exact += f64::from(host[at]);
                assert!((f64::from(found[at]) - exact).abs() <= 1e-6 * exact, "{}, not {exact}", found[at]);
            }
        }
        Ok(())
    }

    fn a_segment_is_sorted_stably<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &any(dev);
        let queue = Queue::non_blocking(dev)?;
        for cut in cuts::<A>() {
            let host = random(len_of(&cut), |rng| rng.i8(..));
            let mut expected = Vec::from_iter(0..host.len() as u32);
            let (mut keys, mut values) = (shifted(dev, 99, &host)?, Buffer::from_slice(dev, &expected)?);
            queue.sort_pairs_segments(&mut keys.slice_mut(1..)?, &mut values, &Buffer::from_slice(dev, &cut)?)?;
            ranges(&cut).for_each(|own| expected[own].sort_by_key(|&at| host[at as usize]));
            same(&values.to_vec()?, &expected);
            same(&keys.to_vec()?, &Vec::from_iter(once(99).chain(expected.iter().map(|&at| host[at as usize]))));
        }
        Ok(())
    }

    fn long_keys_are_ordered<A: Acc>(dev: &Device<A>) -> Result<()> {
        let cut = cuts::<A>().pop().unwrap();
        let mut host = random(len_of(&cut), |rng| rng.i64(..) >> rng.u32(..64));
        let mut keys = Buffer::from_slice(dev, &host)?;
        Queue::non_blocking(dev)?.sort_segments(&mut keys, &Buffer::from_slice(dev, &cut)?)?;
        ranges(&cut).for_each(|own| host[own].sort_unstable());
        same(&keys.to_vec()?, &host);
        Ok(())
    }

    fn a_graph_reads_its_offsets_anew_and_names_damage<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &any(dev);
        let (queue, mut offsets) = (Queue::non_blocking(dev)?, Buffer::<i32, _>::zeros(dev, 5)?);
        let (from, mut keys) = (Buffer::from_slice(dev, &[1.0_f32; 40])?, Buffer::zeros(dev, 40)?);
        let (mut sums, mut running) = (Buffer::zeros(dev, 4)?, Buffer::zeros(dev, 40)?);
        let graph = Graph::record(dev, |recorder| {
            recorder.reduce_segments(op::Sum, &mut sums, &from, &offsets)?;
            recorder.inclusive_scan_segments(op::Sum, &mut running, &from, &offsets)?;
            recorder.sort_segments(&mut keys, &offsets)
        })?;
        for (damaged, words) in [
            ([2, 3, 3, 9, 40], "the first offset is 2"),
            ([0, 30, -7, 9, 40], "offset 2 is -7, but the one before it is 30"),
            ([0, 9, 9, 9, 41], "the last offset is 41; it must be the number of elements, 40"),
            ([0, 40, 0, 40, 0], "is 0, but the one before it is 40"),
        ] {
            offsets.write(&damaged)?;
            [&mut sums, &mut running, &mut keys].into_iter().try_for_each(|own| queue.fill(own, 0.0))?;
            queue.replay(&graph)?;
            refused(queue.wait(), ErrorKind::KernelFault, &[words]);
            for poisoned in [&sums, &running, &keys] {
                refused(poisoned.to_vec(), ErrorKind::KernelFault, &[words]);
            }
        }
        offsets.write(&[0, 2, 2, 37, 40])?;
        keys.write(&Vec::from_iter((0..40_u8).rev().map(f32::from)))?;
        queue.fill(&mut sums, 9.0)?;
        queue.fill(&mut running, 9.0)?;
        queue.replay(&graph)?;
        assert_eq!(sums.to_vec()?, [2.0, 0.0, 35.0, 3.0]);
        assert_eq!(running.to_vec()?[35..], [34.0, 35.0, 1.0, 2.0, 3.0]);
        assert_eq!(keys.to_vec()?[..4], [38.0, 39.0, 3.0, 4.0]);
        Ok(())
    }

    fn a_wrong_length_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &any(dev);
        let (queue, from) = (Queue::non_blocking(dev)?, Buffer::<f32, _>::zeros(dev, 5)?);
        let (mut to, offsets) = (Buffer::zeros(dev, 3)?, Buffer::from_slice(dev, &[0, 2, 5])?);
        for (outcome, words) in [
            (queue.reduce_segments(op::Sum, &mut to, &from, &offsets), "3 totals with 3 offsets"),
            (queue.exclusive_scan_segments(op::Sum, &mut to, &from, &offsets), "scan 5 elements into 3"),
            (queue.sort_segments(&mut to, &offsets.slice(..0)?), "3 elements into segments with no offsets"),
        ] {
            refused(outcome, ErrorKind::InvalidArgument, &[words]);
        }
        Ok(())
    }
}
