//! A cell reaches the cells of its fields and elements, in global and shared memory.

use guanaco::{Atomic, Cell, Complex, DeviceGlobal, device_global, prelude::*};
use std::num::Wrapping;

const TILES: usize = 5;

/// rustc reorders its fields.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Tile {
    mark: u8,
    size: u32,
    hits: [u32; Self::ROOM],
    weight: f64,
}

impl Tile {
    const ROOM: usize = 40;
}

#[kernel]
fn fill_tiles(Idx([i]): Idx, tiles: Cells<Tile>, room: usize) {
    let t = i % TILES;
    let slot = tiles[t].size.fetch_add(1);
    tiles[t].hits[slot as usize + Tile::ROOM - room].set(i as u32);
    let tile = &tiles[t];
    let weigh = move |amount| tile.weight.fetch_add(amount);
    weigh(0.5);
    if i < TILES {
        tile.mark.set(7);
    }
}

#[kernel]
fn accumulate(point: &[f32; 3], label: &u32, sums: Cells<[f32; 3]>) {
    sums[*label as usize][0].fetch_add(point[0]);
    for (sum, x) in sums[*label as usize].iter().zip(point).skip(1) {
        sum.fetch_add(*x);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Limits<T, const N: usize = 2>(u16, [T; N], T);

type Nested = (u8, Limits<i32>, Complex<f32>, Wrapping<u64>);

#[device]
fn raise<T: Atomic>(cell: &Cell<T>, to: T) {
    cell.fetch_max(to);
}

#[kernel]
fn through_shared(t: Thread<1>, totals: Cells<Nested>) {
    let (local, me): (Shared<Nested>, _) = (t.shared([2]), t.global_idx()[0] as i32);
    if t.thread_rank() == 0 {
        local[1].set((0, Limits(0, [0; 2], 0), Complex::new(0.0, 0.0), Wrapping(0)));
    }
    t.sync();
    local[1].1.1[me as usize % 2].fetch_max(me);
    local[1].1.2.fetch_min(-me);
    local[1].2.im.fetch_add(0.25);
    local[1].3.0.fetch_add(1 << 33);
    t.sync();
    if t.thread_rank() == 0 {
        let (own, total) = (local[1].get(), &totals[0]);
        (0..total.1.1.len()).for_each(|k| raise(&total.1.1[k], own.1.1[k]));
        total.1.2.fetch_min(local[1].1.2.get());
        total.2.im.fetch_add(own.2.im);
        total.3.0.fetch_add(own.3.0);
    }
}

device_global! {
    static COUNTS: DeviceGlobal<[u32; 2], 1>;
}

#[kernel]
fn count_parity(Idx([i]): Idx) {
    COUNTS[0][i % 2].fetch_add(1);
}

conformance! {
    fn atomics_reach_a_field<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !crate::support::has(dev, Aspect::Atomics64) {
            return Ok(());
        }
        let mut tiles = Buffer::zeros(dev, TILES)?;
        Queue::blocking(dev)?.for_each(fill_tiles::bind(&mut tiles, 40).over(200))?;
        for (t, mut tile) in tiles.to_vec()?.into_iter().enumerate() {
            tile.hits.sort();
            let hits = std::array::from_fn(|k| (k * TILES + t) as u32);
            assert_eq!(tile, Tile { mark: 7, size: 40, hits, weight: 20.0 });
        }
        Ok(())
    }

    fn an_index_into_a_cell_is_checked<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !crate::support::has(dev, Aspect::Atomics64) {
            return Ok(());
        }
        let mut tiles = Buffer::zeros(dev, TILES)?;
        let launched = Queue::blocking(dev)?.for_each(fill_tiles::bind(&mut tiles, 39).over(200));
        let words = ["the len is 40 but the index is 40", "components.rs"];
        crate::support::refused(launched, ErrorKind::KernelFault, &words);
        Ok(())
    }

    fn atomics_reach_an_element<A: Acc>(dev: &Device<A>) -> Result<()> {
        let points = Buffer::from_vec(dev, (0..999).map(|i| [1.0, i as f32, -0.5]).collect())?;
        let labels = Buffer::from_vec(dev, (0..999).map(|i| i % 2).collect())?;
        let (queue, mut sums) = (Queue::blocking(dev)?, Buffer::zeros(dev, 2)?);
        queue.for_each(accumulate::bind(&points, &labels, &mut sums))?;
        assert_eq!(sums.to_vec()?, [[500.0, 249_500.0, -250.0], [499.0, 249_001.0, -249.5]]);

        queue.for_each(count_parity::bind().over(101))?;
        assert_eq!(COUNTS.on(dev)?.to_vec()?, [[51, 50]]);
        Ok(())
    }

    fn atomics_reach_nested_components_in_shared_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !crate::support::has(dev, Aspect::Atomics64) {
            return Ok(());
        }
        let start = (1, Limits(2, [0; 2], 0), Complex::new(3.0, 0.0), Wrapping(4));
        let mut totals = Buffer::from_slice(dev, &[start])?;
        Queue::blocking(dev)?.launch(WorkDiv::new([5], [60]), through_shared::bind(&mut totals))?;
        let limits = Limits(2, [298, 299], -299);
        assert_eq!(totals.to_vec()?, [(1, limits, Complex::new(3.0, 75.0), Wrapping(4 + (300 << 33)))]);
        Ok(())
    }
}
