//! The build script: writes a random program and two random kernels for each seed.

mod launch;
mod phases;
mod program;

use std::{env, fs, ops::Range, path::Path};

const PROGRAMS_IN_KERNEL: usize = 20;
/// LLVM 15 gets the kernel that starts here wrong if its loops have declarations of their own.
const FIRST_SEED: u64 = 11_640;

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| {
        text.parse().unwrap_or_else(|error| panic!("{name} is `{text}`: {error}"))
    })
}

/// A kernel that gives the result of each program, and its entry in the list of batches.
fn batch(seeds: &[u64]) -> (String, String) {
    let (first, count) = (seeds[0], seeds.len());
    let calls: Vec<_> = seeds.iter().map(|seed| format!("program_{seed}(x)")).collect();
    let padding = ", 0".repeat(PROGRAMS_IN_KERNEL - count);
    let body = format!("*results = [{}{padding}];", calls.join(", "));
    (
        format!("#[kernel]\nfn batch_{first}(x: &Input, results: &mut Results) {{ {body} }}\n\n"),
        format!(
            "Batch {{ seeds: {first}..{first} + {count}, on_host: batch_{first}, \
             on_device: |queue, x, results| queue.for_each(batch_{first}::bind(x, results)) }},\n"
        ),
    )
}

fn programs(seeds: Range<u64>) -> String {
    let (seeds, size) = (Vec::from_iter(seeds), setting("GUANACO_FUZZ_OPERATIONS", 47) as usize);
    let (programs, operations): (String, Vec<_>) =
        seeds.iter().map(|&seed| program::generate(seed, size)).unzip();
    let (kernels, batches): (String, String) = seeds.chunks(PROGRAMS_IN_KERNEL).map(batch).unzip();
    format!(
        "{programs}{kernels}\
         pub type Results = [u64; {PROGRAMS_IN_KERNEL}];\n\
         pub const OPERATIONS: &[usize] = &{operations:?};\n\
         pub fn batches<A: Acc>() -> Vec<Batch<A>> {{ vec![\n{batches}] }}\n"
    )
}

fn kernels(seeds: Range<u64>) -> String {
    let high = seeds.clone().take(seeds.clone().count().div_ceil(3));
    let seeds = seeds.chain(high.map(|seed| seed + launch::HIGH_RANKS));
    let kernels: String = seeds.clone().map(launch::generate).collect();
    let list: String = seeds.map(|seed| format!("kernel_{seed}::subject({seed}),\n")).collect();
    format!("{kernels}pub fn subjects<A: Acc>() -> Vec<Subject<A>> {{ vec![\n{list}] }}\n")
}

fn phased_kernels(seeds: Range<u64>) -> String {
    let kernels: String = seeds.clone().map(phases::generate).collect();
    let list: String = seeds.map(|seed| format!("subject!({seed}, phases_{seed}),\n")).collect();
    format!("{kernels}pub fn subjects<A: Acc>() -> Vec<Subject<A>> {{ vec![\n{list}] }}\n")
}

fn main() {
    let first = setting("GUANACO_FUZZ_SEED", FIRST_SEED);
    println!("cargo::rustc-check-cfg=cfg(lanes_only)");
    if setting("GUANACO_FUZZ_LANES_ONLY", 0) == 1 {
        println!("cargo::rustc-cfg=lanes_only");
    }
    let folder = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let files = [
        ("programs.rs", programs(first..first + setting("GUANACO_FUZZ_PROGRAMS", 60))),
        ("kernels.rs", kernels(first..first + setting("GUANACO_FUZZ_KERNELS", 9))),
        ("phases.rs", phased_kernels(first..first + setting("GUANACO_FUZZ_PHASES", 5))),
    ];
    for (name, source) in files {
        fs::write(Path::new(&folder).join(name), source).expect("OUT_DIR is writable");
    }
}
