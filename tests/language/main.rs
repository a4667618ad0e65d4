//! What a kernel may contain: each construct must give, on every tag, what rustc's own code gives.
//!
//! The cases are roundabout on purpose, so most of clippy's advice does not apply.
#![allow(clippy::style, clippy::complexity, clippy::suspicious, clippy::eq_op)]

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../support/mod.rs"]
mod support;
#[macro_use]
mod trace;

mod accuracy;
mod captures;
mod choices;
mod control;
mod distant_namesakes;
mod floats;
mod fragments;
mod idioms;
mod immutable;
mod inputs;
mod integers;
mod items;
mod iterators;
mod known_answers;
mod limits;
mod messages;
mod namesakes;
mod options;
mod order;
mod other_numbers;
mod patterns;
mod printing;
mod programs;
mod references;
mod routes;
mod slices;
mod types;
