//! A graph joins neighbouring kernels, and nothing but its speed and its profile shows that.

use crate::support::{private_device, refused};
use fastrand::Rng;
use guanaco::{Profile, Profiler, Recorder, prelude::*};

#[kernel]
fn scale(x: &mut f32, by: f32) {
    *x *= by;
}

#[kernel]
fn axpy(y: &mut f32, x: &f32, a: &[f32]) {
    *y += a[0] * x;
}

#[kernel]
fn number(Idx([i]): Idx, x: &mut f32) {
    *x += i as f32;
}

/// Only the index `bad` can fault, so that there is just one message to report.
#[kernel]
fn gather(Idx([i]): Idx, y: &mut f32, x: &[f32], bad: usize) {
    *y = x[if i == bad { x.len() } else { (i + 1) % x.len() }];
}

#[kernel]
fn scatter(Idx([i]): Idx, y: Cells<f32>, x: &f32) {
    y[y.len() - 1 - i].set(*x);
}

#[kernel]
fn product(x: &f32, y: &f32) -> f32 {
    x * y
}

#[kernel(fast_math)]
fn hasty(x: &mut f32) {
    *x += 1.0;
}

/// The others run what rustc compiled.
fn joins<A: Acc>() -> bool {
    !["cpu-serial", "cpu-checked"].contains(&A::NAME)
}

/// Of one replay. Names lack their module.
fn profile<A: Acc>(
    dev: &Device<A>,
    record: impl FnOnce(&Recorder<A>) -> Result<()>,
) -> Result<(Vec<String>, String)> {
    let (graph, queue) = (Graph::record(dev, record)?, Queue::blocking(dev)?);
    let profiler = Profiler::start(dev)?;
    queue.replay(&graph)?;
    Ok(names_and_remarks(&profiler.profile()?))
}

fn names_and_remarks(profile: &Profile) -> (Vec<String>, String) {
    let kernels = profile.rows().iter().filter(|row| row.is_kernel() && row.calls() > 0);
    let mut names = Vec::from_iter(kernels.map(|row| row.name().replace("fusion::", "")));
    names.sort();
    (names, profile.remarks().concat().replace("fusion::", ""))
}

const LEN: usize = 24;
const NO_FAULT: usize = 1000;

/// Three arrays, each with room for two slices, and a few scalars.
struct Memory<A> {
    arrays: [Buffer<f32, A>; 3],
    scalars: Buffer<f32, A>,
}

impl<A: Acc> Memory<A> {
    fn new(dev: &Device<A>) -> Result<Self> {
        let array = |own: usize| Vec::from_iter((0..2 * LEN).map(|i| 0.1 * (i % (5 + own)) as f32));
        let arrays = [0, 1, 2].map(|own| Buffer::from_slice(dev, &array(own)).unwrap());
        Ok(Self { arrays, scalars: Buffer::from_slice(dev, &[0.3, -0.7])? })
    }

    /// A few commands. Most slices are the same ones, and the rest overlap those or lie beside them.
    fn submit(&mut self, commands: &impl Commands<A>, seed: u64) -> Result<()> {
        let mut rng = Rng::with_seed(seed);
        for _ in 0..rng.usize(2..7) {
            let (to, other) = (rng.usize(..3), rng.usize(1..3));
            let [y, x] = self.arrays.get_disjoint_mut([to, (to + other) % 3]).unwrap();
            let mut part = || {
                let start = [1, LEN / 2, LEN].get(rng.usize(..12)).map_or(0, |&start| start);
                start..start + LEN
            };
            let (mut y, x) = (y.slice_mut(part())?, x.slice(part())?);
            let scalar = rng.usize(..2);
            match rng.u8(..14) {
                0..3 => commands.for_each(scale::bind(&mut y, 1.1)),
                3..6 => commands.for_each(axpy::bind(&mut y, &x, &self.scalars.slice(scalar..)?)),
                6 => commands.for_each(number::bind(&mut y).over(scalar..)),
                7 => commands.for_each(gather::bind(&mut y, &x, NO_FAULT)),
                8 | 9 => commands.for_each(gather::bind(&mut y, &x, rng.usize(..LEN))),
                10 => commands.for_each(scatter::bind(&mut y, &x)),
                11 | 12 => {
                    let mut total = self.scalars.slice_mut(scalar..scalar + 1)?;
                    commands.reduce_into(op::Sum, &mut total, product::bind(&x, &y))
                }
                _ => {
                    drop((x, y));
                    commands.fill(&mut self.arrays[to], 0.5)
                }
            }?;
        }
        Ok(())
    }

