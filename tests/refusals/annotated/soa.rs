//! A kernel cannot write a row of the buffers that it reads anywhere.

use guanaco::prelude::*;

#[derive(Clone, Copy, Element, Soa)]
struct Atom {
    x: f32,
    force: f32,
}

#[kernel]
fn pull(own: AtomMut, all: AtomSlices) {
    *own.force = all.x[0];
}

fn both(atoms: &mut AtomBuffers<CpuSerial>) {
    let _ = pull::bind(atoms, atoms);
    //~ E0502
}

fn main() {}
