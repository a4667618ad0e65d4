//! A matrix product through tiles in shared memory, with a tile size that suits each device.

use guanaco::prelude::*;

/// For blocks of `TILE` by `TILE` threads. Each thread makes one element of `c`.
#[kernel]
fn multiply<const TILE: usize>(t: Thread<2>, a: View<f32, 2>, b: View<f32, 2>, c: Cells<f32, 2>) {
    let a_tile: Shared<f32, 2> = t.shared([TILE, TILE]);
    let b_tile: Shared<f32, 2> = t.shared([TILE, TILE]);
    let ([y, x], [ty, tx]) = (t.global_idx(), t.thread_idx());
    let ([height, depth], [_, width]) = (a.extent(), b.extent());
    let mut sum = 0.0;
    for start in (0..depth).step_by(TILE) {
        a_tile[[ty, tx]].set(a.get([y, start + tx]).copied().unwrap_or(0.0));
        b_tile[[ty, tx]].set(b.get([start + ty, x]).copied().unwrap_or(0.0));
        t.sync();
        sum += (0..TILE).map(|k| a_tile[[ty, k]].get() * b_tile[[k, tx]].get()).sum::<f32>();
        t.sync();
    }
    if y < height && x < width {
        c[[y, x]].set(sum);
    }
}

fn run<const TILE: usize, A: Acc>(dev: &Device<A>) -> Result<()> {
    // No side is a multiple of a tile. Small whole numbers keep every sum exact.
    let [height, depth, width] = [70, 45, 93];
    let a: Vec<f32> = (0..height * depth).map(|i| (i % 7) as f32 - 3.0).collect();
    let b: Vec<f32> = (0..depth * width).map(|i| (i % 11) as f32 - 5.0).collect();
    let element = |y, x| (0..depth).map(|k| a[y * depth + k] * b[k * width + x]).sum();
    let expected: Vec<f32> = (0..height * width).map(|i| element(i / width, i % width)).collect();

    let a = Buffer::from_shape(dev, [height, depth], &a)?;
    let b = Buffer::from_shape(dev, [depth, width], &b)?;
    let mut c = Buffer::zeros(dev, [height, width])?;
    let tiles = WorkDiv::new([height.div_ceil(TILE), width.div_ceil(TILE)], [TILE, TILE]);
    Queue::blocking(dev)?.launch(tiles, multiply::<TILE>::bind(&a, &b, &mut c))?;

    assert_eq!(c.to_vec()?, expected);
    println!("{:<10} is exact with tiles of {TILE}", A::NAME);
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| match dev.preferred_warp_size() {
        1 => run::<8, _>(&dev),
        _ => run::<16, _>(&dev),
    })
}

#[test]
fn runs() -> Result<()> {
    main()
}
