//! A loop of elementary functions: guanaco's own in a kernel, and std's on one thread of the host.

use super::{
    check, noise,
    row::{Bench, NotForDevice, Row},
};
use crate::results::{Measurement, Work};
use anyhow::{Result, ensure};
use guanaco::prelude::*;
use std::hint::black_box;

/// It is a macro, so that it means std's functions outside a kernel.
macro_rules! with_formula {
    ($(#[$mark:meta])? fn $name:ident) => {
        $(#[$mark])?
        fn $name<T: Real>(y: &mut T, x: &T) {
            let x = *x * T::of(10) + T::of(0.01);
            *y = (-x).exp() + x.ln() + x.sin();
        }
    };
}
with_formula!(#[kernel] fn own);
with_formula!(fn of_std);

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("functions-f32", "exp, ln and sin of each element", own_row::<f32, A>),
        Row::new("functions-f64", "the same in f64", own_row::<f64, A>),
        Row::new("std-functions-f32", "on cpu-serial, the same with std's", std_row::<f32, A>),
        Row::new("std-functions-f64", "on cpu-serial, the same with std's", std_row::<f64, A>),
    ]
}

/// Arithmetic sets the pace, so a smaller array gives the same figure sooner.
fn len<A: Acc>(bench: &Bench<A>) -> usize {
    bench.size.elements.div_ceil(8)
}

fn expected<T: Real>(position: usize) -> T {
    let mut y = T::zero();
    own(&mut y, &noise::at(1, position));
    y
}

fn own_row<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = len(bench);
    let (mut y, x) = (bench.zeros([n])?, bench.noise::<T, 1>([n], 1)?);
    let timing = bench.time(|| bench.queue.for_each(own::bind(&mut y, &x)))?;
    check::every(&y, expected)?;
    Ok(Measurement::new(&[n], Work::Elements(n), timing))
}

fn std_row<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    ensure!(A::NAME == CpuSerial::NAME, NotForDevice("it runs on one thread of the host"));
    let n = len(bench);
    let (mut y, x) = (vec![T::zero(); n], Vec::from_iter((0..n).map(|at| noise::at(1, at))));
    let timing = bench.time_on_host(|| {
        y.iter_mut().zip(black_box(&x)).for_each(|(y, x)| of_std(y, x));
        Ok(())
    })?;
    for (at, &found) in y.iter().enumerate() {
        check::close(f64::of(found), f64::of(expected::<T>(at)), 32.0 * f64::of(T::epsilon()))?;
    }
    Ok(Measurement::new(&[n], Work::Elements(n), timing))
}
