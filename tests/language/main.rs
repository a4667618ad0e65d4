//! What a kernel may contain: each construct must give, on every tag, what rustc's own code gives.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;
#[macro_use]
mod trace;

mod captures;
mod control;
mod floats;
mod inputs;
mod integers;
mod items;
mod iterators;
mod options;
mod patterns;
mod references;
mod slices;
mod types;
