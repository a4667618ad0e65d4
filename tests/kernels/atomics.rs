//! Atomics on `Cells` and `Shared`.

use guanaco::{Atomic, prelude::*};

#[kernel]
fn add<T: Atomic>(_: Idx<1>, total: Cells<T>, amount: T) {
    total[0].fetch_add(amount);
}

/// The same steps on either kind of cell. They put each old value, and the last one, in `$out`.
macro_rules! script {
    ($name:ident: $($bound:ident)*, |$cell:ident, $x:ident| $($step:expr),*) => {
        #[kernel]
        fn $name<T: Atomic $(+ $bound)*>(t: Thread<1>, global: Cells<T>, $x: [T; 4], out: Cells<T, 2>) {
            let shared: Shared<T> = t.shared([1]);
            shared[0].set(global[0].get());
            let in_global = { let $cell = &global[0]; [$($step,)* $cell.get()] };
            let in_shared = { let $cell = &shared[0]; [$($step,)* $cell.get()] };
            for step in 0..in_global.len() {
                out[[0, step]].set(in_global[step]);
                out[[1, step]].set(in_shared[step]);
            }
        }
    };
}

script!(arithmetic: , |cell, x|
    cell.fetch_max(x[0]), cell.fetch_max(x[1]), cell.fetch_min(x[2]), cell.fetch_min(x[1]), cell.fetch_add(x[3]), cell.fetch_sub(x[0]), cell.swap(x[1]),
    cell.compare_exchange(x[0], x[2]).err().unwrap(), cell.compare_exchange(x[1], x[3]).unwrap(), cell.update(|old| old * old));

script!(bitwise: Integer, |cell, x|
    cell.fetch_or(x[0]), cell.fetch_and(x[1]), cell.fetch_xor(x[2]), cell.fetch_wrapping_inc(x[3]), cell.fetch_wrapping_inc(x[3]),
    cell.fetch_wrapping_dec(x[3]), cell.fetch_wrapping_dec(x[3]), cell.fetch_wrapping_dec(x[3]), cell.fetch_add(T::max_value()));

macro_rules! check_script {
    ($dev:expr, $kernel:ident, $start:expr, $x:expr, $expected:expr) => {{
        let expected = $expected;
        let (mut global, mut out) =
            (Buffer::from_slice($dev, &[$start])?, Buffer::zeros($dev, [2, expected.len()])?);
        Queue::blocking($dev)?
            .launch(WorkDiv::new([1], [1]), $kernel::bind(&mut global, $x, &mut out))?;
        assert_eq!(out.to_vec()?, [expected, expected].concat());
    }};
}

#[kernel]
fn contend<T: Atomic>(t: Thread<1>, totals: Cells<T>, tickets: Cells<u32>) {
    let local: Shared<T> = t.shared([1]);
    let me = t.global_idx()[0];
    local[0].set(T::zero());
    t.sync();
    local[0].fetch_add(T::of(2));
    totals[1].fetch_max(T::of(me));
    totals[2].fetch_sub(T::one());
    tickets[1 + tickets[0].fetch_wrapping_inc(9) as usize].fetch_add(1);
    t.sync();
    if t.thread_rank() == 0 {
        totals[0].fetch_add(local[0].get());
    }
}

fn contended<T: Atomic, A: Acc>(dev: &Device<A>) -> Result<()> {
    let (mut totals, mut tickets) = (Buffer::zeros(dev, 3)?, Buffer::zeros(dev, 11)?);
    Queue::blocking(dev)?
        .launch(WorkDiv::new([50], [60]), contend::<T>::bind(&mut totals, &mut tickets))?;
    assert_eq!(totals.to_vec()?, [T::of(6000), T::of(2999), T::of(-3000)]);
    assert_eq!(tickets.to_vec()?[1..], [300; 10]);
    Ok(())
}

conformance! {
    fn float_sums_are_exact_and_end_on_nan<A: Acc>(dev: &Device<A>) -> Result<()> {
        let sum = |start: f32, amount: f32| {
            let mut total = Buffer::from_slice(dev, &[start])?;
            Queue::blocking(dev)?.for_each(add::bind(&mut total, amount).over(1000))?;
            Result::<f32>::Ok(total.to_vec()?[0])
        };
        assert_eq!(sum(0.0, 0.5)?, 500.0);
        assert!(sum(f32::NAN, 0.5)?.is_nan() && sum(1.0, f32::NAN)?.is_nan());
        assert_eq!(sum(0.0, f32::from_bits(1))?.to_bits(), 1000);
        Ok(())
    }

    fn each_operation_returns_the_old_value<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_script!(dev, arithmetic, -8.0_f32, [-3.0, -1.5, -2.0, 0.25], [-8.0, -3.0, -1.5, -2.0, -2.0, -1.75, 1.25, -1.5, -1.5, 0.25, 0.0625]);
        check_script!(dev, arithmetic, -8_i32, [-3, 5, -2, 7], [-8, -3, 5, -2, -2, 5, 8, 5, 5, 7, 49]);
        check_script!(dev, arithmetic, 1_u32, [3, u32::MAX, 2, 0], [1, 3, u32::MAX, 2, 2, 2, u32::MAX, u32::MAX, u32::MAX, 0, 0]);
        check_script!(dev, bitwise, 1_u32, [6, 13, 3, 2], [1, 7, 5, 6, 0, 1, 0, 2, 1, 0]);
        if !crate::support::has(dev, Aspect::Atomics64) {
            return Ok(());
        }
        check_script!(dev, arithmetic, -8.0_f64, [-3.0, -1.5, -2.0, 0.25], [-8.0, -3.0, -1.5, -2.0, -2.0, -1.75, 1.25, -1.5, -1.5, 0.25, 0.0625]);
        check_script!(dev, arithmetic, -8_i64, [-3, 5 << 40, -2, 7], [-8, -3, 5 << 40, -2, -2, 5, 8, 5 << 40, 5 << 40, 7, 49]);
        check_script!(dev, bitwise, 1_u64, [6 << 40, u64::MAX - 1, 3, 2], [1, 6 << 40 | 1, 6 << 40, 6 << 40 | 3, 0, 1, 0, 2, 1, 0]);
        Ok(())
    }

    fn no_update_is_lost<A: Acc>(dev: &Device<A>) -> Result<()> {
        contended::<i32, A>(dev)?;
        contended::<f32, A>(dev)?;
        if !crate::support::has(dev, Aspect::Atomics64) {
            return Ok(());
        }
        contended::<u64, A>(dev)?;
        contended::<f64, A>(dev)
    }
}
