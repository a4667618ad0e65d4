//! How far a producer gets ahead of its device.

use crate::{kernels::add, queues::shut, support};
use guanaco::{Trigger, prelude::*};

/// It takes longer to run than to submit.
#[kernel]
fn slow_step(to: &mut u32, from: &u32, rounds: u32) {
    *to = (0..rounds).fold(*from, |x, round| x.wrapping_mul(1_664_525).wrapping_add(round));
}

conformance! {
    fn queues_that_feed_each_other_hold_their_producer_back<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (a, b) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?);
        let (mut x, mut y, mut early) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?, None);
        for round in 0..3200 {
            a.for_each(slow_step::bind(&mut y, &x, 1000))?;
            b.for_each(slow_step::bind(&mut x, &y, 1000))?;
            if round == 1000 {
                early = Some(b.event()?);
            }
        }
        assert!(early.unwrap().is_complete()?);
        b.wait()
    }

    fn a_queue_for_each_command_holds_its_producer_back<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (dev, mut early) = (&support::private_device(dev)?, None);
        let (mut x, mut y) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
        for round in 0..800 {
            let queue = Queue::non_blocking(dev)?;
            queue.for_each(slow_step::bind(&mut y, &x, 10_000))?;
            std::mem::swap(&mut x, &mut y);
            if round == 200 {
                early = Some(queue.event()?);
            }
        }
        assert!(early.unwrap().is_complete()?);
        dev.wait()
    }

    fn no_producer_waits_behind_another_queues_gate<A: Acc>(dev: &Device<A>) -> Result<()> {
        let [first, second, third] = [(); 3].map(|()| Queue::non_blocking(dev).unwrap());
        let [mut x, mut y, mut z] = [(); 3].map(|()| Buffer::<u32, A>::zeros(dev, 1).unwrap());
        let mut submit = || {
            first.fill(&mut x, 1)?;
            second.copy(&mut y, &x)?;
            (0..1100).try_for_each(|_| third.for_each(add::bind(&mut z, &y)))
        };
        let gate = shut(&first)?;
        submit()?;
        drop(gate);
        let go = Trigger::new();
        first.wait_for(&go.event())?;
        submit()?;
        go.fire();
        z.to_vec().map(|z| assert_eq!(z, [2200]))
    }

    fn a_writer_follows_the_readers_of_many_queues<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (go, mut x) = (Trigger::new(), Buffer::from_slice(dev, &[7_u32])?);
        let queues = (0..40).map(|_| Queue::non_blocking(dev)).collect::<Result<Vec<_>>>()?;
        let mut totals = (0..40).map(|_| Buffer::zeros(dev, 1)).collect::<Result<Vec<_>>>()?;
        // Each reads twice, and not in the order in which they were made.
        for at in (0..80).map(|turn| turn * 17 % 40) {
            if at % 3 == 0 {
                queues[at].wait_for(&go.event())?;
            }
            queues[at].for_each(add::bind(&mut totals[at], &x))?;
        }
        queues[1].fill(&mut x, 0)?;
        go.fire();
        assert!(totals.iter().all(|total| total.to_vec().unwrap() == [14]));
        Ok(())
    }
}
