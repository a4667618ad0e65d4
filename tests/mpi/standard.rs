//! What the MPI standard asks of a library: threads, counts, errors and requests.

use crate::{
    mpirun,
    support::{self, refused},
};
use guanaco::{
    mpi::{
        Link,
        rsmpi::{
            self, Threading, ffi,
            topology::SimpleCommunicator,
            traits::{AsRaw, Communicator},
        },
    },
    prelude::*,
};
use std::{
    ffi::{c_int, c_void},
    ptr,
    sync::Mutex,
    thread,
};

/// Runs `body` on each rank of a job.
fn job(
    ranks: usize,
    level: Threading,
    body: fn(&SimpleCommunicator, &Queue<CpuSerial>) -> Result<()>,
) {
    if !mpirun::is_a_rank() {
        mpirun::this_test(&support::this_test(), ranks);
        return;
    }
    let (universe, provided) = rsmpi::initialize_with_threading(level).unwrap();
    // A rank that fails must not wait for the others in `MPI_Finalize`.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::exit(1);
    }));
    assert_eq!(provided, level);
    let dev = Platform::new().and_then(|platform| platform.device(0)).unwrap();
    body(&universe.world(), &Queue::new(&dev).unwrap()).unwrap();
}

fn call_from_another_thread() -> Result<()> {
    let call = || Platform::<CpuSerial>::new()?.device_for_rank(&SimpleCommunicator::self_comm());
    thread::spawn(call).join().unwrap().map(drop)
}

/// Has `MPI_Comm_dup` of the communicator call `action` on its way, and fail unless that gives zero.
fn during_duplication(communicator: &SimpleCommunicator, action: fn() -> c_int) {
    unsafe extern "C" fn copy(
        _: ffi::MPI_Comm,
        _: c_int,
        action: *mut c_void,
        _: *mut c_void,
        _: *mut c_void,
        is_copied: *mut c_int,
    ) -> c_int {
        // SAFETY: MPI passes a flag, and the state that it was given.
        unsafe {
            *is_copied = 0;
            std::mem::transmute::<*mut c_void, fn() -> c_int>(action)()
        }
    }
    unsafe extern "C" fn delete(
        _: ffi::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        0
    }
    let mut key = 0;
    // SAFETY: the callbacks have the standard's signatures.
    unsafe {
        ffi::MPI_Comm_create_keyval(Some(copy), Some(delete), &mut key, action as *mut c_void);
        ffi::MPI_Comm_set_attr(communicator.as_raw(), key, ptr::null_mut());
    }
}

#[test]
fn funneled_allows_only_the_main_thread() {
    job(1, Threading::Funneled, |_, _| {
        refused(
            call_from_another_thread(),
            ErrorKind::InvalidArgument,
            &["Funneled", "started MPI"],
        );
        Ok(())
    });
}

#[test]
fn serialized_allows_one_thread_at_a_time() {
    static MEANWHILE: Mutex<Result<()>> = Mutex::new(Ok(()));
    job(1, Threading::Serialized, |world, queue| {
        let watched = world.duplicate();
        during_duplication(&watched, || {
            *MEANWHILE.lock().unwrap() = call_from_another_thread();
            0
        });
        Link::new(queue, &watched)?;
        refused(MEANWHILE.lock().unwrap().clone(), ErrorKind::Busy, &["one at a time"]);
        call_from_another_thread()
    });
}

#[test]
fn an_error_that_mpi_returns_is_passed_on() {
    job(1, Threading::Funneled, |world, queue| {
        let failing = world.duplicate();
        // SAFETY: both handles are alive.
        unsafe { ffi::MPI_Comm_set_errhandler(failing.as_raw(), ffi::RSMPI_ERRORS_RETURN) };
        during_duplication(&failing, || ffi::MPI_ERR_OTHER as c_int);
        refused(Link::new(queue, &failing), ErrorKind::Driver, &["MPI_Comm_dup", "MPI_ERR_"]);
        Ok(())
    });
}

#[test]
fn a_failed_exchange_leaves_nothing_behind() {
    job(2, Threading::Funneled, |world, queue| {
        let (dev, own, other) = (queue.device(), world.rank(), 1 - world.rank());
        let mut link = Link::new(queue, world)?;
        let (mut x, mut short) =
            (Buffer::from_vec(&dev, vec![own; 1 << 20])?, Buffer::<i32, _>::zeros(&dev, 1)?);
        let outcome = link.exchange(|messages| {
            messages.send(&x, own, 0)?;
            messages.send(&x, own, 1)?;
            messages.send(&x, other, 2)?;
            messages.receive(&mut short, own, 0)
        });
        refused(outcome, ErrorKind::InvalidArgument, &["cannot receive"]);
        queue.fill(&mut x, 7)?;
        link.exchange(|messages| {
            messages.send(&x, own, 1).and_then(|()| messages.receive(&mut x, own, 1))
        })?;
        assert!(x.map()?.iter().all(|value| *value == 7));

        // What had left still arrives, from memory that is still there.
        link.receive(&mut x, other, 2)?;
        assert!(x.map()?.iter().all(|value| *value == other));
        link.all_reduce(op::Sum, &mut short)
    });
}

#[test]
fn a_message_may_have_more_bytes_than_an_int_counts() {
    const LEN: usize = (1 << 31) + 5;
    job(1, Threading::Funneled, |world, queue| {
        let (mut link, mut x) = (Link::new(queue, world)?, Buffer::zeros(&queue.device(), LEN)?);
        let marks = [0, (1 << 30) - 1, 1 << 30, 1 << 31, LEN - 1];
        marks
            .into_iter()
            .zip(1_u8..)
            .try_for_each(|(at, mark)| x.slice_mut(at..=at)?.write(&[mark]))?;
        link.exchange(|messages| {
            messages.send(&x, 0, 0)?;
            marks.into_iter().try_for_each(|at| queue.fill(&mut x.slice_mut(at..=at)?, 0))?;
            messages.receive(&mut x, 0, 0)
        })?;
        let seen = x.map()?;
        assert_eq!(marks.map(|at| seen[at]), [1, 2, 3, 4, 5]);
        Ok(())
    });
}
