//! Whole programs with published answers. `benches/native` has their ports to CUDA and OpenMP.

mod app;
mod cg;
mod ft;
mod mg;
mod random;
mod solver;
mod tealeaf;

use super::{
    row::{Bench, Row},
    timer,
};
use crate::{
    arguments::Class,
    results::{Clock, Measurement, Work},
};
use anyhow::{Context, Result, ensure};
use app::{App, Problem};
use clap::ValueEnum;
use guanaco::prelude::*;
use std::time::{Duration, Instant};

/// By default, a run should take no longer.
const MOST_SECONDS: f64 = 60.0;
const BETWEEN_NOTES: Duration = Duration::from_secs(2);

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    fn row<P: App, A: Acc>(name: &'static str, about: &'static str) -> Row<A> {
        Row::new(name, about, |bench| measure::<P>(&bench.to_any()))
    }
    vec![
        row::<cg::Cg, A>("nas-cg", "NAS CG: an eigenvalue of a sparse matrix"),
        row::<mg::Mg, A>("nas-mg", "NAS MG: Poisson's equation by multigrid"),
        row::<ft::Ft, A>("nas-ft", "NAS FT: diffusion by Fourier transforms"),
        row::<tealeaf::TeaLeaf, A>("tealeaf", "TeaLeaf: implicit heat conduction"),
    ]
}

fn problem<P: App>(class: Class) -> &'static Problem<P::Parameters> {
    &P::PROBLEMS[class as usize]
}

fn measure<P: App>(bench: &Bench<AnyAcc>) -> Result<Measurement> {
    let class = match bench.class {
        Some(class) => class,
        None if !bench.size.is_default => largest_within::<P>(bench.size.elements),
        None => {
            let room = (bench.dev.memory_bytes() / 2).min(bench.dev.max_allocation_bytes());
            largest_in_time::<P>(room, |class| {
                Runner::<P>::new(bench, class, "trying")?.seconds_for_a_step()
            })?
        }
    };
    let (problem, mut runner) = (problem::<P>(class), Runner::<P>::new(bench, class, "running")?);
    let seconds = bench.timer.long_runs(&mut || {
        let start = Instant::now();
        let answer = runner.run(problem.steps)?;
        let elapsed = start.elapsed();
        check(&answer, problem.answer, P::TOLERANCE).with_context(|| format!("class {class}"))?;
        Ok(elapsed)
    })?;
    let work = Work::Flops(runner.app.counted_flops().unwrap_or(P::cost(problem).flops));
    let extent = [&[problem.steps], problem.extent].concat();
    let found = Measurement::new(&extent, work, timer::timing(Clock::Host, 1, seconds)?);
    Ok(Measurement { class: Some(class.to_string()), ..found })
}

/// The largest class with no array of more `elements`, or else the smallest.
fn largest_within<P: App>(elements: usize) -> Class {
    let mut classes = Class::value_variants().iter().copied();
    classes.rfind(|&class| P::cost(problem::<P>(class)).elements <= elements).unwrap_or(Class::S)
}

/// Goes up through the classes, and lets the speed of each say whether the next would end in time.
/// The smallest alone would not do, since it measures only launches and caches.
fn largest_in_time<P: App>(
    room_bytes: usize,
    mut seconds_for_a_step: impl FnMut(Class) -> Result<f64>,
) -> Result<Class> {
    for &[class, next] in Class::value_variants().array_windows() {
        let [own_cost, next_cost] = [class, next].map(|class| P::cost(problem::<P>(class)));
        if next_cost.bytes > room_bytes {
            return Ok(class);
        }
        let seconds = seconds_for_a_step(class)? * problem::<P>(class).steps as f64;
        if seconds * next_cost.flops as f64 / own_cost.flops as f64 > MOST_SECONDS {
            return Ok(class);
        }
    }
    Ok(Class::D)
}

fn check(found: &[f64], published: &[f64], tolerance: f64) -> Result<()> {
    let error = found.iter().zip(published).fold(0.0, |error, (a, b)| f64::hypot(error, a - b));
    let size = published.iter().copied().fold(0.0, f64::hypot);
    ensure!(
        error <= tolerance * size,
        "wrong result: {found:?} is not within a share of {tolerance:e} of the published {published:?}"
    );
    Ok(())
}

/// An application that is ready to be timed.
struct Runner<'a, P> {
    bench: &'a Bench<AnyAcc>,
    app: P,
    activity: String,
    last_note: Instant,
}

impl<'a, P: App> Runner<'a, P> {
    /// It runs one step, which compiles the kernels and touches the memory.
    fn new(bench: &'a Bench<AnyAcc>, class: Class, verb: &str) -> Result<Self> {
        let activity = format!("{verb} class {class}");
        bench.show_progress(&activity);
        bench.dev.release_unused_memory()?;
        let app = P::new(&bench.queue, problem::<P>(class))?;
        let mut runner = Self { bench, app, activity, last_note: Instant::now() };
        runner.run(1)?;
        Ok(runner)
    }

    fn seconds_for_a_step(&mut self) -> Result<f64> {
        let start = Instant::now();
        self.app.step(&self.bench.queue)?;
        self.bench.queue.wait()?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn run(&mut self, steps: usize) -> Result<Vec<f64>> {
        let queue = &self.bench.queue;
        self.app.start(queue)?;
        for step in 1..=steps {
            // The host stays one step ahead, so that its notes are true and the device is never idle.
            let earlier_steps = queue.event()?;
            self.app.step(queue)?;
            earlier_steps.wait()?;
            if self.last_note.elapsed() > BETWEEN_NOTES {
                self.bench.show_progress(&format!("{}, step {step} of {steps}", self.activity));
                self.last_note = Instant::now();
            }
        }
        self.app.answer(queue)
    }
}

#[cfg(test)]
mod tests {
    use super::{mg::Mg, *};

    /// With so many operations a second, once launches have had their millisecond.
    fn default_class(speed: f64, room_bytes: usize) -> Class {
        let step = |own: &Problem<_>| 1e-3 + (Mg::cost(own).flops / own.steps) as f64 / speed;
        largest_in_time::<Mg>(room_bytes, |class| Ok(step(problem::<Mg>(class)))).unwrap()
    }

    #[test]
    fn the_default_class_fits_a_minute_and_the_memory() {
        let classes = [1e6, 1e9, 1e10, 1e12].map(|speed| default_class(speed, usize::MAX));
        assert_eq!(classes, [Class::S, Class::B, Class::C, Class::D]);
        assert_eq!([1, 8 << 30].map(|room| default_class(1e12, room)), [Class::S, Class::C]);
    }

    #[test]
    fn a_size_limits_the_class() {
        let classes = [1, (1 << 24) - 1, 1 << 24, usize::MAX].map(largest_within::<Mg>);
        assert_eq!(classes, [Class::S, Class::W, Class::B, Class::D]);
    }

    #[test]
    fn an_answer_may_be_off_by_its_tolerance_only() {
        assert!(check(&[3.0, 4.004], &[3.0, 4.0], 1e-3).is_ok());
        assert!(check(&[3.0, 4.006], &[3.0, 4.0], 1e-3).is_err());
        assert!(check(&[f64::NAN], &[3.0], 1e-3).is_err());
    }
}
