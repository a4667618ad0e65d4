//! Sparse products: against the order that the manual states, bit for bit, and against wider numbers.

use crate::support::{device, has, refused};
use fastrand::Rng;
use guanaco::{
    Complex,
    linear::{Scalar, SpmvOptions},
    num_traits::Num,
    prelude::*,
};
use std::{fmt::Debug, ops::Range};

const WIDTH: usize = 300;

trait Entry: Scalar<Sum = Self> + Num + Debug {}

impl<T: Scalar<Sum = T> + Num + Debug> Entry for T {}

struct Host<T> {
    offsets: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<T>,
}

impl<T: Entry> Host<T> {
    fn new(lens: &[u32], rng: &mut Rng, number: fn(&mut Rng) -> T) -> Self {
        let mut offsets = vec![0];
        lens.iter().for_each(|len| offsets.push(offsets[offsets.len() - 1] + len));
        let entry = |_| (rng.u32(..WIDTH as u32), number(rng));
        let (columns, values) = (0..offsets[lens.len()]).map(entry).unzip();
        Self { offsets, columns, values }
    }

    fn on<A: Acc>(&self, dev: &Device<A>) -> Result<CsrMatrix<T, A>> {
        let extent = [self.offsets.len() - 1, WIDTH];
        CsrMatrix::from_slices(dev, extent, &self.offsets, &self.columns, &self.values)
    }

    /// The two factors of each term of each row.
    fn rows(&self, x: &[T]) -> impl Iterator<Item = Vec<[T; 2]>> {
        let factors = |at: u32| [self.values[at as usize], x[self.columns[at as usize] as usize]];
        self.offsets.windows(2).map(move |ends| (ends[0]..ends[1]).map(factors).collect())
    }

    fn times(&self, x: &[T]) -> Vec<T> {
        self.rows(x).map(|row| in_pieces(row.iter().map(|&[a, b]| a * b).collect())).collect()
    }
}

/// The order that the manual states.
fn in_pieces<T: Entry>(terms: Vec<T>) -> T {
    let sum = |piece: &[T]| piece.iter().fold(T::zero(), |sum, &term| sum + term);
    if terms.len() <= 128 { sum(&terms) } else { in_pieces(terms.chunks(128).map(sum).collect()) }
}

/// The lengths of no rows, of empty ones, of even ones, and of long ones among short ones.
fn patterns(tag: &str, rng: &mut Rng) -> Vec<Vec<u32>> {
    let mut short = |count, most| Vec::from_iter((0..count).map(|_| rng.u32(..most)));
    let mut all = vec![vec![], [&[128, 129, 0, 2049][..], &[0; 2100], &short(5, 600)].concat()];
    // OpenCL on a CPU is slow to compile for each shape.
    if tag != "sycl-cpu" {
        all.extend([vec![0; 3], vec![1], short(200, 30)]);
    }
    match tag {
        "cpu-checked" | "sycl-cpu" => {}
        "cuda" | "sycl-gpu" => {
            all.push([short(300_000, 20), vec![2_000_003], short(2000, 900)].concat())
        }
        _ => all.push([short(100, 20), vec![128 * 128 + 1, 700]].concat()),
    }
    all
}

/// `wide` gives a number with more digits, and `epsilon` is the precision of its own.
fn agrees<T: Entry>(
    dev: &Device<AnyAcc>,
    number: fn(&mut Rng) -> T,
    wide: fn(T) -> Complex<f64>,
    epsilon: f64,
) -> Result<()> {
    let (queue, rng) = (Queue::non_blocking(dev)?, &mut Rng::with_seed(1));
    for lens in patterns(dev.tag(), rng) {
        let host = Host::new(&lens, rng, number);
        let [x, before] =
            [WIDTH, lens.len()].map(|len| Vec::from_iter((0..=len).map(|_| number(rng))));
        let (a, from, mut to) =
            (host.on(dev)?, Buffer::from_slice(dev, &x)?, Buffer::from_slice(dev, &before)?);
        // Powers of two scale exactly, whether or not a product is fused.
        let (expected, alpha) = (host.times(&x[1..]), T::one() + T::one());
        let beta = T::one() / alpha;
        let options = SpmvOptions::new().alpha(alpha).beta(beta);

        queue.spmv_with(&mut to.slice_mut(1..)?, &a, &from.slice(1..)?, options)?;
        let updated = expected.iter().zip(&before[1..]).map(|(&sum, &y)| alpha * sum + beta * y);
        assert!(to.to_vec()?[1..].iter().copied().eq(updated), "{} rows", lens.len());
        queue.spmv(&mut to.slice_mut(1..)?, &a, &from.slice(1..)?)?;
        assert!(to.to_vec()? == [&before[..1], &expected].concat(), "{} rows", lens.len());

        for (row, found) in host.rows(&x[1..]).zip(expected) {
            let terms = Vec::from_iter(row.iter().map(|&[a, b]| wide(a) * wide(b)));
            let (exact, size) =
                (compensated(&terms), terms.iter().map(|own| own.norm()).sum::<f64>());
            assert!((wide(found) - exact).norm() <= 8.0 * epsilon * size, "{found:?}, not {exact}");
        }
    }
    Ok(())
}

