use crate::{guanaco, mentions, refused, run, text_of};
use std::fs;

#[test]
fn every_device_passes_and_is_in_the_report() {
    let folder = tempfile::tempdir().unwrap();
    let out = text_of(guanaco("check").current_dir(&folder));
    let report = fs::read_to_string(folder.path().join("guanaco-check.md")).unwrap();
    for text in [&out, &report] {
        mentions(text, &["cpu-serial:0", "cpu-rayon:0", "OK, 27 of 27 checks passed", "barriers"]);
        assert!(!text.contains("FAILED"), "{text}");
    }
    mentions(&report, &["\"driver\"", "\"warp_sizes\"", env!("CARGO_PKG_VERSION")]);
}

#[test]
fn a_driver_that_computes_wrongly_fails() {
    if !text_of(&mut guanaco("devices")).contains("Portable Computing Language") {
        return harness::note_left_out("only PoCL takes flags that spoil its results");
    }
    let folder = tempfile::tempdir().unwrap();
    let mut command = guanaco("check --device sycl-cpu --output report.md");
    command.current_dir(&folder).env("POCL_EXTRA_BUILD_FLAGS", "-cl-fast-relaxed-math");
    let (status, out, errors) = run(&mut command);
    assert_eq!(status, Some(1), "{out}{errors}");
    for text in [out, fs::read_to_string(folder.path().join("report.md")).unwrap()] {
        mentions(&text, &["FAILED: functions-f32: wrong result", "passed: copies"]);
    }
}

#[test]
fn a_bad_device_or_file_is_refused_before_any_check() {
    refused(&mut guanaco("check --device cpu-serial:7"), &["cpu-serial:7", "guanaco devices"]);
    refused(&mut guanaco("check --output no/such/folder.md"), &["no/such/folder.md", "--output"]);
}
