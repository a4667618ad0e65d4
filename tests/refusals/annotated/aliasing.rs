//! Safe code cannot give a kernel or a copy two ways to memory that it writes.

use guanaco::prelude::*;

#[kernel]
fn shift(Idx([i]): Idx, to: &mut f32, from: &[f32]) {
    *to = from[i / 2];
}

#[kernel]
fn two_sets(_: Idx, _: Cells<f32>, _: Cells<f32>) {}

fn read_and_written<A: Acc>(queue: &Queue<A>, mut x: Buffer<f32, A>) -> Result<()> {
    queue.for_each(shift::bind(&mut x, &x))
    //~ E0502
}

fn written_twice<A: Acc>(queue: &Queue<A>, mut x: Buffer<f32, A>) -> Result<()> {
    queue.for_each(two_sets::bind(&mut x, &mut x).over(1))
    //~ E0499
}

#[derive(Group)]
struct Ends<'a> {
    to: Cells<'a, f32>,
    from: Option<&'a [f32]>,
}

fn in_a_group<A: Acc>(mut x: Buffer<f32, A>) {
    drop(EndsArgs { to: &mut x, from: Some(&x) });
    //~ E0502
}

fn through_slices<A: Acc>(queue: &Queue<A>, mut x: Buffer<f32, A>) -> Result<()> {
    let (mut front, back) = (x.slice_mut(0..4)?, x.slice(2..6)?);
    //~ E0502
    queue.for_each(shift::bind(&mut front, &back))
}

fn while_mapped<A: Acc>(queue: &Queue<A>, mut x: Buffer<f32, A>) -> Result<f32> {
    let map = x.map()?;
    queue.fill(&mut x, 1.0)?;
    //~ E0502
    Ok(map[0])
}

fn main() {}
