//! Tests that drive the runtime through the public types, on back ends of their own.

#[cfg(not(shuttle))]
mod functions;
mod injection;
#[cfg(shuttle)]
mod interleavings;
#[cfg(not(shuttle))]
mod passes;
#[cfg(not(shuttle))]
mod second_run;
#[cfg(not(shuttle))]
mod streaming;
#[cfg(not(shuttle))]
mod wrong_passes;
