//! Reads the crate's source files, each once. A macro is given only its own item, and some checks
//! need to see the rest.

use super::outline::{self, Item};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::{
    cell::RefCell,
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
};
use syn::{Attribute, parse::Parser};

/// What has been made of each file. It is kept until rustc ends.
pub type PerFile<T> = RefCell<HashMap<PathBuf, &'static T>>;

pub fn once<T>(made: &PerFile<T>, file: &Path, make: impl FnOnce() -> T) -> &'static T {
    made.borrow_mut().entry(file.to_owned()).or_insert_with(|| Box::leak(Box::new(make())))
}

/// The file at the root of the crate, which is among rustc's arguments.
pub fn root() -> Option<PathBuf> {
    let expanded = |argument: String| match argument.strip_prefix('@') {
        Some(list) => read(list.as_ref()).lines().map(str::to_owned).collect(),
        None => vec![argument],
    };
    let arguments = env::args_os().skip(1).filter_map(|argument| argument.into_string().ok());
    let mut files = arguments.flat_map(expanded).map(PathBuf::from);
    files.find(|file| file.extension().is_some_and(|extension| extension == "rs") && file.is_file())
}

/// Whether `file` is of the package that is being compiled, and not of one whose macro is running.
pub fn is_in_package(file: &Path) -> bool {
    let Some(package) = env::var_os("CARGO_MANIFEST_DIR") else { return true };
    let (Ok(package), Ok(file)) = (fs::canonicalize(package), file.canonicalize()) else {
        return false;
    };
    file.ancestors().find(|folder| folder.join("Cargo.toml").is_file()) == Some(&package)
}

pub fn items(file: &Path) -> &'static [Item] {
    thread_local!(static FILES: PerFile<Vec<Item>> = RefCell::default());
    FILES.with(|files| once(files, file, || outline::of(tokens(file, &read(file))))).as_slice()
}

fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_default()
}

/// The tokens of a file. Those of a page of Markdown, which rustdoc tests, are its examples'.
fn tokens(file: &Path, text: &str) -> TokenStream {
    if file.extension().is_none_or(|extension| extension != "md") {
        return text.parse().unwrap_or_default();
    }
    let fenced = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let examples =
        fenced.filter(|(language, _)| language.is_empty() || language.starts_with("rust"));
    examples.filter_map(|(_, code)| code.parse::<TokenStream>().ok()).collect()
}

/// The attributes just above the running macro's, and for a derive also that one. rustc has taken
/// the derives among them out of the macro's input.
pub fn attributes_up_to_call() -> Option<Vec<Attribute>> {
    thread_local!(static FILES: PerFile<Attributes> = RefCell::default());
    let span = proc_macro::Span::call_site();
    let file = span.local_file()?;
    let Attributes { lines, starts, runs } =
        FILES.with(|files| once(files, &file, || attributes(&file)));
    // A doctest that is built alone names the file that it is in, but counts lines from its own start.
    let line = lines.get(span.line().checked_sub(1)?)?;
    let there = String::from_iter(line.chars().skip(span.column().checked_sub(1)?));
    if !there.starts_with(span.source_text().unwrap_or_default().lines().next().unwrap_or("")) {
        return None;
    }
    let own = starts.partition_point(|&start| start <= (span.line(), span.column()));
    Attribute::parse_outer.parse_str(runs.get(&own)?).ok()
}

#[derive(Default)]
struct Attributes {
    lines: Vec<String>,
    /// The line and column of each `#[`, also in comments and strings.
    starts: Vec<(usize, usize)>,
    /// For those that begin an attribute, counted from 1: its text and that of those just above it.
    runs: HashMap<usize, String>,
}

/// Tokens that are made from text have no position, so each attribute first gets its number, as in
/// `#[7] #[device]`.
fn attributes(file: &Path) -> Attributes {
    let (mut found, mut numbered) = (Attributes::default(), String::new());
    for (line, text) in (1..).zip(read(file).split_inclusive('\n')) {
        found.lines.push(text.trim_start_matches('\u{feff}').to_owned());
        for (column, (at, letter)) in (1..).zip(text.char_indices()) {
            // A raw string may end in `#`.
            if letter == '#' && text[at..].starts_with("#[") && !numbered.ends_with(['"', '#']) {
                found.starts.push((line, column));
                numbered += &format!("#[{}] ", found.starts.len());
            }
            numbered.push(letter);
        }
    }
    add_runs(tokens(file, &numbered), &mut found.runs);
    found
}

fn add_runs(tokens: TokenStream, runs: &mut HashMap<usize, String>) {
    let (mut run, mut number, mut follows_sign) = (String::new(), None, false);
    for token in tokens {
        let is_sign = matches!(&token, TokenTree::Punct(sign) if sign.as_char() == '#');
        match token {
            TokenTree::Group(group) if follows_sign && group.delimiter() == Delimiter::Bracket => {
                let text = group.stream().to_string();
                if let Some(number) = std::mem::replace(&mut number, text.parse().ok()) {
                    if !text.contains('$') {
                        run += &format!("#[{text}]");
                    }
                    runs.insert(number, run.clone());
                }
            }
            TokenTree::Group(group) => {
                run.clear();
                add_runs(group.stream(), runs);
            }
            _ if is_sign => {}
            _ => run.clear(),
        }
        follows_sign = is_sign;
    }
}
