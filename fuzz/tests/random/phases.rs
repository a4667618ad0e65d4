//! Runs the build script's block kernels on each device, and as rustc compiled them.

/// The [`Subject`] of a generated kernel.
macro_rules! subject {
    ($seed:literal, $kernel:ident) => {
        Subject {
            seed: $seed,
            submit: |queue, work, out, choices, table| {
                queue.launch(work, $kernel::bind(THREADS, out, choices, table))
            },
        }
    };
}

#[allow(warnings, clippy::all, reason = "it is random")]
mod generated {
    use super::{Subject, THREADS};
    use guanaco::prelude::*;

    include!(concat!(env!("OUT_DIR"), "/phases.rs"));
}

use crate::{LARGE_LAUNCH, in_parallel, item};
use fastrand::Rng;
use guanaco::prelude::*;

const SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/phases.rs"));
/// More than a warp.
const THREADS: usize = 40;

type Words<A> = Buffer<u32, A>;
type Submit<A> = fn(&Queue<A>, WorkDiv<1>, &mut Words<A>, &Words<A>, &Words<A>) -> Result<()>;

struct Subject<A: Acc> {
    seed: u64,
    submit: Submit<A>,
}

impl<A: Acc> Subject<A> {
    /// `None` if it faults. There is a block for each of `choices`, which steers it.
    fn run(&self, dev: &Device<A>, choices: &[u32], table: usize) -> Result<Option<Vec<u32>>> {
        let (queue, work) = (Queue::non_blocking(dev)?, WorkDiv::new([choices.len()], [THREADS]));
        let table = Buffer::from_slice(dev, &Vec::from_iter(0..table as u32))?;
        let mut out = Buffer::zeros(dev, choices.len() * THREADS)?;
        (self.submit)(&queue, work, &mut out, &Buffer::from_slice(dev, choices)?, &table)?;
        match queue.wait() {
            Err(error) if error.to_string().contains("index out of bounds") => Ok(None),
            outcome => outcome.and_then(|()| out.to_vec()).map(Some),
        }
    }
}

conformance! {
    fn give_the_hosts_values_and_faults<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (host, mut rng) = (Platform::<CpuSerial>::new()?.device(0)?, Rng::with_seed(0));
        let choices = Vec::from_iter((0..LARGE_LAUNCH.div_ceil(THREADS)).map(|_| rng.u32(..)));
        // The large launch loses its checks. In those of one block, only the last thread can fault.
        let mut cases = vec![(&choices[..64], THREADS + 1)];
        cases.extend((A::NAME != CpuChecked::NAME).then_some((&choices[..], THREADS + 1)));
        cases.extend(choices.chunks(1).take(16).map(|choice| (choice, THREADS)));
        let subjects = Vec::from_iter(generated::subjects::<A>().into_iter().zip(generated::subjects()));
        let reports = in_parallel(&subjects, |(subject, original)| {
            cases.iter().find_map(|&(choices, table)| {
                let expected = original.run(&host, choices, table).expect("the host runs it");
                let difference = match (subject.run(dev, choices, table), expected) {
                    (Err(error), _) => error.to_string(),
                    (Ok(Some(actual)), Some(expected)) => {
                        let at = actual.iter().zip(&expected).position(|(a, b)| a != b)?;
                        format!("out[{at}] is {}, not {}", actual[at], expected[at])
                    }
                    (Ok(None), None) => return None,
                    (Ok(_), _) => "only one of the two faults".into(),
                };
                let (seed, blocks) = (subject.seed, choices.len());
                let source = item(SOURCE, &format!("phases_{seed}"));
                Some(format!("seed {seed} differs in {blocks} blocks: {difference}\n{source}"))
            })
        });
        let reports = Vec::from_iter(reports.into_iter().flatten());
        assert!(reports.is_empty(), "on {dev:?}:\n\n{}", reports.join("\n\n"));
        println!("{} kernels with barriers agree on {} {}", subjects.len(), A::NAME, dev.name());
        Ok(())
    }
}
