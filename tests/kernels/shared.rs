//! Shared memory.

use crate::{faults::faults, support::refused};
use guanaco::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, align(128))]
struct Aligned {
    tag: u8,
    value: u64,
}

#[kernel]
fn neighbours(t: Thread<1>, sized: Shared<u16, 2>, out: Cells<u64>) {
    let (bytes, aligned): (Shared<u8>, Shared<Aligned>) = (t.shared([3]), t.shared([2]));
    let [me] = t.thread_idx();
    if me < 2 {
        aligned[me].set(Aligned { tag: 0xff, value: 1000 << me });
    }
    sized[[me, 1]].set(100 * (me as u16 + 1));
    bytes[me].set(me as u8 + 1);
    t.sync();
    let next = (me + 1) % 3;
    out[me].set(
        u64::from(bytes[next].get())
            + u64::from(sized[[next, 1]].get())
            + aligned[next % 2].get().value,
    );
}

/// The value that the next thread passed.
#[device]
fn from_next<T: Element>(t: &Thread<1>, value: T) -> T {
    let tile: Shared<T> = t.shared([256]);
    tile[t.thread_rank()].set(value);
    t.sync();
    let next = tile[(t.thread_rank() + 1) % t.block_len()].get();
    t.sync();
    next
}

#[kernel]
fn rotate(t: Thread<1>, out: Cells<u32>) {
    let mut value = t.thread_rank() as u32;
    for _ in 0..1000 {
        value = from_next(&t, value);
    }
    out[t.thread_rank()].set(from_next(&t, value));
}

#[kernel]
fn rotate_two_types(t: Thread<1>, out: Cells<(u8, f32)>) {
    let me = t.thread_rank();
    out[me].set((from_next(&t, me as u8), from_next(&t, me as f32 / 2.0)));
}

/// Each value is read before a barrier, and used after its place has been overwritten.
#[kernel]
fn keep(t: Thread<1>, cells: Cells<u32>, out: Cells<[u32; 4]>) {
    let (me, tile): (_, Shared<u32>) = (t.thread_rank(), t.shared([64]));
    let cell = &cells[t.block_idx()];
    tile[me].set(me as u32);
    t.sync();
    let (own, first, given) = (tile[me].get(), tile[1].get(), cell.get());
    let evens = t.sync_count(me % 2 == 0) as u32;
    tile[me].set(100);
    if me == 0 {
        cell.set(200);
    }
    let all = t.sync_count(true) as u32;
    out[t.global_idx()].set([own, first, given, evens + all]);
}

macro_rules! two_arrays {
    ($name:ident) => {
        #[kernel]
        fn $name(t: Thread<1>, out: Cells<u32>) {
            let (a, b): (Shared<u32>, Shared<u32>) = (t.shared([1]), t.shared([1]));
            a[0].set(1);
            b[0].set(20);
            out[0].set(a[0].get() + b[0].get());
        }
    };
}
two_arrays!(declared_in_a_macro);

#[kernel]
fn sized_by_a_value(t: Thread<1>, len: usize) {
    t.shared::<u32, 1>([len])[0].set(1);
}

#[kernel]
fn past_the_tile(t: Thread<1>) {
    t.shared::<u32, 2>([2, 3])[[1, t.thread_rank()]].set(1);
}

conformance! {
    fn arrays_of_any_alignment_do_not_overlap<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut out = Buffer::zeros(dev, 3)?;
        Queue::blocking(dev)?.launch(WorkDiv::new([2], [3]), neighbours::bind([3, 2], &mut out))?;
        assert_eq!(out.to_vec()?, [2202, 1303, 1101]);
        Ok(())
    }

    fn a_call_site_has_one_array_however_often_it_runs<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut out = Buffer::zeros(dev, 6)?;
        assert_eq!(rotate::bind(&mut out).shared_memory_bytes(dev)?, 1024);
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [6]), rotate::bind(&mut out))?;
        assert_eq!(out.to_vec()?, [5, 0, 1, 2, 3, 4]);
        Ok(())
    }

    fn a_value_outlives_its_place<A: Acc>(dev: &Device<A>) -> Result<()> {
        // Enough threads for the kernel to lose its checks.
        let (mut cells, mut out) = (Buffer::from_slice(dev, &[7; 256])?, Buffer::zeros(dev, 256 * 64)?);
        Queue::blocking(dev)?.launch(WorkDiv::new([256], [64]), keep::bind(&mut cells, &mut out))?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..256 * 64).map(|at| [at % 64, 1, 7, 96])));
        Ok(())
    }

    fn each_call_site_and_type_has_its_own_array<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut pairs, mut sum) = (Queue::blocking(dev)?, Buffer::zeros(dev, 3)?, Buffer::zeros(dev, 1)?);
        queue.launch(WorkDiv::new([1], [3]), rotate_two_types::bind(&mut pairs))?;
        queue.launch(WorkDiv::new([1], [1]), declared_in_a_macro::bind(&mut sum))?;
        assert_eq!((pairs.to_vec()?, sum.to_vec()?), (vec![(1, 0.5), (2, 1.0), (0, 0.0)], vec![21]));
        Ok(())
    }

    fn a_fixed_extent_is_a_constant_and_is_checked<A: Acc>(dev: &Device<A>) -> Result<()> {
        let outcome = Queue::blocking(dev)?.launch(WorkDiv::blocks([1]), sized_by_a_value::bind(4));
        refused(outcome, ErrorKind::Compile, &["not a constant", "`Shared` parameter", file!()]);
        faults(dev, &["index [1, 3] is out of bounds for extent [2, 3]"], |queue| queue.launch(WorkDiv::new([1], [4]), past_the_tile::bind()))
    }
}
