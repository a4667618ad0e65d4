//! Profiles, and compiling kernels ahead of their first launch.

use crate::{
    kernels::{add, look_up, stir, value},
    support::{self, refused},
};
use guanaco::{Profile, Profiler, prelude::*};
use std::time::{Duration, Instant};

#[kernel]
fn gather<T: Element>(to: &mut T, at: &u32, table: &[T], _unused: &[u64]) {
    *to = table[*at as usize];
}

#[kernel]
fn tally(t: Thread, counts: Cells<u32>) {
    counts[t.thread_idx()].fetch_add(1);
}

#[kernel]
fn churn(x: &mut u32, rounds: u32) {
    for round in 0..rounds {
        *x = (*x ^ round).wrapping_mul(*x | 1).rotate_left(5);
    }
}

/// The name, calls and bytes of each row, by name.
fn counts(profile: &Profile) -> Vec<(&str, u64, u64)> {
    let mut rows =
        Vec::from_iter(profile.rows().iter().map(|row| (row.name(), row.calls(), row.bytes())));
    rows.sort_unstable();
    rows
}

conformance! {
    fn a_profile_counts_the_calls_and_bytes_of_kernels<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, other) = (Queue::non_blocking(dev)?, Queue::blocking(dev)?);
        let (mut x, at) = (Buffer::<u32, _>::zeros(dev, 10)?, Buffer::<u32, _>::zeros(dev, 10)?);
        let (mut y, table) = (Buffer::<u8, _>::zeros(dev, 10)?, Buffer::<u8, _>::zeros(dev, 7)?);
        let (unused, mut total) = (Buffer::zeros(dev, 1000)?, Buffer::zeros(dev, 1)?);
        let graph = Graph::record(dev, |recorder| {
            recorder.for_each(add::bind(&mut x, &at))?;
            recorder.barrier();
            recorder.reduce_into(op::Sum, &mut total, &x)
        })?;
        queue.replay(&graph)?;

        let profiler = Profiler::start(dev)?;
        for _ in 0..150 {
            queue.replay(&graph)?;
        }
        other.for_each(gather::bind(&mut y, &at, &table, &unused))?;
        other.for_each(gather::bind(&mut x, &at, &at, &unused))?;
        queue.launch(WorkDiv::new([2], [4]), tally::bind(&mut x))?;
        queue.for_each(stir::bind(&mut *x.slice_mut(..0)?, 1))?;
        queue.host_task(|| ())?;
        let profile = profiler.profile()?;
        let mut expected = counts(&profile);
        // The empty launch has a row only if it was the one to translate its kernel.
        expected.retain(|row| *row != ("kernels::stir", 0, 0));
        assert_eq!(expected, [
            ("guanaco::reduce<u32>", 150, 150 * 40),
            ("kernels::add", 150, 150 * 120),
            ("profile::gather<u32>", 1, 120),
            ("profile::gather<u8>", 1, 57),
            ("profile::tally", 1, 80),
        ]);
        let rows = profile.rows();
        assert!(rows.iter().all(|row| row.is_kernel()) && rows.is_sorted_by(|a, b| a.time() >= b.time()));
        assert!((rows.iter().map(|row| row.share()).sum::<f64>() - 1.0).abs() < 1e-9);
        assert!(!profile.to_string().contains("no time"), "{profile}");
        Ok(())
    }

    fn a_profile_counts_transfers_by_their_direction<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::<[u8; 3], _, 2>::zeros(dev, [4, 5])?);
        let mut y = Buffer::zeros(dev, [4, 5])?;
        let mut far = Buffer::zeros(&support::private_device(dev)?, [4, 5])?;
        let profiler = Profiler::start(dev)?;
        x.write(&[[1; 3]; 20])?;
        queue.fill(&mut x, [0; 3])?;
        queue.fill(&mut *x.slice_mut([0..2, 1..3])?, [1, 2, 3])?;
        queue.copy(&mut y, &x)?;
        queue.copy(&mut *y.slice_mut([0..4, 0..1])?, &*x.slice([0..4, 1..2])?)?;
        queue.copy(&mut far, &x)?;
        assert_eq!(y.slice([0..1, 0..2])?.to_vec()?, [[1, 2, 3]; 2]);
        let profile = profiler.profile()?;
        assert!(profile.rows().iter().all(|row| !row.is_kernel()));
        assert_eq!(counts(&profile), [
            ("[copy across devices]", 1, 60),
            ("[copy]", 2, 72),
            ("[download]", 1, 6),
            ("[fill]", 2, 72),
            ("[upload]", 1, 60),
        ]);
        Ok(())
    }

    fn a_profile_has_the_time_on_the_device<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[1])?);
        let mut rounds = 1 << 10;
        // Twice in a row, since a driver may compile in a launch.
        let mut long_runs = 0;
        while long_runs < 2 {
            let (start, profiler) = (Instant::now(), Profiler::start(dev)?);
            queue.for_each(churn::bind(&mut x, rounds))?;
            let (profile, wall) = (profiler.profile()?, start.elapsed());
            let row = profile.row("profile::churn").expect("it ran");
            assert!(row.time() + row.compile_time() <= wall, "{wall:?} for\n{profile}");
            assert_eq!((row.calls(), row.time()), (1, profile.time()));
            if row.time() > Duration::from_millis(20) {
                assert_eq!(row.bandwidth(), 8.0 / row.time().as_secs_f64());
                long_runs += 1;
            } else {
                rounds = rounds.checked_mul(2).expect("more work takes more time");
                long_runs = 0;
            }
        }
        Ok(())
    }

    fn profilers_overlap_and_leave_a_fault_to_its_queue<A: Acc>(dev: &Device<A>) -> Result<()> {
        let dev = &support::private_device(dev)?;
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 1)?);
        let (table, outer) = (Buffer::zeros(dev, 1)?, Profiler::start(dev)?);
        let mut run = |index| queue.for_each(look_up::bind(&mut x, &table, index));
        run(0)?;
        let inner = Profiler::start(dev)?;
        run(1)?;
        assert_eq!(counts(&inner.profile()?), [("kernels::look_up", 1, 8)]);
        drop(inner);
        run(0)?;
        assert_eq!(counts(&outer.profile()?), [("kernels::look_up", 3, 24)]);
        refused(queue.wait(), ErrorKind::KernelFault, &["the index is 1"]);
        Ok(())
    }

    fn a_kernel_that_is_compiled_ahead_is_not_compiled_again<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::in_own_process() {
            return Ok(());
        }
        let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[3, 1, 2])?);
        let (mut total, ahead) = (Buffer::zeros(dev, 1)?, Profiler::start(dev)?);
        let work = WorkDiv::new([1], [3]);
        dev.compile(|commands| {
            commands.for_each(stir::bind(&mut x, 1))?;
            commands.launch(work, tally::bind(&mut x))?;
            commands.sort(&mut x)?;
            commands.reduce_into(op::Sum, &mut total, value::bind(&x))
        })?;
        let profile = ahead.profile()?;
        assert!(profile.rows().len() > 3 && profile.row("profile::tally").is_some(), "{profile}");
        assert!(profile.rows().iter().all(|row| row.calls() == 0 && !row.compile_time().is_zero()));
        assert_eq!(x.to_vec()?, [3, 1, 2]);

        let launches = Profiler::start(dev)?;
        queue.for_each(stir::bind(&mut x, 1))?;
        queue.launch(work, tally::bind(&mut x))?;
        queue.sort(&mut x)?;
        assert_eq!(queue.reduce(op::Sum, value::bind(&x))?, 192);
        let profile = launches.profile()?;
        assert!(profile.rows().iter().all(|row| row.compile_time().is_zero()), "{profile}");

        let mismatch = dev.compile(|commands| commands.for_each(add::bind(&mut x, &total)));
        refused(mismatch, ErrorKind::InvalidArgument, &["extent"]);
        Ok(())
    }

    fn one_setting_prints_a_table_at_exit<A: Acc>(dev: &Device<A>) -> Result<()> {
        if support::is_child() {
            // The device is gone by then, or still has the work.
            for (dev, launches) in [(&support::private_device(dev)?, 2), (dev, 3)] {
                let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[1])?);
                (0..launches).try_for_each(|_| queue.for_each(stir::bind(&mut x, 1)))?;
            }
            return Ok(());
        }
        let errors = |setting| {
            let output = support::passes(support::this_test_again().env("GUANACO_PROFILE", setting));
            String::from_utf8(output.stderr).unwrap()
        };
        assert!(!errors("0").contains("Profile"));
        let tables = errors("1");
        let title = format!("Profile of the {} device \"{}\"\n", A::NAME, dev.name());
        assert_eq!(tables.matches(&title).count(), 2, "{tables}");
        let calls = |name| {
            let rows = tables.lines().filter_map(|line| line.strip_prefix(name));
            Vec::from_iter(rows.filter_map(|row| row.split_whitespace().next()))
        };
        assert_eq!([calls("kernels::stir"), calls("[upload]")], [["3", "2"], ["1", "1"]], "{tables}");
        Ok(())
    }
}

