//! Devices with the least that OpenCL allows. `fake_opencl.c` makes one of the `sycl-cpu` device, as a
//! `sycl-gpu` in a process of its own.

use crate::{
    driver_faults, exit,
    kernels::stir,
    support::{self, refused},
};
use cl3::platform::CL_PLATFORM_NAME;
use guanaco::{prelude::*, random::Philox};
use opencl3::device::*;
use std::{env, process::Command};

type Setting = (String, String);

fn answer(question: u32, bytes: impl AsRef<[u8]>) -> Setting {
    let digits = bytes.as_ref().iter().map(|byte| format!("{byte:02x}"));
    (format!("FAKE_{question:X}"), digits.collect())
}

fn text(question: u32, text: &str) -> Setting {
    answer(question, format!("{text}\0"))
}

fn set(variable: &str, value: &str) -> Setting {
    (variable.into(), value.into())
}

/// Runs this test again on a fake device with these `settings`, and gives what that has reported.
fn run_on_fake(settings: &[Setting]) -> Option<String> {
    support::device::<SyclCpu>()?;
    let folder = tempfile::tempdir().unwrap();
    let loader = folder.path().join("loader.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/fake_opencl.c");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", source, "-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-o"]);
    assert!(cc.arg(&loader).status().unwrap().success());
    let mut child = support::this_test_again();
    child
        .env("OPENCL_DYLIB_PATH", loader)
        .env("GUANACO_CACHE_DIR", "off")
        .env_remove("GUANACO_DEVICE");
    child.envs([answer(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU.to_ne_bytes())]).envs(settings.to_vec());
    Some(String::from_utf8(support::passes(&mut child).stderr).unwrap())
}

fn fake() -> Result<guanaco::Device<SyclGpu>> {
    Platform::new()?.device(0)
}

