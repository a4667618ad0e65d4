//! What a profile calls a kernel.

use super::Identity;

/// That of a joined kernel lists its members, as in `scale + 2 x shift`.
pub(super) fn name_of(kernel: &Identity) -> String {
    let mut names = Vec::new();
    for run in kernel.members.chunk_by(PartialEq::eq) {
        let name = shorten(run[0].path);
        names.push(if run.len() > 1 { format!("{} x {name}", run.len()) } else { name });
    }
    if names.is_empty() { shorten(kernel.path) } else { names.join(" + ") }
}

/// `melt::pairs::force<alloc::Thing, f64>` gives `pairs::force<Thing, f64>`. The library's own
/// kernels keep its name.
fn shorten(path: &str) -> String {
    let path = path.replace("::{{closure}}", "");
    let path = replace_type(&path, "guanaco::queue::closure::Inline<", "{closure}");
    let path = replace_type(&path, "__InlineKernel<", "inline_kernel");
    let (own, arguments) = path.split_at(path.find('<').unwrap_or(path.len()));
    let mut name = match own.split_once("::") {
        Some(("guanaco", rest)) => {
            let rest = rest.strip_prefix("algo::").or(rest.strip_prefix("queue::reduce::"));
            rest.map_or(own.to_owned(), |rest| format!("guanaco::{rest}"))
        }
        Some((_, rest)) => rest.to_owned(),
        None => own.to_owned(),
    };
    let start = name.len();
    for piece in arguments.split("::") {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        // What came before a `::` is a module, unless it is a type in angle brackets.
        let kept = name[start..].trim_end_matches(is_word).len();
        name.truncate(start + kept);
        if name[start..].ends_with('>') {
            name += "::";
        }
        name += piece;
    }
    name
}

/// Replaces each type that begins with `head`, with all its arguments. Those of a closure spell out its
/// captures, in hundreds of letters.
fn replace_type(mut path: &str, head: &str, by: &str) -> String {
    let mut replaced = String::new();
    while let Some((before, rest)) = path.split_once(head) {
        let mut depth = 1;
        let end = rest.match_indices(['<', '>']).find(|&(at, bracket)| {
            match bracket {
                "<" => depth += 1,
                _ if rest[..at].ends_with('-') => {}
                _ => depth -= 1,
            }
            depth == 0
        });
        replaced.extend([before, by]);
        path = end.map_or("", |(at, _)| &rest[at + 1..]);
    }
    replaced + path
}
