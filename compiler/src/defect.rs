//! Runs the compiler, and reports a panic in it as a defect in guanaco and not in the kernel.

use super::stopwatch::Lap;
use crate::{
    error::{Error, ErrorKind, Result},
    stack::{USUAL_BYTES, on_stack},
};
use std::panic::{AssertUnwindSafe, catch_unwind};

const DEEP_STACK_BYTES: usize = 256 << 20;

/// Where a part of the compiler runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stack {
    /// On the caller's thread, for a small kernel, which takes less time than starting another.
    Usual,
    /// The compiler recurses as deep as a kernel nests, which is more than a usual stack holds.
    Deep,
}

/// Runs a part of the compiler for the kernel with this name.
pub(super) fn compiling<R: Send>(
    name: &str,
    stack: Stack,
    work: impl FnOnce() -> R + Send,
) -> Result<R> {
    let mut result = None;
    run(stack, Box::new(|| result = Some(work()))).map_err(|(kind, why)| {
        Error::new(kind, format!("kernel `{name}` cannot be translated: {why}"))
    })?;
    Ok(result.expect("the work ran to its end"))
}

fn run(stack: Stack, work: Box<dyn FnOnce() + Send + '_>) -> Result<(), (ErrorKind, String)> {
    let _lap = Lap::start();
    let ended = match stack {
        Stack::Usual => on_stack(USUAL_BYTES, || catch_unwind(AssertUnwindSafe(work)))
            .map_err(|error| (error.kind(), error.to_string()))?,
        Stack::Deep => std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name("guanaco-compiler".into());
            thread
                .stack_size(DEEP_STACK_BYTES)
                .spawn_scoped(scope, work)
                .map(|running| running.join())
        })
        .map_err(|error| {
            (
                ErrorKind::OutOfMemory,
                format!("the host cannot start a thread for the compiler ({error})"),
            )
        })?,
    };
    ended.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let why = format!(
            "the compiler panicked ({text}), which is a defect in guanaco; please report it"
        );
        (ErrorKind::Compile, why)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_of_the_compiler_is_reported_as_a_defect() {
        for stack in [Stack::Usual, Stack::Deep] {
            let error =
                compiling("axpy", stack, || panic!("a pass is wrong")).unwrap_err().to_string();
            assert!(error.contains("`axpy`"), "{error}");
            assert!(error.contains("(a pass is wrong), which is a defect in guanaco"), "{error}");
        }
    }
}
