//! The library's own kernels.

use super::{Check, LEN, random, same};
use anyhow::{Context, Result};
use guanaco::prelude::*;

pub const CHECKS: &[Check] = &[
    Check { name: "reduce", run: reduce },
    Check { name: "scan", run: scan },
    Check { name: "sort", run: sort },
    Check { name: "select", run: select },
    Check { name: "histogram", run: histogram },
];

/// The order in which every device adds.
fn pairwise_sum(terms: &[f32]) -> f32 {
    match terms {
        [term] => *term,
        _ => {
            let (first, second) = terms.split_at(terms.len().next_power_of_two() / 2);
            pairwise_sum(first) + pairwise_sum(second)
        }
    }
}

fn reduce(queue: &Queue<AnyAcc>) -> Result<()> {
    for len in [99, 420_006] {
        let host = Vec::from_iter(random(12, len).into_iter().map(|bits| bits as f32));
        let sum = queue.reduce(op::Sum, &Buffer::from_slice(&queue.device(), &host)?)?;
        same(&[sum], [pairwise_sum(&host)]).with_context(|| format!("the sum of {len}"))?;
    }
    Ok(())
}

fn scan(queue: &Queue<AnyAcc>) -> Result<()> {
    let host = random(13, LEN);
    let mut x = Buffer::from_slice(&queue.device(), &host)?;
    queue.inclusive_scan_in_place(op::Sum, &mut x)?;
    let totals = host.iter().scan(0_u32, |total, x| {
        *total = total.wrapping_add(*x);
        Some(*total)
    });
    same(&x.to_vec()?, totals)
}

/// Many keys are equal, and their values show that the sort is stable.
fn sort(queue: &Queue<AnyAcc>) -> Result<()> {
    let host = Vec::from_iter(random(14, LEN).into_iter().map(|bits| bits as i16));
    let mut expected = Vec::from_iter(0..LEN as u32);
    let mut keys = Buffer::from_slice(&queue.device(), &host)?;
    let mut order = Buffer::from_slice(&queue.device(), &expected)?;
    queue.sort_pairs(&mut keys, &mut order)?;
    expected.sort_by_key(|at| host[*at as usize]);
    same(&order.to_vec()?, expected)
}

fn select(queue: &Queue<AnyAcc>) -> Result<()> {
    let host = Vec::from_iter(random(15, LEN).into_iter().map(|bits| bits % 3 * bits));
    let x = Buffer::from_slice(&queue.device(), &host)?;
    let mut kept = Buffer::zeros(&queue.device(), LEN)?;
    let count = queue.select(&mut kept, &x, &x)?;
    same(&kept.slice(..count)?.to_vec()?, host.into_iter().filter(|x| *x != 0))
}

fn histogram(queue: &Queue<AnyAcc>) -> Result<()> {
    let host = Vec::from_iter(random(16, LEN).into_iter().map(|bits| (bits % 1000) as f32));
    let samples = Buffer::from_slice(&queue.device(), &host)?;
    let mut counts = Buffer::<u32, _>::zeros(&queue.device(), 100)?;
    queue.histogram(&mut counts, &samples, 0.0..1000.0)?;
    let mut expected = [0; 100];
    host.iter().for_each(|sample| expected[*sample as usize / 10] += 1);
    same(&counts.to_vec()?, expected)
}