/// A sum that keeps what each addition rounds away.
fn compensated(terms: &[Complex<f64>]) -> Complex<f64> {
    let (mut sum, mut lost) = (Complex::default(), Complex::default());
    for &term in terms {
        let next: Complex<f64> = sum + term;
        let taken = next - sum;
        lost += (sum - (next - taken)) + (term - taken);
        sum = next;
    }
    sum + lost
}

/// Long rows that read all over `x`, with new values from a graph.
fn scattered<T: Entry>(
    dev: &Device<AnyAcc>,
    [rows, width]: [usize; 2],
    lens: Range<u32>,
    number: fn(&mut Rng) -> T,
) -> Result<()> {
    let rng = &mut Rng::with_seed(3);
    let lens = Vec::from_iter(
        (0..rows).map(|row| if row % 1000 == 7 { 0 } else { rng.u32(lens.clone()) }),
    );
    let mut host = Host::new(&lens, rng, number);
    host.columns.fill_with(|| rng.u32(..width as u32));
    for ends in host.offsets.windows(2) {
        host.columns[ends[0] as usize..ends[1] as usize].sort_unstable();
    }
    let mut a =
        CsrMatrix::from_slices(dev, [rows, width], &host.offsets, &host.columns, &host.values)?;
    // The sizes are chosen for GPUs like the H100.
    assert!(format!("{a:?}").contains("panels") || dev.shared_memory_bytes() < 200 << 10, "{a:?}");
    let x = Vec::from_iter((0..width).map(|_| number(rng)));
    let (queue, from, mut y) =
        (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &x)?, Buffer::zeros(dev, rows)?);
    queue.spmv(&mut y, &a, &from)?;
    let first = host.times(&x);
    assert!(y.to_vec()? == first);

    host.values.reverse();
    let values = Buffer::from_slice(dev, &host.values)?;
    queue.replay(&Graph::record(dev, |recorder| {
        recorder.set_values(&mut a, &values)?;
        recorder.spmv_with(&mut y, &a, &from, SpmvOptions::new().beta(T::one()))
    })?)?;
    assert!(y.to_vec()?.into_iter().eq(first.into_iter().zip(host.times(&x)).map(|(a, b)| a + b)));
    Ok(())
}

/// The first matrix gives each thread several rows, and the last gives each of the GPU's cores several blocks.
#[test]
fn cuda_keeps_the_stated_order_in_panels() -> Result<()> {
    let Some(dev) = device::<Cuda>() else { return Ok(()) };
    let dev = &dev.into_any();
    scattered(dev, [110_003, 60_001], 20..60, |rng| rng.f32() - 0.5)?;
    scattered(dev, [38_001, 30_001], 60..260, |rng| rng.f64() - 0.5)?;
    scattered(dev, [420_001, 15_001], 8..24, |rng| Complex::new(rng.f64() - 0.5, rng.f64() - 0.5))
}

