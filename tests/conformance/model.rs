//! Random slices with and without steps, copies, fills and maps against plain vectors. `GUANACO_SEED` picks other cases.

use crate::buffers::kinds;
use fastrand::Rng;
use guanaco::prelude::*;
use std::{fmt::Debug, iter::StepBy, ops::Range};

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

type Part<const D: usize> = [StepBy<Range<usize>>; D];

/// A buffer, and what it has to hold.
struct Twin<T, A, const D: usize> {
    buffer: Buffer<T, A, D>,
    model: Vec<T>,
}

impl<T: Element, A: Acc, const D: usize> Twin<T, A, D> {
    /// A box of this extent, or of any, somewhere in the buffer. It may have steps up to `most_step`.
    fn part(&self, rng: &mut Rng, extent: Option<[usize; D]>, most_step: usize) -> Option<Part<D>> {
        let whole = self.buffer.extent();
        // Whole axes are common, since they are what makes rows merge.
        let any = |n| if rng.bool() { n } else { rng.usize(0..=4 * n).div_ceil(4) };
        let extent = extent.unwrap_or_else(|| whole.map(any));
        (0..D).all(|axis| extent[axis] <= whole[axis]).then(|| {
            std::array::from_fn(|axis| {
                let gaps = extent[axis].saturating_sub(1);
                let step = rng.usize(1..=most_step).min((whole[axis] - 1) / gaps.max(1)).max(1);
                let reach = extent[axis] + gaps * (step - 1);
                let start = rng.usize(0..=whole[axis] - reach);
                (start..start + reach).step_by(step)
            })
        })
    }

    fn places(&self, part: &Part<D>) -> Vec<usize> {
        part.iter().zip(self.buffer.extent()).fold(vec![0], |outer, (range, len)| {
            outer.iter().flat_map(|at| range.clone().map(move |index| at * len + index)).collect()
        })
    }

    fn get(&self, part: &Part<D>) -> Vec<T> {
        self.places(part).into_iter().map(|place| self.model[place]).collect()
    }

    fn set(&mut self, part: &Part<D>, values: &[T]) {
        self.places(part)
            .into_iter()
            .zip(values)
            .for_each(|(place, value)| self.model[place] = *value);
    }
}

fn run<T, A, const D: usize>(
    dev: &Device<A>,
    seed: u64,
    limits: [usize; D],
    value: fn(&mut Rng) -> T,
) -> Result<()>
where
    T: Element + PartialEq + Debug,
    A: Acc,
{
    let (rng, kinds) = (&mut Rng::with_seed(seed), kinds(dev));
    let queues = [Queue::non_blocking(dev)?, Queue::non_blocking(dev)?];
    let mut twins = Vec::new();
    for _ in 0..4 {
        let extent = limits.map(|limit| rng.usize(1..limit));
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
        let action = rng.u8(..10);
        let most_step = if action == 5 || rng.bool() { 1 } else { 3 };
        let part = a.part(rng, None, most_step).unwrap();
        let (extent, old) = (part.clone().map(|range| range.len()), a.get(&part));
        let fresh: Vec<T> = old.iter().map(|_| value(rng)).collect();
        let case = format!("seed {seed}, step {step}, {part:?} of {:?}", a.buffer);
        match action {
            0 | 1 => {
                let value = value(rng);
                queue.fill(&mut a.buffer.slice_mut(part.clone())?, value)?;
                a.set(&part, &vec![value; old.len()]);
            }
            2 | 3 => {
                let Some(to) = b.part(rng, Some(extent), most_step) else { continue };
                queue.copy(&mut b.buffer.slice_mut(to.clone())?, &a.buffer.slice(part)?)?;
                b.set(&to, &old);
            }
            4 => {
                let row = std::array::from_fn(|axis| if axis + 1 == D { old.len() } else { 1 });
                let Some(to) = b.part(rng, Some(row), 1) else { continue };
                let mut row = b.buffer.slice_mut(to.clone())?;
                queue.copy(&mut row.reshape_mut(old.len())?, &a.buffer.slice(part)?)?;
                b.set(&to, &old);
            }
            5 => {
                let to = a.part(rng, Some(extent), 1).unwrap();
                queue.copy_within(
                    &mut a.buffer,
                    part,
                    to.clone().map(|mut range| range.next().unwrap_or(0)),
                )?;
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
            0 => run(dev, seed, [5, 7, 20], |rng| rng.u8(..)),
            1 => run(dev, seed, [5, 7, 20], |rng| rng.u64(..)),
            2 => run(dev, seed, [5, 7, 20], |rng| [(); 3].map(|()| rng.u8(..))),
            _ => run(dev, seed, [5, 7, 20], |rng| [(); 3].map(|()| rng.u32(..))),
        })
    }

    fn memory_of_a_high_rank_does_too<A: Acc>(dev: &Device<A>) -> Result<()> {
        let first = setting("GUANACO_SEED", 0);
        (first..first + 6).try_for_each(|seed| match seed % 2 {
            0 => run(dev, seed, [6, 6, 7, 12], |rng| rng.u64(..)),
            _ => run(dev, seed, [6, 5, 6, 5, 6, 7], |rng| rng.u64(..)),
        })
    }
}
