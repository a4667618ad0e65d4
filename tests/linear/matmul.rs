use super::{
    matrices::{Exact, Sample, dot, random, tolerance},
    support::{device, has, refused},
};
use fastrand::Rng;
use guanaco::{
    Complex, bf16, f16,
    linear::{MatmulOptions, MultipliesInto},
    prelude::*,
};

#[derive(Clone, Copy, Debug, Default)]
struct Case {
    /// Of `c`, `a` and `b`.
    batches: [usize; 3],
    /// The height, the width and the depth.
    sides: [usize; 3],
    transposes: [bool; 2],
    conjugates: [bool; 2],
    is_scaled: bool,
    on_tensor_cores: bool,
    /// Each matrix lies so far inside a larger one, with this step along its rows.
    margin: usize,
    step: usize,
}

fn case(sides: [usize; 3]) -> Case {
    Case { batches: [1; 3], sides, step: 1, ..Case::default() }
}

/// A batch of matrices inside a larger array.
struct Inside<T> {
    all: Vec<T>,
    outer: [usize; 3],
    inner: [usize; 3],
    case: Case,
}

impl<T: Sample> Inside<T> {
    fn new(seed: u64, inner @ [batch, height, width]: [usize; 3], case: Case) -> Self {
        let outer = [batch, height + 2 * case.margin, width * case.step + 2 * case.margin];
        Self { all: random(seed, outer.iter().product()), outer, inner, case }
    }

    fn position(&self, [number, y, x]: [usize; 3]) -> usize {
        let (Case { margin, step, .. }, [batch, height, width]) = (self.case, self.outer);
        (number % batch * height + margin + y) * width + margin + x * step
    }

    fn ranges(&self) -> impl guanaco::Ranges<3> + use<T> {
        let (Case { margin, step, .. }, [_, height, width]) = (self.case, self.inner);
        (.., margin..margin + height, (margin..margin + width * step).step_by(step))
    }
}

struct Problem<T, C> {
    case: Case,
    a: Inside<T>,
    b: Inside<T>,
    c: Inside<C>,
}

type Setting<S> = fn(MatmulOptions<S>) -> MatmulOptions<S>;

const ALPHA: Exact = Exact::new(-3.0, 0.5);
const BETA: Exact = Exact::new(2.0, -1.0);

impl<T: Sample<Sum: Sample> + MultipliesInto<C>, C: Sample<Sum = T::Sum>> Problem<T, C> {
    fn new(case: Case) -> Self {
        let ([height, width, depth], [of_c, of_a, of_b]) = (case.sides, case.batches);
        let stored = |batch, y, x, side: usize| match case.transposes[side] {
            true => [batch, x, y],
            false => [batch, y, x],
        };
        let (a, b) = (stored(of_a, height, depth, 0), stored(of_b, depth, width, 1));
        let c = Inside::new(3, [of_c, height, width], case);
        Self { case, a: Inside::new(1, a, case), b: Inside::new(2, b, case), c }
    }

    /// The whole array around `c`.
    fn run<A: Acc>(&self, dev: &Device<A>) -> Result<Vec<C>> {
        let Self { case, a, b, c } = self;
        let settings: [(bool, Setting<T::Sum>); 6] = [
            (case.transposes[0], MatmulOptions::transpose_a),
            (case.transposes[1], MatmulOptions::transpose_b),
            (case.conjugates[0], MatmulOptions::conjugate_a),
            (case.conjugates[1], MatmulOptions::conjugate_b),
            (case.on_tensor_cores, MatmulOptions::tensor_cores),
            (case.is_scaled, |own| own.alpha(Sample::of(ALPHA)).beta(Sample::of(BETA))),
        ];
        let options =
            settings.iter().filter(|own| own.0).fold(MatmulOptions::new(), |all, own| own.1(all));
        let [left, right] = [a, b].map(|own| Buffer::from_shape(dev, own.outer, &own.all));
        let (left, right, mut all) = (left?, right?, Buffer::from_shape(dev, c.outer, &c.all)?);
        let (left, right) = (left.slice(a.ranges())?, right.slice(b.ranges())?);
        Queue::blocking(dev)?.matmul_with(
            &mut *all.slice_mut(c.ranges())?,
            &left,
            &right,
            options,
        )?;
        all.to_vec()
    }

