//! The manual's pages are all tested, listed and linked. `src/manual.rs` runs their snippets.

use std::{
    fs,
    path::{Path, PathBuf},
};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let files = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "md"))
}

#[test]
fn every_page_is_tested_and_in_the_readme() {
    for page in pages() {
        let name = page.file_stem().unwrap().to_str().unwrap();
        let is_tested = include_str!("../src/manual.rs").lines().any(|line| line.trim() == name);
        assert!(is_tested, "add `{name}` to src/manual.rs");
        let is_listed = include_str!("../README.md").contains(&format!("](docs/{name}.md)"));
        assert!(is_listed, "add docs/{name}.md to the README's table");
    }
}

/// As GitHub names a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    let is_dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
    headings
        .map(|(_, text)| text.to_lowercase().replace(' ', "-").replace(is_dropped, ""))
        .collect()
}

#[test]
fn every_link_leads_to_a_file_or_heading() {
    let others = ["README.md", "CHANGELOG.md", "benches/README.md", "examples/README.md"];
    for page in pages().chain(others.map(|name| root().join(name))) {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        for rest in prose.split("](").skip(1).filter(|link| !link.starts_with("http")) {
            let link = rest.split(')').next().unwrap();
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            let exists = target.exists() && (anchor.is_empty() || has_anchor());
            assert!(exists, "{} links to {link}, which is missing", page.display());
        }
    }
}
