//! A kernel's faults are errors with a place and numbers, and never leave a thread waiting.

use crate::support::refused;
use guanaco::prelude::*;

/// Checks the fault of what `submit` submits, and that the queue then works.
#[track_caller]
pub fn faults<A: Acc>(
    dev: &Device<A>,
    words: &[&str],
    submit: impl FnOnce(&Queue<A, NonBlocking>) -> Result<()>,
) -> Result<()> {
    let queue = Queue::non_blocking(dev)?;
    refused(submit(&queue).and_then(|()| queue.wait()), ErrorKind::KernelFault, words);
    let mut x = Buffer::zeros(dev, 3)?;
    queue.fill(&mut x, 3)?;
    queue.wait()?;
    assert_eq!(x.to_vec()?, [3; 3]);
    Ok(())
}

const GATHER_LINE: u32 = line!() + 3;
#[kernel]
fn gather(to: &mut u32, at: &usize, from: &[u32]) {
    *to = from[*at];
}

#[kernel]
fn peek(out: &mut f32, grid: View<f32, 2>, at: [usize; 2]) {
    *out = grid[at];
}

#[kernel]
fn poke(_: Idx<1>, cells: Cells<u32>, at: usize) {
    cells[at].set(1);
}

#[kernel]
fn divide(a: &i32, b: &i32, takes_remainder: bool) -> i32 {
    if takes_remainder { a % b } else { a / b }
}

#[kernel]
fn complain(x: &f32, how: u32) {
    match how {
        0 => assert!(*x < 1.0),
        1 => assert_eq!(*x, 0.5, "of {how}"),
        2 => panic!("{x:.2} and {:#?}", -7_i8),
        3 => _ = (*x as u32).checked_sub(9).unwrap(),
        _ => _ = &[1, 2, 3][2..how as usize],
    }
}

/// Thread `culprit` reads out of bounds in round `when`, while the others go on to the barriers.
#[kernel]
fn rounds_with_a_fault(t: Thread<1>, x: &[u32], out: Cells<u32>, culprit: usize, when: usize) {
    let tile: Shared<u32> = t.shared([64]);
    let [me] = t.thread_idx();
    for round in 0..x.len() {
        tile[me].set(x[if me == culprit && round == when { 1000 } else { round }]);
        if round % 2 == 0 {
            t.sync();
        }
        t.sync();
    }
    out[me].set(tile[63 - me].get());
}

/// The others would vote for ever for a value that thread 0 faults before it writes.
#[kernel]
fn waits_for_a_thread_that_faults(t: Thread<1>, x: &[u32]) {
    let flag: Shared<u32> = t.shared([1]);
    flag[0].set(0);
    t.sync();
    if t.thread_rank() == 0 {
        flag[0].set(x[5]);
    }
    t.sync();
    while t.sync_or(flag[0].get() == 0) {}
}

/// Whoever takes the lock faults while holding it.
#[kernel]
fn faults_holding_a_lock(t: Thread<1>, lock: Cells<u32>) {
    while lock[0].compare_exchange(0, 1).is_err() {}
    lock[1 + t.block_rank()].set(1);
    lock[0].swap(0);
}

/// A ticket lock, whose holder faults when the log is full.
#[kernel]
fn waits_for_its_ticket(t: Thread<1>, lock: Cells<u32>, log: Cells<u32>, adds: bool) {
    let ticket = lock[0].fetch_add(1);
    while ticket != if adds { lock[1].fetch_add(0) } else { lock[1].get() } {}
    for _ in 0..5000 {
        lock[2].fetch_add(1); // So that another block is waiting by now.
    }
    log[ticket as usize].set(t.block_rank() as u32);
    lock[1].fetch_add(1);
}

