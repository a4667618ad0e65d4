//! Runs a test of this binary as an Open MPI job.

use std::{env, process::Command};

const RANK: &str = "GUANACO_TEST_RANK";

pub fn is_a_rank() -> bool {
    env::var_os(RANK).is_some()
}

/// Checks that the test passes on every rank, and gives what they printed.
pub fn this_test(name: &str, ranks: usize) -> String {
    let output = Command::new("mpirun")
        .args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", "300"])
        // Shared memory needs no network, and a waiting rank leaves its core to the others.
        .args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader"])
        .args(["--mca", "mpi_yield_when_idle", "1", "-n", &ranks.to_string()])
        .arg(env::current_exe().unwrap())
        .args([name, "--exact", "--nocapture"])
        .env(RANK, "1")
        // If hwloc starts Khronos's OpenCL loader, that cuts `OCL_ICD_FILENAMES` short for the ranks.
        .env("HWLOC_COMPONENTS", "-opencl")
        .output()
        .expect("Open MPI's `mpirun` is on PATH");
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{}\n{out}{errors}", output.status);
    assert_eq!(out.matches("1 passed").count(), ranks, "{out}{errors}");
    out
}
