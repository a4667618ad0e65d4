//! Poisson's equation by conjugate gradients, with no matrix and with each sum fused into the pass
//! that makes its terms. The right side comes from a chosen solution, which must come back.

use guanaco::prelude::*;

const EXTENT: [usize; 2] = [48, 64];

#[kernel]
fn chosen<T: Real>(Idx([y, x]): Idx<2>, u: &mut T) {
    *u = T::of((3 * y + x * x) % 17) / T::of(17);
}

/// `q = A p` for the five-point Laplacian with zeros outside. Returns a term of `p · q`.
#[kernel]
fn apply<T: Real>(Idx([y, x]): Idx<2>, q: &mut T, p: View<T, 2>) -> T {
    let at = |index| p.get(index).copied().unwrap_or(T::zero());
    let (up, left) = (y.wrapping_sub(1), x.wrapping_sub(1));
    *q = T::of(4) * p[[y, x]] - at([up, x]) - at([y + 1, x]) - at([y, left]) - at([y, x + 1]);
    p[[y, x]] * *q
}

/// Moves along the direction `p`. Returns a term of the new `r · r`.
#[kernel]
fn advance<T: Real>(u: &mut T, r: &mut T, p: &T, q: &T, alpha: T) -> T {
    *u += alpha * *p;
    *r -= alpha * *q;
    *r * *r
}

#[kernel]
fn turn<T: Real>(p: &mut T, r: &T, beta: T) {
    *p = *r + beta * *p;
}

#[kernel]
fn distance<T: Real>(a: &T, b: &T) -> T {
    (*a - *b).abs()
}

fn solve<T: Real, A: Acc>(dev: &Device<A>) -> Result<()> {
    let queue = Queue::non_blocking(dev)?;
    let grid = || Buffer::<T, A, 2>::zeros(dev, EXTENT);
    let (mut answer, mut u, mut r, mut p, mut q) = (grid()?, grid()?, grid()?, grid()?, grid()?);
    queue.for_each(chosen::bind(&mut answer))?;
    queue.for_each(apply::bind(&mut r, &answer))?;
    queue.copy(&mut p, &r)?;

    let mut residual = queue.reduce(op::Sum, advance::bind(&mut u, &mut r, &p, &q, T::zero()))?;
    let (goal, mut rounds) = (residual * T::epsilon().powi(2), 0);
    while residual > goal && rounds < u.len() {
        let alpha = residual / queue.reduce(op::Sum, apply::bind(&mut q, &p))?;
        let next = queue.reduce(op::Sum, advance::bind(&mut u, &mut r, &p, &q, alpha))?;
        queue.for_each(turn::bind(&mut p, &r, next / residual))?;
        (residual, rounds) = (next, rounds + 1);
    }

    let error = queue.reduce(op::Max, distance::bind(&u, &answer))?;
    println!("{:<10} is within {error:.1e} after {rounds} rounds", A::NAME);
    assert!(error < T::of(1000) * T::epsilon());
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| match dev.has(Aspect::Fp64) {
        true => solve::<f64, _>(&dev),
        false => solve::<f32, _>(&dev),
    })
}

#[test]
fn runs() -> Result<()> {
    main()
}
