use super::{
    matrices::{Sample, dot, random, tolerance},
    support::{device, has, refused},
};
use guanaco::{
    bf16, f16,
    linear::{Scalar, Tile},
    prelude::*,
};

/// `c = a * b + a * b'`, where `b'` is stored transposed. The sums stay in one tile.
#[kernel]
fn two_products<T: Scalar<Sum = S>, S: Element, const M: usize, const N: usize>(
    t: Thread,
    c: Cells<S, 2>,
    a: View<T, 2>,
    b: View<T, 2>,
    turned: [View<T, 2>; 2],
    zero: S,
) {
    let mut sums = Tile::<S, M, N>::fill(t, zero);
    sums.fast_multiply_add(t, a, b);
    sums.fast_multiply_add(t, turned[0].transposed(), turned[1].transposed());
    sums.store(t, c);
}

/// A tile of narrow elements is stored in a way of its own.
#[kernel]
fn narrow_product(t: Thread, c: Cells<f16, 2>, a: View<f16, 2>, b: View<f16, 2>) {
    let mut sums = Tile::<f32, 64, 32>::fill(t, 0.0);
    sums.multiply_add(t, a, b);
    sums.map(f16::from_f32).store(t, c);
}

fn check_products<T: Sample<Sum: Sample>, const M: usize, const N: usize>(
    dev: &Device<AnyAcc>,
    work: WorkDiv,
    [height, width, depth]: [usize; 3],
) -> Result<()> {
    let extents = [[height, depth], [depth, width], [depth, height], [width, depth]];
    let host = [0, 1, 2, 3].map(|at| random::<T>(at as u64, extents[at].iter().product()));
    let [a, b, p, q] =
        [0, 1, 2, 3].map(|at| Buffer::from_shape(dev, extents[at], &host[at]).unwrap());
    let (mut c, zero) = (Buffer::zeros(dev, [M, N])?, T::Sum::of(0.0.into()));
    let kernel = two_products::<T, T::Sum, M, N>::bind(&mut c, &a, &b, [&p, &q], zero);
    Queue::blocking(dev)?.launch(work, kernel)?;
    let [a, b, p, q] = &host;
    for (at, found) in c.to_vec()?.into_iter().enumerate() {
        let (y, x) = (at / N, at % N);
        let pairs =
            |k| [[a[y * depth + k], b[k * width + x]], [p[k * height + y], q[x * depth + k]]];
        let depths = 0..if y < height && x < width { depth } else { 0 };
        let (sum, size) = dot(depths.flat_map(pairs).map(|pair| pair.map(T::exact)));
        let most = tolerance::<T>(2 * depth, T::ROUNDING == f32::ROUNDING) * size;
        let name = std::any::type_name::<T>();
        let is_close = (found.exact() - sum).norm() <= most;
        assert!(is_close, "{found:?} is not {sum} at [{y}, {x}] of {M} by {N} {name}, {work:?}");
    }
    Ok(())
}

/// Each size of block gives the tensor cores another arrangement. The shapes fill a tile, leave aligned
/// edges, and leave odd ones.
fn check_on_a_gpu<T: Sample<Sum: Sample>>(dev: &Device<AnyAcc>) -> Result<()> {
    for threads in [32, 100, 128, 256, 512, 1024] {
        let work = WorkDiv::new([1], [threads]);
        for sides in [[128, 128, 400], [112, 80, 48], [101, 67, 131]] {
            check_products::<T, 128, 128>(dev, work, sides)?;
        }
        if [32, 128].contains(&threads) {
            check_products::<T, 64, 16>(dev, work, [64, 16, 272])?;
        }
    }
    Ok(())
}

