//! The two ways in which `cpu-rayon` shares a task. Threads with an inbox stand in for rayon's.

use super::explore;
use crate::{
    backend::cpu::pool::{board::Board, jobs::Jobs},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
        choose, mpsc, thread,
    },
};
use std::sync::Arc;

const SHARES: usize = 3;

type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// Has `share` run some tasks. Each share must have run once when it returns, and none later.
fn launch_some(share: impl Fn(Task)) -> Vec<Arc<[AtomicUsize; SHARES]>> {
    let launch = |_| {
        let runs = Arc::<[AtomicUsize; SHARES]>::default();
        share(&|number| _ = runs[number].fetch_add(1, SeqCst));
        assert!(has_run_once(&runs));
        runs
    };
    (0..=choose(3)).map(launch).collect()
}

fn has_run_once(runs: &[AtomicUsize; SHARES]) -> bool {
    runs.iter().all(|runs| runs.load(SeqCst) == 1)
}

/// A launch whose shares wait for each other, and so never ends if a helper is left asleep.
fn meet(share: impl Fn(Task)) {
    let all = shuttle::sync::Barrier::new(SHARES);
    share(&|_| _ = all.wait());
}

fn two_queues_share_a_board() {
    let board = Arc::new(Board::new(SHARES - 1));
    let start = |helper| {
        let (board, (wake, calls)) = (board.clone(), mpsc::channel::<()>());
        (wake, thread::spawn(move || calls.into_iter().for_each(|()| board.serve(helper))))
    };
    let (wakes, helpers): (Vec<_>, Vec<_>) = (0..SHARES - 1).map(start).unzip();
    let queues = [(); 2].map(|()| {
        let (board, wakes) = (board.clone(), wakes.clone());
        thread::spawn(move || {
            let wake = || wakes.iter().for_each(|wake| wake.send(()).unwrap());
            let launches = launch_some(|task| board.broadcast(task, wake));
            meet(|task| board.broadcast(task, wake));
            launches
        })
    });
    let launches = queues.map(|queue| queue.join().unwrap()).concat();
    drop(wakes);
    helpers.into_iter().for_each(|helper| helper.join().unwrap());
    assert!(launches.iter().all(|runs| has_run_once(runs)));
}

/// The pool has no thread to spare, or one, or enough.
fn two_queues_share_a_pool() {
    let (jobs, (spawn, inbox)) = (Arc::new(Jobs::default()), mpsc::channel::<()>());
    let (inbox, idle_threads) = (Arc::new(Mutex::new(inbox)), choose(SHARES));
    let threads = Vec::from_iter((0..idle_threads).map(|number| {
        let (jobs, inbox) = (jobs.clone(), inbox.clone());
        let next = move || inbox.lock().recv().ok();
        thread::spawn(move || std::iter::from_fn(next).for_each(|()| jobs.help(number)))
    }));
    let queues = [(); 2].map(|()| {
        let (jobs, spawn) = (jobs.clone(), spawn.clone());
        thread::spawn(move || {
            launch_some(|task| jobs.broadcast(SHARES, task, || spawn.send(()).unwrap()))
        })
    });
    let launches = queues.map(|queue| queue.join().unwrap()).concat();
    if idle_threads == SHARES - 1 {
        meet(|task| jobs.broadcast(SHARES, task, || spawn.send(()).unwrap()));
    }
    drop(spawn);
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    assert!(launches.iter().all(|runs| has_run_once(runs)));
    // However many launches there were, no more jobs wait than two at once can use.
    assert!(inbox.lock().iter().count() <= 2 * (SHARES - 1));
}

#[test]
fn each_share_runs_once_and_no_helper_is_left_asleep() {
    explore(two_queues_share_a_board);
    explore(two_queues_share_a_pool);
}
