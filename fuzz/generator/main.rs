//! The build script: writes one random program for each seed, and the kernels that call them.

mod control;
mod expression;
mod iterator;
mod operation;
mod pattern;
mod program;
mod statement;
mod types;
mod variable;

use std::{env, fs, path::Path};

const PROGRAMS_IN_KERNEL: u64 = 20;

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
    let padding = ", 0".repeat(PROGRAMS_IN_KERNEL as usize - count);
    let body = format!("*results = [{}{padding}];", calls.join(", "));
    (
        format!("#[kernel]\nfn batch_{first}(x: &Input, results: &mut Results) {{ {body} }}\n\n"),
        format!(
            "Batch {{ seeds: {first}..{first} + {count}, on_host: batch_{first}, \
             on_device: |queue, x, results| queue.for_each(batch_{first}::bind(x, results)) }},\n"
        ),
    )
}

fn main() {
    let first = setting("GUANACO_FUZZ_SEED", 0);
    let seeds = Vec::from_iter(first..first + setting("GUANACO_FUZZ_COUNT", 100));
    println!("cargo::rustc-check-cfg=cfg(few_programs)");
    if seeds.len() < 100 {
        println!("cargo::rustc-cfg=few_programs");
    }
    let (programs, operations): (String, Vec<_>) =
        seeds.iter().map(|&seed| program::generate(seed)).unzip();
    let (kernels, batches): (String, String) =
        seeds.chunks(PROGRAMS_IN_KERNEL as usize).map(batch).unzip();
    let source = format!(
        "{programs}{kernels}\
         pub type Results = [u64; {PROGRAMS_IN_KERNEL}];\n\
         pub const OPERATIONS: &[usize] = &{operations:?};\n\
         pub fn batches<A: Acc>() -> Vec<Batch<A>> {{ vec![\n{batches}] }}\n"
    );
    let folder = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("programs.rs"), source).expect("OUT_DIR is writable");
}
