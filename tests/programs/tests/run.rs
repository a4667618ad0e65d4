//! Each program prints `ok` for every device of the machine, and nothing else.

#[path = "../../support/mod.rs"]
mod support;

use guanaco::prelude::*;
use std::process::Output;

fn ok_line<A: Acc>(dev: &Device<A>) -> String {
    format!("ok {} {}\n", A::NAME, dev.name())
}

fn prints_ok_for_every_device(program: &str) -> Result<()> {
    let Output { status, stdout, stderr } = support::command(program).output().unwrap();
    assert!(status.success(), "{status}\n{}", String::from_utf8_lossy(&stderr));
    assert_eq!(String::from_utf8_lossy(&stderr), "");
    let mut expected = String::new();
    for_each_device!(|dev| {
        expected += &ok_line(&dev);
        Ok(())
    })?;
    assert_eq!(String::from_utf8_lossy(&stdout), expected);
    Ok(())
}

macro_rules! programs {
    ($($name:ident)*) => { $(
        #[test]
        fn $name() -> Result<()> {
            prints_ok_for_every_device(env!(concat!("CARGO_BIN_EXE_", stringify!($name))))
        }
    )* };
}
programs!(blocks cavity faults graph heat language queues shield stream);
