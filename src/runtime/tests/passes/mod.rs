//! What the passes make of small kernels, as text. The fuzzer checks that they keep the meaning;
//! these tests, that they do their work.
//!
//! `GUANACO_BLESS=1` writes the files under `expected` anew.

mod checks;
mod emit;
mod optimise;
mod overflow;
mod refusals;
mod shape;
mod small_matrices;

use crate::compiler::{
    ElementLoop, Form, Forms, Language, LaunchShape, Program, Proved, Source, Specialisation,
    Target, Variant, abi::header,
};
use crate::{
    kernel::Kernel,
    runtime::launch::{KernelCache, exact_arithmetic},
};
use std::{env, fs, path::Path};

fn program<K: Kernel>() -> &'static Program {
    &KernelCache::of::<K>().unwrap().program
}

/// The form for any launch.
fn unproved<K: Kernel>() -> &'static Form {
    program::<K>().unproved().unwrap()
}

/// The forms for a launch of an element kernel whose regions are dense and have these extents.
fn proved<K: Kernel>(extent: [usize; 3], regions: &[[usize; 3]]) -> Proved {
    proved_of(program::<K>(), extent, regions)
}

fn proved_of(program: &'static Program, extent: [usize; 3], regions: &[[usize; 3]]) -> Proved {
    let forms = Forms::default();
    let mut words = vec![0; program.signature.words];
    header::write_extent(&mut words, extent);
    for ((_, param), &own) in program.signature.regions().zip(regions) {
        param.slots.write(&mut words, 0, own, [own[1] * own[2], own[2], 1]);
    }
    forms.words(program).unwrap();
    let launch = LaunchShape::new(&words, extent);
    forms.choose(program, launch).unwrap().0
}

fn compile<K: Kernel>(variant: Variant) -> (Source, Form) {
    variant.compile(program::<K>(), exact_arithmetic).unwrap()
}

/// For any launch of rank 1 that the grid covers.
fn compile_for<K: Kernel>(target: Target) -> (Source, Form) {
    let elements = ElementLoop { strides: false, is_wide: false, ..ElementLoop::plain(1) };
    compile::<K>(Variant {
        proved: Proved::nothing(program::<K>()).unwrap(),
        specialisation: Specialisation { elements, ..Specialisation::plain(target) },
    })
}

fn cuda() -> Target {
    Target::standard(Language::Cuda)
}

fn opencl() -> Target {
    Target::standard(Language::OpenCl)
}

/// The kernel's text before and after the first run of `pass` that changed it.
#[track_caller]
fn around(form: &Form, pass: &str) -> [String; 2] {
    let runs = form.history.array_windows().filter(|[_, after]| after.0 == pass);
    let mut texts = runs.map(|pair| pair.each_ref().map(|own| own.1.to_string()));
    let Some(changed) = texts.find(|[before, after]| before != after) else {
        panic!("`{pass}` did nothing to\n{}", form.kernel)
    };
    changed
}

/// How many lines of a kernel's text have `words`.
fn count(kernel: &impl ToString, words: &str) -> usize {
    kernel.to_string().lines().filter(|line| line.contains(words)).count()
}

/// Compares `text` with the file of this name under `expected`.
#[track_caller]
fn expect(name: &str, text: &impl ToString) {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("src/runtime/tests/passes/expected").join(name);
    let text = text.to_string();
    if env::var_os("GUANACO_BLESS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap_or_default();
    assert!(
        text.lines().eq(expected.lines()),
        "{name} has\n{expected}\nand the compiler gives\n{text}\nif that is right, set GUANACO_BLESS=1"
    );
}
