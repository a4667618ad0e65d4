//! One matrix product three ways: by hand in shared memory, with a `Tile`, and by the library.

use guanaco::{linear::Tile, prelude::*};

/// For blocks of `SIDE` by `SIDE` threads. Each thread makes one element of `c`.
#[kernel]
fn by_hand<const SIDE: usize>(t: Thread<2>, c: Cells<f32, 2>, a: View<f32, 2>, b: View<f32, 2>) {
    let a_part: Shared<f32, 2> = t.shared([SIDE, SIDE]);
    let b_part: Shared<f32, 2> = t.shared([SIDE, SIDE]);
    let ([y, x], [ty, tx]) = (t.global_idx(), t.thread_idx());
    let ([height, depth], [_, width]) = (a.extent(), b.extent());
    let mut sum = 0.0;
    for start in (0..depth).step_by(SIDE) {
        a_part[[ty, tx]].set(a.get([y, start + tx]).copied().unwrap_or(0.0));
        b_part[[ty, tx]].set(b.get([start + ty, x]).copied().unwrap_or(0.0));
        t.sync();
        sum += (0..SIDE).map(|k| a_part[[ty, k]].get() * b_part[[k, tx]].get()).sum::<f32>();
        t.sync();
    }
    if y < height && x < width {
        c[[y, x]].set(sum);
    }
}

const TILE: usize = 64;

/// A block of any size makes one tile of `c`. The tile does what `by_hand` does, and pads the edges too.
/// With `bf16` or `f16` for `a` and `b`, it would use tensor cores.
#[kernel]
fn in_tiles(t: Thread<2>, c: Cells<f32, 2>, a: View<f32, 2>, b: View<f32, 2>) {
    let ([top, left], [_, depth]) = (t.block_idx().map(|block| block * TILE), a.extent());
    let mut sums = Tile::<f32, TILE, TILE>::fill(t, 0.0);
    sums.multiply_add(t, a.window([top, 0], [TILE, depth]), b.window([0, left], [depth, TILE]));
    sums.store(t, c.window([top, left], [TILE, TILE]));
}

fn main() -> Result<()> {
    // No side is a multiple of a tile. Small whole numbers keep every sum exact.
    let [height, depth, width]: [usize; 3] = [70, 45, 93];
    let a: Vec<f32> = (0..height * depth).map(|i| (i % 7) as f32 - 3.0).collect();
    let b: Vec<f32> = (0..depth * width).map(|i| (i % 11) as f32 - 5.0).collect();
    let element = |y, x| (0..depth).map(|k| a[y * depth + k] * b[k * width + x]).sum();
    let expected: Vec<f32> = (0..height * width).map(|i| element(i / width, i % width)).collect();
    let blocks = |side: usize| [height.div_ceil(side), width.div_ceil(side)];

    for_each_device!(|dev| {
        let queue = Queue::non_blocking(&dev)?;
        let a = Buffer::from_shape(&dev, [height, depth], &a)?;
        let b = Buffer::from_shape(&dev, [depth, width], &b)?;
        let zeros = || Buffer::zeros(&dev, [height, width]);
        let (mut first, mut second, mut third) = (zeros()?, zeros()?, zeros()?);

        // A device without warps gets smaller blocks.
        if dev.preferred_warp_size() == 1 {
            queue
                .launch(WorkDiv::new(blocks(8), [8, 8]), by_hand::<8>::bind(&mut first, &a, &b))?;
        } else {
            queue.launch(
                WorkDiv::new(blocks(16), [16, 16]),
                by_hand::<16>::bind(&mut first, &a, &b),
            )?;
        }
        queue.launch(WorkDiv::blocks(blocks(TILE)), in_tiles::bind(&mut second, &a, &b))?;
        queue.matmul(&mut third, &a, &b)?;

        for c in [first, second, third] {
            assert_eq!(c.to_vec()?, expected);
        }
        println!("all three are exact on {}", dev.name());
        Ok(())
    })
}

#[test]
fn runs() -> Result<()> {
    main()
}
