//! What rustc keeps from a macro, read from the source file instead.

use proc_macro2::TokenStream;
use std::{fs, path::Path};
use syn::{Attribute, parse::Parser};

/// The tokens of a file. Those of a page of Markdown, which rustdoc tests, are its examples'.
pub fn tokens(file: &Path) -> TokenStream {
    let text = fs::read_to_string(file).unwrap_or_default();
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
    let span = proc_macro::Span::call_site();
    let source = fs::read_to_string(span.local_file()?).ok()?;
    let line_start: usize = source.split_inclusive('\n').take(span.line() - 1).map(str::len).sum();
    let here = line_start + source[line_start..].char_indices().nth(span.column() - 1)?.0;
    let end = here + source[here..].find(']')? + 1;
    let mut start = source[..here].rfind("#[")?;
    let attributes = |start: usize| Attribute::parse_outer.parse_str(&source[start..end]).ok();
    let is_comment =
        |start: usize| source[..start].rsplit('\n').take(1).any(|line| line.contains("//"));
    let mut found = attributes(start).filter(|_| !is_comment(start))?;
    while let Some(earlier) = source[..start].rfind("#[")
        && !is_comment(earlier)
        && let Some(more) = attributes(earlier)
    {
        start = earlier;
        found = more;
    }
    Some(found)
}
