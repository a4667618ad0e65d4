//! Barriers, fences, and the proof that all threads reach them.

use crate::support::refused;
use guanaco::prelude::*;

#[kernel]
fn add_right_neighbours(t: Thread<1>, out: Cells<u32>, first: bool, second: bool) {
    let (tile, [me]): (Shared<u32>, _) = (t.shared([8]), t.thread_idx());
    tile[me].set(me as u32);
    t.sync();
    for _ in 0..2 {
        for _ in 0..3 {
            let sum = tile[me].get() + tile[(me + 1) % 8].get();
            if first {
                t.sync();
            }
            tile[me].set(sum);
            if second {
                t.sync();
            }
        }
    }
    out[me].set(tile[me].get());
}

/// The threads part at the second `continue`, but agree on the round wherever they do.
#[kernel]
fn part_and_agree(t: Thread<1>, out: Cells<u32>, skipped: u32, rounds: u32) {
    let (me, mut round, mut sum) = (t.thread_rank(), 0, 0);
    while round < rounds {
        if round == skipped {
            round += 2;
            continue;
        }
        round += 1;
        let count = t.sync_count(me as u32 >= round) as u32;
        if me % 2 == 1 {
            continue;
        }
        sum += count;
    }
    out[me].set(sum);
}

#[kernel]
fn votes(t: Thread<2>, out: Cells<[u32; 5]>) {
    let me = t.thread_rank();
    let counts = [t.sync_count(me.is_multiple_of(3)) as u32, t.sync_count(false) as u32];
    let flags = [t.sync_and(me < 1000), t.sync_and(me > 0), t.sync_or(me + 1 == t.block_len())]
        .map(u32::from);
    out[me].set([counts[0], counts[1], flags[0], flags[1], flags[2]]);
}

/// Sorts by swapping neighbours until a vote finds nothing left to swap.
#[kernel]
fn sort(t: Thread<1>, keys: Cells<i32>) {
    let pair = |parity: usize| {
        let at = 2 * t.thread_rank() + parity;
        let is_unordered = at + 1 < keys.len() && keys[at].get() > keys[at + 1].get();
        if is_unordered {
            keys[at].set(keys[at + 1].swap(keys[at].get()));
        }
        is_unordered
    };
    loop {
        let changed = pair(0);
        t.sync();
        let changed = pair(1) | changed;
        if !t.sync_or(changed) {
            break;
        }
    }
}

#[device]
trait Fold: Element {
    fn of_two(self, a: u32, b: u32) -> u32;

    fn of_block(self, t: Thread<1>, tile: Shared<u32>, value: u32) -> u32 {
        let me = t.thread_rank();
        tile[me].set(value);
        for stride in (0..t.block_len().next_power_of_two().ilog2()).rev().map(|level| 1 << level) {
            t.sync();
            if me < stride && me + stride < t.block_len() {
                tile[me].set(self.of_two(tile[me].get(), tile[me + stride].get()));
            }
        }
        t.sync();
        tile[0].get()
    }
}

#[derive(Clone, Copy, Element)]
struct Plus;

#[device]
impl Fold for Plus {
    fn of_two(self, a: u32, b: u32) -> u32 {
        a + b
    }
}

/// Blocks that `active` rules out leave before the barriers, and the last block to finish adds up.
#[kernel]
fn grand_total<F: Fold>(
    t: Thread<1>,
    fold: F,
    tile: Shared<u32>,
    active: &[u8],
    sums: Cells<u32>,
    finished: Cells<u32>,
) {
    let [block] = t.block_idx();
    if active[block] == 0 {
        return;
    }
    let sum = fold.of_block(t, tile, t.thread_rank() as u32 + 1);
    if t.thread_rank() > 0 {
        return;
    }
    sums[block].set(sum);
    t.fence_block();
    t.fence_device();
    if finished[0].fetch_add(1) as usize + 1 == active.iter().filter(|&&flag| flag != 0).count() {
        t.fence_device();
        finished[1].set((0..active.len()).map(|block| sums[block].get()).sum());
    }
}

