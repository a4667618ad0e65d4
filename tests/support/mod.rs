//! What the test binaries share. Use it with `#[macro_use] #[path = "../support/mod.rs"] mod support;`.
#![allow(dead_code, unused_imports, unused_macros, reason = "each test binary uses a part")]

use guanaco::{Context, Error, prelude::*};
use std::{
    env,
    ffi::{OsStr, OsString},
    fmt::Debug,
    process::{Command, Output},
    sync::LazyLock,
    thread,
};

pub use harness::note_left_out;

/// Makes a `#[test]` of each function for each tag, such as `fill_reaches_the_end::cuda`.
///
/// Without a device it is ignored, or fails if `GUANACO_EXPECT` (`cuda,sycl-gpu`) lists the tag.
macro_rules! conformance {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident<$tag:ident: Acc>($dev:ident: $device:ty) -> $result:ty $body:block
    )*) => { $(
        $(#[$attribute])*
        fn $name<$tag: guanaco::Acc>($dev: $device) -> $result $body

        mod $name {
            conformance!(@tests $name:
                cpu_serial CpuSerial (true)
                cpu_rayon CpuRayon (feature = "cpu-rayon")
                cuda Cuda (feature = "cuda")
                sycl_cpu SyclCpu (feature = "sycl")
                sycl_gpu SyclGpu (feature = "sycl")
                sycl_accelerator SyclAccelerator (feature = "sycl")
                cpu_checked CpuChecked (true)
            );
        }
    )* };
    (@tests $name:ident: $($test:ident $tag:ident ($($is_on:tt)*))*) => { $(
        #[test]
        fn $test() {
            #[cfg($($is_on)*)]
            $crate::support::run::<guanaco::$tag>(super::$name);
            #[cfg(not($($is_on)*))]
            harness::note_missing(<guanaco::$tag as guanaco::Acc>::NAME, "its Cargo feature is off");
        }
    )* };
}

/// Set in a process that runs one test for its parent.
const CHILD: &str = "GUANACO_TEST_CHILD";

/// Khronos's OpenCL loader cuts this variable short while it starts, when another test may spawn a child.
static ICD_FILES: LazyLock<Option<OsString>> = LazyLock::new(|| env::var_os("OCL_ICD_FILENAMES"));

/// Runs a test on the first device of a tag.
pub fn run<A: Acc>(test: fn(&Device<A>) -> Result<()>) {
    if let Some(dev) = device::<A>() {
        test(&dev).unwrap_or_else(|error| panic!("on {dev:?}: {error:?}"));
    }
}

/// The first device of a tag. If there is none, the test is ignored, or fails if one is expected.
pub fn device<A: Acc>() -> Option<Device<A>> {
    LazyLock::force(&ICD_FILES);
    let platform = Platform::<A>::new().inspect_err(|why| harness::note_missing(A::NAME, why));
    Some(platform.ok()?.devices()[0].clone())
}

/// The same hardware as a device that no other test has.
pub fn private_device<A: Acc>(dev: &Device<A>) -> Result<Device<A>> {
    Ok(Context::new(std::slice::from_ref(dev))?.devices()[0].clone())
}

pub fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// A command whose process finds the devices that this one does. Make it before looking for any.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.envs(ICD_FILES.iter().map(|files| ("OCL_ICD_FILENAMES", files)));
    command
}

/// `GUANACO_TEST_RUNNER` names the emulator that a binary for another CPU needs.
fn this_binary() -> Command {
    let (runner, binary) = (env::var_os("GUANACO_TEST_RUNNER"), env::current_exe().unwrap());
    let mut command = command(runner.as_deref().unwrap_or(binary.as_os_str()));
    command.args(runner.map(|_| binary)).arg("--color=never");
    command
}

/// A command that runs one test of this binary, in a new process.
pub fn child(test: &str) -> Command {
    let mut command = this_binary();
    command.args([test, "--exact", "--test-threads=1", "--nocapture"]).env(CHILD, "1");
    command
}

/// The name of the test that runs on this thread.
pub fn this_test() -> String {
    thread::current().name().expect("a test's thread bears its name").to_owned()
}

/// [`child`] for the test that is running.
pub fn this_test_again() -> Command {
    child(&this_test())
}

/// Runs tests in a [`child`], and checks that there are some and none fails. If all of them are
/// ignored, so is this one.
pub fn passes(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let [out, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let report = || format!("{command:?}: {}\n{out}{errors}", output.status);
    assert!(output.status.success() && out.contains("test result: ok."), "{}", report());
    if out.contains(" 0 passed") {
        let reason = out.lines().find_map(|line| line.split_once("ignored (")?.1.strip_suffix(')'));
        note_left_out(reason.unwrap_or_else(|| panic!("no test ran in {}", report())));
    }
    output
}

/// Runs again the tests whose names have `filter`, in a process for each of `settings`. Those have
/// values for `GUANACO_GANG`, `GUANACO_GUARD` and `GUANACO_PROOFS`.
pub fn all_pass_with(filter: &[&str], settings: &[[&str; 3]]) {
    for setting in settings {
        let names = ["GUANACO_GANG", "GUANACO_GUARD", "GUANACO_PROOFS"];
        passes(this_binary().args(filter).envs(names.into_iter().zip(setting)));
    }
}

/// Whether a test has its process to itself. If not, it has now passed in one.
pub fn in_own_process() -> bool {
    if !is_child() {
        passes(&mut this_test_again());
    }
    is_child()
}

/// Whether an emulator shares this process. Then the test is ignored, because of `what` it does.
pub fn is_emulated(what: &str) -> bool {
    let is_emulated = env::var_os("GUANACO_TEST_RUNNER").is_some();
    if is_emulated {
        note_left_out(&format!("the emulator {what}"));
    }
    is_emulated
}

/// Whether the device has an aspect. If not, the test is ignored.
pub fn has<A: Acc>(dev: &Device<A>, aspect: Aspect) -> bool {
    if !dev.has(aspect) {
        note_left_out(&format!("{} lacks the aspect {aspect:?}", dev.name()));
    }
    dev.has(aspect)
}

/// Checks that a call failed with this kind, and that its message has each of `words`.
#[track_caller]
pub fn refused<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let error = outcome.expect_err("the call should fail");
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is missing from: {error}");
    }
    error
}
