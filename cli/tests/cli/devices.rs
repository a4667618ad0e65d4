use crate::{guanaco, items, json_of, mentions, text_of};
use std::io;

#[test]
fn each_tag_has_devices_or_a_reason() {
    let found = json_of(&mut guanaco("devices --json"));
    assert_eq!((&found["format"], &found["version"]), (&"guanaco-devices".into(), &1.into()));
    let expected = std::env::var("GUANACO_EXPECT").unwrap_or_default();
    for tag in ["cpu-serial", "cpu-rayon", "cuda", "sycl-cpu", "sycl-gpu", "sycl-accelerator"] {
        let [is_present, is_absent] = ["devices", "absent"]
            .map(|list| items(&found[list]).iter().any(|entry| entry["tag"] == tag));
        assert_ne!(is_present, is_absent, "{tag}");
        assert!(is_present || !expected.contains(tag), "GUANACO_EXPECT lists {tag}");
    }
}

#[test]
fn the_table_says_what_the_json_says() {
    let (table, found) =
        (text_of(&mut guanaco("devices")), json_of(&mut guanaco("devices --json")));
    for device in items(&found["devices"]) {
        mentions(&table, &["id", "name", "driver"].map(|field| device[field].as_str().unwrap()));
    }
    for absent in items(&found["absent"]) {
        mentions(&table, &[absent["reason"].as_str().unwrap()]);
    }
}

#[test]
fn a_missing_runtime_comes_with_what_to_install() {
    let no_vendors = tempfile::tempdir().unwrap();
    let mut command = guanaco("devices");
    command.env("OCL_ICD_VENDORS", no_vendors.path()).env_remove("OCL_ICD_FILENAMES");
    let table = text_of(&mut command);
    let line = table.lines().find(|line| line.starts_with("sycl-cpu")).unwrap();
    mentions(line, &["not available", "install"]);
    mentions(&table, &["cpu-serial:0", "cpu-rayon:0"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let output = guanaco("devices").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}
