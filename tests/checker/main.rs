//! What `CpuChecked` reports, and what it must not.

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod barriers;
mod races;
mod second_run;
mod signals;
mod unwritten;

use guanaco::prelude::*;

type Numbers = Buffer<u32, CpuChecked>;

/// A blocking queue, and `len` zeros on its device.
fn setting(len: usize) -> Result<(Queue<CpuChecked, Blocking>, Numbers)> {
    let dev = Platform::<CpuChecked>::new()?.device(0)?;
    Ok((Queue::blocking(&dev)?, Buffer::zeros(&dev, len)?))
}

/// Checks a report for each of `words`. There, `@name` stands for the place of the line of this
/// test's file that ends in `// name`.
#[track_caller]
fn reports(outcome: Result<()>, words: &[&str]) {
    let file = std::panic::Location::caller().file();
    let source = std::fs::read_to_string(file).unwrap();
    let resolve = |text: &&str| {
        let Some((before, name)) = text.split_once('@') else { return text.to_string() };
        let line = source.lines().position(|line| line.ends_with(&format!("// {name}")));
        format!("{before}{file}:{}", line.expect("a line has the name") + 1)
    };
    let words = Vec::from_iter(words.iter().map(resolve));
    let words = Vec::from_iter(words.iter().map(String::as_str));
    support::refused(outcome, ErrorKind::KernelFault, &words);
}

#[test]
fn for_each_device_visits_it_only_when_named() -> Result<()> {
    fn tag<A: Acc>(_: &Device<A>) -> &'static str {
        A::NAME
    }
    let visited = |list: &str| {
        let mut tags = Vec::new();
        let outcome = for_each_device!(in list, |dev| {
            tags.push(tag(&dev));
            Ok(())
        });
        outcome.map(|()| tags)
    };
    assert!(!visited("")?.contains(&"cpu-checked"));
    assert_eq!(visited("cpu-checked")?, ["cpu-checked"]);
    assert_eq!(visited("cpu-checked:0,cpu-serial")?, ["cpu-serial", "cpu-checked"]);
    Ok(())
}

#[test]
fn a_plain_fault_names_its_thread() -> Result<()> {
    #[kernel]
    fn overrun(t: Thread<2>, x: Cells<u32>) {
        x[t.block_rank() * t.block_len() + t.thread_rank()].set(1); // overrun
    }
    let (queue, mut x) = setting(10)?;
    let outcome = queue.launch(WorkDiv::new([1, 2], [2, 3]), overrun::bind(&mut x));
    reports(outcome, &["at @overrun", "index [10]", "thread [1, 1] of block [0, 1]"]);
    Ok(())
}

#[test]
fn a_report_poisons_and_the_queue_goes_on() -> Result<()> {
    #[kernel]
    fn count(x: Cells<u32>) {
        x[0].set(x[0].get() + 1);
    }
    let (queue, mut x) = setting(1)?;
    reports(queue.for_each(count::bind(&mut x).over(2)), &["kernel `count`", "race"]);
    reports(x.to_vec().map(drop), &["race"]);
    queue.fill(&mut x, 4)?;
    // Each launch starts with no history.
    (0..3).try_for_each(|_| queue.for_each(count::bind(&mut x).over(1)))?;
    assert_eq!(x.to_vec()?, [7]);
    Ok(())
}
