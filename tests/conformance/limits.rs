//! A limit of the system gives an error, and never ends the process.

use crate::{
    kernels::stir,
    support::{self, refused},
};
use guanaco::{VirtualVec, prelude::*};

/// Runs `body` under a lower limit of this process.
pub fn under_limit<R>(resource: i32, value: u64, body: impl FnOnce() -> R) -> R {
    let mut usual = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call only fills `usual`.
    assert_eq!(unsafe { libc::getrlimit(resource as _, &mut usual) }, 0);
    // SAFETY: the call only reads `limit`.
    let set = |limit| assert_eq!(unsafe { libc::setrlimit(resource as _, &limit) }, 0);
    set(libc::rlimit { rlim_cur: value, ..usual });
    let result = body();
    set(usual);
    result
}

/// On a device it has three such arrays, and AMD's GPUs give a thread 128 KiB.
#[kernel]
fn table(x: &mut u64) {
    let squares: [u64; 5000] = std::array::from_fn(|i| (i * i) as u64 + *x);
    let mixed = squares.map(|square| square ^ 1);
    *x = mixed.into_iter().enumerate().map(|(i, v)| v + i as u64).skip(1).fold(0, |a, b| a ^ b);
}

/// Its IR nests sixty deep.
macro_rules! nested {
    ($x:ident; []; $body:block) => {
        #[kernel]
        fn nested($x: &mut u64) $body
    };
    ($x:ident; [$_:tt $($rest:tt)*]; $body:block) => {
        nested!($x; [$($rest)*]; { *$x += 1; if *$x > 1 $body });
    };
}
nested!(x; [. . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . . .]; { *x *= 2; });

#[kernel]
fn fat(t: Thread, x: Cells<u32>) {
    let mut own = [0_u32; 60_000];
    own[x[0].get() as usize] = 1;
    t.sync();
    x[1].fetch_add(own[t.thread_rank()]);
}

#[kernel]
fn mark(i: Idx<1>, _unit: &u8, marks: Cells<u8>) {
    marks[i.0[0] * 128].set(1);
}

fn can_limit_address_space() -> bool {
    !support::is_emulated("ignores a limit on the address space")
}

/// Runs `body` with only so much more address space than the process has now.
fn with_room<R>(bytes: u64, body: impl FnOnce() -> R) -> R {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
    let used = line.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10;
    under_limit(libc::RLIMIT_AS as _, used + bytes, body)
}

#[test]
fn the_checker_runs_out_of_memory_with_an_error() -> Result<()> {
    if !can_limit_address_space() || !support::in_own_process() {
        return Ok(());
    }
    let dev = support::device::<guanaco::CpuChecked>().unwrap();
    let (queue, units) = (Queue::blocking(&dev)?, Buffer::zeros(&dev, 1 << 19)?);
    let mut marks = Buffer::zeros(&dev, 128 << 19)?;
    queue.for_each(mark::bind(&units.slice(..1)?, &mut marks))?;
    let outcome = with_room(8 << 20, || queue.for_each(mark::bind(&units, &mut marks)));
    refused(outcome, ErrorKind::OutOfMemory, &["too little memory"]);
    Ok(())
}

#[kernel]
fn plump(t: Thread<1>, x: Cells<u32>) {
    let mut own = [0_u32; 4000];
    own[x[0].get() as usize] = 1;
    t.sync();
    x[1].fetch_add(own[t.thread_rank()]);
}

/// A thread on macOS has this stack, and an OpenCL runtime keeps a whole block on it.
#[cfg(feature = "sycl")]
#[test]
fn a_block_fits_a_stack_of_512_kib_on_sycl_cpu() -> Result<()> {
    let Some(dev) = support::device::<SyclCpu>() else { return Ok(()) };
    if !support::is_child() {
        use std::os::unix::process::CommandExt;
        let limit = libc::rlimit { rlim_cur: 512 << 10, rlim_max: 512 << 10 };
        let mut child = support::this_test_again();
        // SAFETY: the closure makes one system call, which only reads `limit`.
        support::passes(unsafe {
            child.pre_exec(move || match libc::setrlimit(libc::RLIMIT_STACK, &limit) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            })
        });
        return Ok(());
    }
    let (queue, mut x) = (Queue::blocking(&dev)?, Buffer::zeros(&dev, 2)?);
    let most = plump::bind(&mut x).max_block_threads(&dev)?;
    let outcome = queue.launch(WorkDiv::new([1], [64]), plump::bind(&mut x));
    refused(outcome, ErrorKind::InvalidArgument, &["this kernel's limit"]);
    queue.launch(WorkDiv::new([4], [most]), plump::bind(&mut x))?;
    x.to_vec().map(|x| assert_eq!(x, [0, 4]))
}

fn has_the_hosts_pages<A: Acc>() -> bool {
    if !A::NAME.starts_with("cpu") {
        support::note_left_out("only the CPU tags keep virtual memory in a file");
    }
    A::NAME.starts_with("cpu")
}

