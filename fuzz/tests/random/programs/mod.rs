//! Runs the build script's random programs on each device, and as rustc compiled them.

mod input;
#[allow(dead_code, reason = "a few programs use only a part")]
mod vocabulary;

#[allow(warnings, clippy::all, reason = "it is random")]
#[allow(arithmetic_overflow, overflowing_literals, unconditional_panic, reason = "on purpose")]
mod generated {
    use super::{Batch, input::Input, vocabulary::*};
    use guanaco::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

use crate::{LARGE_LAUNCH, in_parallel, item, support::note_left_out};
use generated::{OPERATIONS, Results};
use guanaco::prelude::*;
use input::Input;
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
        // Every other kernel has a launch that is large enough for the device to prove things about.
        let is_large = !A::NAME.starts_with("cpu")
            && self.seeds.start / self.seeds.clone().count() as u64 % 2 == 1;
        let repeated =
            inputs.repeat(if is_large { LARGE_LAUNCH.div_ceil(inputs.len()) } else { 1 });
        let mut results = Buffer::zeros(dev, repeated.len())?;
        let (queue, repeated) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &repeated)?);
        (self.on_device)(&queue, &repeated, &mut results)?;
        results.slice(..inputs.len())?.to_vec()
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
                item(SOURCE, &format!("program_{seed}")),
                actual[row][column],
                expected[row][column],
                inputs[row],
            ))
        };
        self.seeds.clone().enumerate().filter_map(difference).collect()
    }
}

conformance! {
    fn give_the_hosts_bits<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (inputs, batches) = (input::inputs(), generated::batches::<A>());
        let reports = in_parallel(&batches, |batch| batch.differences(dev, &inputs)).concat();
        assert!(reports.is_empty(), "on {dev:?}:\n\n{}", reports.join("\n\n"));
        let (count, operations) = (OPERATIONS.len(), OPERATIONS.iter().sum::<usize>());
        println!("{count} programs with {operations} operations agree on {} {}", A::NAME, dev.name());
        Ok(())
    }
}

#[test]
fn are_long_and_depend_on_their_inputs() {
    let count = OPERATIONS.len();
    if count < 50 {
        return note_left_out("the programs are too few to judge the generator by");
    }
    assert!(OPERATIONS.iter().sum::<usize>() >= 50 * count, "{OPERATIONS:?}");
    let (inputs, mut varied) = (input::inputs(), 0);
    for batch in generated::batches::<CpuSerial>() {
        let results = batch.expected(&inputs);
        let distinct =
            |at: usize| HashSet::<u64>::from_iter(results.iter().map(|row| row[at])).len();
        varied += (0..batch.seeds.count()).filter(|&at| distinct(at) > inputs.len() / 8).count();
    }
    assert!(varied * 5 >= count * 4, "only {varied} programs have varied results");
}
