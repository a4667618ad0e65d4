//! No module uses one of a later layer in the table of `docs/architecture.md`.

use std::{collections::HashMap, fs, path::Path};

/// These tests drive the compiler and the runtime through the public types.
const EXEMPT: &str = "runtime/tests";

/// The code of a file, or of all files in a folder, without comments or spaces.
fn code(path: &Path) -> String {
    if path.ends_with(EXEMPT) {
        return String::new();
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines().flat_map(|line| line.split("//").next().unwrap().split_whitespace()).collect()
}

/// The first segment of each path that starts at `crate`, also within braces.
fn roots(code: &str) -> Vec<String> {
    let mut roots = Vec::new();
    // `$crate` is where a macro expands, in the user's program.
    for path in code.replace("$crate", "").split("crate::").skip(1) {
        let (mut depth, mut outermost) = (0, String::new());
        for c in path.chars() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            if depth == 0 && !c.is_alphanumeric() && c != '_' {
                break;
            }
            outermost.extend((depth <= 1 && c != '{').then_some(c));
        }
        roots.extend(outermost.split(',').map(|path| path.split(':').next().unwrap().to_owned()));
    }
    roots
}

/// The module behind a name at the crate's root, which may be a re-export.
fn module_of(name: &str) -> &str {
    if name == "prelude" {
        return "algo"; // The last module that it draws on.
    }
    // `kernel` is a module and also the name of a macro.
    if Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name).is_dir() {
        return name;
    }
    let exports = include_str!("../src/lib.rs").split("\npub use ").skip(1);
    exports
        .filter_map(|rest| rest.split(';').next()?.split_once("::"))
        .find(|(_, names)| names.split([',', '{', '}']).any(|export| export.trim() == name))
        .map_or(name, |(module, _)| module)
}

#[test]
fn a_re_export_counts_as_its_module() {
    let used = roots("usecrate::{Buffer,dev::{Device,Reset},prelude::*};crate::Real::erf(x)");
    let modules = Vec::from_iter(used.iter().map(|name| module_of(name)));
    assert_eq!(modules, ["mem", "dev", "algo", "kernel"]);
}

/// The module and the layer in a row of the table.
fn module_and_layer(row: &str) -> Option<(&str, u32)> {
    let mut cells = row.split('|').skip(1).map(|cell| cell.trim_matches([' ', '`']));
    let layer = cells.next()?.parse().ok()?;
    Some((cells.next()?, layer))
}

#[test]
fn no_module_uses_a_later_layer() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let layers: HashMap<_, _> = page.lines().filter_map(module_and_layer).collect();
    for entry in fs::read_dir(root.join("src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "manual"].contains(&name) {
            continue;
        }
        let own = layers.get(name).unwrap_or_else(|| panic!("the table lacks `{name}`"));
        let mut used = roots(&code(&path));
        used.retain(|used| layers.get(module_of(used)).is_some_and(|layer| layer > own));
        assert!(used.is_empty(), "`{name}` uses {used:?}, which come after it");
    }
}
