use crate::{guanaco, mentions, refused, text_of};
use serde_json::{Value, json};
use std::{fs, process::Command};
use tempfile::TempDir;

/// Every later release must open this file as it is. Its figures are made up, to be round.
const VERSION_1: &str = include_str!("data/version-1.json");

/// A folder with `results.json` in it.
struct Folder(TempDir);

impl Folder {
    fn with(results: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("results.json", results);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn report(&self, rest: &str) -> Command {
        let mut command = guanaco(&format!("report results.json {rest}"));
        command.current_dir(&self.0);
        command
    }

    fn page(&self, rest: &str) -> String {
        text_of(&mut self.report(rest))
    }
}

/// The sample, with the value at each JSON pointer replaced.
fn changed(changes: &[(&str, Value)]) -> String {
    let mut results: Value = serde_json::from_str(VERSION_1).unwrap();
    for (pointer, value) in changes {
        *results.pointer_mut(pointer).unwrap() = value.clone();
    }
    results.to_string()
}

/// The texts of each plot whose title starts so, joined by `|`. Each plot must be well-formed XML.
fn plots(page: &str, title: &str) -> Vec<String> {
    let texts = page.split_inclusive("</svg>").filter_map(|part| {
        let svg = roxmltree::Document::parse(&part[part.find("<svg")?..]).unwrap();
        Some(
            Vec::from_iter(svg.descendants().filter(|n| n.is_text()).flat_map(|n| n.text()))
                .join("|"),
        )
    });
    texts.filter(|text| text.starts_with(title)).collect()
}

#[test]
fn version_1_gives_three_kinds_of_plot_with_the_right_figures() {
    let page = Folder::with(VERSION_1).page("");
    let sweep = &plots(&page, "triad-f64")[0];
    mentions(sweep, &["6.00 GB/s at 1000|", "800 GB/s at 1000000|", "1. cuda on Model G"]);
    // OpenCL states no peak, but CUDA does for the same hardware.
    mentions(
        &plots(&page, "1. cuda")[0],
        &["1000 GB/s: from its driver", "triad-f64|80%, 800 GB/s"],
    );
    mentions(&plots(&page, "2. sycl-gpu")[0], &["from its driver", "triad-f64|60%, 600 GB/s"]);
    mentions(&plots(&page, "3. cpu-rayon")[0], &["50.0 GB/s: its best row", "triad-f64|40%"]);
    // The harmonic mean of 80% and 40%; a row that the CPU failed; a row that it did not try.
    let expected = ["triad-f64|53%", "heat|0%", "transpose|not run everywhere"];
    mentions(&plots(&page, "Performance portability")[0], &expected);
    mentions(&page, &["element 7 is 0.0", "no virtual memory", "4.00 us/call", "25.0 GB/s"]);
    assert!(!plots(&page, "1. cuda")[0].contains("upload"));
}

/// The sample, in which three of the GPU's rows belong to the groups that came later.
fn with_later_groups() -> String {
    let mut results: Value = serde_json::from_str(VERSION_1).unwrap();
    let rows = &mut results["devices"][0]["rows"];
    for (index, group, name) in [(3, "linear", "spmv"), (5, "apps", "nas-cg"), (6, "zoo", "blur")] {
        (rows[index]["group"], rows[index]["name"]) = (json!(group), json!(name));
    }
    rows[5]["class"] = json!("B");
    results.to_string()
}

#[test]
fn apps_zoo_and_linear_rows_are_plotted_if_there_are_any() {
    let page = Folder::with(with_later_groups()).page("");
    let app = "1. cuda on Model G|200 GFLOP/s, class B in 0.0000100 s";
    mentions(&plots(&page, "nas-cg")[0], &[app]);
    mentions(&plots(&page, "zoo")[0], &["|1|10|ns/element", "blur|2.00|2.00 ns/element at 1000|"]);
    mentions(&plots(&page, "spmv")[0], &["|100|1000|GB/s", "spmv|400|400 GB/s at 1000x1000|"]);
    let earlier = Folder::with(VERSION_1).page("");
    for title in ["Applications", "The zoo", "Linear algebra"] {
        assert!(page.contains(title) && !earlier.contains(title), "{title}");
    }
}

#[test]
fn the_quicker_dot_is_on_the_right_for_times_and_for_speeds() {
    let mut slower: Value = serde_json::from_str(&with_later_groups()).unwrap();
    slower["devices"][0]["name"] = json!("Model H");
    for (index, amount, value) in [(3, 4_000_000, 200), (6, 500, 4)] {
        let row = &mut slower["devices"][0]["rows"][index];
        (row["work"]["amount"], row["value"]) = (json!(amount), json!(value));
    }
    let folder = Folder::with(with_later_groups());
    folder.write("slower.json", slower.to_string());
    let page = folder.page("slower.json");
    let place = |tooltip: &str| -> f64 {
        let before = &page[..page.find(&format!("<title>{tooltip}")).unwrap()];
        before.rsplit("cx=\"").next().unwrap().split('"').next().unwrap().parse().unwrap()
    };
    assert!(place("2.00 ns/element") > place("4.00 ns/element"));
    assert!(place("400 GB/s") > place("200 GB/s"));
}

#[test]
fn the_page_stands_alone() {
    let page = Folder::with(VERSION_1).page("");
    for outside in ["<script", "<link", "<img", "src=", "href=", "url(", "@import"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

#[test]
fn a_given_peak_comes_first() {
    let folder = Folder::with(VERSION_1);
    let page = folder.page("--peak G=1600 --peak threads=40");
    mentions(&plots(&page, "1. cuda")[0], &["1600 GB/s: as given", "triad-f64|50%"]);
    mentions(&plots(&page, "Performance portability")[0], &["triad-f64|50%"]);
    refused(&mut folder.report("--peak H100=3352"), &["H100", "Model G"]);
    for bad in ["G", "G=0", "G=-1", "G=inf", "G=NaN"] {
        refused(&mut folder.report(&format!("--peak {bad}")), &["positive number"]);
    }
}

#[test]
fn files_of_one_machine_merge_and_other_machines_stay_apart() {
    let folder = Folder::with(VERSION_1);
    let row = "/devices/0/rows/1";
    let (amount, value) = (format!("{row}/work/amount"), format!("{row}/value"));
    folder.write("again.json", changed(&[(&amount, json!(27_000_000)), (&value, json!(900))]));
    let page = folder.page("again.json");
    mentions(&plots(&page, "1. cuda")[0], &["triad-f64|90%"]);
    assert!(!plots(&page, "triad-f64")[0].contains("800 GB/s") && plots(&page, "4. ").is_empty());

    folder.write("other.json", changed(&[("/machine/cpu", json!("Model D"))]));
    let page = folder.page("other.json");
    assert_eq!(plots(&page, "6. cpu-rayon on Model D").len(), 1);
    mentions(&plots(&page, "Performance portability")[0], &["hardware: 3", "triad-f64|48%"]);
}

#[test]
fn text_from_a_file_stays_text() {
    const MARKUP: &str = "\"><b>&amp;</svg>";
    fn append(key: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| append(key, value)),
            Value::Array(items) => items.iter_mut().for_each(|item| append(key, item)),
            Value::String(_) if ["format", "status", "kind", "clock", "unit"].contains(&key) => {}
            Value::String(text) if ["apps", "zoo", "linear"].contains(&&**text) => {}
            Value::String(text) => *text += MARKUP,
            _ => {}
        }
    }
    let mut results = serde_json::from_str(&with_later_groups()).unwrap();
    append("", &mut results);
    let page = Folder::with(results.to_string()).page("");
    assert!(!page.contains("<b>"));
    assert_eq!(plots(&page, &format!("triad-f64{MARKUP}|")).len(), 1);
}

#[test]
fn control_characters_leave_the_plots_well_formed() {
    let page = Folder::with(changed(&[("/devices/0/name", json!("G\0\u{1b}[0m"))])).page("");
    assert_eq!(plots(&page, "1. cuda on G\u{fffd}\u{fffd}[0m|").len(), 1);
}

#[test]
fn other_encodings_and_new_fields_change_nothing() {
    let page = Folder::with(VERSION_1).page("");
    let marked = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let extended = VERSION_1.replace("\"name\":", "\"new\": [{}], \"name\":");
    for bytes in [utf16, marked.into_bytes(), extended.into_bytes()] {
        assert_eq!(Folder::with(bytes).page(""), page);
    }
}

#[test]
fn a_damaged_file_is_named_and_nothing_is_written() {
    let with = |pointer, value| changed(&[(pointer, value)]).into_bytes();
    let folder = Folder::with(VERSION_1);
    folder.write("page.html", "the old page");
    for (bytes, word) in [
        (Vec::new(), "damaged"),
        (VERSION_1[..900].into(), "line"),
        (b"\x1f\x8b\x08".into(), "UTF-8"),
        ("[".repeat(100_000).into(), "damaged"),
        (VERSION_1.replace("\"machine\"", "\"host\"").into(), "machine"),
        (with("/format", json!("guanaco-devices")), "guanaco-devices"),
        (with("/version", json!(2)), "version 2"),
        (with("/devices/0/peak_bytes_per_second", json!(0)), "peak"),
        (with("/devices/0/rows/1/value", json!(8000)), "triad-f64"),
        (with("/devices/0/rows/1/value", json!(null)), "damaged"),
        (with("/devices/0/rows/1/seconds/median", json!(-1)), "quartiles"),
        (with("/devices/0/rows/1/work/amount", json!(0)), "cuda:0"),
    ] {
        folder.write("bad.json", bytes);
        refused(&mut folder.report("bad.json -o page.html"), &["bad.json", word]);
    }
    refused(&mut folder.report("absent.json"), &["absent.json", "cannot read"]);
    assert_eq!(folder.read("page.html"), "the old page");
}

#[test]
fn results_with_no_rows_give_a_page() {
    mentions(&Folder::with(changed(&[("/devices", json!([]))])).page(""), &["</html>"]);
}

#[test]
fn the_output_goes_to_a_file_but_never_over_results() {
    let folder = Folder::with(VERSION_1);
    assert_eq!(folder.page("--output page.html"), "");
    assert_eq!(folder.read("page.html"), folder.page(""));
    refused(&mut folder.report("-o results.json"), &["results.json", "overwrite"]);
    assert_eq!(folder.read("results.json"), VERSION_1);
    refused(&mut folder.report("-o absent/page.html"), &["cannot write absent/page.html"]);
}

#[test]
fn one_plot_can_be_had_as_svg() {
    let folder = Folder::with(VERSION_1);
    let svg = folder.page("--plot triad-f64");
    assert!(svg.starts_with("<svg xmlns=") && folder.page("").contains(svg.trim()));
    refused(&mut folder.report("--plot launch"), &["launch", "triad-f64"]);
}
