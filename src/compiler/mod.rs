//! From a kernel's syntax tree to CUDA C++ or OpenCL C. Knows no driver.
//!
//! [`twin`] collects what rustc inferred, [`lower`] evaluates the tree with symbolic values into
//! the [`ir`], [`analysis`] checks and prunes that, and [`emit`] prints it.

mod analysis;
mod combiner;
pub(crate) mod dense;
mod emit;
mod fault;
pub mod image;
pub mod intrinsic;
pub(crate) mod ir;
mod lower;
mod program;
pub mod syntax;
mod target;
pub mod twin;
pub mod types;

pub(crate) use analysis::{Claims, Facts, Proof, Prover, Stream};
pub(crate) use combiner::Combiner;
pub(crate) use emit::{ElementLoop, Specialisation, emit};
pub(crate) use program::{Program, header};
pub(crate) use target::{Dialect, FAULT_WORDS, Source, Target, ThreadBytes, Warps};

/// The compiler recurses as deep as a kernel nests, which is more than a thread's usual stack holds.
pub(crate) fn on_deep_stack<R: Send>(work: impl FnOnce() -> R + Send) -> Result<R, String> {
    let mut result = None;
    run_on_deep_stack(Box::new(|| result = Some(work())))?;
    Ok(result.expect("the work ran to its end"))
}

fn run_on_deep_stack(work: Box<dyn FnOnce() + Send + '_>) -> Result<(), String> {
    const STACK_BYTES: usize = 256 << 20;
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .name("guanaco-compiler".into())
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
            .map_err(|error| format!("no thread could be started for the compiler ({error})"))?
            .join()
            .map_err(|_| "evaluating one of its constants panicked".into())
    })
}
