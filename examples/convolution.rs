//! Blurs an image twice: with the obvious kernel, and through tiles with a halo in shared memory.
//! A lone bright pixel must turn into the filter itself.

use guanaco::prelude::*;

const RADIUS: usize = 2;
const SIDE: usize = 2 * RADIUS + 1;
const TILE: usize = 16;

/// Small enough to pass by value, which puts it in a GPU's constant memory.
type Filter = [[f32; SIDE]; SIDE];

/// The pixel `RADIUS` above and left of `[y, x]`. The image's edge repeats beyond it.
#[device]
fn padded(image: View<f32, 2>, y: usize, x: usize) -> f32 {
    let [height, width] = image.extent();
    image[[y.saturating_sub(RADIUS).min(height - 1), x.saturating_sub(RADIUS).min(width - 1)]]
}

#[device]
fn weighted(filter: &Filter, pixel: impl Fn(usize, usize) -> f32) -> f32 {
    let mut sum = 0.0;
    for (dy, row) in filter.iter().enumerate() {
        for (dx, weight) in row.iter().enumerate() {
            sum += weight * pixel(dy, dx);
        }
    }
    sum
}

#[kernel]
fn plain(Idx([y, x]): Idx<2>, out: &mut f32, image: View<f32, 2>, filter: Filter) {
    *out = weighted(&filter, |dy, dx| padded(image, y + dy, x + dx));
}

/// Right for any number of threads in a block, so the device chooses it.
#[kernel]
fn tiled(t: Thread<2>, out: Cells<f32, 2>, image: View<f32, 2>, filter: Filter) {
    let tile: Shared<f32, 2> = t.shared([TILE + 2 * RADIUS; 2]);
    let [top, left] = t.block_idx().map(|block| block * TILE);
    for [y, x] in t.block_elements(tile.extent()) {
        tile[[y, x]].set(padded(image, top + y, left + x));
    }
    t.sync();
    let [height, width] = out.extent();
    for [y, x] in t.block_elements([TILE.min(height - top), TILE.min(width - left)]) {
        out[[top + y, left + x]].set(weighted(&filter, |dy, dx| tile[[y + dy, x + dx]].get()));
    }
}

fn run<A: Acc>(dev: &Device<A>) -> Result<()> {
    let binomial = [1.0, 4.0, 6.0, 4.0, 1.0].map(|weight| weight / 16.0);
    let filter: Filter = binomial.map(|row| binomial.map(|column| row * column));

    let (queue, extent) = (Queue::non_blocking(dev)?, [50, 70]);
    let blank = || Buffer::zeros(dev, extent);
    let (mut image, mut first, mut second) = (blank()?, blank()?, blank()?);
    queue.fill(&mut image.slice_mut((30.., 40..))?, 0.7)?;
    queue.fill(&mut image.slice_mut([16..17, 15..16])?, 1.0)?; // Where four tiles meet.

    queue.for_each(plain::bind(&mut first, &image, filter))?;
    let tiles = WorkDiv::blocks(extent.map(|side| side.div_ceil(TILE)));
    queue.launch(tiles, tiled::bind(&mut second, &image, filter))?;

    assert_eq!(first.slice([14..19, 13..18])?.to_vec()?, filter.as_flattened());
    assert_eq!(first.to_vec()?, second.to_vec()?);
    println!("{:<10} gives the same bits both ways", A::NAME);
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| run(&dev))
}

#[test]
fn runs() -> Result<()> {
    main()
}