conformance! {
    fn single_precision_keeps_the_stated_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &dev.clone().into_any();
        agrees(dev, |rng| rng.f32() - 0.5, |own| f64::from(own).into(), f32::EPSILON.into())?;
        let wide = |own: Complex<f32>| Complex::new(own.re.into(), own.im.into());
        agrees(dev, |rng| Complex::new(rng.f32() - 0.5, rng.f32() - 0.5), wide, f32::EPSILON.into())
    }

    fn double_precision_keeps_the_stated_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !has(dev, Aspect::Fp64) {
            return Ok(());
        }
        let dev = &dev.clone().into_any();
        agrees(dev, |rng| rng.f64() - 0.5, Complex::from, f64::EPSILON)?;
        agrees(dev, |rng| Complex::new(rng.f64() - 0.5, rng.f64() - 0.5), |own| own, f64::EPSILON)
    }

    fn a_graph_sees_new_values_and_never_reads_y<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, rng) = (Queue::non_blocking(dev)?, &mut Rng::with_seed(2));
        let mut host = Host::new(&[3, 0, 600], rng, Rng::f32);
        let [offsets, columns] = [&host.offsets, &host.columns].map(|own| Buffer::from_slice(dev, own));
        let mut values = Buffer::zeros(dev, 603)?;
        let mut a = CsrMatrix::from_regions([3, WIDTH], &*offsets?, &*columns?, &values)?;
        let (x, mut y) = (Buffer::from_slice(dev, &[0.5; WIDTH])?, Buffer::zeros(dev, 3)?);
        let graph = Graph::record(dev, |recorder| recorder.spmv(&mut y, &a, &x))?;
        for _ in 0..2 {
            host.values.fill_with(|| rng.f32());
            values.write(&host.values)?;
            queue.set_values(&mut a, &values)?;
            queue.fill(&mut y, f32::NAN)?;
            queue.replay(&graph)?;
            assert_eq!(y.to_vec()?, host.times(&[0.5; WIDTH]));
        }
        Ok(())
    }

    fn a_matrix_may_have_no_columns<A: Acc>(dev: &Device<A>) -> Result<()> {
        let a = CsrMatrix::from_slices(dev, [2, 0], &[0; 3], &[], &[])?;
        let mut y = Buffer::from_slice(dev, &[1.0_f32, 2.0])?;
        let options = SpmvOptions::new().alpha(5.0).beta(3.0);
        Queue::non_blocking(dev)?.spmv_with(&mut y, &a, &Buffer::zeros(dev, 0)?, options)?;
        assert_eq!(y.to_vec()?, [3.0, 6.0]);
        Ok(())
    }

    fn factors_of_zero_and_one_make_no_nan<A: Acc>(dev: &Device<A>) -> Result<()> {
        let [nan, infinite, one] = [f32::NAN, f32::INFINITY, 1.0].map(Complex::from);
        let a = CsrMatrix::from_slices(dev, [1, 1], &[0, 1], &[0], &[nan])?;
        let (x, mut y) = (Buffer::from_slice(dev, &[one])?, Buffer::from_slice(dev, &[infinite])?);
        let options = SpmvOptions::new().alpha(Complex::from(0.0)).beta(one);
        Queue::non_blocking(dev)?.spmv_with(&mut y, &a, &x, options)?;
        assert_eq!(y.to_vec()?, [infinite]);
        Ok(())
    }

    fn integers_wrap<A: Acc>(dev: &Device<A>) -> Result<()> {
        let a = CsrMatrix::from_slices(dev, [1, 2], &[0, 2], &[0, 1], &[i32::MAX, 7])?;
        let (x, mut y) = (Buffer::from_slice(dev, &[2, 3])?, Buffer::zeros(dev, 1)?);
        Queue::non_blocking(dev)?.spmv(&mut y, &a, &x)?;
        assert_eq!(y.to_vec()?, [19]);
        Ok(())
    }

    fn a_damaged_matrix_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let cases: [(usize, &[u32], &[u32], &str); 7] = [
            (2, &[0, 3], &[0, 1, 2], "it has 2 offsets, and needs 3"),
            (2, &[0, 1, 3], &[0, 1], "2 columns for 3 values"),
            (2, &[1, 1, 3], &[0, 1, 2], "the first offset is 1"),
            (2, &[0, 4, 3], &[0, 1, 2], "row 1 goes from offset 4 to 3"),
            (2, &[0, 1, 2], &[0, 1, 2], "the last offset is 2; it must be the number of values, 3"),
            (3, &[0, 1, 1, 3], &[3, 4, 9], "entry 1, in row 2, has column 4"),
            (usize::MAX, &[], &[0, 1, 2], "the limit is 2147483648 rows"),
        ];
        for (rows, offsets, columns, words) in cases {
            let outcome = CsrMatrix::from_slices(dev, [rows, 4], offsets, columns, &[1.0_f32; 3]);
            refused(outcome, ErrorKind::InvalidArgument, &[&format!("[{rows}, 4]"), words]);
        }
        Ok(())
    }

    fn the_vectors_must_fit<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut a = CsrMatrix::from_slices(dev, [1, 2], &[0, 1], &[1], &[1.0_f32])?;
        let (x, mut y) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 2)?);
        let outcome = Queue::non_blocking(dev)?.spmv(&mut y, &a, &x);
        refused(outcome, ErrorKind::InvalidArgument, &["[1, 2] by 1 elements into 2", "`x` needs 2 and `y` 1"]);
        let outcome = Queue::non_blocking(dev)?.set_values(&mut a, &y);
        refused(outcome, ErrorKind::InvalidArgument, &["the 1 values", "from 2 elements"]);
        Ok(())
    }
}