/// Two layers of a network, with what lies between them in shared memory.
#[kernel]
fn two_layers(
    t: Thread<2>,
    y: Cells<f32, 2>,
    x: View<f16, 2>,
    weights: View<f16, 3>,
    bias: &[f32],
) {
    let ([_, block], hidden) = (t.block_idx(), t.shared::<f16, 2>([16, 32]));
    let mut first = Tile::<f32, 16, 32>::fill(t, 0.0);
    first.multiply_add(t, x.window([16 * block, 0], [16, 32]), weights.plane(0));
    first
        .map_indexed(|[_, x], sum| f16::from_f32((sum + bias[x]).max(0.0)))
        .store_shared(t, hidden);
    let y = y.window([16 * block, 0], [16, 32]);
    let old = Tile::<f32, 16, 32>::load(t, y, 0.0);
    let mut second = old.clone();
    second.multiply_add(t, hidden, weights.plane(1));
    second.zip_map(&old, |new, old| new + old).store(t, y);
}

#[kernel]
fn pad(t: Thread, to: Cells<(u8, f32), 2>, from: View<(u8, f32), 2>) {
    Tile::<_, 16, 32>::load(t, from.transposed(), (7, -1.0)).store(t, to);
}

#[kernel]
fn product(t: Thread, c: Cells<f32, 2>, a: View<f32, 2>, b: View<f32, 2>) {
    let mut sums = Tile::<f32, 16, 16>::fill(t, 0.0);
    sums.multiply_add(t, a, b);
    sums.store(t, c);
}
const PRODUCT_LINE: u32 = line!() - 3;

#[kernel]
fn faults_first(t: Thread, c: Cells<f32, 2>, a: View<bf16, 2>, scales: &[f32]) {
    let mut sums = Tile::<f32, 64, 64>::fill(t, 1.0).map_indexed(|[y, _], _| scales[y]);
    sums.multiply_add(t, a, a);
    sums.store(t, c);
}