    fn check(&self, found: &[C]) {
        let (Self { case, a, b, c }, [batch, height, width]) = (self, self.c.inner);
        let factor = |of: &Inside<T>, side: usize, [number, y, x]: [usize; 3]| {
            let at = if case.transposes[side] { [number, x, y] } else { [number, y, x] };
            let value = of.all[of.position(at)].exact();
            if case.conjugates[side] { value.conj() } else { value }
        };
        let [alpha, beta] = match case.is_scaled {
            true => [ALPHA, BETA].map(|own| T::Sum::of(own).exact()),
            false => [1.0.into(), 0.0.into()],
        };
        let is_tf32 = case.on_tensor_cores && T::ROUNDING == f32::ROUNDING;
        let (depth, mut around) = (case.sides[2], found.to_vec());
        // A debug build has no time for all of a large product.
        let every = (batch * height * width * depth / 2_000_000) | 1;
        for index in 0..batch * height * width {
            let [number, y, x] = Idx::unflatten(index, c.inner).0;
            let at = c.position([number, y, x]);
            around[at] = c.all[at];
            if index % every == 0 {
                let pair = |k| [factor(a, 0, [number, y, k]), factor(b, 1, [number, k, x])];
                let ((sum, size), old) = (dot((0..depth).map(pair)), beta * c.all[at].exact());
                let (expected, size) = (alpha * sum + old, alpha.norm() * size + old.norm());
                let most =
                    tolerance::<T>(depth, is_tf32) * size + C::ROUNDING * (expected.norm() + 1e-4);
                let error = (found[at].exact() - expected).norm();
                assert!(
                    error <= most,
                    "{:?} is not {expected} at {:?} of {case:?}",
                    found[at],
                    [number, y, x]
                );
            }
        }
        assert!(around == c.all, "{case:?} wrote outside of `c`");
    }
}

fn is_gpu<A: Acc>() -> bool {
    ["cuda", "sycl-gpu"].contains(&A::NAME)
}

/// Checks each against the reference, and unless it may use tensor cores, against the bits of `cpu-serial`.
fn agree<T: Sample<Sum: Sample> + MultipliesInto<C>, C: Sample<Sum = T::Sum>>(
    dev: &Device<AnyAcc>,
    cases: &[Case],
) -> Result<()> {
    let serial = device::<CpuSerial>().unwrap().into_any();
    for &case in cases {
        let problem = Problem::<T, C>::new(case);
        let found = problem.run(dev)?;
        problem.check(&found);
        let is_exact = !case.on_tensor_cores && size_of::<T>() != 2 || !dev.is::<Cuda>();
        if is_exact && !dev.is::<CpuSerial>() && case.sides.iter().product::<usize>() < 1 << 22 {
            let text = |own: &[C]| format!("{own:?}");
            assert!(text(&found) == text(&problem.run(&serial)?), "{case:?} has other bits");
        }
    }
    Ok(())
}

/// Shapes for each kind of tile, with random options.
fn random_cases(seed: u64, count: usize, sides: &[[usize; 3]]) -> Vec<Case> {
    let mut rng = Rng::with_seed(seed);
    let cases = sides.iter().cycle().take(count).map(|&sides| {
        let batch = if sides[0] < 100 { rng.usize(1..3) } else { 1 };
        Case {
            batches: [batch, rng.usize(1..=batch), rng.usize(1..=batch)],
            sides,
            transposes: [rng.bool(), rng.bool()],
            conjugates: [rng.bool(), rng.bool()],
            is_scaled: rng.bool(),
            on_tensor_cores: rng.bool(),
            margin: [0, 0, 3, 8][rng.usize(..4)],
            step: 1 + usize::from(rng.u8(..5) == 0),
        }
    });
    cases.collect()
}

/// For tiles that are square, tall, wide and not worth it, and for a depth in parts.
const SMALL_SIDES: [[usize; 3]; 5] =
    [[70, 40, 19], [33, 5, 40], [3, 35, 9], [5, 16, 70], [2, 3, 777]];
const GPU_SIDES: [[usize; 3]; 7] = [
    [1536, 2304, 200],
    [128, 192, 160],
    [1601, 2200, 333],
    [256, 32, 1024],
    [24, 304, 128],
    [77, 130, 1001],
    [5, 16, 70],
];

/// A GPU gets many large cases. Any other device gets the small one with this number.
fn cases<A: Acc>(number: usize) -> Vec<Case> {
    match is_gpu::<A>() {
        true => random_cases(number as u64, if A::NAME == "cuda" { 14 } else { 7 }, &GPU_SIDES),
        false => random_cases(number as u64, 1, &SMALL_SIDES[number % SMALL_SIDES.len()..]),
    }
}

