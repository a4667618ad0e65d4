//! What the exit waits for, and what it abandons. Each test exits a process of its own.

use crate::{kernels::stir, queues::shut, support};
use guanaco::{Trigger, prelude::*};
use std::{
    io::Write,
    net::{TcpListener, TcpStream},
    process,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

/// Runs the test in a child, which must exit with 0, and returns its output and its errors.
fn output_of_child() -> [String; 2] {
    let output = support::this_test_again().output().unwrap();
    let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{}: {texts:?}", output.status);
    texts
}

#[track_caller]
fn assert_once(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert_eq!(text.matches(phrase).count(), 1, "`{phrase}` in: {text}");
    }
}

/// Repeats `step` for longer than the exit waits for a task that is stuck.
fn outlast_patience(mut step: impl FnMut()) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(2400) {
        step();
        thread::sleep(Duration::from_millis(100));
    }
}

/// It never ends if `x` is even.
#[kernel]
fn count_for_ages(x: &mut u64) {
    while *x != 1 {
        *x = x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(2);
    }
}

/// Leaves the device with a kernel that never ends.
pub fn time_out<A: Acc>(dev: &Device<A>) -> Result<()> {
    let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[1])?);
    queue.for_each(count_for_ages::bind(&mut x))?;
    x.write(&[0])?;
    queue.for_each(count_for_ages::bind(&mut x))?;
    assert!(!queue.wait_timeout(Duration::from_millis(1))?);
    Ok(())
}

/// The loop leaves no check for the index.
#[kernel]
#[allow(clippy::while_immutable_condition)]
fn wait_for_room(y: &mut u32, x: &[u32], at: usize) {
    while at >= x.len() {}
    *y = x[at];
}

/// The sign of life is the same on every tag, and takes seconds to show.
#[test]
fn each_sign_of_life_holds_the_exit() -> Result<()> {
    let Ok(sign) = std::env::var("SIGN") else {
        let signs: &[_] = cfg_select! {
            target_os = "linux" => &["call", "cpu", "file", "socket"],
            windows => &["call", "cpu"],
            _ => &["call"],
        };
        return thread::scope(|scope| {
            for &sign in signs {
                if sign == "socket" && support::is_emulated("hides a connection's traffic") {
                    continue;
                }
                scope.spawn(move || {
                    let mut child = support::child("exit::each_sign_of_life_holds_the_exit");
                    let output = support::passes(child.env("SIGN", sign));
                    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{sign}");
                    assert_once(&String::from_utf8_lossy(&output.stdout), &["the task ended"]);
                });
            }
            Ok(())
        });
    };
    let queue = Queue::non_blocking(&Platform::<CpuSerial>::new()?.device(0)?)?;
    let (trigger, mut file) = (Trigger::new(), tempfile::tempfile().unwrap());
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut socket = TcpStream::connect(server.local_addr().unwrap()).unwrap();
    queue.host_task(move || {
        let _connection = server.accept().unwrap();
        outlast_patience(|| match &*sign {
            "cpu" => (0..10_000_000).for_each(|round: u32| _ = std::hint::black_box(round)),
            "file" => file.write_all(b".").unwrap(),
            "socket" => socket.write_all(b".").unwrap(),
            _ => assert!(!trigger.event().is_complete().unwrap()),
        });
        println!("the task ended");
    })
}

fn exit() {
    // There Rust's own skips all handlers.
    if cfg!(windows) {
        // SAFETY: no other thread is exiting.
        unsafe { libc::exit(0) }
    }
    process::exit(0)
}

/// Has a host task pass the work on to a new queue, so many times.
fn relay<A: Acc>(dev: Device<A>, mut x: Buffer<u32, A>, legs: u32) {
    if legs == 0 {
        return println!("the relay gave {:?}", x.to_vec().unwrap());
    }
    let queue = Queue::non_blocking(&dev).unwrap();
    queue.for_each(stir::bind(&mut x, 1)).unwrap();
    let leg = move || {
        thread::sleep(Duration::from_millis(20)); // So that the exit has begun.
        relay(dev, x, legs - 1);
    };
    queue.host_task(leg).unwrap();
}

