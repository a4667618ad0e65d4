//! What the source asks of a driver.

use super::{compile, compile_for, count, cuda, opencl, program};
use crate::{
    compiler::{
        FlatBlock, Proved, Source, Specialisation, Target, Variant,
        target::{Shuffles, SubGroups},
    },
    kernel::Kernel,
    prelude::*,
};

fn with_sub_groups<K: Kernel>(block: [usize; 3]) -> Source {
    let mut target = Target { warp_size: 16, ..opencl() };
    target.features.sub_groups = Some(SubGroups {
        shuffles: Shuffles::Intel,
        takes_required_size: true,
        ..SubGroups::default()
    });
    let specialisation = Specialisation { block: Some(block), ..Specialisation::plain(target) };
    compile::<K>(Variant { proved: Proved::nothing(program::<K>()).unwrap(), specialisation }).0
}

#[kernel]
fn numbers_its_lanes(t: Thread<2>, out: Cells<usize>) {
    t.sync();
    out[t.thread_rank()].set(t.lane());
}

#[kernel]
fn sums_its_block(t: Thread<2>, out: Cells<u32>) {
    out[t.thread_rank()].set(t.block_reduce(t.thread_rank() as u32, |a, b| a + b));
}

#[test]
fn only_a_warp_operation_requires_a_size_of_sub_groups() {
    let summed = with_sub_groups::<sums_its_block>([1, 3, 25]);
    assert_eq!(summed.flat_block, Some(FlatBlock { threads: 75, warp_size: 16 }));
    for words in ["reqd_work_group_size(75, 1, 1)", "reqd_sub_group_size(16)", "group_shuffle("] {
        assert!(summed.text.contains(words), "{words} is not in {}", summed.text);
    }
    let lone = with_sub_groups::<sums_its_block>([1; 3]);
    for source in [with_sub_groups::<numbers_its_lanes>([1, 3, 25]), lone] {
        assert_eq!((source.flat_block, count(&source.text, "sub_group")), (None, 0));
    }
}

#[kernel]
fn sums_with_its_lanes(t: Thread<2>, out: Cells<usize>) {
    out[t.thread_rank()].set(t.block_reduce(1, |a, b| a + b + t.lane()));
}

#[test]
fn a_collective_is_no_use_of_warps_but_its_function_may_be() {
    assert!(program::<numbers_its_lanes>().uses_warps && !program::<sums_its_block>().uses_warps);
    assert!(program::<sums_with_its_lanes>().uses_warps);
}

const fn multiples<const N: usize>(of: u64) -> [u64; N] {
    let (mut all, mut i) = ([0; N], 0);
    while i < N {
        (all[i], i) = (of * i as u64, i + 1);
    }
    all
}

static FIRST: [u64; 5000] = multiples(3);
static SECOND: [u64; 4000] = multiples(5);

#[kernel]
fn looks_up(x: &mut u64) {
    *x = FIRST[*x as usize] + SECOND[*x as usize];
}

#[test]
fn tables_past_constant_memory_are_in_a_buffer() {
    let parts = |target| {
        let source = compile_for::<looks_up>(target).0;
        (count(&source.text, "TABLE u64"), source.tables.len())
    };
    assert_eq!([cuda(), opencl()].map(parts), [(2, 0), (1, 32_000)]);
}
