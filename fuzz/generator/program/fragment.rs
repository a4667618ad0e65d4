//! Programs inside `macro_rules!`. The generator marks parts of one, which become the arguments.

use super::{Generator, types::Type};
use std::collections::BTreeSet;

/// A part is these around its kind, a colon and its code.
const OPEN: char = '⟦';
const CLOSE: char = '⟧';

impl Generator {
    /// `code`, which may be marked as a fragment of this kind.
    pub fn fragment(&mut self, kind: &str, code: String) -> String {
        match self.is_in_macro && self.one_in(6) {
            true => format!("{OPEN}{kind}:{code}{CLOSE}"),
            false => code,
        }
    }

    /// The same for code that needs no parentheses around it as a fragment.
    pub fn bare_fragment(&mut self, kind: &str, code: String, ty: &Type) -> String {
        // At the start of a statement, a block followed by `[` would end there. No fragment starts
        // with `..=`, and one that ends with `..` cannot stand in a slice's pattern.
        let is_open = code.starts_with("(..=") || code.ends_with("..)");
        let needs_them = matches!(ty, Type::Tuple(_) | Type::Array(..)) || is_open;
        // rustc takes a comparison of a fragment that compares for a chain, and a block after `if` for the branch.
        let compares = ["<", ">", "==", "!="].iter().any(|sign| code.contains(sign));
        if *ty == Type::Bool && (compares || code.contains('{')) {
            return code;
        }
        let inner = inside_parentheses(&code).filter(|_| !needs_them).unwrap_or(&code);
        let marked = self.fragment(kind, inner.to_owned());
        if marked == inner { code } else { marked }
    }
}

fn inside_parentheses(code: &str) -> Option<&str> {
    let (inner, mut depth) = (code.strip_prefix('(')?.strip_suffix(')')?, 0);
    let stays_inside = inner.chars().all(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth >= 0
    });
    stays_inside.then_some(inner)
}

/// Whether a word may name a variable or a label, which the macro and its arguments have to share.
fn is_local(word: &str) -> bool {
    let mut letters = word.trim_start_matches('\'').chars();
    let is_numbered = letters.next().is_some_and(|first| "gklnprtvw".contains(first))
        && letters.next().is_some_and(|second| second.is_ascii_digit());
    is_numbered || ["x", "trace"].contains(&word)
}

/// A macro that defines `item`, and its call.
pub fn in_macro(name: &str, item: &str) -> String {
    let (mut body, mut parts) = (String::new(), Vec::<(String, String)>::new());
    // For each open mark, what to write at its end.
    let mut endings = Vec::new();
    let mut letters = item.chars();
    while let Some(letter) = letters.next() {
        match (letter, parts.last_mut().filter(|_| !endings.is_empty())) {
            (OPEN, outer) => {
                let kind = String::from_iter(letters.by_ref().take_while(|&letter| letter != ':'));
                // Only the outermost is a fragment. One within may have lost its parentheses.
                let is_loose =
                    outer.is_some() && ["expr", "literal", "pat"].contains(&kind.as_str());
                match outer {
                    Some(outer) => outer.1.extend(is_loose.then_some('(')),
                    None => {
                        body += &format!("$part{} ", parts.len());
                        parts.push((kind, String::new()));
                    }
                }
                endings.push(is_loose.then_some(')'));
            }
            (CLOSE, Some(part)) => part.1.extend(endings.pop().flatten()),
            (_, Some(part)) => part.1.push(letter),
            (_, None) => body.push(letter),
        }
    }
    let (mut locals, mut shared) = (BTreeSet::new(), String::new());
    let is_separator = |letter: char| !(letter.is_alphanumeric() || "_'".contains(letter));
    for piece in body.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        if is_local(word) {
            locals.insert(word);
            shared.push('$');
        }
        shared += if is_local(word) { piece.trim_start_matches('\'') } else { piece };
    }
    let locals = locals.into_iter().map(|word| match word.strip_prefix('\'') {
        Some(label) => (format!("${label}:lifetime, "), format!("{word}, ")),
        None => (format!("${word}:ident, "), format!("{word}, ")),
    });
    let parts = parts.iter().enumerate();
    let parts =
        parts.map(|(at, (kind, code))| (format!("$part{at}:{kind}, "), format!("{code},\n")));
    let (parameters, arguments): (String, String) = locals.chain(parts).unzip();
    format!("macro_rules! {name} {{ ({parameters}) => {{\n{shared}\n}} }}\n{name}!({arguments});")
}
