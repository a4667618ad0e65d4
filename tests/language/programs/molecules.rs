//! The energy of a Lennard-Jones crystal, found through a periodic grid of cells.

use guanaco::prelude::*;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, Default, Element)]
struct Cell {
    count: u32,
    atoms: [[f64; 3]; 4],
}

impl Cell {
    #[device]
    fn atoms(&self) -> &[[f64; 3]] {
        &self.atoms[..self.count as usize]
    }
}

#[device]
#[derive(Clone, Copy, Default)]
struct Sum {
    total: f64,
    lost: f64,
}

#[device]
impl Sum {
    fn new() -> Self {
        Sum::default()
    }

    /// Kahan's compensated addition.
    fn add(&mut self, term: f64) {
        let total = self.total + (term - self.lost);
        (self.lost, self.total) = ((total - self.total) - (term - self.lost), total);
    }
}

#[device]
#[derive(Clone, Copy)]
enum Term {
    Repulsion,
    Attraction,
}

#[device]
struct Energies([Sum; 2]);

#[device]
impl Index<Term> for Energies {
    type Output = Sum;
    fn index(&self, term: Term) -> &Sum {
        &self.0[term as usize]
    }
}

#[device]
impl IndexMut<Term> for Energies {
    fn index_mut(&mut self, term: Term) -> &mut Sum {
        &mut self.0[term as usize]
    }
}

#[device]
fn offsets() -> impl Iterator<Item = [isize; 3]> {
    (-1..=1).flat_map(|z| (-1..=1).flat_map(move |y| (-1..=1).map(move |x| [z, y, x])))
}

#[kernel]
fn energy(Idx(here): Idx<3>, cells: View<Cell, 3>, side: f64, cutoff: f64) -> f64 {
    let mut energies = Energies([Sum::new(); 2]);
    for offset in offsets() {
        let wrap = |axis: usize| {
            let len = cells.extent()[axis];
            (here[axis] + len).wrapping_add_signed(offset[axis]) % len
        };
        let there = &cells[std::array::from_fn(wrap)];
        for a in cells[here].atoms() {
            for b in there.atoms() {
                let r2: f64 = (0..3).map(|k| (b[k] + offset[k] as f64 * side - a[k]).powi(2)).sum();
                if r2 > 0.0 && r2 < cutoff * cutoff {
                    energies[Term::Repulsion].add(r2.powi(-6));
                    energies[Term::Attraction].add(r2.powi(-3));
                }
            }
        }
    }
    2.0 * (energies[Term::Repulsion].total - energies[Term::Attraction].total)
}

conformance! {
    fn each_atom_has_twelve_bonds<A: Acc>(dev: &Device<A>) -> Result<()> {
        // Face-centred, with the nearest neighbours at the potential's minimum of -1.
        let side = 2_f64.powf(2.0 / 3.0);
        let atoms = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]].map(|at| at.map(|k| f64::from(k) * side / 2.0));
        let cells = Buffer::from_shape(dev, [2, 2, 3], &[Cell { count: 4, atoms }; 12])?;
        let total = Queue::blocking(dev)?.reduce(op::Sum, energy::bind(&cells, side, 1.3).over([2, 2, 3]))?;
        assert!((total / 48.0 + 6.0).abs() < 1e-12, "{total}");
        Ok(())
    }
}
