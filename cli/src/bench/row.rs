//! A row of the benchmark, and what it has to work with.

use super::{noise, size::Size, timer::Timer};
use crate::{
    arguments::Class,
    output,
    results::{Measurement, Timing},
};
use anyhow::Result;
use guanaco::prelude::*;

/// Makes its arrays, times one operation on them, and fails if the result is wrong.
type Run<A> = fn(&Bench<A>) -> Result<Measurement>;

#[derive(Clone, Copy)]
pub struct Row<A> {
    pub name: &'static str,
    pub about: &'static str,
    pub run: Run<A>,
}

impl<A: Acc> Row<A> {
    pub fn new(name: &'static str, about: &'static str, run: Run<A>) -> Self {
        Self { name, about, run }
    }

    pub fn matches(&self, word: &str, exact: bool) -> bool {
        let word = word.trim().to_lowercase();
        if exact { self.name == word } else { self.name.contains(&word) }
    }
}

/// The error of a row that means nothing on this device, with the reason. The row is skipped.
#[derive(Debug)]
pub struct NotForDevice(pub &'static str);

impl std::fmt::Display for NotForDevice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

pub struct Bench<A> {
    pub dev: Device<A>,
    pub queue: Queue<A>,
    pub size: Size,
    pub timer: Timer,
    /// What `--class` asked for.
    pub class: Option<Class>,
    /// The line that says which row is running, unless the user wants none.
    pub progress: Option<String>,
}

impl<A: Acc> Bench<A> {
    /// For a row that is compiled for one tag, and not for each.
    pub fn to_any(&self) -> Bench<AnyAcc> {
        let (dev, queue) = (self.dev.clone().into_any(), self.queue.clone().into_any());
        let Self { size, timer, class, .. } = *self;
        Bench { dev, queue, size, timer, class, progress: self.progress.clone() }
    }

    /// Says how far a long row has come.
    pub fn show_progress(&self, detail: &str) {
        if let Some(line) = &self.progress {
            output::update_progress(format_args!("{line}: {detail}"));
        }
    }

    pub fn zeros<T: Element, const D: usize>(&self, extent: [usize; D]) -> Result<Buffer<T, A, D>> {
        Ok(Buffer::zeros(&self.dev, extent)?)
    }

    pub fn upload<T: Element>(&self, host: &[T]) -> Result<Buffer<T, A>> {
        Ok(Buffer::from_slice(&self.dev, host)?)
    }

    /// An array whose element at the row-major position `i` is `noise::at(seed, i)`.
    pub fn noise<T: Real, const D: usize>(
        &self,
        extent: [usize; D],
        seed: u32,
    ) -> Result<Buffer<T, A, D>> {
        let mut array = self.zeros::<T, D>(extent)?;
        let len = array.len();
        self.queue.for_each(noise::fill::bind(&mut array.reshape_mut(len)?, seed))?;
        Ok(array)
    }

    /// Times what `submit` puts in the queue, by the device's clock.
    pub fn time(&self, mut submit: impl FnMut() -> guanaco::Result<()>) -> Result<Timing> {
        self.timer.on_device(&self.queue, &mut submit)
    }

    /// Times `run`, which waits for its own work, by the host's clock.
    pub fn time_on_host(&self, mut run: impl FnMut() -> guanaco::Result<()>) -> Result<Timing> {
        self.timer.on_host(&mut run)
    }
}
