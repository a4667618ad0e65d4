//! What no real driver shows on demand. Each test builds a fake `libcuda` and NVRTC with `cc`, and
//! runs again in a process that finds them.

use crate::{
    special_copies,
    support::{self, refused},
};
use guanaco::prelude::*;
use std::{
    env, fs,
    path::Path,
    process::Command,
    sync::atomic::{AtomicI32, Ordering::Relaxed},
};

/// The name of each function in a table of the back end's.
fn functions<'a>(table: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    let names = table.lines().filter_map(|line| Some(line.trim().split_once('(')?.0));
    names.filter(move |name| name.starts_with(prefix))
}

/// Builds a library. Those of `names` that `source` lacks return `CUDA_ERROR_NOT_SUPPORTED`.
fn build<'a>(library: &Path, source: &str, names: impl Iterator<Item = &'a str>) {
    let missing = names.filter(|name| !source.contains(&format!("int {name}(")));
    let stubs = String::from_iter(missing.map(|name| format!("int {name}() {{ return 801; }}\n")));
    let (file, name) = (library.with_extension("c"), library.file_name().unwrap().display());
    fs::write(&file, source.to_owned() + &stubs).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", &format!("-Wl,-soname,{name}"), "-o"]).args([library, &file]);
    assert!(cc.status().expect("`cc` is on PATH").success());
}

/// A folder with a driver that lacks the function `without`, and NVRTC 12 and 13.
fn install(without: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let names = functions(include_str!("../../../src/backend/cuda/api.rs"), "cu");
    let names = names.filter(|name| *name != without);
    build(&folder.path().join("libcuda.so.1"), include_str!("driver.c"), names);
    for major in [12, 13] {
        let source = format!("#define MAJOR {major}\n{}", include_str!("nvrtc.c"));
        let names = functions(include_str!("../../../src/backend/cuda/nvrtc/mod.rs"), "nvrtc");
        build(&folder.path().join(format!("libnvrtc.so.{major}")), &source, names);
    }
    folder
}

/// A command that runs this test again, with these GPUs.
fn child(folder: &tempfile::TempDir, gpus: &str) -> Command {
    let mut command = support::this_test_again();
    // The test binary may need the search path that it has.
    let usual = env::var("LD_LIBRARY_PATH").unwrap_or_default();
    command.env("LD_LIBRARY_PATH", format!("{}:{usual}", folder.path().display()));
    command.env("FAKE_GPUS", gpus).env("GUANACO_CACHE_DIR", "off");
    command.env_remove("GUANACO_NVRTC").env_remove("GUANACO_PROFILE");
    command
}

/// The one GPU of a fake driver. `None` once the test has passed with it in another process.
fn fake_gpu() -> Result<Option<Device<Cuda>>> {
    if support::is_child() {
        return Platform::new()?.device(0).map(Some);
    }
    support::passes(&mut child(&install(""), "90"));
    Ok(None)
}

/// One of the fake driver's variables.
fn variable(name: &str) -> &'static AtomicI32 {
    // SAFETY: each is an `int`, and guanaco keeps the library loaded.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        AtomicI32::from_ptr(*driver.get::<*mut i32>(name).unwrap())
    }
}

#[kernel]
fn increment(x: &mut u8) {
    *x = x.wrapping_add(1);
}

fn launch(dev: &Device<Cuda>) -> Result<()> {
    Queue::blocking(dev)?.for_each(increment::bind(&mut Buffer::zeros(dev, 1)?))
}

#[test]
fn each_gpu_gets_the_newest_nvrtc_that_knows_it() -> Result<()> {
    if !support::is_child() {
        support::passes(&mut child(&install(""), "60 90 35"));
        return Ok(());
    }
    let cuda = Platform::<Cuda>::new()?;
    let [old, new, ancient] = cuda.devices() else { panic!("{cuda:?}") };
    assert_eq!(old.driver(), "CUDA 13.0, NVRTC 12.0, sm_60");
    assert_eq!(new.driver(), "CUDA 13.0, NVRTC 13.0, sm_90");
    launch(old).and(launch(new))?;
    refused(launch(ancient), ErrorKind::Unavailable, &["sm_35", "starts at sm_75"]);
    assert_eq!(variable("fake_launches").load(Relaxed), 2);
    Ok(())
}