conformance! {
    fn products_have_padded_edges_in_blocks_of_any_size<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &dev.clone().into_any();
        check_products::<bf16, 64, 16>(dev, WorkDiv::blocks([1]), [50, 9, 35])?;
        check_products::<i8, 64, 16>(dev, WorkDiv::new([1], [24]), [64, 16, 20])
    }

    fn a_tile_passes_through_shared_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        // Small whole numbers keep every sum exact.
        let numbers = |len, period| Vec::from_iter((0..len).map(|at| (at * at % period) as f32 - 2.0));
        let (x, w, bias, old) = (numbers(20 * 32, 5), numbers(2048, 7), numbers(32, 11), numbers(640, 3));
        let times = |row: &[f32], w: &[f32], x| (0..32).map(|k| row[k] * w[32 * k + x]).sum::<f32>();
        let expected = x.chunks(32).zip(old.chunks(32)).flat_map(|(row, old)| {
            let hidden = Vec::from_iter((0..32).map(|x| (times(row, &w, x) + bias[x]).max(0.0)));
            Vec::from_iter((0..32).map(|x| times(&hidden, &w[1024..], x) + 2.0 * old[x]))
        });
        let halves = |all: &[f32]| Vec::from_iter(all.iter().copied().map(f16::from_f32));
        let inputs = Buffer::from_shape(dev, [20, 32], &halves(&x))?;
        let weights = Buffer::from_shape(dev, [2, 32, 32], &halves(&w))?;
        let (mut y, biases) = (Buffer::from_shape(dev, [20, 32], &old)?, Buffer::from_slice(dev, &bias)?);
        let kernel = two_layers::bind(&mut y, &inputs, &weights, &biases);
        Queue::blocking(dev)?.launch(WorkDiv::blocks([1, 2]), kernel)?;
        assert_eq!(y.to_vec()?, Vec::from_iter(expected));
        Ok(())
    }

    fn a_tile_of_any_element_is_loaded_with_padding<A: Acc>(dev: &Device<A>) -> Result<()> {
        let from = Buffer::from_shape(dev, [2, 1], &[(1, 0.5), (2, 1.5)])?;
        let mut to = Buffer::zeros(dev, [2, 4])?;
        Queue::blocking(dev)?.launch(WorkDiv::blocks([1]), pad::bind(&mut to.slice_mut((.., 1..))?, &from))?;
        let (outside, padding) = ((0, 0.0), (7, -1.0));
        let rows = [[outside, (1, 0.5), (2, 1.5), padding], [outside, padding, padding, padding]];
        assert_eq!(to.to_vec()?, rows.concat());
        Ok(())
    }

    fn narrow_results_land_in_their_places<A: Acc>(dev: &Device<A>) -> Result<()> {
        let halves = |len, of: fn(usize) -> usize| Vec::from_iter((0..len).map(|at| f16::from_f32(of(at) as f32)));
        let a = Buffer::from_shape(dev, [64, 2], &halves(128, |at| [16 * at, 1][at % 2]))?;
        let b = Buffer::from_shape(dev, [2, 32], &halves(64, |at| [1, at % 32][at / 32]))?;
        let mut c = Buffer::zeros(dev, [64, 32])?;
        Queue::blocking(dev)?.launch(WorkDiv::blocks([1]), narrow_product::bind(&mut c, &a, &b))?;
        assert_eq!(c.to_vec()?, halves(2048, |at| at));
        Ok(())
    }

    fn a_sum_that_underflows_is_plus_zero<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (a, mut c) = (Buffer::from_shape(dev, [1, 128], &[1e-30; 128])?, Buffer::zeros(dev, [1, 1])?);
        let b = Buffer::from_shape(dev, [128, 1], &[-1e-30; 128])?;
        Queue::blocking(dev)?.launch(WorkDiv::blocks([1]), product::bind(&mut c, &a, &b))?;
        assert_eq!(c.to_vec()?[0].to_bits(), 0);
        Ok(())
    }

    fn a_wrong_extent_is_a_fault_on_its_line<A: Acc>(dev: &Device<A>) -> Result<()> {
        for (extents, line, text) in [
            ([[4, 4], [4, 3], [2, 4]], PRODUCT_LINE, "cannot multiply extents [4, 3] and [2, 4]"),
            ([[4, 4], [17, 3], [3, 4]], PRODUCT_LINE, "[17, 4] does not fit a tile of [16, 16]"),
            ([[4, 20], [4, 3], [3, 4]], PRODUCT_LINE + 1, "[4, 20] does not fit a tile of [16, 16]"),
        ] {
            let [mut c, a, b] = extents.map(|extent| Buffer::zeros(dev, extent).unwrap());
            let outcome = Queue::blocking(dev)?.launch(WorkDiv::blocks([1]), product::bind(&mut c, &a, &b));
            refused(outcome, ErrorKind::KernelFault, &[&format!("tiles.rs:{line}"), text]);
        }
        Ok(())
    }

    fn a_fault_of_some_threads_holds_up_no_product<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut c, a) = (Buffer::zeros(dev, [64, 64])?, Buffer::zeros(dev, [64, 64])?);
        let scales = Buffer::zeros(dev, 40)?;
        let kernel = faults_first::bind(&mut c, &a, &scales);
        let outcome = Queue::blocking(dev)?.launch(WorkDiv::new([1], [128]), kernel);
        refused(outcome, ErrorKind::KernelFault, &["the len is 40"]);
        Ok(())
    }
}

macro_rules! on_tensor_cores {
    ($($name:ident $ty:ty),*) => { mod tensor_cores { $(
        #[test]
        fn $name() -> guanaco::Result<()> {
            use super::*;
            let dev = device::<Cuda>().filter(|dev| has(dev, Aspect::Fp64));
            dev.map_or(Ok(()), |dev| check_on_a_gpu::<$ty>(&dev.into_any()))
        }
    )* } };
}
on_tensor_cores!(cuda_takes_brain_floats bf16, cuda_takes_halves f16, cuda_takes_bytes i8, cuda_takes_tf32 f32, cuda_takes_doubles f64);

