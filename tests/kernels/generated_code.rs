//! The machine code of `cpu-rayon`: its memory, its settings, and the choice among its plans.

use crate::{
    lanes::{wander, wandered},
    support::{self, child, is_child, note_left_out, passes},
};
use guanaco::prelude::*;
use std::{env, fs, path::Path, process};

#[kernel]
fn number(t: Thread<1>, out: Cells<u32>) {
    out[t.thread_rank()].set(t.block_len() as u32);
}

/// A block of each size has code of its own.
fn run(dev: &Device<CpuRayon>, threads: usize) -> Result<()> {
    let mut out = Buffer::zeros(dev, threads)?;
    Queue::blocking(dev)?.launch(WorkDiv::new([1], [threads]), number::bind(&mut out))?;
    assert_eq!(out.to_vec()?, vec![threads as u32; threads]);
    Ok(())
}

fn generating_device() -> Option<Device<CpuRayon>> {
    let dev = support::device().filter(|dev| dev.driver().contains("code generated for"));
    if dev.is_none() {
        note_left_out("no code is generated for this CPU");
    }
    dev
}

/// The bytes of this process that can run and come from no file. None may be writable too.
#[cfg(target_os = "linux")]
fn generated_bytes() -> usize {
    let bytes = |line: &str| {
        let fields = Vec::from_iter(line.split_whitespace());
        assert!(!fields[1].contains("wx"), "{line}");
        let (start, end) = fields[0].split_once('-').unwrap();
        let [start, end] = [start, end].map(|own| usize::from_str_radix(own, 16).unwrap());
        if fields[1].contains('x') && fields.len() == 5 { end - start } else { 0 }
    };
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(bytes).sum()
}

#[cfg(target_os = "linux")]
#[test]
fn is_never_writable_and_is_unmapped_once_evicted() -> Result<()> {
    if !is_child() {
        passes(&mut child("generated_code::is_never_writable_and_is_unmapped_once_evicted"));
    } else if let Some(dev) = generating_device() {
        let mut bytes = Vec::new();
        for threads in 1..=150 {
            run(&dev, threads)?;
            bytes.push(generated_bytes());
        }
        assert!(0 < bytes[0] && bytes[0] < bytes[70] && bytes[149] <= bytes[70], "{bytes:?}");
        run(&dev, 1)?;
    }
    Ok(())
}

#[test]
fn can_be_turned_off() -> Result<()> {
    if !is_child() {
        passes(child("generated_code::can_be_turned_off").env("GUANACO_VECTORS", "none"));
    } else if let Some(dev) = support::device() {
        // An emulator has such a page of its own.
        #[cfg(target_os = "linux")]
        let before = generated_bytes();
        run(&dev, 40)?;
        assert!(dev.driver().ends_with("code from rustc"), "{}", dev.driver());
        #[cfg(target_os = "linux")]
        assert_eq!(generated_bytes(), before);
    }
    Ok(())
}

#[test]
fn an_unknown_instruction_set_is_an_error() {
    if is_child() {
        let error = Platform::<CpuRayon>::new().map(drop).unwrap_err().to_string();
        assert!(
            error.contains("GUANACO_VECTORS is \"mmx\"") && error.contains("`none`"),
            "{error}"
        );
    } else if support::device::<CpuRayon>().is_some() {
        let mut test = child("generated_code::an_unknown_instruction_set_is_an_error");
        passes(test.env("GUANACO_VECTORS", "mmx"));
    }
}

/// The dumped codes whose names have this `start`.
fn codes(folder: &Path, start: &str) -> Vec<Vec<u8>> {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let is_code = |name: &str| name.starts_with(start) && name.ends_with(".main.bin");
    let files = files.filter(|file| is_code(file.file_name().unwrap().to_str().unwrap()));
    files.map(|file| fs::read(file).unwrap()).collect()
}

/// The dump shows when the first plan has got rivals.
#[test]
fn each_plan_is_dumped_and_a_race_runs_each_index_once() -> Result<()> {
    const LEN: usize = 20_003;
    if !is_child() {
        let folder = tempfile::tempdir().unwrap();
        let mut test = child("generated_code::each_plan_is_dumped_and_a_race_runs_each_index_once");
        passes(test.env("GUANACO_DUMP", folder.path()).env_remove("GUANACO_GANG"));
        return Ok(());
    }
    let Some(dev) = generating_device() else { return Ok(()) };
    let (folder, steps) = (env::var_os("GUANACO_DUMP").unwrap(), [1, 0, 200]);
    let (mut out, there) = (Buffer::zeros(&dev, LEN)?, Buffer::from_slice(&dev, &steps)?);
    let (queue, mut launches, mut left) = (Queue::blocking(&dev)?, 0, 20);
    while left > 0 {
        queue.for_each(wander::bind(&mut out, &there, 20))?;
        launches += 1;
        left -= usize::from(codes(folder.as_ref(), "wander-").len() > 1);
        assert!(launches < 100_000, "the first plan has no rival");
    }
    let expected = Vec::from_iter(wandered(LEN, &steps, 20).iter().map(|own| own * launches));
    assert!(out.to_vec()? == expected, "after {launches} launches");
    assert!(codes(folder.as_ref(), "wander-").iter().all(|code| code.len() > 100));
    if cfg!(target_os = "linux") {
        let map = format!("/tmp/perf-{}.map", process::id());
        assert!(fs::read_to_string(&map).unwrap().contains(" wander ("));
        fs::remove_file(map).unwrap();
    }
    Ok(())
}

#[kernel]
fn double(t: Thread<1>, values: Cells<f32>) {
    for [at] in t.grid_elements([values.len()]) {
        values[at].set(2.0 * values[at].get());
    }
}

