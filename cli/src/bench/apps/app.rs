//! What the applications have in common.
//!
//! They take the tag `AnyAcc`, so that each is compiled once for all devices.

use anyhow::Result;
use guanaco::prelude::*;

pub type Array<T, const D: usize = 1> = Buffer<T, AnyAcc, D>;

/// A problem whose answer has been published.
pub struct Problem<P> {
    pub steps: usize,
    /// Of the grid or the vector, with the slowest axis first.
    pub extent: &'static [usize],
    pub parameters: P,
    pub answer: &'static [f64],
}

impl<P> Problem<P> {
    pub fn points(&self) -> usize {
        self.extent.iter().product()
    }
}

/// What a problem asks of a device.
pub struct Cost {
    /// Of its largest array.
    pub elements: usize,
    /// Of all arrays.
    pub bytes: usize,
    pub flops: usize,
}

/// A run is `start`, then the problem's number of steps, and then `answer`.
pub trait App: Sized + 'static {
    type Parameters;

    /// One for each class, from the smallest.
    const PROBLEMS: &'static [Problem<Self::Parameters>; 6];
    /// The relative error that the authors allow in the answer.
    const TOLERANCE: f64;

    fn cost(problem: &Problem<Self::Parameters>) -> Cost;

    /// Makes the arrays and records the graphs. This is not timed.
    fn new(queue: &Queue<AnyAcc>, problem: &Problem<Self::Parameters>) -> Result<Self>;

    fn start(&mut self, queue: &Queue<AnyAcc>) -> Result<()>;

    fn step(&mut self, queue: &Queue<AnyAcc>) -> Result<()>;

    fn answer(&mut self, queue: &Queue<AnyAcc>) -> Result<Vec<f64>>;

    /// The operations since `start`, if the [`Cost`] could only estimate them.
    fn counted_flops(&self) -> Option<usize> {
        None
    }
}
