//! Runs the build script's random programs on each device, and as rustc compiled them.

#[macro_use]
#[path = "../../../tests/support/mod.rs"]
mod support;

mod input;
#[allow(dead_code, reason = "a few programs use only a part")]
mod vocabulary;

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all, reason = "it is random")]
mod programs {
    use super::{Batch, input::Input, vocabulary::*};
    use guanaco::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

use guanaco::prelude::*;
use input::Input;
use programs::{OPERATIONS, Results};
use std::{collections::HashSet, ops::Range};

const SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/programs.rs"));

type Launch<A> = fn(&Queue<A>, &Buffer<Input, A>, &mut Buffer<Results, A>) -> Result<()>;

/// One kernel, which runs the programs of these seeds.
struct Batch<A: Acc> {
    seeds: Range<u64>,
    on_host: fn(&Input, &mut Results),
    on_device: Launch<A>,
}

impl<A: Acc> Batch<A> {
    fn expected(&self, inputs: &[Input]) -> Vec<Results> {
        let mut results = vec![Results::default(); inputs.len()];
        inputs.iter().zip(&mut results).for_each(|(input, results)| (self.on_host)(input, results));
        results
    }

    fn actual(&self, dev: &Device<A>, inputs: &[Input]) -> Result<Vec<Results>> {
        let mut results = Buffer::zeros(dev, inputs.len())?;
        let (queue, inputs) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, inputs)?);
        (self.on_device)(&queue, &inputs, &mut results)?;
        results.to_vec()
    }

    /// A report for each program that differs, or one for a kernel that does not run.
    fn differences(&self, dev: &Device<A>, inputs: &[Input]) -> Vec<String> {
        let (expected, actual) = match self.actual(dev, inputs) {
            Ok(actual) => (self.expected(inputs), actual),
            Err(error) => return vec![format!("seeds {:?} fail: {error}", self.seeds)],
        };
        let difference = |(column, seed): (usize, u64)| {
            let mut rows =
                (0..inputs.len()).filter(|&row| actual[row][column] != expected[row][column]);
            let row = rows.next()?;
            Some(format!(
                "seed {seed} differs on {} inputs\n{}\ngives {:#x}, not {:#x}, for {:?}",
                rows.count() + 1,
                source_of(seed),
                actual[row][column],
                expected[row][column],
                inputs[row],
            ))
        };
        self.seeds.clone().enumerate().filter_map(difference).collect()
    }
}

fn source_of(seed: u64) -> &'static str {
    let name = format!("fn program_{seed}(");
    SOURCE.split("\n\n").find(|item| item.contains(&name)).expect("each seed has a program")
}

conformance! {
    fn programs_give_the_hosts_bits<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (inputs, batches) = (input::inputs(), programs::batches::<A>());
        let reports: Vec<_> = batches.iter().flat_map(|batch| batch.differences(dev, &inputs)).collect();
        assert!(reports.is_empty(), "on {dev:?}:\n\n{}", reports.join("\n\n"));
        let (count, operations) = (OPERATIONS.len(), OPERATIONS.iter().sum::<usize>());
        println!("{count} programs with {operations} operations agree on {} {}", A::NAME, dev.name());
        Ok(())
    }
}

#[test]
#[cfg_attr(few_programs, ignore = "an average needs more programs")]
fn programs_are_long_and_depend_on_their_inputs() {
    assert!(OPERATIONS.iter().sum::<usize>() >= 50 * OPERATIONS.len(), "{OPERATIONS:?}");
    let (inputs, mut varied) = (input::inputs(), 0);
    for batch in programs::batches::<guanaco::CpuSerial>() {
        let results = batch.expected(&inputs);
        let distinct =
            |column: usize| HashSet::<u64>::from_iter(results.iter().map(|row| row[column]));
        varied +=
            (0..batch.seeds.count()).filter(|&at| distinct(at).len() > inputs.len() / 4).count();
    }
    assert!(varied * 10 >= OPERATIONS.len() * 9, "only {varied} programs have varied results");
}
