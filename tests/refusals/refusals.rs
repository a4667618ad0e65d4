//! What must not compile. rustc stops after the first phase that has errors, so each file has those
//! of one phase.
//!
//! The macros word the errors of `cases/`, which are compared whole; `TRYBUILD=overwrite` records
//! them anew. rustc words those of `annotated/`, differently in each release. There, a comment
//! `//~ these | words` says that the line above has an error with these words, and no other has one.
//! After `//~! ` they must all be in the first error of that line, which is the one that is read.

use std::{collections::BTreeMap, env, fs, path::Path};
use trybuild::TestCases;

#[test]
fn each_is_refused_with_its_message() {
    TestCases::new().compile_fail("cases/*.rs");

    // SAFETY: this is the binary's one test, so no other thread reads the environment.
    unsafe { env::set_var("TRYBUILD", "overwrite") };
    TestCases::new().compile_fail("annotated/*.rs");
    for entry in fs::read_dir("annotated").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            has_the_annotated_errors(&path);
        }
    }
}

fn has_the_annotated_errors(case: &Path) {
    let output = fs::read_to_string(case.with_extension("stderr")).unwrap();
    let mut errors = errors_by_line(&output);
    // Counted from 0, an annotation's number is that of the line above it.
    for (line, text) in fs::read_to_string(case).unwrap().lines().enumerate() {
        let Some((mark @ ("//~" | "//~!"), words)) = text.trim().split_once(' ') else { continue };
        let mut own = errors.remove(&line).unwrap_or_default();
        if mark == "//~!" {
            own.truncate(1);
        }
        let error = own.concat();
        for word in words.split(" | ") {
            assert!(error.contains(word), "{case:?} has no `{word}` at line {line}:\n{output}");
        }
    }
    assert!(errors.is_empty(), "{case:?} has more errors, at {:?}:\n{output}", errors.keys());
}

/// The text of the errors that point at each line, without the annotations that they quote.
fn errors_by_line(output: &str) -> BTreeMap<usize, Vec<String>> {
    let mut errors = BTreeMap::<_, Vec<_>>::new();
    for error in output.split("\n\n").filter(|paragraph| paragraph.starts_with("error")) {
        let line = error.split_once(".rs:").and_then(|(_, at)| at.split(':').next()?.parse().ok());
        let text = error.lines().filter(|text| !text.contains("//~"));
        errors.entry(line.unwrap_or(0)).or_default().push(text.collect());
    }
    errors
}