#[kernel]
fn divergent<const HOW: u8>(t: Thread<1>, cells: Cells<u32>) {
    let me = t.thread_rank();
    match HOW {
        0 if me == 0 => t.sync(),
        1 => {
            if me >= cells.len() {
                return;
            }
            t.sync();
        }
        2 => {
            for _ in 0..me {
                t.sync();
            }
        }
        3 if cells[0].get() == 0 => t.sync(),
        4 => {
            let mut is_first = false;
            loop {
                if is_first {
                    break;
                }
                t.sync();
                is_first = me == 0;
            }
        }
        5 if t.warp_idx() == 0 => t.sync(),
        6 if t.lane() == 0 => _ = t.sync_count(true),
        7 if me.is_multiple_of(2) => cells[0].set(t.shuffle(1, 0)),
        8 => (0..2).for_each(|_| t.sync()),
        _ => {}
    }
}

conformance! {
    fn barriers_stand_in_nested_loops_and_branches<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut out = Buffer::zeros(dev, 8)?;
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [8]), add_right_neighbours::bind(&mut out, true, true))?;
        assert_eq!(out.to_vec()?, [192, 256, 312, 328, 272, 176, 120, 136]);
        Ok(())
    }

    fn a_barrier_counts_votes<A: Acc>(dev: &Device<A>) -> Result<()> {
        for (threads, len) in [([1, 1], 1), ([5, 10], 50)] {
            let mut out = Buffer::zeros(dev, len)?;
            Queue::blocking(dev)?.launch(WorkDiv::new([2, 1], threads), votes::bind(&mut out))?;
            assert_eq!(out.to_vec()?, vec![[len.div_ceil(3) as u32, 0, 1, 0, 1]; len]);
        }
        Ok(())
    }

    fn a_vote_can_end_a_loop_of_barriers<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut keys = Buffer::from_slice(dev, &Vec::from_iter((0..101).map(|i| i * 37 % 101)))?;
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [51]), sort::bind(&mut keys))?;
        assert_eq!(keys.to_vec()?, Vec::from_iter(0..101));
        Ok(())
    }

    fn a_method_can_wait_at_any_block_size<A: Acc>(dev: &Device<A>) -> Result<()> {
        let active = Buffer::from_slice(dev, &[1, 0, 1, 1, 0])?;
        for threads in [1, 48, 1024] {
            let (mut sums, mut finished) = (Buffer::zeros(dev, 5)?, Buffer::zeros(dev, 2)?);
            Queue::blocking(dev)?.launch(WorkDiv::new([5], [threads]), grand_total::bind(Plus, threads, &active, &mut sums, &mut finished))?;
            let sum = (threads * (threads + 1) / 2) as u32;
            assert_eq!((sums.to_vec()?, finished.to_vec()?), (vec![sum, 0, sum, sum, 0], vec![3, 3 * sum]));
        }
        Ok(())
    }

    fn a_counter_stays_uniform_where_threads_part<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut out) = (Queue::blocking(dev)?, Buffer::zeros(dev, 8)?);
        queue.launch(WorkDiv::new([1], [8]), part_and_agree::bind(&mut out, 1, 5))?;
        assert_eq!(out.to_vec()?, [14, 0].repeat(4));
        Ok(())
    }

    fn what_is_not_proved_uniform_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, work, mut cells) = (Queue::blocking(dev)?, WorkDiv::new([1], [4]), Buffer::zeros(dev, 4)?);
        macro_rules! refuses {
            ($($how:literal)* => $words:expr) => {
                $(refused(queue.launch(work, divergent::<$how>::bind(&mut cells)), ErrorKind::Compile, &["`divergent`", file!(), $words]);)*
            };
        }
        // `CpuChecked` runs these, to name the threads.
        if A::NAME != guanaco::CpuChecked::NAME {
            refuses!(0 1 2 3 4 5 6 => "only some threads of a block");
            refuses!(7 => "only some threads of a warp");
        }
        refuses!(8 => "through a closure");
        queue.launch(work, divergent::<9>::bind(&mut cells))
    }
}
