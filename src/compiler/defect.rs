//! Runs the compiler, and reports its panics as what they are.

use crate::error::{Error, ErrorKind, Result};

const STACK_BYTES: usize = 256 << 20;

/// Runs a part of the compiler for the kernel with this name. The compiler recurses as deep as a
/// kernel nests, which is more than a thread's usual stack holds.
pub(super) fn compiling<R: Send>(name: &str, work: impl FnOnce() -> R + Send) -> Result<R> {
    let mut result = None;
    on_deep_stack(Box::new(|| result = Some(work()))).map_err(|why| {
        Error::new(ErrorKind::Compile, format!("kernel `{name}` cannot be translated: {why}"))
    })?;
    Ok(result.expect("the work ran to its end"))
}

fn on_deep_stack(work: Box<dyn FnOnce() + Send + '_>) -> Result<(), String> {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().name("guanaco-compiler".into()).stack_size(STACK_BYTES);
        let running = thread
            .spawn_scoped(scope, work)
            .map_err(|error| format!("no thread could be started for the compiler ({error})"))?;
        running.join().map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            format!(
                "the compiler panicked ({text}), which is a defect in guanaco; please report it"
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_of_the_compiler_is_reported_as_a_defect() {
        let error = compiling("axpy", || panic!("a pass is wrong")).unwrap_err().to_string();
        assert!(
            error.contains("`axpy`")
                && error.contains("(a pass is wrong), which is a defect in guanaco")
        );
    }
}
