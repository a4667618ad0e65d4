use crate::{support::refused, *};
use guanaco::{Complex, DeviceConstant};

/// The count, the sum and the greatest of some bytes. It has padding, and Rust reorders it.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Summary {
    greatest: u8,
    sum: u64,
    count: u32,
}

#[derive(Clone, Copy)]
struct Merge;

#[device]
impl Operator<Summary> for Merge {
    fn identity() -> Summary {
        Summary { count: 0, sum: 0, greatest: 0 }
    }

    fn combine(a: Summary, b: Summary) -> Summary {
        Summary {
            count: a.count + b.count,
            sum: a.sum + b.sum,
            greatest: a.greatest.max(b.greatest),
        }
    }
}

/// Has a table and a fault, as the kernel `weigh` does.
#[device]
impl Operator<u32> for Merge {
    fn identity() -> u32 {
        0
    }

    fn combine(a: u32, b: u32) -> u32 {
        const LIMITS: [u32; 2] = [1000, 1001];
        assert!(a + b <= LIMITS[(a + b) as usize % 2], "the load is too heavy");
        a + b
    }
}

guanaco::device_global! {
    static BIAS: DeviceConstant<i32, 1> = [0];
}

#[device]
impl Operator<i32> for Merge {
    fn identity() -> i32 {
        BIAS[0]
    }

    fn combine(a: i32, b: i32) -> i32 {
        a + b
    }
}

#[kernel]
fn summarise(x: &u8) -> Summary {
    Summary { sum: u64::from(*x), count: 1, greatest: *x }
}

#[kernel]
fn weigh(kind: &u8) -> u32 {
    const WEIGHTS: [u32; 3] = [0, 1, 600];
    WEIGHTS[usize::from(*kind)]
}

#[kernel]
fn negate(Idx([i]): Idx, x: &mut i16) -> (i64, (i16, i16), (u32, i16)) {
    *x = x.wrapping_neg();
    (i64::from(*x), (*x, *x), (i as u32, *x))
}

conformance! {
    fn a_region_is_reduced_however_it_is_held<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut total) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 1)?);
        let mut grid = Buffer::from_shape(dev, [3, 4], &Vec::from_iter(0..12_u32))?;
        assert_eq!(queue.reduce(op::Sum, &grid)?, 66);
        assert_eq!(queue.reduce(op::Sum, &*grid)?, 66);
        assert_eq!(queue.reduce(op::Sum, &grid.slice_mut([1..3, 1..3])?)?, 30);
        assert_eq!(queue.reduce(op::Sum, &grid.slice([1..1, 1..3])?)?, 0);
        let graph = Graph::record(dev, |recorder| recorder.reduce_into(op::Sum, &mut total, &grid.row(2)?))?;
        queue.replay(&graph)?;
        assert_eq!(total.to_vec()?, [38]);
        Ok(())
    }

    fn an_operator_of_ones_own_takes_a_struct<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut totals) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 2)?);
        for len in lengths::<A>() {
            let host = random(len, |rng| rng.u8(..));
            let x = Buffer::from_slice(dev, &host)?;
            let expected = host.iter().map(summarise).fold(Merge::identity(), Merge::combine);
            assert_eq!(queue.reduce(Merge, summarise::bind(&x))?, expected);
            queue.reduce_into(Merge, &mut totals.slice_mut(1..)?, summarise::bind(&x))?;
            assert_eq!(totals.to_vec()?, [Merge::identity(), expected]);
        }
        Ok(())
    }

    fn a_tuple_gives_several_results_in_one_pass<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for len in lengths::<A>().skip(1) {
            let mut x = Buffer::from_slice(dev, &random(len, |rng| rng.i16(-99..99)))?;
            let found = queue.reduce((op::Sum, (op::Min, op::Max), op::ArgMax), negate::bind(&mut x))?;
            let host = x.to_vec()?;
            let (least, greatest) = (*host.iter().min().unwrap(), *host.iter().max().unwrap());
            let first = host.iter().position(|&x| x == greatest).unwrap() as u32;
            assert_eq!(found, (host.iter().copied().map(i64::from).sum(), (least, greatest), (first, greatest)));
        }
        Ok(())
    }

    fn arrays_and_complex_numbers_are_combined<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        // So large a total leaves room for fewer threads in a block.
        let host: Vec<[u64; 40]> = random(700, |rng| std::array::from_fn(|_| rng.u64(..)));
        let expected = std::array::from_fn(|i| host.iter().map(|row| row[i]).min().unwrap());
        assert_eq!(queue.reduce(op::Min, &Buffer::from_slice(dev, &host)?)?, expected);
        let z = Buffer::from_slice(dev, &[[Complex::new(1.0_f32, 1.0); 2]; 5].map(|[a, b]| (a, b)))?;
        assert_eq!(queue.reduce((op::Sum, op::Product), &z)?, (Complex::new(5.0, 5.0), Complex::new(-4.0, -4.0)));
        Ok(())
    }

    fn the_first_extreme_or_nan_is_found<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for len in lengths::<A>() {
            let mut host = random(3 * len, |rng| f32::from(rng.i8(..)));
            let grid = Buffer::from_shape(dev, [3, len], &host)?;
            let first = |value: Option<f32>| {
                let at = host.iter().position(|&x| Some(x) == value)?;
                Some(([at / len, at % len], host[at]))
            };
            assert_eq!(queue.argmin(&grid)?, first(host.iter().copied().reduce(f32::min)));
            assert_eq!(queue.argmax(&grid)?, first(host.iter().copied().reduce(f32::max)));
            if len > 0 {
                (host[2 * len - 1], host[2 * len]) = (f32::NAN, f32::NAN);
                let (at, value) = queue.argmin(&Buffer::from_shape(dev, [3, len], &host)?)?.unwrap();
                assert!(at == [1, len - 1] && value.is_nan(), "{value} at {at:?}");
            }
        }
        let infinities = Buffer::from_shape(dev, [2, 2], &[f32::INFINITY; 4])?;
        assert_eq!(queue.argmin(&infinities)?, Some(([0, 0], f32::INFINITY)));
        Ok(())
    }

    fn faults_of_the_operator_and_of_the_kernel_are_told_apart<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let load = |first: u8, last: u8| {
            let mut kinds = vec![0; 9000];
            (kinds[0], kinds[8999]) = (first, last);
            queue.reduce(Merge, weigh::bind(&Buffer::from_slice(dev, &kinds)?))
        };
        refused(load(2, 2), ErrorKind::KernelFault, &["`weigh`", "reduce.rs", "too heavy"]);
        refused(load(1, 3), ErrorKind::KernelFault, &["`weigh`", "out of bounds"]);
        assert_eq!(load(2, 1)?, 601);
        Ok(())
    }

    fn what_cannot_be_reduced_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (large, empty) = (Buffer::<[u64; 65], A>::zeros(dev, 1)?, Buffer::<[u8; 0], A>::zeros(dev, 1)?);
        refused(queue.reduce(op::Sum, &large), ErrorKind::InvalidArgument, &["520 bytes", "512"]);
        refused(queue.reduce(op::Sum, &empty), ErrorKind::Compile, &["no number"]);
        refused(queue.reduce(Merge, &Buffer::from_slice(dev, &[1_i32])?), ErrorKind::Compile, &["static", "const"]);
        Ok(())
    }
}