conformance! {
    fn an_index_out_of_bounds_names_the_kernel_the_line_and_the_numbers<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (at, from) = (Buffer::from_slice(dev, &[0, 4, 1_000_000_000_007, 2])?, Buffer::zeros(dev, 5)?);
        let (mut to, place) = (Buffer::zeros(dev, 4)?, format!("{}:{GATHER_LINE}:", file!()));
        faults(dev, &["`gather`", &place, "the len is 5 but the index is 1000000000007"], |queue| queue.for_each(gather::bind(&mut to, &at, &from)))?;
        refused(to.to_vec(), ErrorKind::KernelFault, &["`gather`"]);

        // A slice's bounds are its own, not its buffer's.
        let (grid, mut out) = (Buffer::zeros(dev, [9, 9])?, Buffer::zeros(dev, 1)?);
        let corner = grid.slice([0..3, 0..4])?;
        faults(dev, &[file!(), "index [1, 4] is out of bounds for extent [3, 4]"], |queue| queue.for_each(peek::bind(&mut out, &corner, [1, 4])))?;
        let mut cells = Buffer::zeros(dev, 8)?;
        let wrapped = usize::MAX.to_string();
        faults(dev, &[&wrapped, "extent [4]"], |queue| queue.for_each(poke::bind(&mut cells.slice_mut(2..6)?, usize::MAX).over(100_000)))
    }

    fn a_bad_division_is_a_fault<A: Acc>(dev: &Device<A>) -> Result<()> {
        for (a, b, takes_remainder, why) in [(1, 0, false, "divide by zero"), (1, 0, true, "divisor of zero"), (i32::MIN, -1, false, "overflow"), (i32::MIN, -1, true, "overflow")] {
            let (a, b) = (Buffer::from_slice(dev, &[8, a])?, Buffer::from_slice(dev, &[2, b])?);
            faults(dev, &["`divide`", why], |queue| queue.reduce(op::Sum, divide::bind(&a, &b, takes_remainder)).map(drop))?;
        }
        Ok(())
    }

    fn a_panic_has_its_message<A: Acc>(dev: &Device<A>) -> Result<()> {
        let x = Buffer::from_slice(dev, &[2.5])?;
        let messages = ["assertion failed: *x < 1.0", "failed: of 1\n  left: 2.5\n right: 0.5", "2.50 and -7", "`None` value", "4 out of range for slice of length 3"];
        for (how, message) in (0..).zip(messages) {
            faults(dev, &["`complain`", file!(), message], |queue| queue.for_each(complain::bind(&x, how)))?;
        }
        Ok(())
    }

    fn a_fault_leaves_no_barrier_waiting<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (x, work) = (Buffer::from_slice(dev, &[5, 6, 7])?, WorkDiv::new([3], [64]));
        for (culprit, when) in [(0, 0), (63, 1), (33, 2)] {
            let mut out = Buffer::zeros(dev, 64)?;
            faults(dev, &["the index is 1000"], |queue| queue.launch(work, rounds_with_a_fault::bind(&x, &mut out, culprit, when)))?;
        }
        let mut out = Buffer::zeros(dev, 64)?;
        Queue::blocking(dev)?.launch(work, rounds_with_a_fault::bind(&x, &mut out, 64, 0))?;
        assert_eq!(out.to_vec()?, [7; 64]);
        Ok(())
    }

    fn a_fault_leaves_no_loop_spinning<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::zeros(dev, 1)?;
        faults(dev, &["the index is 5"], |queue| queue.launch(WorkDiv::new([1], [96]), waits_for_a_thread_that_faults::bind(&x)))?;
        faults(dev, &["extent [1]"], |queue| queue.launch(WorkDiv::new([8], [1]), faults_holding_a_lock::bind(&mut x)))
    }

    fn a_fault_leaves_no_ticket_lock_spinning<A: Acc>(dev: &Device<A>) -> Result<()> {
        for adds in [false, true] {
            let (mut lock, mut log) = (Buffer::zeros(dev, 3)?, Buffer::zeros(dev, 40)?);
            faults(dev, &["extent [40]"], |queue| queue.launch(WorkDiv::new([64], [1]), waits_for_its_ticket::bind(&mut lock, &mut log, adds)))?;
        }
        Ok(())
    }
}
