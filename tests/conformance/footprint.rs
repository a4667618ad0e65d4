//! What buffers take of the host's memory.

use crate::support;
use guanaco::prelude::*;

fn resident_mib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
}

conformance! {
    fn a_buffer_takes_about_its_size<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::in_own_process() {
            return Ok(());
        }
        let host = vec![1_u8; 2 << 20];
        // A driver takes memory for itself at the first.
        let _first = Buffer::from_slice(dev, &host)?;
        let before = resident_mib();
        let _all = (0..40).map(|_| Buffer::from_slice(dev, &host)).collect::<Result<Vec<_>>>()?;
        let grown = resident_mib().saturating_sub(before);
        assert!(grown < 110, "80 MiB of buffers took {grown} MiB");
        Ok(())
    }
}
