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

#[test]
fn every_link_leads_to_a_file() {
    for page in pages().chain([root().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        for link in prose.split("](").skip(1).filter(|link| !link.starts_with("http")) {
            let file = link.split([')', '#']).next().unwrap();
            let exists = page.parent().unwrap().join(file).exists();
            assert!(exists, "{} links to {file}, which is missing", page.display());
        }
    }
}
