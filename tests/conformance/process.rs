//! Start-up without drivers, the choice of devices, and exit. Each runs in processes of its own.

use crate::{
    kernels::stir,
    support::{self, refused},
};
use guanaco::prelude::*;
use std::{any::Any, cell::RefCell, env, sync::Mutex};

fn name_of<A: Acc>(_: &Device<A>) -> &'static str {
    A::NAME
}

/// The tags that `for_each_device!` visits.
fn visited() -> Result<Vec<&'static str>> {
    let mut names = Vec::new();
    for_each_device!(|dev| {
        let mut x = Buffer::from_slice(&dev, &[1])?;
        Queue::blocking(&dev)?.for_each(stir::bind(&mut x, 2))?;
        assert_eq!(x.to_vec()?, [33]);
        names.push(name_of(&dev));
        Ok(())
    })?;
    Ok(names)
}

#[test]
fn the_environment_narrows_the_choice() {
    let Some(list) = env::var("GUANACO_DEVICE").ok().filter(|_| support::is_child()) else {
        for list in [" CPU-Serial : 0 ,", "cpu-serial,cpu-serial:7", "gpu", "cpu-serial:x"] {
            let mut child = support::child("process::the_environment_narrows_the_choice");
            support::passes(child.env("GUANACO_DEVICE", list));
        }
        return;
    };
    let (kind, words) = match &*list {
        "gpu" => (ErrorKind::InvalidArgument, ["GUANACO_DEVICE=gpu", "sycl-gpu"]),
        "cpu-serial:x" => (ErrorKind::InvalidArgument, ["cpu-serial:x", "cpu-serial:0"]),
        "cpu-serial,cpu-serial:7" => (ErrorKind::Unavailable, ["cpu-serial:7", "has 1"]),
        _ => return assert_eq!(visited().unwrap(), ["cpu-serial"]),
    };
    refused(visited(), kind, &words);
}

/// A real library that has none of a driver's functions.
#[cfg(all(target_os = "linux", feature = "cuda", feature = "sycl"))]
fn harmless_library() -> String {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.split_whitespace().find(|path| path.contains("/libc.so")).unwrap().to_owned()
}

#[cfg(all(target_os = "linux", feature = "cuda", feature = "sycl"))]
#[test]
fn drivers_that_lack_functions_are_named_and_passed_over() {
    if !support::is_child() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(harmless_library(), folder.path().join("libcuda.so.1")).unwrap();
        let mut child =
            support::child("process::drivers_that_lack_functions_are_named_and_passed_over");
        child.env("LD_LIBRARY_PATH", folder.path()).env("OPENCL_DYLIB_PATH", harmless_library());
        support::passes(child.env_remove("GUANACO_DEVICE"));
        return;
    }
    let absent = ErrorKind::Unavailable;
    refused(Platform::<Cuda>::new(), absent, &["cuda", "`cuInit`", "install"]);
    refused(Platform::<SyclGpu>::new(), absent, &["sycl-gpu", "`clGetPlatformIDs`"]);
    refused(for_each_device!(in "cuda", |_| Ok(())), absent, &["`cuInit`"]);
    let visited = visited().unwrap();
    assert!(visited.contains(&"cpu-serial") && visited.iter().all(|name| name.starts_with("cpu")));
}

#[cfg(all(feature = "cuda", feature = "sycl"))]
#[test]
fn absent_drivers_say_what_to_install() {
    if !support::is_child() {
        let empty = tempfile::tempdir().unwrap();
        let mut child = support::child("process::absent_drivers_say_what_to_install");
        child.env("OCL_ICD_VENDORS", empty.path()).env_remove("OCL_ICD_FILENAMES");
        child.env("GUANACO_NVRTC", empty.path().join("none")).env_remove("GUANACO_DEVICE");
        let missing = if Platform::<Cuda>::new().is_ok() { "NVRTC" } else { "cuda" };
        support::passes(child.env("MISSING", missing));
        return;
    }
    refused(Platform::<Cuda>::new(), ErrorKind::Unavailable, &[&env::var("MISSING").unwrap()]);
    refused(Platform::<SyclCpu>::new(), ErrorKind::Unavailable, &["install", "PoCL"]);
    assert!(visited().unwrap().contains(&"cpu-serial"));
}

#[cfg(all(target_os = "linux", feature = "sycl"))]
#[test]
fn a_loader_that_cuts_its_list_of_drivers_leaves_it_whole() {
    const LOADER: &str = "#include <stdlib.h>
        int clGetPlatformIDs(unsigned room, void *platforms, unsigned *count) {
            getenv(\"OCL_ICD_FILENAMES\")[5] = 0;
            return -1001;
        }";
    if !support::is_child() {
        let folder = tempfile::tempdir().unwrap();
        let (source, loader) = (folder.path().join("loader.c"), folder.path().join("loader.so"));
        std::fs::write(&source, LOADER).unwrap();
        let mut cc = std::process::Command::new("cc");
        assert!(
            cc.args(["-shared", "-fPIC", "-o"])
                .args([&loader, &source])
                .status()
                .unwrap()
                .success()
        );
        let mut child =
            support::child("process::a_loader_that_cuts_its_list_of_drivers_leaves_it_whole");
        child.env("OPENCL_DYLIB_PATH", loader).env("OCL_ICD_FILENAMES", "first:second");
        support::passes(child.env_remove("GUANACO_DEVICE"));
        return;
    }
    refused(Platform::<SyclGpu>::new(), ErrorKind::Unavailable, &["no OpenCL platform"]);
    assert_eq!(env::var("OCL_ICD_FILENAMES").unwrap(), "first:second");
}

static LEFT_IN_A_STATIC: Mutex<Vec<Box<dyn Any + Send>>> = Mutex::new(Vec::new());

thread_local! {
    static LEFT_IN_A_THREAD: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// A queue with kernels that are not done, and their buffer.
fn busy<A: Acc>(dev: &Device<A>) -> Result<(Queue<A>, Buffer<u32, A>)> {
    // After 10 s the exit would speak.
    let len = if A::NAME == CpuChecked::NAME { 2000 } else { 100_000 };
    let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, len)?);
    for round in 0..20 {
        queue.for_each(stir::bind(&mut x, round))?;
    }
    Ok((queue, x))
}

conformance! {
    /// `GUANACO_EXIT_RUNS` repeats it more often.
    fn exit_finishes_queued_work_in_silence<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::is_child() {
            for _ in 0..env::var("GUANACO_EXIT_RUNS").map_or(2, |runs| runs.parse().unwrap()) {
                // With no cache, PoCL is still compiling when the exit begins.
                let output = support::passes(support::this_test_again().env("POCL_KERNEL_CACHE", "0").env("GUANACO_CACHE_DIR", "off"));
                assert_eq!(String::from_utf8_lossy(&output.stderr), "");
                assert!(String::from_utf8_lossy(&output.stdout).contains("the last task ran"));
            }
            return Ok(());
        }
        LEFT_IN_A_THREAD.with_borrow_mut(|left| busy(dev).map(|busy| left.push(Box::new(busy))))?;
        LEFT_IN_A_STATIC.lock().unwrap().push(Box::new(busy(dev)?));
        busy(dev)?.0.host_task(|| println!("the last task ran"))
    }
}