    /// The bits of each buffer, or its poison.
    fn contents(&self) -> Vec<Result<Vec<u32>, String>> {
        let bits = |own: Vec<f32>| own.into_iter().map(f32::to_bits).collect();
        let all = self.arrays.iter().chain([&self.scalars]);
        all.map(|own| own.to_vec().map(bits).map_err(|error| error.to_string())).collect()
    }
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

conformance! {
    fn a_chain_and_its_reduction_are_one_launch<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &private_device(dev)?;
        // Large enough for proofs and wide accesses, with a rest.
        let host = Vec::from_iter((0..70_001).map(|i| 0.1 * (i % 13) as f32));
        let (mut x, mut y) = (Buffer::from_slice(dev, &host)?, Buffer::from_slice(dev, &host)?);
        let (a, mut total) = (Buffer::from_slice(dev, &[0.3])?, Buffer::zeros(dev, 1)?);
        let (names, remarks) = profile(dev, |recorder| {
            recorder.for_each(scale::bind(&mut x, 1.1))?;
            recorder.for_each(scale::bind(&mut x, -3.0))?;
            recorder.for_each(axpy::bind(&mut y, &x, &a))?;
            recorder.reduce_into(op::Sum, &mut total, product::bind(&y, &y))
        })?;
        let expected = Vec::from_iter(host.iter().map(|own| own + 0.3 * (own * 1.1 * -3.0)));
        assert!(y.to_vec()? == expected && x.to_vec()?[1] == 0.1 * 1.1 * -3.0);
        assert_eq!(total.to_vec()?, [Queue::blocking(dev)?.reduce(op::Sum, product::bind(&y, &y))?]);
        if joins::<A>() {
            assert_eq!((names, remarks), (vec!["2 x scale + axpy + product".into()], String::new()));
        } else {
            assert!(names.len() == 3 && remarks.contains("runs each kernel as it is written"));
        }
        Ok(())
    }

