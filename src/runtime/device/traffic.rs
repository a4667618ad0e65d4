//! Counts the process's TCP traffic, as a sign that a host task is alive. Linux's counts of a
//! thread's reads and writes leave out `send` and `recv`.

/// The bytes that the open connections have sent and received.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) fn tcp_bytes() -> u64 {
    let bytes_of = |descriptor| {
        // SAFETY: the struct is all integers.
        let mut info: libc::tcp_info = unsafe { std::mem::zeroed() };
        let (to, mut size) = ((&raw mut info).cast(), size_of_val(&info) as libc::socklen_t);
        // SAFETY: `to` has `size` bytes. What is no TCP socket, or is closed by now, is refused.
        unsafe { libc::getsockopt(descriptor, libc::IPPROTO_TCP, libc::TCP_INFO, to, &mut size) };
        info.tcpi_bytes_acked + info.tcpi_bytes_received
    };
    let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(bytes_of).sum()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn tcp_bytes() -> u64 {
    0
}