/// The vote asks whether all lanes go on, and so shows the copy of the loop that has no mask.
#[test]
fn a_loop_over_elements_needs_no_mask_before_its_last_round() -> Result<()> {
    if !is_child() {
        let folder = tempfile::tempdir().unwrap();
        let name = "generated_code::a_loop_over_elements_needs_no_mask_before_its_last_round";
        passes(child(name).env("GUANACO_DUMP", folder.path()).env("GUANACO_GANG", "1"));
        return Ok(());
    }
    let Some(dev) = generating_device() else { return Ok(()) };
    let mut values = Buffer::from_slice(&dev, &[1.0; 100_003])?;
    Queue::blocking(&dev)?.launch(WorkDiv::new([64], [256]), double::bind(&mut values))?;
    assert!(values.to_vec()? == [2.0; 100_003]);
    let files = fs::read_dir(env::var_os("GUANACO_DUMP").unwrap()).unwrap();
    let mut texts = files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok());
    assert!(texts.any(|text| text.contains("vote.all")));
    Ok(())
}

#[kernel]
fn add_rows(Idx([row]): Idx, total: &mut u64, ends: &[usize], terms: &[u64]) {
    *total = terms[ends[row]..ends[row + 1]].iter().sum();
}

/// The prefetches reach past the end of `terms`, where a load would touch the guard page.
#[test]
fn scalar_code_prefetches_along_a_loop() -> Result<()> {
    const ROWS: usize = 1 << 15;
    if !is_child() {
        let folder = tempfile::tempdir().unwrap();
        let mut test = child("generated_code::scalar_code_prefetches_along_a_loop");
        test.envs([("GUANACO_GANG", "0"), ("GUANACO_GUARD", "after")]);
        passes(test.env("GUANACO_DUMP", folder.path()));
        return Ok(());
    }
    let Some(dev) = generating_device() else { return Ok(()) };
    let ends = Vec::from_iter((0..=ROWS).map(|row| row * 67 + row % 5));
    let terms = Vec::from_iter(0..ends[ROWS] as u64);
    let mut totals = Buffer::zeros(&dev, ROWS)?;
    let (ends_there, there) = (Buffer::from_slice(&dev, &ends)?, Buffer::from_slice(&dev, &terms)?);
    Queue::blocking(&dev)?.for_each(add_rows::bind(&mut totals, &ends_there, &there))?;
    let expected = ends.windows(2).map(|row| terms[row[0]..row[1]].iter().sum::<u64>());
    assert!(totals.to_vec()?.into_iter().eq(expected));
    assert_prefetches("add_rows-scalar-prefetch");
    Ok(())
}

#[kernel]
fn count_up(t: Thread<1>, out: Cells<u64>) {
    let [i] = t.global_idx();
    out[i].set(i as u64);
}

/// The prefetches reach past the end of `out`, where a store would touch the guard page.
#[test]
fn a_block_kernel_prefetches_for_its_stores() -> Result<()> {
    const LEN: usize = 3 << 20;
    if !is_child() {
        let folder = tempfile::tempdir().unwrap();
        let mut test = child("generated_code::a_block_kernel_prefetches_for_its_stores");
        test.envs([("GUANACO_GANG", "1"), ("GUANACO_GUARD", "after")]);
        passes(test.env("GUANACO_DUMP", folder.path()));
        return Ok(());
    }
    let Some(dev) = generating_device() else { return Ok(()) };
    let mut out = Buffer::zeros(&dev, LEN)?;
    Queue::blocking(&dev)?.launch(WorkDiv::new([LEN / 64], [64]), count_up::bind(&mut out))?;
    assert!(out.to_vec()?.into_iter().eq(0..LEN as u64));
    let set = dev.driver().rsplit(' ').next().unwrap().to_owned();
    assert_prefetches(&format!("count_up-{set}x1-prefetch"));
    Ok(())
}

/// Checks the one dumped code whose name starts so.
fn assert_prefetches(start: &str) {
    let codes = codes(env::var_os("GUANACO_DUMP").unwrap().as_ref(), start);
    assert_eq!(codes.len(), 1);
    if cfg!(target_arch = "x86_64") {
        const PREFETCH: [u8; 2] = [0x0f, 0x18];
        assert!(codes[0].windows(2).any(|bytes| bytes == PREFETCH));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_guard_page_touches_its_buffer() -> Result<()> {
    let Ok(side) = env::var("GUANACO_GUARD") else {
        for side in ["before", "after"] {
            let mut test = child("generated_code::a_guard_page_touches_its_buffer");
            passes(test.env("GUANACO_GUARD", side));
        }
        return Ok(());
    };
    let buffer = Buffer::<u16, _>::zeros(&Platform::<CpuSerial>::new()?.device(0)?, 5)?;
    let span = buffer.map()?.as_ptr_range();
    let edge = match &*side {
        "before" => format!("-{:x} ---p", span.start.addr()),
        _ => format!("{:x}-", span.end.addr()),
    };
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    assert!(
        maps.lines().any(|line| line.contains(&edge) && line.contains("---p")),
        "{edge}\n{maps}"
    );
    Ok(())
}

/// The suite is run again, without the tests of other tags.
#[test]
fn every_gang_stays_inside_its_buffers() {
    let others = ["serial", "cuda", "sycl", "checked"].map(|tag| ["--skip", tag]);
    let settings = [["0", "after", "on"], ["1", "before", "off"], ["4", "after", "on"]];
    support::all_pass_with(&[&["lanes::"], others.as_flattened()].concat(), &settings);
}
