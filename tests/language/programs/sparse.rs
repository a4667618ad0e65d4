//! Conjugate gradients with Jacobi's preconditioner on a matrix in compressed rows.

use guanaco::prelude::*;

#[device]
#[derive(Clone, Copy)]
struct Csr<'a, T> {
    starts: &'a [u32],
    entries: &'a [(u32, T)],
}

#[device]
impl<'a, T: Real> Csr<'a, T> {
    fn row(&self, i: usize) -> impl Iterator<Item = (usize, &T)> + '_ {
        let &[start, end] = &self.starts[i..i + 2] else { unreachable!() };
        self.entries[start as usize..end as usize].iter().map(|(j, a)| (*j as usize, a))
    }

    fn diagonal(&self, i: usize) -> T {
        self.row(i).find_map(|(j, a)| (i == j).then_some(*a)).unwrap_or_else(|| singular(i))
    }
}

#[device]
fn singular(row: usize) -> ! {
    panic!("row {row} has no diagonal")
}

#[kernel]
fn multiply<T: Real>(Idx([i]): Idx, q: &mut T, p: &[T], starts: &[u32], entries: &[(u32, T)]) -> T {
    *q = Csr { starts, entries }.row(i).map(|(j, &a)| a * p[j]).sum();
    *q * p[i]
}

#[kernel]
fn precondition<T: Real>(
    Idx([i]): Idx,
    z: &mut T,
    r: &T,
    starts: &[u32],
    entries: &[(u32, T)],
) -> T {
    *z = *r / Csr { starts, entries }.diagonal(i);
    *z * *r
}

#[kernel]
fn combine<T: Real>(y: &mut T, x: &T, [a, b]: [T; 2]) {
    *y = a.mul_add(*x, b * *y);
}

conformance! {
    fn conjugate_gradients_solve_poisson<A: Acc>(dev: &Device<A>) -> Result<()> {
        const N: u32 = 12;
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for i in 0..N {
            entries.extend((i.max(1) - 1..N.min(i + 2)).map(|j| (j, if i == j { 2.0 } else { -1.0 })));
            starts.push(entries.len() as u32);
        }
        let (starts, entries) = (Buffer::from_slice(dev, &starts)?, Buffer::from_slice(dev, &entries)?);
        let vector = |value: f64| Buffer::from_slice(dev, &[value; N as usize]);
        let (mut x, mut r, mut z, mut p, mut q) = (vector(0.0)?, vector(2.0)?, vector(0.0)?, vector(0.0)?, vector(0.0)?);
        let (queue, mut previous) = (Queue::non_blocking(dev)?, 1.0);
        for _ in 0..N / 2 {
            let rz = queue.reduce(op::Sum, precondition::bind(&mut z, &r, &starts, &entries))?;
            queue.for_each(combine::bind(&mut p, &z, [1.0, rz / previous]))?;
            let alpha = rz / queue.reduce(op::Sum, multiply::bind(&mut q, &p, &starts, &entries))?;
            queue.for_each(combine::bind(&mut x, &p, [alpha, 1.0]))?;
            queue.for_each(combine::bind(&mut r, &q, [-alpha, 1.0]))?;
            previous = rz;
        }
        for (i, x) in (1..).zip(x.to_vec()?) {
            assert!((x - f64::from(i * (N + 1 - i))).abs() < 1e-9, "x[{i}] is {x}");
        }
        Ok(())
    }
}
