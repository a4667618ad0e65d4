//! Indices that are no `usize`, assignments to what indexing only lends, and where errors point.

use guanaco::prelude::*;

#[kernel]
fn signed(Idx([y, x]): Idx<2>, out: &mut f64, a: View<f64, 2>) {
    *out = a[[y as isize - 1, x as isize]];
    //~! an index is a `usize` | `[isize; 2]` | as usize | wrapping_add_signed
}

#[kernel]
fn narrow(Idx([i]): Idx, y: &mut f64, start: &[u32], values: &[f64]) {
    *y = (start[i]..start[i + 1]).map(|k| values[k]).sum();
    //~! an index is a `usize` | `u32` | as usize
}

#[kernel]
fn narrow_range(y: &mut usize, end: &u32, values: &[f64]) {
    *y = values[..*end].len();
    //~! an index is a `usize` | RangeTo<u32>
}

#[kernel]
fn narrow_label(label: &u32, counts: Cells<u32>) {
    counts[*label].fetch_add(1);
    //~! an index is a `usize` | `u32` | as usize
}

#[kernel]
fn added(Idx([i]): Idx, u: Cells<f64>) {
    u[i] += 0.5 * u[i + 1];
    //~! Cells | cannot be assigned to | u[i].set(u[i].get() + x) | u[i].fetch_add(x)
}

#[kernel]
fn assigned(t: Thread) {
    let tile: Shared<u32> = t.shared([4]);
    tile[0] = 1;
    //~! Shared | cannot be assigned to | u[i].set(
}

#[kernel]
fn into_a_view(Idx([i]): Idx, v: View<f32>) {
    v[i] = 1.0;
    //~! View | cannot be assigned to | take `Cells`
}

#[kernel]
fn scatter(Idx([i]): Idx, to: &u32, out: &mut [u32]) {
    //~! threads cannot share a `&mut [T]` | `Cells<T>` to write anywhere
    out[*to as usize] = i as u32;
}

#[kernel]
fn cell_as_a_number(x: &mut f32, u: Cells<f32>) {
    *x = u[0];
    //~! expected `f32`, found `Cell<f32>`
}

#[kernel]
fn mismatch(x: &mut f32, n: u32) {
    *x = n + 1;
    //~! expected `f32`, found `u32`
}

/// A type of the user's takes whatever index it says.
#[device]
struct Ring([f32; 4]);

#[device]
impl std::ops::Index<i32> for Ring {
    type Output = f32;

    fn index(&self, at: i32) -> &f32 {
        &self.0[at.rem_euclid(4) as usize]
    }
}

#[device]
fn own_index(ring: &Ring, at: i32) -> f32 {
    ring[at - 1] + ring[-1]
}

fn main() {}
