//! Guesses which variables and generic parameters are in scope at an expression, by reading the
//! tokens before it in its file.
//!
//! The guess can be wrong. So use it only where a wrong guess gives a compile error, and never code
//! that silently means something else.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

/// Tokens that are made from text have no position, so this word is written at the expression.
const MARK: &str = "__guanaco_here";

#[derive(Default)]
pub struct Surroundings {
    /// The source could be read. If not, the sets are empty.
    pub is_known: bool,
    pub variables: BTreeSet<String>,
    pub generics: BTreeSet<String>,
}

/// What is in scope at `span`.
pub fn at(span: Span) -> &'static Surroundings {
    type Known = HashMap<(Option<PathBuf>, usize, usize), &'static Surroundings>;
    thread_local!(static KNOWN: RefCell<Known> = RefCell::default());
    let span = span.unwrap();
    let read = |(file, line, column): &(Option<PathBuf>, usize, usize)| {
        let mut found = Surroundings::default();
        let marked = file.as_ref().zip(span.source_text());
        if let Some(tokens) = marked.and_then(|(file, own)| with_mark(file, *line, *column, &own)) {
            found.is_known = found.search(tokens);
        }
        &*Box::leak(Box::new(found))
    };
    let place = (span.local_file(), span.line(), span.column());
    KNOWN.with_borrow_mut(|known| *known.entry(place).or_insert_with_key(read))
}

/// The tokens of a file, if it has `expected` at that place. That of a doctest may not.
fn with_mark(file: &Path, line: usize, column: usize, expected: &str) -> Option<TokenStream> {
    let is_rust = file.extension().is_some_and(|extension| extension == "rs");
    let text = fs::read_to_string(file).ok().filter(|_| is_rust)?;
    let start: usize = text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
    let (at, _) = text[start..].char_indices().nth(column.checked_sub(1)?)?;
    let (before, after) = text.split_at(start + at);
    after.starts_with(expected).then(|| format!("{before} {MARK} {after}").parse().ok())?
}

/// A token as text, with `::`, `=>` and the like as one. A group is its opening bracket.
struct Word {
    text: String,
    token: TokenTree,
}

fn words(tokens: TokenStream) -> Vec<Word> {
    const PAIRS: [&str; 10] = ["::", "=>", "->", "==", "!=", "<=", "||", "&&", "..", "..="];
    let mut words: Vec<Word> = Vec::new();
    for token in tokens {
        let text = match &token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => "{".into(),
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => "[".into(),
            TokenTree::Group(_) => "(".into(),
            other => other.to_string().trim_start_matches("r#").to_owned(),
        };
        match words.last_mut() {
            Some(last)
                if matches!(&last.token, TokenTree::Punct(sign) if sign.spacing() == Spacing::Joint)
                    && PAIRS.contains(&format!("{}{text}", last.text).as_str()) =>
            {
                *last = Word { text: format!("{}{text}", last.text), token };
            }
            _ => words.push(Word { text, token }),
        }
    }
    words
}

fn text(words: &[Word], at: usize) -> &str {
    words.get(at).map_or("", |word| &word.text)
}

/// `words` up to and with the first of `ends`.
fn until<'a>(words: &'a [Word], ends: &[&str]) -> &'a [Word] {
    let end = words.iter().position(|word| ends.contains(&word.text.as_str()));
    end.map_or(&[], |end| &words[..=end])
}

impl Surroundings {
    /// Says whether `tokens` have the mark, and if so adds what they declare for it.
    fn search(&mut self, tokens: TokenStream) -> bool {
        let words = words(tokens);
        let inner = words.iter().position(|word| match &word.token {
            TokenTree::Group(group) => self.search(group.stream()),
            _ => word.text == MARK,
        });
        inner.inspect(|&inner| self.add_declared(&words[..inner])).is_some()
    }

    fn add_declared(&mut self, before: &[Word]) {
        // Braces end a statement, an item or an arm, unless they are those of a pattern.
        let is_end = |at: usize| match [at.wrapping_sub(1), at, at + 1].map(|at| text(before, at)) {
            [_, "{", "=" | "=>" | "in" | ":" | "|"] => false,
            [name, "{", "," | "if"] if name.starts_with(char::is_uppercase) => false,
            [_, own, _] => own == "{" || own == ";",
        };
        let start = (0..before.len()).rfind(|&at| is_end(at)).map_or(0, |end| end + 1);
        for (at, word) in before.iter().enumerate() {
            let (previous, rest) = (text(before, at.wrapping_sub(1)), &before[at + 1..]);
            let is_conditional = ["if", "while", "&&"].contains(&previous);
            match word.text.as_str() {
                "let" if is_conditional && at >= start => self.add_bound(until(rest, &["="])),
                "let" if !is_conditional && !until(rest, &[";"]).is_empty() => {
                    self.add_bound(until(rest, &[":", "=", ";"]))
                }
                _ if at < start => {}
                "for" => self.add_bound(until(rest, &["in"])),
                "|" if ["", "{", ";", ",", "=", "=>", "&", "move", "return"]
                    .contains(&previous) =>
                {
                    self.add_bound(until(rest, &["|"]))
                }
                "=>" if until(rest, &["=>"]).is_empty() => {
                    let arm = before[start..at].rsplit(|word| word.text == ",").next();
                    self.add_bound(arm.unwrap_or_default());
                }
                "impl" => _ = self.add_generics(rest),
                "trait" | "fn" if !rest.is_empty() => {
                    let after = self.add_generics(&rest[1..]);
                    self.add_bound(after.get(..1).unwrap_or_default());
                }
                _ => {}
            }
        }
    }

    /// Adds the variables of a pattern, and harmlessly the primitive types beside them.
    fn add_bound(&mut self, pattern: &[Word]) {
        for (at, word) in pattern.iter().enumerate() {
            let next = text(pattern, at + 1);
            let is_capitalised = word.text.starts_with(char::is_uppercase);
            match &word.token {
                TokenTree::Group(group) => self.add_bound(&words(group.stream())),
                TokenTree::Ident(_) if ["(", "{", "::", "!"].contains(&next) => {}
                TokenTree::Ident(_) if text(pattern, at.wrapping_sub(1)) == "::" => {}
                TokenTree::Ident(_) if is_capitalised && (next != ":" && next != "=") => {}
                TokenTree::Ident(_) if word.text != "None" => {
                    self.variables.insert(word.text.clone());
                }
                _ => {}
            }
        }
    }

    /// Adds the parameters of the `<..>` that `words` may start with, and returns what follows it.
    fn add_generics<'a>(&mut self, words: &'a [Word]) -> &'a [Word] {
        let mut depth = 0;
        for (at, word) in words.iter().enumerate() {
            match word.text.as_str() {
                "<" => depth += 1,
                _ if depth == 0 => return &words[at..],
                ">" if depth == 1 => return &words[at + 1..],
                ">" => depth -= 1,
                name if depth == 1 && ["<", ",", "const"].contains(&text(words, at - 1)) => {
                    self.generics.insert(name.to_owned());
                }
                _ => {}
            }
        }
        &[]
    }
}