#[test]
fn kernels_of_one_name_have_a_row_each() -> Result<()> {
    fn twice(queue: &Queue<AnyAcc>, x: &mut Region<u32, AnyAcc>) -> Result<()> {
        queue.for_each(inline_kernel!(|x: &mut u32| *x = 1).bind(x))?;
        queue.for_each(inline_kernel!(|x: &mut u32| *x += 1).bind(x))
    }
    let dev = &support::private_device(&Device::select("cpu-serial")?)?;
    let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 1)?);
    let mut y = Buffer::<[(guanaco::f16, u16); 2], _>::zeros(dev, 1)?;
    let (table, unused) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
    let profiler = Profiler::start(dev)?;
    queue.for_each(gather::bind(&mut y, &x, &table, &unused))?;
    twice(&queue, &mut x)?;
    let inline = "profile::kernels_of_one_name_have_a_row_each::twice::inline_kernel";
    let second = format!("{inline} #2");
    let expected = [("profile::gather<[(f16, u16); 2]>", 1, 20), (inline, 1, 4), (&second, 1, 8)];
    assert_eq!(counts(&profiler.profile()?), expected);
    Ok(())
}

#[test]
fn a_name_leaves_out_the_captures_of_a_closure() -> Result<()> {
    #[kernel]
    fn apply<T: Number, F: Fn(T) -> T>(x: &mut T, f: F) {
        *x = f(*x);
    }
    let dev = &support::private_device(&Device::<AnyAcc>::select("cpu-serial")?)?;
    let (queue, mut x, by) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 1)?, [3_u32; 2]);
    let add = inline_kernel!(move |x: u32| x + by[0]);
    let profiler = Profiler::start(dev)?;
    queue.for_each(apply::bind(&mut x, add))?;
    queue.for_each(inline_kernel!(move |x: &mut u32| *x = add(*x)).bind(&mut x))?;
    let [apply, inline] = ["apply<u32, {closure}>", "inline_kernel"]
        .map(|name| format!("profile::a_name_leaves_out_the_captures_of_a_closure::{name}"));
    assert_eq!(counts(&profiler.profile()?), [(&*apply, 1, 8), (&*inline, 1, 8)]);
    Ok(())
}
