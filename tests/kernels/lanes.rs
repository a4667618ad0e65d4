//! What a CPU runs in the lanes of its vectors gives what the same function does on the host.
//!
//! Every tag runs a few types. The others differ only in generated code, so `cpu-rayon` alone runs them.

use crate::support;
use guanaco::prelude::*;
use std::{array::from_fn, fmt::Debug};

/// Less than a vector, whole gangs, and those with a tail.
const LENS: [usize; 3] = [5, 64, 203];

fn noise(at: usize) -> u64 {
    (at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

/// Which places of a buffer the indices go to. Kernels read it from memory, or each would get a form of its own.
#[derive(Clone, Copy, Debug, Element)]
struct Walk {
    way: u32,
    /// 0 for all indices. Otherwise both ends stay away, and so does each multiple of this.
    gaps: usize,
    len: usize,
    /// The place at which the buffer starts.
    first: usize,
}

#[device]
impl Walk {
    const WAYS: u32 = 15;
    /// Those before it take several indices to one place, so they only load.
    const FIRST_STORING: u32 = 3;

    fn visit(self, i: usize, order: &[u32], mut access: impl FnMut(usize)) {
        let mut access = |at: usize| access(at.wrapping_sub(self.first));
        if self.gaps == 0 {
            self.go(i, order, &mut access);
        } else if i > 1 && i + 2 < self.len && !i.is_multiple_of(self.gaps) {
            self.go(i, order, access);
        }
    }

    fn go(self, i: usize, order: &[u32], mut access: impl FnMut(usize)) {
        match self.way {
            0 => access(self.len - 1),
            1 => access((i + 3).min(self.len - 1)),
            2 => access(i.saturating_sub(2)),
            3 if i == 2 => access(self.len),
            4 => access(i),
            5 => access(self.len - 1 - i),
            6 => access((i + 37) % self.len),
            7 => access((i as u32 ^ 3) as usize),
            8 => access(2 * i),
            9 => access(3 * (self.len - 1 - i)),
            10 => access(4 * i),
            11 => access(5 * i),
            12 => access(order[i] as usize),
            13 => access(((i as u32).wrapping_sub(37) as usize + 37) & 0xffff_ffff),
            14 => access(i ^ self.len),
            _ => {}
        }
    }
}

#[kernel]
fn exchange<T: Element>(Idx([i]): Idx, own: &mut T, cells: Cells<T>, order: &[u32], walk: &[Walk]) {
    let walk = walk[0];
    walk.visit(i, order, |at| {
        let old = cells[at].get();
        if walk.way >= Walk::FIRST_STORING {
            cells[at].set(*own);
        }
        *own = old;
    });
}

/// The same, by way of a block's memory.
#[kernel]
fn exchange_in_tile<T: Element>(
    t: Thread<1>,
    tile: Shared<T>,
    own: Cells<T>,
    cells: Cells<T>,
    order: &[u32],
    walk: &[Walk],
) {
    for [at] in t.block_elements([cells.len()]) {
        tile[at].set(cells[at].get());
    }
    t.sync();
    let (i, walk) = (t.thread_rank(), walk[0]);
    walk.visit(i, order, |at| {
        let old = tile[at].get();
        if walk.way >= Walk::FIRST_STORING {
            tile[at].set(own[i].get());
        }
        own[i].set(old);
    });
    t.sync();
    for [at] in t.block_elements([cells.len()]) {
        cells[at].set(tile[at].get());
    }
}

type Exchange<T, A> = fn(
    &Queue<A, Blocking>,
    [&mut Buffer<T, A>; 2],
    &Buffer<u32, A>,
    &Buffer<Walk, A>,
) -> Result<()>;

/// The buffer starts and ends at places that are visited, so an idle lane's place may lie outside it.
fn each_walk<T: Element + PartialEq + Debug, A: Acc>(
    dev: &Device<A>,
    lens: &[usize],
    value: fn(u64) -> T,
    submit: Exchange<T, A>,
) -> Result<()> {
    let queue = Queue::blocking(dev)?;
    let ways = (0..Walk::WAYS).flat_map(|way| [0, 3, 97].map(|gaps| (way, gaps)));
    for (&len, (way, gaps)) in lens.iter().flat_map(|len| ways.clone().map(move |own| (len, own))) {
        let order = Vec::from_iter((0..len).map(|i| (i * 11 % len) as u32));
        let (mut walk, mut places) = (Walk { way, gaps, len, first: 0 }, Vec::new());
        (0..len).for_each(|i| walk.visit(i, &order, |at| places.push(at)));
        walk.first = *places.iter().min().unwrap();
        let count = places.iter().max().unwrap() + 1 - walk.first;
        let [mut own, mut cells] =
            [0..len, len..len + count].map(|all| Vec::from_iter(all.map(noise).map(value)));
        let (mut own_there, mut cells_there) =
            (Buffer::from_slice(dev, &own)?, Buffer::from_slice(dev, &cells)?);
        submit(
            &queue,
            [&mut own_there, &mut cells_there],
            &Buffer::from_slice(dev, &order)?,
            &Buffer::from_slice(dev, &[walk])?,
        )?;
        for (i, own) in own.iter_mut().enumerate() {
            exchange(Idx([i]), own, Cells::new(&mut cells, [count]), &order, &[walk]);
        }
        assert_eq!(
            (own_there.to_vec()?, cells_there.to_vec()?),
            (own, cells),
            "{} in {walk:?}",
            std::any::type_name::<T>()
        );
    }
    Ok(())
}

fn in_buffers<T: Element + PartialEq + Debug, A: Acc>(
    dev: &Device<A>,
    lens: &[usize],
    value: fn(u64) -> T,
) -> Result<()> {
    each_walk(dev, lens, value, |queue, [own, cells], order, walk| {
        queue.for_each(exchange::bind(own, cells, order, walk))
    })
}

fn in_tiles<T: Element + PartialEq + Debug>(
    dev: &Device<CpuRayon>,
    value: fn(u64) -> T,
) -> Result<()> {
    each_walk(dev, &[64, 75], value, |queue, [own, cells], order, walk| {
        queue.launch(
            WorkDiv::new([1], [own.len()]),
            exchange_in_tile::bind(cells.len(), own, cells, order, walk),
        )
    })
}

fn on_cpu_rayon(test: fn(&Device<CpuRayon>) -> Result<()>) -> Result<()> {
    support::device().map_or(Ok(()), |dev| test(&dev))
}

#[test]
fn numbers_of_each_size_go_every_way_on_cpu_rayon() -> Result<()> {
    on_cpu_rayon(|dev| {
        in_buffers(dev, &LENS, |bits| bits as i8)?;
        in_buffers(dev, &LENS, |bits| bits as u16)?;
        in_buffers(dev, &LENS, |bits| bits as f32)?;
        in_buffers(dev, &LENS, |bits| bits)
    })
}

#[test]
fn records_go_every_way_on_cpu_rayon() -> Result<()> {
    fn fields<const N: usize>(bits: u64) -> [u64; N] {
        from_fn(|field| noise(bits as usize % 65_536 * N + field))
    }
    on_cpu_rayon(|dev| {
        let lens = &LENS[2..];
        in_buffers(dev, lens, |bits| fields::<2>(bits).map(|own| own as f32))?;
        in_buffers(dev, lens, |bits| fields::<3>(bits).map(|own| own as u32))?;
        in_buffers(dev, lens, |bits| fields::<4>(bits).map(|own| own as f32))?;
        in_buffers(dev, lens, |bits| fields::<9>(bits).map(|own| own as i32))?;
        in_buffers(dev, lens, |bits| fields::<2>(bits).map(|own| own as f64))?;
        in_buffers(dev, lens, fields::<3>)?;
        in_buffers(dev, lens, |bits| fields::<2>(bits).map(|own| own as u8))?;
        in_buffers(dev, lens, |bits| fields::<3>(bits).map(|own| own as i8))?;
        in_buffers(dev, lens, |bits| fields::<3>(bits).map(|own| own as u16))?;
        in_buffers(dev, lens, |bits| fields::<5>(bits).map(|own| own as i8))?;
        in_buffers(dev, lens, |bits| fields::<6>(bits).map(|own| own as i16))?;
        in_buffers(dev, lens, |bits| {
            (bits as u16, bits as f64, bits as f32, bits as i32, bits as i8)
        })
    })
}

#[kernel]
fn halve<T: Element, const N: usize>(
    Idx([i]): Idx,
    window: &mut [T; N],
    fine: &[T],
    gaps: &[usize],
) {
    if !(i + 1).is_multiple_of(gaps[0]) {
        let own = &fine[2 * i..2 * i + N];
        *window = from_fn(|at| own[at]);
    }
}

/// The last window ends with the buffer. A long launch has its bounds proved, and a short one has not.
#[test]
fn windows_overlap_on_cpu_rayon() -> Result<()> {
    fn check<T: Element + PartialEq + Debug, const N: usize>(
        dev: &Device<CpuRayon>,
        value: fn(u64) -> T,
    ) -> Result<()> {
        for (len, gaps) in [(203, 97), (1 << 16, 97), (1 << 16, usize::MAX)] {
            let fine = Vec::from_iter((0..2 * (len - 1) + N).map(noise).map(value));
            let mut windows = vec![[value(0); N]; len];
            let mut there = Buffer::from_slice(dev, &windows)?;
            let given = (Buffer::from_slice(dev, &fine)?, Buffer::from_slice(dev, &[gaps])?);
            Queue::blocking(dev)?.for_each(halve::bind(&mut there, &given.0, &given.1))?;
            for (i, window) in windows.iter_mut().enumerate() {
                halve(Idx([i]), window, &fine, &[gaps]);
            }
            assert!(there.to_vec()? == windows, "{N} of {}", std::any::type_name::<T>());
        }
        Ok(())
    }
    on_cpu_rayon(|dev| {
        check::<_, 3>(dev, |bits| bits as u8)?;
        check::<_, 3>(dev, |bits| bits as i16)?;
        check::<_, 3>(dev, |bits| bits as f32)?;
        check::<_, 4>(dev, |bits| bits as u32)?;
        check::<_, 3>(dev, |bits| bits as f64)?;
        check::<_, 7>(dev, |bits| bits)
    })
}

#[test]
fn shared_memory_goes_every_way_on_cpu_rayon() -> Result<()> {
    on_cpu_rayon(|dev| {
        in_tiles(dev, |bits| bits as i16)?;
        in_tiles(dev, |bits| bits as u32)?;
        in_tiles(dev, |bits| bits as f64)?;
        in_tiles(dev, |bits| [bits as f32, (bits >> 40) as f32])
    })
}

/// For each type: the quotients and remainders of the low bits of two numbers, and casts with floats.
macro_rules! at_edges {
    ($($name:ident: $ty:ty),*) => { $(
        #[kernel]
        fn $name(pair: &[u64; 2], out: &mut [u64; 12]) {
            let ([a, b], third) = (pair.map(|own| own as $ty), <$ty>::MAX / 3);
            let minus_three = (0 as $ty).wrapping_sub(3);
            let numbers = [
                a.checked_div(b).unwrap_or(1), a.checked_rem(b).unwrap_or(2), a / 7, a % 10, a / 16,
                a % 64, a / minus_three, a % third,
                f64::from_bits(pair[0]) as $ty, f64::from_bits(pair[1]) as f32 as $ty,
            ];
            for at in 0..10 {
                out[at] = numbers[at] as u64;
            }
            (out[10], out[11]) = ((a as f32).to_bits() as u64, (a as f64).to_bits());
        }
    )* };
}

at_edges!(of_u8: u8, of_i8: i8, of_u16: u16, of_i16: i16, of_u32: u32, of_i32: i32, of_u64: u64, of_i64: i64);

/// Integers next to powers of two and to ties of rounding, and the bits of such floats.
fn edges() -> Vec<[u64; 2]> {
    let powers = [0, 7, 8, 15, 16, 24, 31, 32, 53, 63];
    let ties = [1 << 63 | 1 << 39, 1 << 63 | 1 << 10, 1 << 62 | 1 << 38, 1 << 31 | 1 << 7];
    let integers = powers.map(|power| 1_u64 << power).into_iter().chain(ties);
    let mut all =
        Vec::from_iter(integers.flat_map(|own| [own - 1, own, own + 1, own.wrapping_neg()]));
    let floats = powers.into_iter().chain([64]).map(|power| (1_u128 << power) as f64);
    let floats = floats.flat_map(|own| [own.next_down(), own, own - 0.5, own + 1.0]);
    all.extend(
        floats.chain([f64::NAN, f64::INFINITY]).flat_map(|own| [own, -own]).map(f64::to_bits),
    );
    all.iter().flat_map(|&a| all.iter().map(move |&b| [a, b])).skip(1).collect()
}

macro_rules! agree_at_edges {
    ($dev:expr, $($kernel:ident)*) => {{
        let pairs = edges();
        let (there, mut out) = (Buffer::from_slice($dev, &pairs)?, Buffer::zeros($dev, pairs.len())?);
        $(
            Queue::blocking($dev)?.for_each($kernel::bind(&there, &mut out))?;
            for (pair, actual) in pairs.iter().zip(out.to_vec()?) {
                let mut expected = [0; 12];
                $kernel(pair, &mut expected);
                assert_eq!(actual, expected, "{} of {pair:#x?}", stringify!($kernel));
            }
        )*
        Ok(())
    }};
}

/// The language's own tests have these for the other tags.
#[test]
fn division_and_casts_are_exact_at_their_edges_on_cpu_rayon() -> Result<()> {
    on_cpu_rayon(|dev| agree_at_edges!(dev, of_u8 of_i8 of_u16 of_i16 of_u32 of_i32 of_u64 of_i64))
}

/// Its lanes part at each kind of jump, and take along values that were alike until then.
#[kernel]
pub fn wander(Idx([i]): Idx, out: &mut u64, steps: &[u8], limit: u32) {
    const TURNS: [u8; 7] = [3, 1, 4, 1, 5, 9, 2];
    let (mut x, mut seen, mut is_odd, mut last) = (i as u32, [0_u16; 5], false, 0);
    'rounds: for round in 0..limit {
        last = round;
        for step in 0..x % 4 {
            x = x.wrapping_mul(5).wrapping_add(TURNS[(x % 7) as usize] as u32) % 1021;
            match x % 16 {
                0 => continue 'rounds,
                1 if round > 2 => break 'rounds,
                2 => break,
                3 if step == 2 => {
                    *out += u64::from(round + step) << 40;
                    return;
                }
                4..8 => continue,
                _ => is_odd = !is_odd,
            }
            seen[(x % 5) as usize] += 1;
        }
        // An idle lane has a place outside `steps` here, or a divisor of zero.
        if let Some(&step) = steps.get(x as usize).filter(|&&step| step != 0) {
            x += 1000 / step as u32;
        }
        x += round;
    }
    *out += seen
        .iter()
        .fold(u64::from(x + last) * 2 + u64::from(is_odd), |sum, &own| sum * 7 + own as u64);
}

pub fn wandered(len: usize, steps: &[u8], limit: u32) -> Vec<u64> {
    let mut all = vec![0; len];
    all.iter_mut().enumerate().for_each(|(i, out)| wander(Idx([i]), out, steps, limit));
    all
}

#[kernel]
fn draw(Idx([i]): Idx, ticket: &mut u32, counts: Cells<u32>, most: Cells<i32>) {
    if i % 3 != 1 {
        *ticket = counts[0].fetch_add(1) + 1;
        counts[1].fetch_add(5);
        counts[2 + i % 4].fetch_add(i as u32);
        most[i % 2].fetch_max(-(i as i32) - 1);
    }
}

/// Keeps an array, a narrow number, a flag and values of its own and of its block across barriers.
#[kernel]
fn keep(t: Thread<3>, out: Cells<u64, 2>, table: &[u32]) {
    let tile: Shared<u32> = t.shared([256]);
    let (me, block) = (t.thread_rank(), t.block_rank());
    let mut own: [i8; 6] = from_fn(|at| (table[me] >> at) as i8);
    let (mut narrow, mut flag, mut place) = (table[me] as i16, me % 3 == 0, me);
    let (mut even, mut odd) = (table[block], 1_u32);
    for round in 0..table[block] as usize % 3 + 2 {
        tile[me].set(table[place % 256] ^ even);
        let count = t.sync_count(flag);
        let heard = tile[(me + round + 1) % t.block_len()].get();
        own[heard as usize % 6] ^= narrow as i8;
        (narrow, flag, place) = ((narrow >> 1) ^ heard as i16, flag != (heard % 2 == 1), place + 7);
        (even, odd) = (odd.wrapping_add(count as u32), even);
        t.sync();
    }
    if me % 5 == 4 {
        return;
    }
    let sum =
        own.iter().fold(narrow as u64 ^ even as u64, |sum, &own| sum.rotate_left(9) ^ own as u64);
    out[[block, me]].set(sum ^ u64::from(flag) ^ (place as u64) << 32);
}

#[kernel]
fn sweep(t: Thread<2>, by_grid: Cells<u32, 2>, by_block: Cells<u32, 3>) {
    for [y, x] in t.grid_elements(by_grid.extent()) {
        by_grid[[y, x]].set(by_grid[[y, x]].get() + (y * 1000 + x) as u32);
    }
    for [y, x] in t.block_elements(by_grid.extent()) {
        let own = &by_block[[t.block_rank(), y, x]];
        own.set(own.get() + (y * 1000 + x) as u32);
    }
}

#[kernel]
fn next_along(Idx([y, x]): Idx<2>, grid: View<f32, 2>) -> f32 {
    grid[[y, (x + 1).min(grid.extent()[1] - 1)]]
}

fn pairwise<T: Copy>(values: &[T], combine: fn(T, T) -> T) -> T {
    match values.split_at(values.len().next_power_of_two() / 2) {
        ([], only) => only[0],
        (earlier, later) => combine(pairwise(earlier, combine), pairwise(later, combine)),
    }
}

#[test]
fn a_sum_keeps_its_tree_at_odd_extents_on_cpu_rayon() -> Result<()> {
    on_cpu_rayon(|dev| {
        for [height, width] in
            [[1, 1], [1, 17], [1, 129], [1, 40_961], [700, 1], [67, 3], [33, 1025], [3, 8192]]
        {
            let values = Vec::from_iter((0..height * width).map(|at| noise(at) as i32 as f32));
            let mut grid = Buffer::zeros(dev, [height, width])?;
            grid.write(&values)?;
            let total = Queue::blocking(dev)?
                .reduce(op::Sum, next_along::bind(&grid).over([height, width]))?;
            let next = |at: usize| values[at + usize::from(at % width + 1 < width)];
            assert_eq!(
                total,
                pairwise(&Vec::from_iter((0..values.len()).map(next)), |a, b| a + b),
                "{height} by {width}"
            );
        }
        Ok(())
    })
}

/// Its totals are large, of mixed types, and show their order.
#[derive(Clone, Copy)]
struct Mingle;

type Mingled = ([u64; 40], i8, u16);

#[device]
impl op::Operator<Mingled> for Mingle {
    fn identity() -> Mingled {
        ([0; 40], 0, 0)
    }

    fn combine(mut a: Mingled, b: Mingled) -> Mingled {
        for at in 0..40 {
            a.0[at] = a.0[at].wrapping_mul(3) ^ b.0[(at + b.2 as usize) % 40];
        }
        (a.0, (a.1 >> 1) ^ b.1, (a.2 / 3).wrapping_add(b.2))
    }
}

#[kernel]
fn unfold(&bits: &u64) -> Mingled {
    (from_fn(|at| bits.rotate_left(at as u32)), bits as i8, (bits >> 8) as u16)
}

#[test]
fn large_totals_keep_their_tree_on_cpu_rayon() -> Result<()> {
    on_cpu_rayon(|dev| {
        for len in [2, 65, 1003] {
            let values = Vec::from_iter((0..len).map(noise));
            let there = Buffer::from_slice(dev, &values)?;
            let total = Queue::blocking(dev)?.reduce(Mingle, unfold::bind(&there))?;
            let leaves = Vec::from_iter(values.iter().map(unfold));
            assert_eq!(total, pairwise(&leaves, <Mingle as op::Operator<_>>::combine), "{len}");
        }
        Ok(())
    })
}

#[kernel]
fn sign<T: Number>(t: Thread<1>, names: Cells<T>, every: usize) {
    if t.thread_rank().is_multiple_of(every) {
        names[0].set(T::of(t.thread_rank()));
    }
}

#[test]
fn the_last_store_to_one_place_stays_on_cpu_rayon() -> Result<()> {
    fn last<T: Number + Debug>(dev: &Device<CpuRayon>) -> Result<()> {
        for (threads, every) in [(64, 1), (64, 7), (75, 1), (75, 9), (75, 100)] {
            let (mut names, block) = (Buffer::zeros(dev, 1)?, WorkDiv::new([1], [threads]));
            Queue::blocking(dev)?.launch(block, sign::<T>::bind(&mut names, every))?;
            assert_eq!(names.to_vec()?, [T::of((threads - 1) / every * every)]);
        }
        Ok(())
    }
    on_cpu_rayon(|dev| last::<i8>(dev).and(last::<f32>(dev)).and(last::<f64>(dev)))
}

#[kernel]
fn stamp(Idx([y, x]): Idx<2>, wide: &mut u64, narrow: &mut u32) {
    (*wide, *narrow) = ((y << 32 | x) as u64, (y + x) as u32);
}

/// So large an output is stored past the caches. Its rows are aligned in every way.
#[test]
fn streams_fill_each_row_on_cpu_rayon() -> Result<()> {
    on_cpu_rayon(|dev| {
        let [height, width] = [701, 4001];
        let (mut wide, mut narrow) =
            (Buffer::zeros(dev, [height, width])?, Buffer::zeros(dev, [height, width])?);
        Queue::blocking(dev)?.for_each(stamp::bind(&mut wide, &mut narrow))?;
        for (at, actual) in wide.to_vec()?.into_iter().zip(narrow.to_vec()?).enumerate() {
            let (y, x) = (at / width, at % width);
            assert!(actual == ((y << 32 | x) as u64, (y + x) as u32), "{actual:?} at {y}, {x}");
        }
        Ok(())
    })
}

#[kernel]
fn stamp_records(Idx([y, x]): Idx<2>, wide: &mut [u64; 2], narrow: &mut [u32; 3]) {
    (*wide, *narrow) = ([y, x].map(|own| own as u64), [x, y, x + y].map(|own| own as u32));
}

#[test]
fn streams_of_records_fill_each_row_on_cpu_rayon() -> Result<()> {
    on_cpu_rayon(|dev| {
        let extent = [301, 4001];
        let (mut wide, mut narrow) = (Buffer::zeros(dev, extent)?, Buffer::zeros(dev, extent)?);
        Queue::blocking(dev)?.for_each(stamp_records::bind(&mut wide, &mut narrow))?;
        for (at, actual) in wide.to_vec()?.into_iter().zip(narrow.to_vec()?).enumerate() {
            let mut expected = ([0; 2], [0; 3]);
            stamp_records(Idx::unflatten(at, extent), &mut expected.0, &mut expected.1);
            assert!(actual == expected, "{actual:?} at {at}");
        }
        Ok(())
    })
}

/// Any other device would build a kernel for each of these shapes.
fn shapes<A: Acc, T>(all: &[T]) -> &[T] {
    if A::NAME == CpuRayon::NAME { all } else { &all[..1] }
}

conformance! {
    fn idle_lanes_touch_no_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        in_buffers(dev, &[75], |bits| bits as u32)
    }

    fn lanes_part_and_meet_again<A: Acc>(dev: &Device<A>) -> Result<()> {
        let steps = Vec::from_iter((0..600).map(|at| noise(at) as u8 % 9));
        for &len in shapes::<A, _>(&[203, 5, 128, 1031]) {
            let mut out = Buffer::zeros(dev, len)?;
            Queue::blocking(dev)?.for_each(wander::bind(&mut out, &Buffer::from_slice(dev, &steps)?, 20))?;
            assert_eq!(out.to_vec()?, wandered(len, &steps, 20));
        }
        Ok(())
    }

    fn each_active_lane_has_its_turn_at_an_atomic<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut tickets, mut counts) = (Buffer::zeros(dev, 203)?, Buffer::zeros(dev, 6)?);
        let mut most = Buffer::from_slice(dev, &[i32::MIN; 2])?;
        Queue::blocking(dev)?.for_each(draw::bind(&mut tickets, &mut counts, &mut most))?;
        let (mut tickets, mut expected) = (tickets.to_vec()?, (vec![0; 203], vec![0; 6], vec![i32::MIN; 2]));
        for (i, ticket) in expected.0.iter_mut().enumerate() {
            draw(Idx([i]), ticket, Cells::new(&mut expected.1, [6]), Cells::new(&mut expected.2, [2]));
            assert_eq!(tickets[i] == 0, *ticket == 0);
        }
        tickets.sort_unstable();
        expected.0.sort_unstable();
        assert_eq!((tickets, counts.to_vec()?, most.to_vec()?), expected);
        Ok(())
    }

    fn threads_keep_their_values_across_barriers<A: Acc>(dev: &Device<A>) -> Result<()> {
        fn kept<A: Acc>(dev: &Device<A>, threads: [usize; 3]) -> Result<Vec<u64>> {
            let table = Buffer::from_slice(dev, &Vec::from_iter((0..256).map(|at| noise(at) as u32)))?;
            let mut out = Buffer::zeros(dev, [6, threads.iter().product()])?;
            Queue::blocking(dev)?.launch(WorkDiv::new([2, 1, 3], threads), keep::bind(&mut out, &table))?;
            out.to_vec()
        }
        let host = Platform::<CpuSerial>::new()?.device(0)?;
        for &threads in shapes::<A, _>(&[[2, 3, 11], [1, 1, 1], [1, 1, 139], [1, 2, 128], [3, 70, 1], [37, 1, 1], [5, 7, 2]]) {
            assert_eq!(kept(dev, threads)?, kept(&host, threads)?, "{threads:?}");
        }
        Ok(())
    }

    fn loops_over_elements_visit_each_once<A: Acc>(dev: &Device<A>) -> Result<()> {
        let works = [WorkDiv::blocks([2, 3]), WorkDiv::new([2, 3], [3, 67]), WorkDiv::new([3, 2], [9, 1])];
        for (&work, [height, width]) in shapes::<A, _>(&works).iter().flat_map(|work| [[3, 5], [5, 459]].map(|own| (work, own))) {
            let (mut by_grid, mut by_block) = (Buffer::zeros(dev, [height, width])?, Buffer::zeros(dev, [6, height, width])?);
            Queue::blocking(dev)?.launch(work, sweep::bind(&mut by_grid, &mut by_block))?;
            let expected = Vec::from_iter((0..height * width).map(|at| (at / width * 1000 + at % width) as u32));
            assert_eq!((by_block.to_vec()?, by_grid.to_vec()?), (expected.repeat(6), expected));
        }
        Ok(())
    }
}
