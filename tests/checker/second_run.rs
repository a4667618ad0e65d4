//! The run of what rustc compiled accuses no kernel whose result may differ, and leaves no trace.

use crate::{setting, support};
use guanaco::prelude::*;

#[kernel]
fn by_warp_width(t: Thread, x: Cells<u32>) {
    x[t.thread_rank()].set(t.warp_size() as u32);
}

/// The interpreter takes turns in loops, and a CPU only at barriers.
#[kernel]
fn by_order_of_threads(t: Thread, x: Cells<u32>) {
    for _ in 0..1000 {
        x[1 + t.thread_rank()].set(x[0].fetch_add(1));
    }
}

#[kernel]
fn by_order_of_updates(t: Thread, x: Cells<u32>) {
    for round in 0..1000 {
        _ = if t.thread_rank() == 0 { x[0].fetch_add(3) } else { x[0].fetch_xor(round) };
    }
}

#[kernel]
fn by_overflow(x: &mut u32) {
    *x = (*x - 1) * 3 + (*x + 2).pow(40);
}

#[kernel]
#[allow(clippy::eq_op, clippy::zero_divided_by_zero)]
fn by_bits_of_nan(x: &mut u32) {
    let zero = *x as f32;
    *x = (zero / zero).to_bits() ^ (-zero).min(zero).to_bits() ^ (0.0_f32 / 0.0).to_bits();
}

#[kernel]
fn by_ties(x: &mut u32) {
    let mut pairs: [(u32, u32); 50] =
        std::array::from_fn(|at| ((at as u32 * 7 + *x) % 3, at as u32));
    pairs.sort_unstable_by_key(|pair| pair.0);
    *x = pairs.iter().fold(0, |hash, pair| hash.wrapping_mul(31) ^ pair.1);
}

#[test]
fn a_result_that_the_manual_leaves_open_is_no_defect() -> Result<()> {
    let (queue, mut x) = setting(4)?;
    queue.for_each(by_bits_of_nan::bind(&mut x))?;
    queue.fill(&mut x, 0)?;
    queue.for_each(by_overflow::bind(&mut x))?;
    assert_eq!(x.to_vec()?, [-3_i32 as u32; 4]);
    queue.fill(&mut x, 0)?;
    queue.for_each(by_ties::bind(&mut x))?;
    queue.launch(WorkDiv::new([1], [3]), by_order_of_threads::bind(&mut x))?;
    queue.launch(WorkDiv::new([1], [3]), by_order_of_updates::bind(&mut x))?;
    queue.launch(WorkDiv::new([1], [4]), by_warp_width::bind(&mut x))?;
    assert_eq!(x.to_vec()?, [32; 4]);
    Ok(())
}

#[kernel]
fn count_aloud(x: &mut u32) {
    println!("<counted>");
    *x += 1;
}

#[test]
fn it_prints_nothing_and_changes_nothing() -> Result<()> {
    if support::is_child() {
        let (queue, mut x) = setting(2)?;
        queue.for_each(count_aloud::bind(&mut x))?;
        assert_eq!(x.to_vec()?, [1, 1]);
        return queue.for_each(by_overflow::bind(&mut x));
    }
    let output =
        support::passes(&mut support::child("second_run::it_prints_nothing_and_changes_nothing"));
    assert_eq!(String::from_utf8_lossy(&output.stdout).matches("<counted>").count(), 2);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    Ok(())
}