#[test]
fn what_is_missing_is_named() {
    if support::is_child() {
        let words = env::var("FAKE_WORDS").unwrap();
        refused(Platform::<Cuda>::new(), ErrorKind::Unavailable, &Vec::from_iter(words.split('|')));
        return;
    }
    let (whole, old) = (install(""), install("cuMemPoolTrimTo"));
    for (folder, gpus, nvrtc, words) in [
        (&old, "90", "libnvrtc.so.13", "lacks `cuMemPoolTrimTo`|version 525"),
        (&whole, "", "libnvrtc.so.13", "no GPU"),
        (&whole, "70", "libnvrtc.so.13", "sm_70|NVRTC 13.0 starts at sm_75|nvrtc-cu12"),
        (&whole, "90", "libcuda.so.1", "lacks `nvrtcVersion`"),
        (&whole, "90", "absent.so", "NVRTC was not found|LD_LIBRARY_PATH"),
    ] {
        let mut child = child(folder, gpus);
        support::passes(
            child.env("GUANACO_NVRTC", folder.path().join(nvrtc)).env("FAKE_WORDS", words),
        );
    }
}

#[test]
fn a_reset_helps_only_where_cuda_says_so() -> Result<()> {
    if !support::is_child() {
        let folder = install("");
        // No driver has the last yet.
        for status in [226, 700, 702, 714, 715, 716, 717, 718, 719, 721, 810, 911, 214, 710, 12345]
        {
            let mut child = child(&folder, "90 90");
            support::passes(child.env("FAKE_STATUS", status.to_string()));
        }
        return Ok(());
    }
    let (cuda, status) = (Platform::<Cuda>::new()?, env::var("FAKE_STATUS").unwrap());
    let dev = &cuda.device(0)?;
    launch(dev)?;
    variable("fake_failure").store(status.parse().unwrap(), Relaxed);
    let loss = refused(launch(dev), ErrorKind::DeviceLost, &[&format!("({status})")]);
    assert_eq!(loss.to_string().contains("watchdog"), status == "702");
    variable("fake_failure").store(0, Relaxed);
    if ["214", "710", "12345"].contains(&&*status) {
        return dev.reset().and_then(|()| launch(dev));
    }
    for dev in cuda.devices() {
        refused(dev.reset(), ErrorKind::DeviceLost, &["cannot reset", "new process"]);
        refused(launch(dev), ErrorKind::DeviceLost, &["new process"]);
    }
    Ok(())
}

#[test]
fn a_partly_pinned_slice_is_copied() -> Result<()> {
    fake_gpu()?.iter().try_for_each(special_copies::around_a_loan)
}

#[test]
fn a_native_graph_copies_managed_memory_beside_an_older_gpu() -> Result<()> {
    let Some(dev) = fake_gpu()? else { return Ok(()) };
    special_copies::of_managed_memory_in_a_graph(&dev)?;
    assert_eq!(variable("fake_replays").load(Relaxed), 1);
    Ok(())
}

#[test]
fn a_small_launch_takes_two_calls_of_the_driver() -> Result<()> {
    let Some(dev) = fake_gpu()? else {
        return Ok(());
    };
    let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::zeros(&dev, 100)?);
    queue.for_each(increment::bind(&mut x))?;
    variable("fake_calls").store(0, Relaxed);
    (0..10_000).try_for_each(|_| queue.for_each(increment::bind(&mut x)))?;
    // One asks for the thread's context. Now and then there is a fence too.
    let calls = variable("fake_calls").load(Relaxed);
    assert!((20_000..20_500).contains(&calls), "{calls}");
    assert_eq!(variable("fake_launches").load(Relaxed), 10_001);
    Ok(())
}