    fn the_profile_says_why_kernels_stay_apart<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &private_device(dev)?;
        let Memory { arrays: [mut x, mut y, mut z], mut scalars } = Memory::new(dev)?;
        let (names, remarks) = profile(dev, |recorder| {
            recorder.for_each(scale::bind(&mut x, 2.0))?;
            recorder.for_each(scatter::bind(&mut x, &y))?;
            recorder.for_each(hasty::bind(&mut y))?;
            recorder.reduce_into(op::Sum, &mut scalars.slice_mut(..1)?, product::bind(&x, &y))?;
            recorder.for_each(axpy::bind(&mut z, &x, &scalars))?;
            recorder.barrier();
            recorder.for_each(number::bind(&mut z))?;
            recorder.for_each(scale::bind(&mut z.slice_mut(1..)?, 2.0))
        })?;
        assert_eq!(names, ["axpy", "hasty", "number", "product", "scale", "scatter"]);
        for sentence in [
            "`scale` and `scatter` were not joined: one writes memory",
            "`scatter` and `hasty` were not joined: with `fast_math`",
            "`product` and `axpy` were not joined: the first is a reduction",
            "`axpy` and `number` were not joined: a barrier",
            "`number` and `scale` were not joined: their extents differ",
        ] {
            assert!(remarks.contains(sentence) || !joins::<A>(), "{sentence} is not in {remarks}");
        }
        Ok(())
    }

    fn large_private_arrays_do_not_add_up<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &private_device(dev)?;
        let mut x = Buffer::from_slice(dev, &[5_u32, 1029])?;
        let mark = inline_kernel!(|x: &mut u32| {
            let mut marks = [0_u32; 1024];
            marks[*x as usize % 1024] = 7;
            *x = x.wrapping_add(marks[5]);
        });
        let (names, remarks) =
            profile(dev, |recorder| (0..2).try_for_each(|_| recorder.for_each(mark.bind(&mut x))))?;
        assert_eq!((names.len(), x.to_vec()?), (1, vec![12, 1036]));
        assert!(!joins::<A>() || remarks.contains("too large"), "{remarks}");
        Ok(())
    }

    fn a_joined_fault_names_its_kernel_and_spares_the_rest<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &private_device(dev)?;
        let Memory { arrays: [mut x, mut y, z], .. } = Memory::new(dev)?;
        let graph = Graph::record(dev, |recorder| {
            recorder.for_each(scale::bind(&mut x, 2.0))?;
            recorder.for_each(gather::bind(&mut y, &z, 5))?;
            recorder.for_each(scale::bind(&mut y, 2.0))
        })?;
        let profiler = Profiler::start(dev)?;
        let words = ["kernel `gather`", "fusion.rs:25"];
        refused(Queue::blocking(dev)?.replay(&graph), ErrorKind::KernelFault, &words);
        refused(y.to_vec(), ErrorKind::KernelFault, &words);
        assert_eq!(x.to_vec()?[2 * LEN - 1], 0.4);
        let (names, remarks) = names_and_remarks(&profiler.profile()?);
        assert!(!joins::<A>() || names == ["gather + scale", "scale"] && remarks.contains("spoil"));
        Ok(())
    }

    fn poison_passes_through_joined_kernels_one_by_one<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, Memory { arrays: [mut x, mut y, z], .. }) = (Queue::blocking(dev)?, Memory::new(dev)?);
        assert!(queue.for_each(gather::bind(&mut x, &z, 0)).is_err());
        let graph = Graph::record(dev, |recorder| {
            recorder.for_each(scale::bind(&mut x, 2.0))?;
            recorder.for_each(scale::bind(&mut y, 2.0))
        })?;
        queue.replay(&graph)?;
        assert!(x.to_vec().is_err());
        assert_eq!(y.to_vec()?[1], 0.2);
        Ok(())
    }

    fn random_graphs_do_what_their_commands_do<A: Acc>(dev: &Device<A>) -> Result<()> {
        // A driver takes a while to compile each new join.
        let count = setting("GUANACO_FUZZ_GRAPHS", if A::NAME == "cpu-rayon" { 150 } else { 20 });
        let (first, queue) = (setting("GUANACO_FUZZ_SEED", 0), Queue::non_blocking(dev)?);
        for seed in first..first + count {
            let (mut single, mut joined) = (Memory::new(dev)?, Memory::new(dev)?);
            let graph = Graph::record(dev, |recorder| joined.submit(recorder, seed))?;
            // The second round meets the poison of the first.
            for _ in 0..2 {
                single.submit(&queue, seed)?;
                let expected = queue.wait().map_err(|error| error.to_string());
                queue.replay(&graph)?;
                assert_eq!(queue.wait().map_err(|error| error.to_string()), expected, "seed {seed}");
                assert_eq!(joined.contents(), single.contents(), "seed {seed}");
            }
        }
        Ok(())
    }
}

/// One of these lengths makes a GPU with 4 to 128 MiB of cache read `u` past it.
#[test]
fn cuda_graphs_near_the_size_of_the_cache_are_right() -> Result<()> {
    let Some(dev) = crate::support::device::<Cuda>() else { return Ok(()) };
    for len in (19..25).map(|power| (1_usize << power) + 3) {
        let host = Vec::from_iter((0..len).map(|i| (i % 7) as f32));
        let (mut x, u) = (Buffer::zeros(&dev, len)?, Buffer::from_slice(&dev, &host)?);
        let (other, a) = (u.to_buffer()?, Buffer::from_slice(&dev, &[2.0])?);
        let graph = Graph::record(&dev, |recorder| {
            recorder.for_each(gather::bind(&mut x, &other, len))?;
            recorder.barrier();
            recorder.for_each(axpy::bind(&mut x, &u, &a))
        })?;
        Queue::blocking(&dev)?.replay(&graph)?;
        let expected = (0..len).map(|i| host[(i + 1) % len] + 2.0 * host[i]);
        assert!(x.to_vec()?.into_iter().eq(expected), "{len}");
    }
    Ok(())
}
