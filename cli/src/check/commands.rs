//! Memory, the order of commands, and faults.

use super::{Check, LEN, random, same};
use anyhow::{Result, bail, ensure};
use guanaco::{Image, Sampler, Texture, prelude::*};

pub const CHECKS: &[Check] = &[
    Check { name: "copies", run: copies },
    Check { name: "host-memory", run: |queue| memory(queue, MemoryKind::Host) },
    Check { name: "managed-memory", run: |queue| memory(queue, MemoryKind::Managed) },
    Check { name: "queues", run: queues },
    Check { name: "graphs", run: graphs },
    Check { name: "stencil", run: stencil },
    Check { name: "images", run: images },
    Check { name: "faults", run: faults },
];

/// A box is copied into another pitch, beside one that is filled.
fn copies(queue: &Queue<AnyAcc>) -> Result<()> {
    let host = random(1, 37 * 53);
    let from = Buffer::from_shape(&queue.device(), [37, 53], &host)?;
    let mut to = Buffer::zeros(&queue.device(), [40, 31])?;
    queue.fill(&mut to.slice_mut([0..40, 29..30])?, 7)?;
    queue.copy(&mut to.slice_mut([1..31, 3..20])?, &from.slice([5..35, 9..26])?)?;
    let expected = (0..40 * 31).map(|at| match (at / 31, at % 31) {
        (y @ 1..31, x @ 3..20) => host[(y + 4) * 53 + x + 6],
        (_, 29) => 7,
        _ => 0,
    });
    same(&to.to_vec()?, expected)
}

#[kernel]
fn triple_and_add(y: &mut u32, x: &u32) {
    *y = y.wrapping_mul(3).wrapping_add(*x);
}

fn memory(queue: &Queue<AnyAcc>, kind: MemoryKind) -> Result<()> {
    let host = random(2, LEN);
    let x = Buffer::from_slice(&queue.device(), &host)?;
    let mut y = queue.device().allocator().kind(kind).zeros(LEN)?;
    y.map_mut()?.copy_from_slice(&host);
    queue.for_each(triple_and_add::bind(&mut y, &x))?;
    same(&y.map()?, host.iter().map(|x| 4 * x))
}

/// Two queues take turns at one buffer, with nothing but that buffer to order them.
fn queues(queue: &Queue<AnyAcc>) -> Result<()> {
    let (host, other) = (random(3, LEN), Queue::non_blocking(&queue.device())?);
    let x = Buffer::from_slice(&queue.device(), &host)?;
    let mut y = Buffer::zeros(&queue.device(), LEN)?;
    for queue in [queue, &other].repeat(5) {
        queue.for_each(triple_and_add::bind(&mut y, &x))?;
    }
    same(&y.to_vec()?, host.iter().map(|x| x.wrapping_mul(3_u32.pow(10) / 2)))
}

fn graphs(queue: &Queue<AnyAcc>) -> Result<()> {
    let host = random(4, LEN);
    let mut x = Buffer::from_slice(&queue.device(), &host)?;
    let mut y = Buffer::zeros(&queue.device(), LEN)?;
    let graph = Graph::record(&queue.device(), |recorder| {
        recorder.copy(&mut y, &x)?;
        recorder.for_each(triple_and_add::bind(&mut x, &y))
    })?;
    (0..3).try_for_each(|_| queue.replay(&graph))?;
    same(&x.to_vec()?, host.iter().map(|x| 64 * x))
}

#[kernel]
fn neighbours(Idx([y, x]): Idx<2>, sum: &mut u32, u: View<u32, 2>) {
    let [height, width] = u.extent();
    let (up, down) = (y.saturating_sub(1), (y + 1).min(height - 1));
    let right = if x + 1 < width { u[[y, x + 1]] } else { 0 };
    *sum = u[[up, x]] + 2 * u[[down, x]] + 3 * u[[y, (x + width - 1) % width]] + 4 * right;
}

fn stencil(queue: &Queue<AnyAcc>) -> Result<()> {
    let extent @ [height, width] = [131, 601];
    let host = random(5, height * width);
    let u = Buffer::from_shape(&queue.device(), extent, &host)?;
    let mut sums = Buffer::zeros(&queue.device(), extent)?;
    queue.for_each(neighbours::bind(&mut sums, &u))?;
    let mut expected = vec![0; host.len()];
    for (at, sum) in expected.iter_mut().enumerate() {
        neighbours(Idx([at / width, at % width]), sum, View::new(&host, extent));
    }
    same(&sums.to_vec()?, expected)
}

#[kernel]
fn shift(Idx([y, x]): Idx<2>, out: &mut f32, tile: Texture<f32, 2>) {
    *out = tile.sample(Sampler::exact_linear().repeat(), [y as f32 + 0.5, x as f32]);
}

fn images(queue: &Queue<AnyAcc>) -> Result<()> {
    let tile = Image::from_shape(&queue.device(), [2, 3], &[0.0, 2.0, 8.0, 1.0, 3.0, 5.0])?;
    let mut out = Buffer::zeros(&queue.device(), [2, 3])?;
    queue.for_each(shift::bind(&mut out, &tile))?;
    same(&out.to_vec()?, [4.0, 1.0, 5.0, 3.0, 2.0, 4.0])
}

/// One thread reads past the end, and the others of its block go on to a barrier.
#[kernel]
fn next(t: Thread, out: Cells<u32>, x: &[u32]) {
    let [i] = t.global_idx();
    let value = x[i + 1];
    t.sync();
    out[i].set(value);
}

fn faults(queue: &Queue<AnyAcc>) -> Result<()> {
    let x = Buffer::zeros(&queue.device(), 64)?;
    let mut out = Buffer::zeros(&queue.device(), 64)?;
    queue.launch(WorkDiv::new([4], [16]), next::bind(&mut out, &x))?;
    let Err(error) = queue.wait() else { bail!("an index out of bounds gave no fault") };
    ensure!(error.to_string().contains("the len is 64 but the index is 64"), error);
    ensure!(out.to_vec().is_err(), "the output of a kernel that faulted could be read");
    queue.fill(&mut out, 1)?;
    same(&out.to_vec()?, [1; 64])
}
