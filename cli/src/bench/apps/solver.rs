//! The method of conjugate gradients, which solves `A x = b` for a symmetric, definite `A`.
//!
//! Its sums stay on the device, in buffers of one element. So nothing waits for the host, and a graph
//! can hold many iterations.

use super::app::Array;
use guanaco::{Recorder, prelude::*};

pub struct Solver<const D: usize> {
    /// The solution so far.
    pub x: Array<f64, D>,
    /// The residual `b - A x`.
    pub r: Array<f64, D>,
    /// The direction in which `x` moves next.
    pub p: Array<f64, D>,
    /// `A p`.
    pub q: Array<f64, D>,
    /// `r · r`.
    pub rr: Array<f64>,
    /// `p · q`.
    pub pq: Array<f64>,
    next_rr: Array<f64>,
}

/// Returns a term of the new `r · r`.
#[kernel]
fn lower_residual(r: &mut f64, q: &f64, rr: &[f64], pq: &[f64]) -> f64 {
    *r = q.mul_add(-rr[0] / pq[0], *r);
    *r * *r
}

/// Moves along the old direction, and chooses a new one. Doing both here saves a pass over `p`.
#[kernel]
fn move_and_turn(x: &mut f64, p: &mut f64, r: &f64, rr: &[f64], pq: &[f64], next_rr: &[f64]) {
    *x = p.mul_add(rr[0] / pq[0], *x);
    *p = p.mul_add(next_rr[0] / rr[0], *r);
}

impl<const D: usize> Solver<D> {
    pub fn new(dev: &Device<AnyAcc>, extent: [usize; D]) -> Result<Self> {
        let (array, sum) = (|| Buffer::zeros(dev, extent), || Buffer::zeros(dev, 1));
        let (x, r, p, q) = (array()?, array()?, array()?, array()?);
        Ok(Self { x, r, p, q, rr: sum()?, pq: sum()?, next_rr: sum()? })
    }

    /// Records the rest of an iteration, after the commands that compute `q` and `pq`.
    ///
    /// `rr` changes places with another buffer, so it is back in its own after an even number of them.
    pub fn advance(&mut self, recorder: &Recorder<AnyAcc>) -> Result<()> {
        let Self { x, r, p, q, rr, pq, next_rr } = self;
        recorder.reduce_into(op::Sum, next_rr, lower_residual::bind(r, q, rr, pq))?;
        recorder.for_each(move_and_turn::bind(x, p, r, rr, pq, next_rr))?;
        std::mem::swap(rr, next_rr);
        Ok(())
    }
}
