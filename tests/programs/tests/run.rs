//! Each program prints `ok` for every device of a tag, and nothing else.

#[macro_use]
extern crate harness;
use harness::main;

#[path = "../../support/mod.rs"]
mod support;

use guanaco::prelude::*;
use std::process::Output;

fn prints_ok_for_every_device<A: Acc>(program: &str) -> Result<()> {
    if support::device::<A>().is_none() {
        return Ok(());
    }
    let output = support::command(program).env("GUANACO_DEVICE", A::NAME).output();
    let Output { status, stdout, stderr } = output.unwrap();
    assert!(status.success(), "{status}\n{}", String::from_utf8_lossy(&stderr));
    assert_eq!(String::from_utf8_lossy(&stderr), "");
    let line = |dev: &Device<A>| format!("ok {} {}\n", A::NAME, dev.name());
    let expected = String::from_iter(Platform::<A>::new()?.devices().iter().map(line));
    assert_eq!(String::from_utf8_lossy(&stdout), expected);
    Ok(())
}

macro_rules! programs {
    ($($name:ident)*) => { $(
        mod $name {
            programs!(@tests $name:
                cpu_serial CpuSerial
                cpu_rayon CpuRayon
                cuda Cuda
                sycl_cpu SyclCpu
                sycl_gpu SyclGpu
                sycl_accelerator SyclAccelerator
            );
        }
    )* };
    (@tests $name:ident: $($test:ident $tag:ident)*) => { $(
        #[test]
        fn $test() -> guanaco::Result<()> {
            let program = env!(concat!("CARGO_BIN_EXE_", stringify!($name)));
            super::prints_ok_for_every_device::<guanaco::$tag>(program)
        }
    )* };
}
programs!(blocks cavity faults graph heat language queues shield stream);