conformance! {
    fn singles_agree<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &dev.clone().into_any();
        agree::<f32, f32>(dev, &random_cases(9, 5, &SMALL_SIDES))?;
        agree::<f32, f32>(dev, &cases::<A>(0))
    }

    fn doubles_agree<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !has(dev, Aspect::Fp64) {
            return Ok(());
        }
        agree::<f64, f64>(&dev.clone().into_any(), &cases::<A>(1))
    }

    fn complex_singles_agree<A: Acc>(dev: &Device<A>) -> Result<()> {
        agree::<Complex<f32>, Complex<f32>>(&dev.clone().into_any(), &cases::<A>(2))
    }

    fn complex_doubles_agree<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !has(dev, Aspect::Fp64) {
            return Ok(());
        }
        agree::<Complex<f64>, Complex<f64>>(&dev.clone().into_any(), &cases::<A>(3))
    }

    fn halves_agree<A: Acc>(dev: &Device<A>) -> Result<()> {
        agree::<f16, f32>(&dev.clone().into_any(), &cases::<A>(4))
    }

    fn brain_floats_agree<A: Acc>(dev: &Device<A>) -> Result<()> {
        agree::<bf16, bf16>(&dev.clone().into_any(), &cases::<A>(5))
    }

    fn bytes_are_exact<A: Acc>(dev: &Device<A>) -> Result<()> {
        agree::<i8, i32>(&dev.clone().into_any(), &cases::<A>(6))
    }

    fn empty_sides_give_nothing_or_zeros<A: Acc>(dev: &Device<A>) -> Result<()> {
        let inside = |sides| Case { margin: 1, is_scaled: true, ..case(sides) };
        let no_batch = Case { batches: [0, 1, 1], ..case([2, 2, 2]) };
        let cases = [inside([0, 4, 4]), inside([4, 0, 4]), inside([4, 4, 0]), no_batch];
        agree::<f32, f32>(&dev.clone().into_any(), &cases)
    }

    fn a_zero_scale_reads_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &dev.clone().into_any();
        let (queue, one) = (Queue::blocking(dev)?, Buffer::from_shape(dev, [1, 1], &[1.0_f32])?);
        let (nan, mut c) = (Buffer::from_shape(dev, [1, 1], &[f32::NAN])?, Buffer::zeros(dev, [1, 1])?);
        queue.copy(&mut c, &nan)?;
        queue.matmul_with(&mut c, &one, &one, MatmulOptions::new().alpha(3.0).beta(0.0))?;
        queue.matmul_with(&mut c, &nan, &nan, MatmulOptions::new().alpha(0.0).beta(2.0))?;
        assert_eq!(c.to_vec()?, [6.0]);
        Ok(())
    }

    fn a_graph_replays_a_product_with_its_scratch<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &dev.clone().into_any();
        let (queue, mut a) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, [2, 1000])?);
        let mut c = Buffer::<f32, _, 2>::zeros(dev, [2, 2])?;
        let graph = Graph::record(dev, |graph| {
            graph.matmul_with(&mut c, &a, &a, MatmulOptions::new().transpose_b().beta(1.0))
        })?;
        for value in [1.0_f32, 2.0] {
            queue.fill(&mut a, value)?;
            queue.replay(&graph)?;
        }
        assert_eq!(c.to_vec()?, [5000.0; 4]);
        Ok(())
    }

    fn wrong_shapes_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &dev.clone().into_any();
        let refuse = |[c, a, b]: [[usize; 3]; 3], options, words: &[&str]| -> Result<()> {
            let [c, a, b] = [c, a, b].map(|extent| Buffer::<f32, _, 3>::zeros(dev, extent));
            let outcome = Queue::blocking(dev)?.matmul_with(&mut *c?, &*a?, &*b?, options);
            refused(outcome, ErrorKind::InvalidArgument, words);
            Ok(())
        };
        let plain = MatmulOptions::new();
        refuse([[1, 2, 5], [1, 2, 3], [1, 4, 5]], plain, &["[1, 2, 3]", "3 columns", "4 rows"])?;
        refuse([[1, 2, 6], [1, 2, 3], [1, 3, 5]], plain, &["[1, 2, 6]", "2 rows and 5 columns"])?;
        refuse([[4, 2, 5], [2, 2, 3], [1, 3, 5]], plain, &["a batch of 4"])?;
        refuse([[1, 2, 5], [1, 2, 3], [1, 3, 5]], plain.transpose_a(), &["the transpose of", "2 columns"])
    }
}

/// The largest tiles need one for each core, so this has a CPU of its own.
#[cfg(feature = "cpu-rayon")]
#[test]
fn a_cpu_agrees_in_its_largest_tiles() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let dev = Device::from_rayon_pool(pool.into())?.into_any();
    let transposed = Case { transposes: [true, true], margin: 1, ..case([250, 500, 130]) };
    agree::<f32, f32>(&dev, &[case([256, 256, 300]), transposed])
}