/// CI has no GPU, and compiles what the tests leave in this folder.
#[test]
fn the_source_for_an_h100_has_its_instructions() -> Result<()> {
    fn check<T: Sample<Sum: Sample>, const M: usize, const N: usize>(
        instruction: &str,
    ) -> Result<()> {
        let dev = device::<CpuSerial>().unwrap();
        let (mut c, a) = (Buffer::zeros(&dev, [1, 1])?, Buffer::<T, _, 2>::zeros(&dev, [1, 1])?);
        let zero = T::Sum::of(0.0.into());
        let source =
            two_products::<T, T::Sum, M, N>::bind(&mut c, &a, &a, [&a, &a], zero).cuda_source()?;
        assert!(source.contains(instruction) && source.contains("cp.async"), "{source}");
        if let Some(folder) = std::env::var_os("GUANACO_DUMP").map(std::path::PathBuf::from) {
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join(format!("{instruction}.cu")), source).unwrap();
        }
        Ok(())
    }
    let dev = device::<CpuSerial>().unwrap();
    let (mut c, a) = (Buffer::zeros(&dev, [1, 1])?, Buffer::zeros(&dev, [1, 1])?);
    assert!(narrow_product::bind(&mut c, &a, &a).cuda_source()?.contains("shfl"));
    check::<bf16, 64, 16>("wgmma.mma_async.sync.aligned.m64n16k16.f32.bf16.bf16")?;
    check::<i8, 64, 16>("wgmma.mma_async.sync.aligned.m64n16k32.s32.s8.s8")?;
    check::<f32, 64, 16>("wgmma.mma_async.sync.aligned.m64n16k8.f32.tf32.tf32")?;
    check::<f16, 32, 32>("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32")?;
    check::<f64, 64, 16>("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64")
}

#[kernel]
fn own_window(t: Thread, c: Cells<f32, 2>) {
    Tile::<f32, 16, 16>::fill(t, 1.0).store(t, c.window([t.thread_rank() / 100, 0], [1, 1]));
}

#[kernel]
fn own_value(t: Thread, c: Cells<f32, 2>) {
    Tile::<f32, 16, 16>::fill(t, t.thread_rank() as f32).store(t, c);
}

#[kernel]
fn in_a_branch(t: Thread, c: Cells<f32, 2>) {
    if t.thread_rank() < 32 {
        Tile::<f32, 16, 16>::fill(t, 1.0).store(t, c);
    }
}

#[kernel]
fn unwritten(t: Thread, c: Cells<f32, 2>) {
    Tile::<f32, 16, 16>::load(t, t.shared::<f32, 2>([4, 4]), 0.0).store(t, c);
}

#[test]
fn the_checker_finds_misuse() -> Result<()> {
    let dev = device::<CpuChecked>().unwrap();
    let (c, fault) = (|| Buffer::zeros(&dev, [4, 4]), ErrorKind::KernelFault);
    let (queue, one) = (|| Queue::blocking(&dev), WorkDiv::blocks([1]));
    refused(
        queue()?.launch(one, own_window::bind(&mut c()?)),
        fault,
        &["other arguments", "tiles.rs"],
    );
    refused(queue()?.launch(one, own_value::bind(&mut c()?)), fault, &["other arguments"]);
    refused(queue()?.launch(one, in_a_branch::bind(&mut c()?)), fault, &["barrier"]);
    refused(queue()?.launch(one, unwritten::bind(&mut c()?)), fault, &["written"]);
    Ok(())
}

#[test]
fn a_tile_in_a_branch_is_refused() -> Result<()> {
    let dev = device::<CpuSerial>().unwrap();
    let mut c = Buffer::zeros(&dev, [4, 4])?;
    let outcome = Queue::blocking(&dev)?.launch(WorkDiv::blocks([1]), in_a_branch::bind(&mut c));
    refused(outcome, ErrorKind::Compile, &["barrier", "tiles.rs"]);
    Ok(())
}
