use crate::{guanaco, items, json_of, mentions, refused, run, text_of};
use serde_json::{Value, json};

fn names(device: &Value) -> Vec<&str> {
    items(&device["rows"]).iter().map(|row| row["name"].as_str().unwrap()).collect()
}

/// Each row checks its own result, so this also tests its kernel. The size is odd on purpose.
#[test]
fn every_row_runs_on_every_device_and_makes_a_report() {
    let list = text_of(&mut guanaco("bench --list"));
    let listed = list.lines().skip(1).filter(|line| !line.starts_with("apps"));
    let listed = listed.map(|line| line.split_whitespace().nth(1).unwrap());
    let listed: Vec<_> = listed.collect();
    let text = text_of(&mut guanaco("bench --size 5003 --samples 1 --json"));
    let results: Value = serde_json::from_str(&text).unwrap();
    let inventory = json_of(&mut guanaco("devices --json"));
    assert_eq!(items(&results["devices"]).len(), items(&inventory["devices"]).len());
    for device in items(&results["devices"]) {
        assert_eq!(names(device), listed);
        for row in items(&device["rows"]) {
            let may_skip = match row["group"] == "zoo" {
                // It alone needs `f64`.
                true => row["name"] == "smoother" && row["reason"].to_string().contains("Fp64"),
                false if row["name"].to_string().contains("std-") => device["tag"] != "cpu-serial",
                false => device["tag"] != "cpu-rayon" || !cfg!(target_os = "linux"),
            };
            assert!(row["status"] == "ok" || may_skip && row["status"] == "skipped", "{row}");
        }
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    mentions(&text_of(guanaco("report").arg(file.path())), &listed);
}

/// `cpu-serial` is left out, because it would run rustc's unoptimised loops for a minute.
#[test]
fn the_apps_find_their_published_answers_and_make_a_report() {
    let inventory = json_of(&mut guanaco("devices --json"));
    let ids = items(&inventory["devices"]).iter().map(|device| device["id"].as_str().unwrap());
    let ids = Vec::from_iter(ids.filter(|id| !id.starts_with("cpu-serial"))).join(",");
    let line = format!("bench apps --device {ids} --size 5003 --samples 1 --json");
    let (status, text, progress) = run(&mut guanaco(&line));
    assert_eq!(status, Some(0), "{progress}");
    mentions(&progress, &["[1/4] cpu-rayon:0 nas-cg: running class S"]);
    let results: Value = serde_json::from_str(&text).unwrap();
    for device in items(&results["devices"]) {
        assert_eq!(names(device), ["nas-cg", "nas-mg", "nas-ft", "tealeaf"]);
        let has_f64 = items(&device["aspects"]).contains(&json!("fp64"));
        for row in items(&device["rows"]) {
            assert_eq!(row["status"], if has_f64 { "ok" } else { "skipped" }, "{row}");
        }
    }

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    mentions(&text_of(guanaco("report").arg(file.path())), &["GFLOP/s, class S in"]);
}

#[test]
fn a_class_overrides_the_size_and_each_sample_starts_afresh() {
    let line = "bench --only nas-mg -d cpu-rayon --class w --size 8,16 --samples 2 --quiet --json";
    let (status, text, progress) = run(&mut guanaco(line));
    assert!(status == Some(0) && !progress.contains("class"), "{progress}");
    let results: Value = serde_json::from_str(&text).unwrap();
    let [row] = items(&results["devices"][0]["rows"]) else { panic!("{results}") };
    assert_eq!((&row["class"], &row["extent"]), (&json!("W"), &json!([4, 128, 128, 128])));
    assert_eq!(items(&row["seconds"]["samples"]).len(), 2);
}

#[test]
fn json_has_the_version_the_machine_and_the_samples() {
    let line = "bench stream -d cpu-serial --only triad-f64 -s 1000,2^11 --samples 5 --json";
    let results = json_of(&mut guanaco(line));
    assert_eq!((&results["format"], &results["version"]), (&json!("guanaco-bench"), &json!(1)));
    assert_eq!(results["machine"]["architecture"], std::env::consts::ARCH);
    let rows = items(&results["devices"][0]["rows"]);
    assert_eq!(rows.len(), 2);
    for (row, n) in rows.iter().zip([1000, 2048]) {
        assert_eq!(row["extent"], json!([n]));
        assert_eq!(row["work"], json!({ "kind": "bytes", "amount": 24 * n }));
        let mut samples: Vec<f64> =
            serde_json::from_value(row["seconds"]["samples"].clone()).unwrap();
        samples.sort_by(f64::total_cmp);
        assert_eq!((samples.len(), &row["seconds"]["median"]), (5, &json!(samples[2])));
        let warm_up: [f64; 2] = serde_json::from_value(row["warm_up_seconds"].clone()).unwrap();
        assert!(warm_up.iter().all(|seconds| *seconds >= 0.0), "{row}");
        let gigabytes = row["value"].as_f64().unwrap() * samples[2];
        assert!((gigabytes * 1e9 - f64::from(24 * n)).abs() < 1e-6);
    }
}

#[test]
fn stream_has_ten_rows_and_shows_progress_unless_quiet() {
    let line = "bench stream --device CPU-Serial --size 1 --samples 1";
    let (status, table, progress) = run(&mut guanaco(line));
    assert_eq!(status, Some(0), "{progress}");
    assert_eq!(table.matches("GB/s").count(), 10);
    mentions(&table, &["cpu-serial:0", "MEDIAN", "SPREAD", "copy-f32", "dot-f64"]);
    mentions(&progress, &["[1/10] cpu-serial:0 copy-f32", "[10/10] cpu-serial:0 dot-f64"]);
    assert!(!run(guanaco(line).arg("--quiet")).2.contains("[1/10]"));
}

#[test]
fn the_zoo_scales_from_the_least_size_and_makes_a_report_alone() {
    let text = text_of(&mut guanaco("bench zoo -d cpu-serial -s 1,2^13 --samples 1 --json"));
    let results: Value = serde_json::from_str(&text).unwrap();
    let rows = items(&results["devices"][0]["rows"]);
    assert_eq!(rows.len(), 2 * 14);
    for [least, larger] in rows.as_chunks().0.iter().filter(|[row, _]| row["status"] == "ok") {
        assert!(least["work"]["amount"].as_u64() <= larger["work"]["amount"].as_u64(), "{least}");
        assert!(larger["checksum"].as_f64().unwrap() > 0.0, "{larger}");
    }
    assert_eq!([&rows[0]["extent"], &rows[1]["extent"]], [&json!([3]), &json!([2048])]);

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    mentions(&text_of(guanaco("report").arg(file.path())), &["bitonic", "ns/element"]);
}

#[test]
fn the_option_overrides_the_variable() {
    let device_of = |option: &str| {
        let mut command =
            guanaco(&format!("bench --only copy-f32 -s 8 --samples 1 --json {option}"));
        let results = json_of(command.env("GUANACO_DEVICE", " cpu-rayon : 0"));
        items(&results["devices"]).iter().map(|device| device["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(device_of(""), ["cpu-rayon:0"]);
    assert_eq!(device_of("--device cpu-serial"), ["cpu-serial:0"]);
}

#[test]
fn bad_input_is_refused_before_anything_runs() {
    for (line, words) in [
        ("bench strem", &["strem", "stream"][..]),
        ("bench --size 0", &["--size", "from 1"]),
        ("bench --size 2^64", &["--size", "2^20"]),
        ("bench --size 2^50 -d cpu-serial", &["1125899906842624", "does not fit cpu-serial:0"]),
        ("bench --size 8 --sweep", &["--sweep", "--size"]),
        ("bench apps --class E", &["--class", "S, W, A, B, C, D"]),
        ("bench --samples 0", &["--samples"]),
        ("bench --device cuba", &["`cuba` is not a tag", "cuda"]),
        ("bench --device cpu-serial,cpu-rayon:9", &["no device cpu-rayon:9"]),
        ("bench stream --only heat", &["heat matches no row", "triad-f64"]),
        ("bench --only triad --exact", &["triad matches no row"]),
    ] {
        refused(&mut guanaco(line), words);
    }
}
