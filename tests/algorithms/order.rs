//! Every device combines in one order. The operator here is a hash, which shows any other.

use crate::*;

#[derive(Clone, Copy)]
pub struct Hash;

#[device]
fn mixed(a: u32, b: u32) -> u32 {
    (a.rotate_left(11) ^ b).wrapping_mul(0x9E37_79B1).wrapping_add(b >> 7)
}

#[device]
impl<const N: usize> Operator<[u32; N]> for Hash {
    fn identity() -> [u32; N] {
        [7; N]
    }

    fn combine(a: [u32; N], b: [u32; N]) -> [u32; N] {
        std::array::from_fn(|at| mixed(a[at], b[at]))
    }
}

/// The order that the manual states.
pub fn by_halves<T: Element, O: Operator<T>>(_op: O, values: &[T]) -> T {
    match values {
        [] => O::identity(),
        [only] => *only,
        _ => {
            let (first, second) = values.split_at(values.len().next_power_of_two() / 2);
            O::combine(by_halves(_op, first), by_halves(_op, second))
        }
    }
}

pub fn words<const N: usize>(len: usize) -> Vec<[u32; N]> {
    random(len, |rng| [(); N].map(|()| rng.u32(..)))
}

#[kernel]
fn word(x: &u32) -> [u32; 1] {
    [*x]
}

#[kernel]
fn with_neighbour(Idx([z, y, x]): Idx<3>, all: View<u32, 3>) -> [u32; 1] {
    [all[[z, y, x]] ^ if x > 0 { all[[z, y, x - 1]] } else { 0 }]
}

fn scans<T: Element, A: Acc>(dev: &Device<A>, op: impl Operator<T>, host: &[T]) -> Result<Vec<T>> {
    let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, host)?);
    let mut y = Buffer::zeros(dev, host.len())?;
    queue.inclusive_scan(op, &mut y, &x)?;
    queue.exclusive_scan_in_place(op, &mut x)?;
    Ok([x.to_vec()?, y.to_vec()?].concat())
}

fn scans_agree<const N: usize, A: Acc>(dev: &Device<A>, len: usize) -> Result<()> {
    let (host, reference) = (words::<N>(len), Platform::<CpuSerial>::new()?.device(0)?);
    same(&scans(dev, Hash, &host)?, &scans(&reference, Hash, &host)?);
    Ok(())
}

#[kernel]
fn collectives<const N: usize>(t: Thread, results: Cells<[[u32; N]; 3]>, values: &[[u32; N]]) {
    let own = values[t.thread_rank()];
    results[t.thread_rank()].set([
        t.block_inclusive_scan(own, Hash::combine),
        t.block_exclusive_scan(own, [3; N], Hash::combine),
        t.block_reduce(own, Hash::combine),
    ]);
}

fn collectives_agree<const N: usize, A: Acc>(dev: &Device<A>, threads: usize) -> Result<()> {
    let host = words::<N>(threads);
    let first = |len| host[..len].chunks(32).map(|own| by_halves(Hash, own)).reduce(Hash::combine);
    let expected = (0..threads).map(|rank| {
        let before = first(rank).map_or([3; N], |before| Hash::combine([3; N], before));
        [first(rank + 1).unwrap(), before, first(threads).unwrap()]
    });
    let (values, expected) = (Buffer::from_slice(dev, &host)?, Vec::from_iter(expected));
    for &lanes in dev.warp_sizes() {
        let (work, mut results) = (WorkDiv::new([1], [threads]), Buffer::zeros(dev, threads)?);
        let kernel = collectives::<N>::bind(&mut results, &values);
        Queue::blocking(dev)?.launch(work.with_warp_size(lanes), kernel)?;
        same(&results.to_vec()?, &expected);
    }
    Ok(())
}

conformance! {
    fn a_reduction_goes_by_halves_from_any_offset<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        // A GPU's blocks take several rounds only of a long array.
        let long = ["cuda", "sycl-gpu"].contains(&A::NAME).then_some(70_000_003);
        for len in lengths::<A>().chain(long) {
            let host = words::<1>(len + 1);
            let x = Buffer::from_slice(dev, host.as_flattened())?;
            for start in [0, 1] {
                let total = queue.reduce(Hash, word::bind(&x.slice(start..start + len)?))?;
                assert_eq!(total, by_halves(Hash, &host[start..][..len]), "{len} from {start}");
            }
        }
        Ok(())
    }

    fn floats_and_large_values_go_by_halves<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        for len in lengths::<A>() {
            let (floats, large) = (random(len, |rng| rng.f32() - 0.4), words::<20>(len / 4));
            assert_eq!(queue.reduce(op::Sum, &Buffer::from_slice(dev, &floats)?)?, by_halves(op::Sum, &floats));
            assert_eq!(queue.reduce(Hash, &Buffer::from_slice(dev, &large)?)?, by_halves(Hash, &large));
        }
        Ok(())
    }

    fn rows_and_gaps_change_no_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, most) = (Queue::non_blocking(dev)?, lengths::<A>().last().unwrap());
        for [height, width] in [[50, 3], [7, 64], [3, 1001]] {
            let depth = most / 3 / height / width + 2;
            let host = random(depth * height * (width + 4), |rng| rng.u32(..));
            let all = Buffer::from_shape(dev, [depth, height, width + 4], &host)?;
            let part = all.slice((.., .., 4..))?;
            let rows = || host.chunks(width + 4).map(|row| &row[4..]);

            let values = Vec::from_iter(rows().flatten().map(|&own| [own]));
            assert_eq!(queue.reduce(Hash, word::bind(&part))?, by_halves(Hash, &values));
            let mixed = rows().flat_map(|row| row.iter().zip([0].iter().chain(row)).map(|(a, b)| [a ^ b]));
            let total = queue.reduce(Hash, with_neighbour::bind(&part).over(part.extent()))?;
            assert_eq!(total, by_halves(Hash, &Vec::from_iter(mixed)));
        }
        Ok(())
    }

    fn a_scan_has_the_order_of_cpu_serial<A: Acc>(dev: &Device<A>) -> Result<()> {
        lengths::<A>().try_for_each(|len| scans_agree::<1, A>(dev, len))?;
        // A tile of these has 256, so that a short array has several levels of tiles.
        scans_agree::<9, A>(dev, lengths::<A>().last().unwrap())
    }

    fn collectives_depend_on_the_block_alone<A: Acc>(dev: &Device<A>) -> Result<()> {
        // OpenCL on a CPU is slow to compile each shape of a block.
        let sizes: &[_] = if A::NAME == "sycl-cpu" { &[300] } else { &[2, 23, 32, 75, 300, 1024] };
        for &threads in sizes.iter().filter(|&&threads| threads <= dev.max_block_threads()) {
            collectives_agree::<1, A>(dev, threads)?;
        }
        collectives_agree::<3, A>(dev, 75)
    }
}

#[test]
fn sub_groups_of_any_width_keep_the_order() -> Result<()> {
    let [_, _, dev] = guanaco::simulation::devices();
    [5, 23, 75].into_iter().try_for_each(|threads| collectives_agree::<1, _>(&dev, threads))
}