conformance! {
    fn exit_finishes_what_tasks_submit_but_not_what_other_threads_do<A: Acc>(dev: &Device<A>) -> Result<()> {
        if support::is_child() {
            let other = Queue::non_blocking(dev)?;
            thread::spawn(move || loop {
                other.host_task(|| thread::sleep(Duration::from_millis(2))).unwrap();
                thread::sleep(Duration::from_millis(1));
            });
            relay(dev.clone(), Buffer::zeros(dev, 1)?, 3);
            return Ok(());
        }
        let [output, errors] = output_of_child();
        assert_once(&output, &["the relay gave [993]"]);
        assert_eq!(errors, "");
        Ok(())
    }

    fn exit_names_a_stuck_task_and_what_follows_it<A: Acc>(dev: &Device<A>) -> Result<()> {
        if support::is_child() {
            let (queue, mut x) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, 4)?);
            std::mem::forget(shut(&queue)?);
            return queue.for_each(stir::bind(&mut x, 1));
        }
        assert_once(&output_of_child()[1], &["host task from", "queues.rs", "is stuck", "`stir`"]);
        Ok(())
    }

    fn exit_names_a_kernel_that_timed_out<A: Acc>(dev: &Device<A>) -> Result<()> {
        extern "C" fn handler() {
            // SAFETY: the text ends in a zero. It stays in C's buffer until the exit's last step.
            unsafe { libc::puts(c"the handler ran".as_ptr()) };
        }
        if support::is_child() {
            // SAFETY: the handler is a plain function that does not unwind.
            unsafe { libc::atexit(handler) };
            time_out(dev)?;
            panic!("the program gives up");
        }
        let output = support::this_test_again().output().unwrap();
        let [text, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert_eq!(output.status.code(), Some(101), "{errors}");
        assert_once(&errors, &["`count_for_ages`", "time-out"]);
        assert_once(&text, &["the handler ran"]);
        Ok(())
    }

    fn a_loop_that_never_ends_is_not_dropped<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, x, mut y) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[1])?, Buffer::zeros(dev, 1)?);
        if A::NAME == CpuChecked::NAME {
            queue.for_each(wait_for_room::bind(&mut y, &x, 1))?;
            assert_once(&queue.wait().unwrap_err().to_string(), &["a loop that nothing ends"]);
            return Ok(());
        }
        if support::is_child() {
            queue.for_each(wait_for_room::bind(&mut y, &x, 0))?;
            queue.wait()?;
            queue.for_each(wait_for_room::bind(&mut y, &x, 1))?;
            assert!(!queue.wait_timeout(Duration::from_millis(200))?);
            return Ok(());
        }
        assert_once(&output_of_child()[1], &["`wait_for_room`", "time-out"]);
        Ok(())
    }

    fn exit_waits_for_a_kernel_that_timed_out_if_a_task_follows<A: Acc>(dev: &Device<A>) -> Result<()> {
        if support::is_child() {
            let (queue, other, mut x) = (Queue::non_blocking(dev)?, Queue::non_blocking(dev)?, Buffer::zeros(dev, 1 << 18)?);
            let open = shut(&queue)?;
            queue.for_each(stir::bind(&mut x, 1))?;
            assert!(!queue.wait_timeout(Duration::ZERO)?);
            other.wait_for(&queue.event()?)?;
            other.host_task(|| println!("the task ran"))?;
            drop(open);
            return Ok(());
        }
        let [output, errors] = output_of_child();
        assert_once(&output, &["the task ran"]);
        assert_eq!(errors, "");
        Ok(())
    }

    fn exit_in_a_host_task_finishes_the_other_queues<A: Acc>(dev: &Device<A>) -> Result<()> {
        if support::is_child() {
            let (queue, (_never, parked)) = (Queue::non_blocking(dev)?, mpsc::channel::<()>());
            let open = shut(&queue)?;
            queue.host_task(exit)?;
            queue.fill(&mut Buffer::zeros(dev, 4)?, 1)?;
            relay(dev.clone(), Buffer::zeros(dev, 1)?, 2);
            drop(open);
            return parked.recv().map_err(guanaco::Error::other);
        }
        let [output, errors] = output_of_child();
        assert_once(&output, &["the relay gave [32]"]);
        assert_once(&errors, &["exit.rs", "called `exit`", "a copy or fill"]);
        Ok(())
    }
}

#[cfg(unix)]
conformance! {
    fn a_forked_child_waits_for_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        if support::is_child() {
            let (queue, mut status) = (Queue::non_blocking(dev)?, -1);
            let open = shut(&queue)?;
            queue.fill(&mut Buffer::zeros(dev, 4)?, 1)?;
            // SAFETY: the child only exits, and `status` can be written.
            unsafe {
                match libc::fork() {
                    0 => process::exit(0),
                    child => libc::waitpid(child, &mut status, 0),
                };
            }
            assert_eq!(status, 0);
            drop(open);
            return queue.wait();
        }
        // A child that waited would abandon the task, and say so.
        assert_eq!(output_of_child()[1], "");
        Ok(())
    }
}