#[test]
fn a_device_that_can_run_no_kernel_is_left_out_with_the_cause() {
    if support::is_child() {
        refused(fake(), ErrorKind::Unavailable, &["can be used", &env::var("FAKE_UNFIT").unwrap()]);
        return;
    }
    let no = |question| answer(question, [0; 4]);
    let embedded =
        [text(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"), text(CL_DEVICE_EXTENSIONS, "cl_khr_icd")];
    for (cause, answers) in [
        ("has OpenCL 1.1 Mesa", vec![text(CL_DEVICE_VERSION, "OpenCL 1.1 Mesa")]),
        ("has OpenCL C 1.1", vec![text(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.1")]),
        ("not available", vec![no(CL_DEVICE_AVAILABLE)]),
        ("no compiler", vec![no(CL_DEVICE_COMPILER_AVAILABLE)]),
        ("no 64-bit integers", embedded.to_vec()),
        ("big-endian", vec![no(CL_DEVICE_ENDIAN_LITTLE)]),
        (
            "round to nearest",
            vec![answer(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_ROUND_TO_ZERO.to_ne_bytes())],
        ),
    ] {
        run_on_fake(&[answers, vec![set("FAKE_UNFIT", cause)]].concat());
    }
}

#[test]
fn the_exit_skips_a_drivers_destructor_only_if_it_abandons_a_kernel() -> Result<()> {
    if support::is_child() {
        let dev = fake()?;
        return if env::var("FAKE_FINISHES").unwrap() == "never" {
            exit::time_out(&dev)
        } else {
            Ok(())
        };
    }
    for (when, waits) in [("at once", true), ("never", false)] {
        let Some(report) = run_on_fake(&[set("FAKE_FINISHES", when)]) else { break };
        assert_eq!(report.contains("waits for its queues"), waits, "{report}");
    }
    Ok(())
}

#[kernel]
fn publish(t: Thread<1>, cells: Cells<u32>) {
    cells[1].set(7);
    t.fence_device();
    cells[0].set(1);
}

#[test]
fn a_fence_for_the_device_has_a_later_language_or_is_refused() -> Result<()> {
    if support::is_child() {
        let (dev, work) = (fake()?, WorkDiv::new([1], [1]));
        let (queue, mut x) = (Queue::blocking(&dev)?, Buffer::zeros(&dev, 2)?);
        if env::var_os("IS_OLD").is_some() {
            let outcome = queue.launch(work, publish::bind(&mut x));
            refused(outcome, ErrorKind::Unsupported, &["`publish`", "`fence_device`"]);
            queue.for_each(stir::bind(&mut x, 2))?;
            return x.to_vec().map(|x| assert_eq!(x, [2, 2]));
        }
        queue.launch(work, publish::bind(&mut x))?;
        return x.to_vec().map(|x| assert_eq!(x, [1, 7]));
    }
    let old = [
        text(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.2"),
        answer(CL_DEVICE_OPENCL_C_ALL_VERSIONS, []),
        answer(CL_DEVICE_OPENCL_C_FEATURES, []),
        set("IS_OLD", "1"),
    ];
    let Some(report) = run_on_fake(&old) else { return Ok(()) };
    assert!(report.contains("built with") && !report.contains("-cl-std"), "{report}");
    // A `cl_name_version` has four bytes for the version.
    let feature = format!("\0\0\0\0{:\0<64}", "__opencl_c_atomic_scope_device");
    let report = run_on_fake(&[answer(CL_DEVICE_OPENCL_C_FEATURES, feature)]).unwrap();
    assert!(report.contains("-cl-std=CL3.0"), "{report}");
    Ok(())
}

#[kernel]
fn note_block(t: Thread<1>, last: Cells<u64>) {
    if t.thread_rank() == 0 {
        last[0].set(t.block_idx()[0] as u64);
    }
}

#[test]
fn a_grid_of_2_to_the_32_threads_runs_in_parts() -> Result<()> {
    if !support::is_child() {
        if let Some(report) = run_on_fake(&[]) {
            assert!(
                report.contains(&format!("left out {} threads", (1_u64 << 32) - 256)),
                "{report}"
            );
        }
        return Ok(());
    }
    let dev = fake()?;
    let mut last = Buffer::zeros(&dev, 1)?;
    Queue::blocking(&dev)?.launch(WorkDiv::new([1 << 24], [256]), note_block::bind(&mut last))?;
    last.to_vec().map(|last| assert_eq!(last, [(1 << 24) - 1]))
}

#[kernel]
fn draw(Idx([i]): Idx<1>, x: &mut f32) {
    *x = Philox::new(0, i as u64).normal::<f32>() / 3.0;
}

/// As Apple's, Arm's and many of Intel's GPUs are.
#[test]
fn no_f64_exact_division_or_subnormals_are_needed_for_rusts_bits() -> Result<()> {
    if !support::is_child() {
        run_on_fake(&[
            answer(
                CL_DEVICE_SINGLE_FP_CONFIG,
                (CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST).to_ne_bytes(),
            ),
            text(CL_DEVICE_EXTENSIONS, "cl_khr_icd"),
            set("FAKE_OPTIONS", "-cl-denorms-are-zero"),
        ]);
        return Ok(());
    }
    let dev = fake()?;
    assert!(
        ![Aspect::Fp64, Aspect::ExactDivision, Aspect::Subnormals].iter().any(|&own| dev.has(own))
    );
    driver_faults::check_singles(&dev)?;

    let (queue, mut x) = (Queue::blocking(&dev)?, Buffer::zeros(&dev, 100)?);
    let (mut expected, mut counts) = ([0.0; 100], Buffer::<u32, _>::zeros(&dev, 3)?);
    (0..100).for_each(|i| draw(Idx([i]), &mut expected[i]));
    queue.for_each(draw::bind(&mut x))?;
    assert_eq!(x.to_vec()?, expected);
    queue.histogram(
        &mut counts,
        &Buffer::from_slice(&dev, &[-1e-40_f32, 1e-40, 0.05, 0.15, 0.25])?,
        0.0..=0.3,
    )?;
    counts.to_vec().map(|counts| assert_eq!(counts, [2, 1, 1]))
}

#[kernel]
fn pick(Idx([i]): Idx<1>, x: &mut f32, table: [f32; 500]) {
    *x = table[499 - i];
}

#[kernel]
fn firsts(x: &mut f32, slices: [&[f32]; 40]) {
    *x = slices[0][0] + slices[39][0];
}

#[test]
fn arguments_may_be_larger_than_the_devices_parameters() -> Result<()> {
    if !support::is_child() {
        run_on_fake(&[
            answer(CL_DEVICE_MAX_PARAMETER_SIZE, 256_usize.to_ne_bytes()),
            text(CL_PLATFORM_NAME, "Small"),
        ]);
        return Ok(());
    }
    let dev = fake()?;
    let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::zeros(&dev, [2, 3])?);
    for row in 0..2 {
        let table = std::array::from_fn(|at| (at + 1000 * row) as f32);
        queue.for_each(pick::bind(&mut x.row_mut(row)?, table))?;
    }
    assert_eq!(x.to_vec()?, [499.0, 498.0, 497.0, 1499.0, 1498.0, 1497.0]);
    let (one, mut sum) = (Buffer::from_slice(&dev, &[1.0])?, Buffer::zeros(&dev, 1)?);
    let outcome = queue.for_each(firsts::bind(&mut sum, [&*one; 40]));
    refused(outcome, ErrorKind::Unsupported, &["`firsts`", "limit is 256"]);
    Ok(())
}

#[test]
fn a_release_that_fails_is_no_panic() -> Result<()> {
    if !support::is_child() {
        let report = run_on_fake(&[set("FAKE_LOST", "1")]).unwrap_or_default();
        assert!(!report.contains("panicked"), "{report}");
        return Ok(());
    }
    let dev = support::private_device(&fake()?)?;
    let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::from_slice(&dev, &[1])?);
    queue.for_each(stir::bind(&mut x, 2))?;
    queue.event()?.wait()?;
    assert_eq!(x.to_vec()?, [33]);
    drop((queue, x));
    dev.release_unused_memory()
}

#[test]
fn nvidias_driver_is_asked_again_for_managed_memory() -> Result<()> {
    if !support::is_child() {
        let extensions = text(CL_DEVICE_EXTENSIONS, "cl_nv_device_attribute_query");
        run_on_fake(&[text(CL_PLATFORM_NAME, "NVIDIA CUDA"), extensions, set("FAKE_BUSY", "1")]);
        return Ok(());
    }
    let x = fake()?.allocator().kind(MemoryKind::Managed).copy_of(3, &[1_u8, 2, 3])?;
    x.to_vec().map(|x| assert_eq!(x, [1, 2, 3]))
}
