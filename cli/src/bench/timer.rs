//! Taking samples. `benches/native/harness.hpp` does the same for the native baselines.

use crate::results::{Clock, Seconds, Timing};
use anyhow::{Result, ensure};
use guanaco::prelude::*;
use std::time::{Duration, Instant};

/// A shorter sample would measure the clock, so quick runs are repeated within one.
const SAMPLE_SECONDS: f64 = 0.005;
const MOST_RUNS_PER_SAMPLE: u32 = 1000;

/// A slow row gets fewer samples, to take about this long.
const ROW_SECONDS: f64 = 2.0;
const FEWEST_SAMPLES: u32 = 3;
const MOST_SAMPLES: u32 = 15;

type Run<'a> = &'a mut dyn FnMut() -> guanaco::Result<()>;

#[derive(Clone, Copy)]
pub struct Timer {
    /// `None` lets the row's speed decide.
    pub samples: Option<u32>,
}

/// How to sample a row, and the two runs that decided it.
struct WarmUp {
    samples: u32,
    runs: u32,
    seconds: [f64; 2],
}

impl WarmUp {
    fn timing(&self, clock: Clock, batches: Vec<f64>) -> Result<Timing> {
        Ok(Timing { warm_up_seconds: Some(self.seconds), ..timing(clock, self.runs, batches)? })
    }
}

impl Timer {
    /// Nothing waits between samples, so the latency of a launch hides behind the one before it.
    pub fn on_device<A: Acc>(&self, queue: &Queue<A>, submit: Run) -> Result<Timing> {
        // Making the inputs is no part of the first run.
        queue.wait()?;
        let plan = self.warm_up(&mut || submit().and_then(|()| queue.wait()))?;
        // The first batch only gets the queue ahead of the device.
        let events = (0..=plan.samples).map(|_| {
            (0..plan.runs).try_for_each(|_| submit())?;
            queue.event()
        });
        let events = events.collect::<guanaco::Result<Vec<_>>>()?;
        queue.wait()?;
        let batches =
            events.windows(2).map(|pair| Ok(pair[1].duration_since(&pair[0])?.as_secs_f64()));
        plan.timing(Clock::Device, batches.collect::<Result<_>>()?)
    }

    pub fn on_host(&self, run: Run) -> Result<Timing> {
        let plan = self.warm_up(run)?;
        let batches = (0..plan.samples).map(|_| seconds_for(plan.runs, run));
        plan.timing(Clock::Host, batches.collect::<Result<_>>()?)
    }

    /// Times an operation that overwrites its input. `run` restores the input, and returns the time
    /// of the operation alone.
    pub fn one_by_one(
        &self,
        clock: Clock,
        run: &mut dyn FnMut() -> guanaco::Result<Duration>,
    ) -> Result<Timing> {
        let plan = WarmUp { runs: 1, ..self.warm_up(&mut || run().map(drop))? };
        let times = (0..plan.samples).map(|_| Ok(run()?.as_secs_f64()));
        plan.timing(clock, times.collect::<Result<_>>()?)
    }

    /// The seconds of each `run`, for what has warmed up and may be too slow to run twice.
    pub fn long_runs(&self, run: &mut dyn FnMut() -> Result<Duration>) -> Result<Vec<f64>> {
        let mut seconds = Vec::new();
        let most = self.samples.unwrap_or(MOST_SAMPLES) as usize;
        while seconds.len() < most
            && (self.samples.is_some() || seconds.iter().sum::<f64>() < ROW_SECONDS)
        {
            seconds.push(run()?.as_secs_f64());
        }
        Ok(seconds)
    }

    /// Compiles and touches memory, then chooses the number of samples and the runs in each.
    fn warm_up(&self, run: Run) -> Result<WarmUp> {
        let (first, once) = (seconds_for(1, run)?, seconds_for(1, run)?);
        let affordable = ((ROW_SECONDS / once) as u32).clamp(FEWEST_SAMPLES, MOST_SAMPLES);
        let runs = ((SAMPLE_SECONDS / once).ceil() as u32).clamp(1, MOST_RUNS_PER_SAMPLE);
        Ok(WarmUp { samples: self.samples.unwrap_or(affordable), runs, seconds: [first, once] })
    }
}

fn seconds_for(runs: u32, run: Run) -> Result<f64> {
    let start = Instant::now();
    (0..runs).try_for_each(|_| run())?;
    Ok(start.elapsed().as_secs_f64())
}

pub fn timing(clock: Clock, runs_per_sample: u32, batches: Vec<f64>) -> Result<Timing> {
    let each = batches.into_iter().map(|batch| batch / f64::from(runs_per_sample));
    let seconds = Seconds::of(each.collect());
    ensure!(seconds.median > 0.0, "the clock is too coarse for this row; give a larger --size");
    Ok(Timing { clock, runs_per_sample, seconds, warm_up_seconds: None })
}
