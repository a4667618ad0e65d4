//! Random slices, copies, fills and maps against plain vectors. `GUANACO_SEED` picks other cases.

use crate::buffers::kinds;
use fastrand::Rng;
use guanaco::prelude::*;
use std::{fmt::Debug, ops::Range};

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

type Part = [Range<usize>; 3];

/// A buffer, and what it has to hold.
struct Twin<T, A> {
    buffer: Buffer<T, A, 3>,
    model: Vec<T>,
}

impl<T: Element, A: Acc> Twin<T, A> {
    /// A box of this extent, or of any, somewhere in the buffer.
    fn part(&self, rng: &mut Rng, extent: Option<[usize; 3]>) -> Option<Part> {
        let whole = self.buffer.extent();
        // Whole axes are common, since they are what makes rows merge.
        let any = |n| if rng.bool() { n } else { rng.usize(0..=4 * n).div_ceil(4) };
        let extent = extent.unwrap_or_else(|| whole.map(any));
        (0..3).all(|axis| extent[axis] <= whole[axis]).then(|| {
            [0, 1, 2].map(|axis| {
                let start = rng.usize(0..=whole[axis] - extent[axis]);
                start..start + extent[axis]
            })
        })
    }

    fn places(&self, [zs, ys, xs]: &Part) -> Vec<usize> {
        let [_, h, w] = self.buffer.extent();
        let rows = zs.clone().flat_map(|z| ys.clone().map(move |y| (z * h + y) * w));
        rows.flat_map(|row| xs.clone().map(move |x| row + x)).collect()
    }

    fn get(&self, part: &Part) -> Vec<T> {
        self.places(part).into_iter().map(|place| self.model[place]).collect()
    }

    fn set(&mut self, part: &Part, values: &[T]) {
        self.places(part)
            .into_iter()
            .zip(values)
            .for_each(|(place, value)| self.model[place] = *value);
    }
}

fn run<T, A>(dev: &Device<A>, seed: u64, value: fn(&mut Rng) -> T) -> Result<()>
where
    T: Element + PartialEq + Debug,
    A: Acc,
{
    let (rng, kinds) = (&mut Rng::with_seed(seed), kinds(dev));
    let queues = [Queue::non_blocking(dev)?, Queue::non_blocking(dev)?];
    let mut twins = Vec::new();
    for _ in 0..4 {
        let extent = [rng.usize(1..5), rng.usize(1..7), rng.usize(1..20)];
        let model: Vec<T> = (0..extent.iter().product()).map(|_| value(rng)).collect();
        let allocator = if rng.bool() { dev.allocator() } else { queues[0].allocator() };
        let allocator = allocator.kind(*rng.choice(&kinds).unwrap());
        let allocator = if rng.u8(..3) == 0 { allocator.pitched() } else { allocator };
        twins.push(Twin { buffer: allocator.adopt(extent, model.clone())?, model });
    }
    for step in 0..150 {
        rng.shuffle(&mut twins);
        let ([a, b, ..], queue) = (&mut twins[..], rng.choice(&queues).unwrap()) else {
            unreachable!()
        };
        let part = a.part(rng, None).unwrap();
        let (extent, old) = (part.clone().map(|range| range.len()), a.get(&part));
        let fresh: Vec<T> = old.iter().map(|_| value(rng)).collect();
        let case = format!("seed {seed}, step {step}, {part:?} of {:?}", a.buffer);
        match rng.u8(..10) {
            0 | 1 => {
                let value = value(rng);
                queue.fill(&mut a.buffer.slice_mut(part.clone())?, value)?;
                a.set(&part, &vec![value; old.len()]);
            }
            2 | 3 => {
                let Some(to) = b.part(rng, Some(extent)) else { continue };
                queue.copy(&mut b.buffer.slice_mut(to.clone())?, &a.buffer.slice(part)?)?;
                b.set(&to, &old);
            }
            4 => {
                let Some(to) = b.part(rng, Some([1, 1, old.len()])) else { continue };
                let mut plane = b.buffer.plane_mut(to[0].start)?;
                let mut row = plane.row_mut(to[1].start)?;
                queue.copy(&mut row.slice_mut(to[2].clone())?, &a.buffer.slice(part)?)?;
                b.set(&to, &old);
            }
            5 => {
                let to = a.part(rng, Some(extent)).unwrap();
                queue.copy_within(&mut a.buffer, part, to.clone().map(|range| range.start))?;
                a.set(&to, &old);
            }
            6 => {
                let mut slice = a.buffer.slice_mut(part.clone())?;
                let mut guard = slice.map_mut()?;
                assert_eq!(*guard, old, "{case}");
                guard.copy_from_slice(&fresh);
                drop(guard);
                a.set(&part, &fresh);
            }
            7 => {
                let mut slice = a.buffer.slice_mut(part.clone())?;
                if rng.bool() {
                    slice.map_discard()?.copy_from_slice(&fresh)
                } else {
                    slice.write(&fresh)?
                }
                a.set(&part, &fresh);
            }
            8 => assert_eq!(*a.buffer.slice(part)?.map()?, old, "{case}"),
            _ => assert_eq!(a.buffer.slice(part)?.to_vec()?, old, "{case}"),
        }
    }
    for Twin { buffer, model } in twins {
        assert_eq!(buffer.into_vec()?, model, "seed {seed}");
    }
    queues.iter().try_for_each(Queue::wait)
}

conformance! {
    fn memory_behaves_as_plain_vectors_do<A: Acc>(dev: &Device<A>) -> Result<()> {
        let first = setting("GUANACO_SEED", 0);
        (first..first + 12).try_for_each(|seed| match seed % 4 {
            0 => run(dev, seed, |rng| rng.u8(..)),
            1 => run(dev, seed, |rng| rng.u64(..)),
            2 => run(dev, seed, |rng| [(); 3].map(|()| rng.u8(..))),
            _ => run(dev, seed, |rng| [(); 3].map(|()| rng.u32(..))),
        })
    }
}
