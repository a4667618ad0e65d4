//! The long checks of the elementary functions, on the host. The suite shows that devices agree with it.

mod functions;

use functions::{FUNCTIONS, Function, arguments};
use std::{
    io::{self, BufWriter, Write},
    process::ExitCode,
    sync::atomic::{AtomicU64, Ordering},
    thread,
};

const USAGE: &str = "usage: guanaco-accuracy single STRIDE [FUNCTION]..
         checks f32 at one in STRIDE of all numbers, or of 2^28 random pairs
       guanaco-accuracy double COUNT [FUNCTION]..
         prints COUNT results of f64 each, for scripts/judge.py";
const CHUNKS: u64 = 4096;

/// An error, and the arguments that have it.
type Miss = (f64, (f32, f32));

fn worse(a: Miss, b: Miss) -> Miss {
    if b.0 > a.0 { b } else { a }
}

fn worst_of_chunk(function: &Function, chunk: u64, stride: u64) -> Miss {
    let mut random = fastrand::Rng::with_seed(chunk);
    let len = (1 << if function.takes_two { 28 } else { 32 }) / CHUNKS;
    let all = (chunk * len).next_multiple_of(stride)..(chunk + 1) * len;
    let misses = all.step_by(stride as usize).map(|bits| {
        let (x, y) = match function.takes_two {
            true => arguments(&mut random),
            false => (f32::from_bits(bits as u32), 0.0),
        };
        let exact = (function.reference)(x.into(), y.into());
        (function.error((function.single)(x, y), exact, 0.0), (x, y))
    });
    misses.fold(Miss::default(), worse)
}

fn is_within_bound(function: &Function, stride: u64) -> bool {
    let next = AtomicU64::new(0);
    let work = || {
        let chunks = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let chunks = chunks.take_while(|&chunk| chunk < CHUNKS);
        chunks.map(|chunk| worst_of_chunk(function, chunk, stride)).fold(Miss::default(), worse)
    };
    let (error, at) = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        threads.into_iter().map(|thread| thread.join().unwrap()).fold(Miss::default(), worse)
    });
    let is_within = error <= function.bound();
    println!("{:9}{error:6.3} at {at:?}{}", function.name, if is_within { "" } else { "  FAILS" });
    is_within
}

fn print_results(functions: &[&Function], count: u64) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for function in functions {
        let (mut random, bound) = (fastrand::Rng::with_seed(1), function.bound());
        for _ in 0..count {
            let (x, y) = arguments(&mut random);
            writeln!(out, "{} {bound} {x:e} {y:e} {:e}", function.name, (function.double)(x, y))?;
        }
    }
    out.flush()
}

fn run(words: &[String]) -> Option<bool> {
    let [mode, number, names @ ..] = words else { return None };
    let number = number.parse().ok().filter(|&number| number > 0)?;
    let named = names.iter().map(|name| FUNCTIONS.iter().find(|function| function.name == name));
    let functions: Vec<_> =
        if names.is_empty() { FUNCTIONS.iter().collect() } else { named.collect::<Option<_>>()? };
    match mode.as_str() {
        "single" => Some(functions.iter().filter(|own| !is_within_bound(own, number)).count() == 0),
        "double" => Some(print_results(&functions, number).is_ok()),
        _ => None,
    }
}

fn main() -> ExitCode {
    let passed = run(&Vec::from_iter(std::env::args().skip(1))).unwrap_or_else(|| {
        eprintln!("{USAGE}");
        false
    });
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
