//! Tracking: a Kalman smoother for each track, with matrices passed by value.

use super::{
    Bench, Measurement, Sample,
    matrix::{Matrix, Vector},
    measurement, noise, scaled,
};
use crate::results::Clock;
use anyhow::Result;
use guanaco::prelude::*;

/// The numbers in a track's state.
const STATE: usize = 5;
const HITS: usize = 8;

#[device]
fn update<const N: usize>(
    x: &mut Vector<f64, N>,
    p: &mut Matrix<f64, N, N>,
    f: Matrix<f64, N, N>,
    z: [f64; 2],
) {
    let (h, r) = (Matrix::<f64, 2, N>::identity(), Matrix::<f64, 2, 2>::identity());
    (*x, *p) = (f * *x, f * *p * f.transpose());
    let gain = *p * h.transpose() * (h * *p * h.transpose() + r).try_inverse().unwrap();
    let rest = Matrix::identity() - gain * h;
    (*x, *p) = (
        *x + gain * (Matrix([z]) - h * *x),
        rest * *p * rest.transpose() + gain * r * gain.transpose(),
    );
}

/// Forward filter, backward filter and their weighted mean.
#[kernel]
fn smooth<const N: usize>(
    x: &mut Vector<f64, N>,
    p: &mut Matrix<f64, N, N>,
    hits: &[[f64; 2]],
    f: Matrix<f64, N, N>,
) {
    let (mut xb, mut pb, back) = (*x, *p, f.try_inverse().unwrap());
    for &z in hits {
        update(x, p, f, z);
    }
    for &z in hits.iter().rev() {
        update(&mut xb, &mut pb, back, z);
    }
    let k = *p * (*p + pb).try_inverse().unwrap();
    (*x, *p) = (*x + k * (xb - *x), k * pb);
}

type State = Vector<f64, STATE>;
type Square = Matrix<f64, STATE, STATE>;

fn state(track: usize) -> State {
    Matrix::from_fn(|r, _| noise::at(1, STATE * track + r))
}

/// It is symmetric, and its diagonal dominates, so it has an inverse.
fn covariance(track: usize) -> Square {
    let entry = |r, c| 0.1 * noise::at::<f64>(2, (STATE * track + r) * STATE + c);
    Square::identity() + Matrix::from_fn(|r, c| entry(r.min(c), r.max(c)))
}

fn transition() -> Square {
    Square::identity() + Matrix::from_fn(|r, c| 0.1 * noise::at::<f64>(3, STATE * r + c))
}

fn hits() -> [[f64; 2]; HITS] {
    std::array::from_fn(|k| [noise::at(4, 2 * k), noise::at(4, 2 * k + 1)])
}

fn expected(track: usize) -> (State, Square) {
    let (mut x, mut p) = (state(track), covariance(track));
    smooth(&mut x, &mut p, &hits(), transition());
    (x, p)
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let (n, queue) = (scaled(bench.size, 16 * 1024), &bench.queue);
    let first_x = bench.upload(&Vec::from_iter((0..n).map(state)))?;
    let first_p = bench.upload(&Vec::from_iter((0..n).map(covariance)))?;
    let (mut x, mut p) = (bench.zeros([n])?, bench.zeros([n])?);
    let (hits, f) = (bench.upload(&hits())?, transition());
    // The kernel works in place, and repeating it would shrink the covariances to nothing.
    let timing = bench.timer.one_by_one(Clock::Device, &mut || {
        queue.copy(&mut x, &first_x)?;
        queue.copy(&mut p, &first_p)?;
        let start = queue.event()?;
        queue.for_each(smooth::<STATE>::bind(&mut x, &mut p, &hits, f))?;
        let end = queue.event()?;
        queue.wait()?;
        end.duration_since(&start)
    })?;
    let of_states = Sample::of(&x)?.equals(&|track| expected(track).0)?;
    let of_covariances = Sample::of(&p)?.equals(&|track| expected(track).1)?;
    Ok(measurement(&[n], timing, of_states + of_covariances))
}
