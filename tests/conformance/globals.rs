//! Statics that live on devices.

use crate::{
    kernels::add,
    queues::shut,
    support::{self, refused},
};
use guanaco::{DeviceConstant, DeviceGlobal, device_global, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Line {
    is_used: u8,
    slope: f32,
}

device_global! {
    pub static TABLE: DeviceGlobal<u32, 4> = [1, 2, 3, 4];
    static BINS: DeviceGlobal<u32, 3>;
    pub static LINES: DeviceConstant<Line, 2> =
        [Line { is_used: 0, slope: 9.0 }, Line { is_used: 1, slope: 0.5 }];
}

#[kernel]
fn bump(Idx([_]): Idx<1>, index: usize, by: u32) {
    TABLE[index].set(TABLE[index].get() + by);
}

#[kernel]
fn entry(Idx([i]): Idx<1>) -> u32 {
    TABLE[i % TABLE.len()].get()
}

#[kernel]
fn look_up_into(out: &mut u32) {
    *out = TABLE[0].get();
}

#[device]
fn tally(bins: Cells<u32>, bin: usize) {
    bins[bin].fetch_add(1);
}

#[kernel]
fn count(t: Thread<1>, is_table: bool) {
    let bins = if is_table { TABLE.cells() } else { BINS.cells() };
    t.sync();
    tally(bins, t.thread_rank() % 3);
}

#[kernel]
fn scale(x: &mut f32) {
    for line in 0..LINES.view().len() {
        if LINES[line].is_used != 0 {
            *x *= LINES[line].slope;
        }
    }
}

#[test]
#[should_panic(expected = "call `TABLE.on(&device)`")]
fn the_host_has_no_instance_of_its_own() {
    entry(Idx([0]));
}

conformance! {
    fn each_device_has_one_instance_for_all_kernels<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (own, other) = (support::private_device(dev)?, support::private_device(dev)?);
        let (first, second) = (Queue::non_blocking(&own)?, Queue::non_blocking(&own)?);
        TABLE.on(&own)?.slice_mut(2..3)?.write(&[30])?;
        let open = shut(&first)?;
        first.for_each(bump::bind(0, 10).over(1))?;
        let mut total = Buffer::zeros(&own, 1)?;
        second.reduce_into(op::Sum, &mut total, entry::bind().over(4))?;
        assert!(!second.is_empty()?);
        drop(open);
        assert_eq!((total.to_vec()?, TABLE.on(&own)?.to_vec()?), (vec![47], vec![11, 2, 30, 4]));
        assert_eq!(Queue::blocking(&other)?.reduce(op::Sum, entry::bind().over(400_000))?, 1_000_000);
        assert_eq!(TABLE.on(&other)?.to_vec()?, [1, 2, 3, 4]);
        Ok(())
    }

    fn blocks_and_graphs_use_globals_which_start_as_zeros<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, work) = (Queue::non_blocking(dev)?, WorkDiv::new([50], [4]));
        let graph = Graph::record(dev, |recorder| recorder.launch(work, count::bind(false)))?;
        queue.replay(&graph)?;
        queue.replay(&graph)?;
        queue.launch(work, count::bind(true))?;
        assert_eq!(BINS.on(dev)?.to_vec()?, [200, 100, 100]);
        assert_eq!(TABLE.on(dev)?.to_vec()?, [101, 52, 53, 4]);
        Ok(())
    }

    fn the_host_changes_constant_memory_between_launches<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[8.0; 70])?);
        queue.for_each(scale::bind(&mut x))?;
        queue.fill(&mut *LINES.on(dev)?, Line { is_used: 1, slope: 3.0 })?;
        let lines = LINES.on(dev)?;
        let _only_read = lines.map()?;
        queue.for_each(scale::bind(&mut x))?;
        assert_eq!(x.to_vec()?, [36.0; 70]);
        Ok(())
    }

    fn a_fault_poisons_a_global_until_it_is_replaced<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, fault) = (Queue::blocking(dev)?, ErrorKind::KernelFault);
        refused(queue.for_each(bump::bind(77, 1).over(1)), fault, &["globals.rs", "[77]", "[4]"]);
        refused(queue.reduce(op::Sum, entry::bind().over(4)), fault, &["bump"]);
        TABLE.on(dev)?.write(&[5; 4])?;
        assert_eq!(queue.reduce(op::Sum, entry::bind().over(4))?, 20);
        Ok(())
    }

    fn two_handles_of_a_global_never_alias_in_a_command<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, mut a, b) = (Queue::blocking(dev)?, TABLE.on(dev)?, TABLE.on(dev)?);
        refused(queue.for_each(add::bind(&mut a, &b)), ErrorKind::InvalidArgument, &["`TABLE`"]);
        refused(queue.for_each(look_up_into::bind(&mut a)), ErrorKind::InvalidArgument, &["`TABLE`"]);
        let guard = a.map_mut()?;
        refused(b.map(), ErrorKind::Busy, &["mapped"]);
        refused(queue.for_each(bump::bind(0, 1).over(1)), ErrorKind::Busy, &["mapped"]);
        drop(guard);
        queue.copy(&mut a.slice_mut(1..)?, &b.slice(..3)?)?;
        assert_eq!(b.to_vec()?, [1, 1, 2, 3]);
        Ok(())
    }
}
