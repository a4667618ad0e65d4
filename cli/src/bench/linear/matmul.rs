//! Dense matrix products. An extent is the height, the width and the depth.

use crate::{
    bench::{
        check, noise,
        row::{Bench, NotForDevice, Row},
    },
    results::{Measurement, Work},
};
use anyhow::{Result, anyhow};
use guanaco::{
    bf16,
    linear::{MatmulOptions, Scalar},
    prelude::*,
};

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    macro_rules! rows {
        ($($name:literal $about:literal $ty:ident $shape:ident $($option:ident)?,)*) => {
            vec![$(Row::new($name, $about, |bench: &Bench<A>| {
                measure::<$ty>(&bench.to_any(), $shape(side(bench)), MatmulOptions::new()$(.$option())?)
            })),*]
        };
    }
    let mut rows = rows![
        "matmul-bf16" "a product of square matrices" bf16 square,
        "matmul-bf16-odd" "the same with odd sides" bf16 odd,
        "matmul-bf16-thin" "a square times 16 columns" bf16 thin,
        "matmul-bf16-flat" "a large product with a depth of 32" bf16 flat,
        "matmul-f32" "a product of square matrices" f32 square,
        "matmul-f32-tensor" "the same in TF32, where there are tensor cores" f32 square tensor_cores,
        "matmul-f32-odd" "a product with odd sides" f32 odd,
        "matmul-f32-thin" "a square times 16 columns" f32 thin,
        "matmul-f32-flat" "a large product with a depth of 32" f32 flat,
        "matmul-f32-deep" "a product of 64 by 64 with a great depth" f32 deep,
        "matmul-f64" "a product of square matrices" f64 square,
        "matmul-f64-tensor" "the same on tensor cores, where there are any" f64 square tensor_cores,
        "matmul-f64-odd" "a product with odd sides" f64 odd,
        "matmul-f64-thin" "a square times 16 columns" f64 thin,
    ];
    rows.insert(1, Row::new("matmul-bf16-large", "the same with twice the side", large));
    rows
}

/// The work grows as the size does. By default the side is 4,096 on a GPU and 2,048 on a CPU.
fn side<A>(bench: &Bench<A>) -> usize {
    let side = (256.0 * bench.size.elements as f64).cbrt().round() as usize;
    side.min(bench.size.side(2) / 2).max(4)
}

fn square(side: usize) -> [usize; 3] {
    [side; 3]
}

fn odd(side: usize) -> [usize; 3] {
    [side - 1, side + 1, side - 3]
}

fn thin(side: usize) -> [usize; 3] {
    [side, 16, side]
}

fn flat(side: usize) -> [usize; 3] {
    [side, side, 32]
}

fn deep(side: usize) -> [usize; 3] {
    [64, 64, side * side / 64 + 1].map(|len| len.next_multiple_of(32))
}

fn large<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    if !bench.dev.is::<Cuda>() && side(bench) > 1024 {
        return Err(anyhow!(NotForDevice("without tensor cores it would take too long")));
    }
    measure::<bf16>(&bench.to_any(), square(2 * side(bench)), MatmulOptions::new())
}

#[device]
trait Sample: Scalar + Into<f64> {
    /// The relative error that a sum may have.
    const TOLERANCE: f64;
    fn of(value: f32) -> Self;
}

macro_rules! samples {
    ($($ty:ident $tolerance:literal $of:path),*) => { $(
        #[device]
        impl Sample for $ty {
            const TOLERANCE: f64 = $tolerance;

            fn of(value: f32) -> Self {
                $of(value)
            }
        }
    )* };
}
samples!(bf16 5e-3 bf16::from_f32, f32 2e-5 f32::from, f64 1e-12 f64::from);

#[kernel]
fn fill<T: Sample>(Idx([y, x]): Idx<2>, to: &mut T, width: usize, seed: u32) {
    *to = <T as Sample>::of(noise::at(seed, y * width + x));
}

fn measure<T: Sample>(
    bench: &Bench<AnyAcc>,
    extent @ [height, width, depth]: [usize; 3],
    options: MatmulOptions<T::Sum>,
) -> Result<Measurement> {
    let (mut a, mut b) = (bench.zeros::<T, 2>([height, depth])?, bench.zeros([depth, width])?);
    bench.queue.for_each(fill::bind(&mut a, depth, 1))?;
    bench.queue.for_each(fill::bind(&mut b, width, 2))?;
    let mut c = bench.zeros::<T, 2>([height, width])?;
    let timing = bench.time(|| bench.queue.matmul_with(&mut c, &a, &b, options))?;
    let is_tf32 = size_of::<T>() == 4 && options != MatmulOptions::new();
    let element = |seed, at| -> f64 { <T as Sample>::of(noise::at(seed, at)).into() };
    check::some(&c, |at, found| {
        let (y, x) = (at / width, at % width);
        let term = |k| element(1, y * depth + k) * element(2, k * width + x);
        let expected: f64 = (0..depth).map(term).sum();
        check::close(found.into(), expected, if is_tf32 { 2e-3 } else { T::TOLERANCE } * expected)
    })?;
    Ok(Measurement::new(&extent, Work::Flops(2 * height * width * depth), timing))
}
