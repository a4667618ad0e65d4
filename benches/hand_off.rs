//! What it costs to share a triad among threads: `cpu-rayon`'s two ways against three of rayon's.
//!
//! Run it with `cargo bench --bench hand_off`. `RAYON_NUM_THREADS` sets the threads.

#[path = "../src/backend/cpu/pool/board.rs"]
mod board;
#[path = "../src/backend/cpu/pool/jobs.rs"]
mod jobs;
#[allow(dead_code, unused_imports, reason = "the two hand-offs use a part")]
#[path = "../src/sync/mod.rs"]
mod sync;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use std::{
    sync::Arc,
    thread::sleep,
    time::{Duration, Instant},
};

type Task<'a> = &'a (dyn Fn(usize) + Sync);
/// Calls a task with each thread's number.
type Way<'a> = &'a dyn Fn(Task);

/// Long enough for every helper to fall asleep.
const PAUSE: Duration = Duration::from_millis(4);

/// One thread's part of the three arrays.
#[repr(align(128))]
struct Part(Mutex<[Vec<f64>; 3]>);

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().expect("the threads start")
}

/// The median time of a triad in microseconds, with a pause before each or with none.
fn time(share: Way, threads: usize, len: usize, pauses: bool) -> f64 {
    let part = |_| Part(Mutex::new([0.0, 1.0, 2.0].map(|value| vec![value; len / threads])));
    let parts = Vec::from_iter((0..threads).map(part));
    let triad = |number: usize| {
        let [a, b, c] = &mut *parts[number].0.lock();
        a.iter_mut().zip(b).zip(c).for_each(|((a, b), c)| *a += *b + 0.5 * *c);
    };
    let (mut times, begin) = (Vec::new(), Instant::now());
    while times.len() < 15 || begin.elapsed() < Duration::from_millis(100) {
        if pauses {
            sleep(PAUSE);
        }
        let start = Instant::now();
        share(&triad);
        times.push(start.elapsed());
    }
    let sum = 2.0 * times.len() as f64;
    assert!(parts.iter().all(|part| part.0.lock()[0].iter().all(|a| *a == sum)));
    sleep(PAUSE);
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

fn main() {
    let threads = rayon::current_num_threads().max(2);
    let (all, helpers) = (pool(threads), pool(threads - 1));
    let (board, jobs) = (Arc::new(board::Board::new(threads - 1)), Arc::new(jobs::Jobs::default()));
    let ways: [(&str, Way); 5] = [
        ("own pool", &|task| {
            board.broadcast(task, || {
                let board = board.clone();
                helpers.spawn_broadcast(move |helper| board.serve(helper.index()));
            });
        }),
        ("user's pool", &|task| {
            jobs.broadcast(threads, task, || {
                let jobs = jobs.clone();
                all.spawn(move || jobs.help(rayon::current_thread_index().unwrap_or(0)));
            });
        }),
        ("broadcast", &|task| _ = all.broadcast(|thread| task(thread.index()))),
        ("scope", &|task| {
            helpers.in_place_scope(|scope| {
                scope.spawn_broadcast(|_, helper| task(helper.index() + 1));
                task(0);
            });
        }),
        ("par_iter", &|task| all.install(|| (0..threads).into_par_iter().for_each(task))),
    ];
    println!("median microseconds on {threads} threads");
    println!("{:22}{}", "", String::from_iter(ways.map(|(name, _)| format!("{name:>12}"))));
    for (pauses, when) in [(false, "in a row"), (true, "after 4 ms")] {
        for len in [0, 1 << 16, 1 << 20, 1 << 24] {
            let times = ways.map(|(_, way)| format!("{:12.1}", time(way, threads, len, pauses)));
            println!("{len:>9} {when:12}{}", String::from_iter(times));
        }
    }
}
