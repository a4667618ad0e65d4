//! What the library's own kernels compile to. `tests/conformance/copies.rs` runs them.

use super::*;
use crate::compiler::{Language, Proved, Source, Specialisation, Target, Variant};

fn compile(job: Job, word_bytes: usize, elements: ElementLoop) -> (Source, String) {
    let program = &job.kernel(word_bytes).unwrap().program;
    let plain = Specialisation::plain(Target::standard(Language::Cuda));
    let proved = Proved::nothing(program).unwrap();
    let variant = Variant { proved, specialisation: Specialisation { elements, ..plain } };
    let (source, shaped) =
        variant.compile(program, |_| unreachable!("no float is divided")).unwrap();
    let needs = [variant.record().is_some(), shaped.usage.uses_f64];
    assert_eq!(needs, [false; 2], "{job:?} can fault, or uses `f64`:\n{}", shaped.kernel);
    (source, shaped.kernel.to_string())
}

fn every_form() -> impl Iterator<Item = Source> {
    let shapes = [1, 2, 4, 8].into_iter().flat_map(|word_bytes| {
        let (copy, fill) = (copy_loop([9, 9, 99], 1), ElementLoop::plain(3));
        [(Job::Copy, copy), (Job::Fill, fill), (Job::FillFromMemory, fill)]
            .map(|(job, shape)| (job, word_bytes, shape))
    });
    let shapes = shapes.chain([(Job::Copy, 8, copy_loop([9, 9, 98], 2))]);
    shapes.map(|(job, word_bytes, shape)| compile(job, word_bytes, shape).0)
}

#[test]
fn none_needs_a_fault_record_an_array_or_f64() {
    for Source { text, array_bytes, .. } in every_form() {
        assert!(
            array_bytes == 0 && !text.contains("fault") && !text.contains("volatile GLOBAL"),
            "{text}"
        );
    }
}

#[test]
fn a_copy_starts_the_loads_of_four_rows_before_it_stores() {
    for (word_bytes, lanes) in [(1, 1), (8, 2)] {
        let text = compile(Job::Copy, word_bytes, copy_loop([9, 9, 98], lanes)).1;
        let before_a_store = text.lines().take_while(|line| !line.contains("store"));
        let loads = before_a_store.filter(|line| line.contains("load"));
        let results = Vec::from_iter(loads.map(|line| line.matches(':').count()));
        assert_eq!(results, [lanes; 4], "{text}");
    }
}

#[cfg(feature = "cuda")]
#[test]
fn nvrtc_compiles_every_form_and_reports_bad_source() {
    use crate::{backend::cuda::compile_offline, error::ErrorKind};
    let good = compile(Job::Copy, 4, ElementLoop::plain(3)).0;
    let bad = Source { text: "no such thing".into(), entry: "bad".into(), ..Source::default() };
    let error = compile_offline(&bad, 90).unwrap_err();
    if error.kind() == ErrorKind::Unavailable {
        return harness::note_missing("nvrtc", error);
    }
    assert!(error.kind() == ErrorKind::Compile && error.to_string().contains("bad.cu(1)"));
    for source in every_form() {
        assert!(compile_offline(&source, 90).unwrap().starts_with(b"\x7fELF"));
    }
    let for_a_future_gpu = compile_offline(&good, 990).unwrap();
    assert!(String::from_utf8_lossy(&for_a_future_gpu).contains(".entry copy_box_kernel"));
}
