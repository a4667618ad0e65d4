//! Whole programs, written as their authors would, each checked against an answer known elsewhere.

mod hashes;
mod lattice_boltzmann;
mod molecules;
mod newton;
mod ray_tracer;
mod sparse;
mod spectrum;