conformance! {
    fn a_block_without_memory_is_an_error<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !A::NAME.starts_with("cpu") {
            support::note_left_out("a block's memory is the driver's");
            return Ok(());
        }
        if !can_limit_address_space() || !support::in_own_process() {
            return Ok(());
        }
        let (queue, mut x) = (Queue::blocking(dev)?, Buffer::zeros(dev, 2)?);
        queue.launch(WorkDiv::new([1], [1]), fat::bind(&mut x))?;
        let outcome = with_room(64 << 20, || queue.launch(WorkDiv::new([1], [1024]), fat::bind(&mut x)));
        refused(outcome, ErrorKind::OutOfMemory, &["the host"]);
        queue.fill(&mut x, 0)?;
        queue.launch(WorkDiv::new([1], [2]), fat::bind(&mut x))?;
        x.to_vec().map(|x| assert_eq!(x, [0, 1]))
    }

    fn a_command_that_gets_no_thread_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !can_limit_address_space() || !support::in_own_process() {
            return Ok(());
        }
        let (queue, trigger) = (Queue::non_blocking(dev)?, guanaco::Trigger::new());
        let outcome = with_room(2 << 20, || queue.wait_for(&trigger.event())); // Too little for a stack.
        refused(outcome, ErrorKind::Unavailable, &["thread"]);
        assert!(queue.is_empty()?);
        queue.wait_for(&trigger.event())?;
        trigger.fire();
        queue.wait()
    }

    fn kernels_run_from_a_thread_with_little_stack<A: Acc>(_dev: &Device<A>) -> Result<()> {
        // A GPU sets the table aside for each thread that it can hold, which takes most of its memory.
        static ONE_TAG_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _turn = ONE_TAG_AT_A_TIME.lock();
        if !support::in_own_process() {
            return Ok(());
        }
        let run = || {
            let dev = Platform::<A>::new()?.devices()[0].clone();
            let (queue, mut x) = (Queue::blocking(&dev)?, Buffer::from_slice(&dev, &[3])?);
            queue.for_each(table::bind(&mut x))?;
            queue.for_each(nested::bind(&mut x))?;
            x.to_vec()
        };
        let x = std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap()?;
        let mixed = (1..5000).fold(0, |all, i| all ^ (((i * i + 3) ^ 1) + i));
        assert_eq!(x, [(mixed + 60) * 2]);
        Ok(())
    }

    fn virtual_memory_heeds_the_limit_on_a_files_size<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::has(dev, Aspect::VirtualMemory) || !support::in_own_process() {
            return Ok(());
        }
        let mut x = VirtualVec::<u8, A>::new(dev, 1 << 30)?;
        let grown = under_limit(libc::RLIMIT_FSIZE as _, 4 << 20, || x.resize(1 << 20).and_then(|()| x.resize(16 << 20)));
        if A::NAME.starts_with("cpu") {
            refused(grown, ErrorKind::OutOfMemory, &["ulimit -f"]);
            assert_eq!(x.len(), 1 << 20);
        } else {
            grown?;
        }
        x.resize(16 << 20)
    }

    fn virtual_memory_takes_few_open_files<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !has_the_hosts_pages::<A>() || !support::in_own_process() {
            return Ok(());
        }
        let new = |number| {
            let mut x = VirtualVec::<u32, A>::new(dev, 1 << 20)?;
            x.resize(1)?;
            x.extend_from_slice(&[number]).map(|()| x)
        };
        let open = std::fs::read_dir("/proc/self/fd").unwrap().count() as u64;
        under_limit(libc::RLIMIT_NOFILE as _, open + 4, || {
            let mut all = (0..200).map(new).collect::<Result<Vec<_>>>()?;
            std::fs::File::open("/proc/self/status").unwrap();
            // Nor does memory that comes and goes add up to a file's limit.
            for number in (0..200).step_by(2) {
                all[number as usize] = under_limit(libc::RLIMIT_FSIZE as _, 1 << 29, || new(number))?;
            }
            (0..).zip(&all).try_for_each(|(number, x)| x.to_vec().map(|x| assert_eq!(x, [0, number])))
        })
    }

    fn dropped_virtual_memory_goes_back_to_the_system<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !has_the_hosts_pages::<A>() || !support::in_own_process() {
            return Ok(());
        }
        let held_bytes = || -> u64 {
            let files = std::fs::read_dir("/proc/self/fd").unwrap().map(|file| file.unwrap().path());
            let ours = files.filter(|file| file.read_link().is_ok_and(|to| to.to_string_lossy().contains("memfd:guanaco")));
            ours.map(|file| 512 * std::os::unix::fs::MetadataExt::blocks(&file.metadata().unwrap())).sum()
        };
        let (mut kept, mut dropped) = (VirtualVec::new(dev, 1)?, VirtualVec::new(dev, 16 << 20)?);
        kept.extend_from_slice(&[7_u8]).and(dropped.extend_from_slice(&vec![1_u8; 16 << 20]))?;
        let before = held_bytes();
        drop(dropped);
        dev.release_unused_memory()?;
        assert!(before - held_bytes() >= 16 << 20, "{before} and {}", held_bytes());
        kept.to_vec().map(|kept| assert_eq!(kept, [7]))
    }

    fn a_build_heeds_the_limit_on_a_files_size<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::is_child() {
            let folder = tempfile::tempdir().unwrap();
            support::passes(support::this_test_again().env("GUANACO_CACHE_DIR", folder.path()));
            support::passes(support::this_test_again().env("GUANACO_DUMP", folder.path()));
            return Ok(());
        }
        let (queue, mut x) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &[1])?);
        match under_limit(libc::RLIMIT_FSIZE as _, 100, || queue.for_each(stir::bind(&mut x, 2))) {
            Ok(()) => assert_eq!(x.to_vec()?, [33]),
            Err(error) => assert!(error.to_string().contains("ulimit -f"), "{error}"),
        }
        Ok(())
    }

    fn a_build_heeds_the_limit_on_open_files<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::is_child() {
            support::passes(support::this_test_again().env("POCL_KERNEL_CACHE", "0").env("GUANACO_CACHE_DIR", "off"));
            return Ok(());
        }
        let (queue, mut x) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &[1])?);
        let open = std::fs::read_dir("/proc/self/fd").unwrap().count() as u64;
        let mut launch = || queue.for_each(stir::bind(&mut x, 2));
        under_limit(libc::RLIMIT_NOFILE as _, open + 3, &mut launch).or_else(|_| launch())?;
        x.to_vec().map(|x| assert_eq!(x, [33]))
    }
}
