//! Parses format strings, by the grammar in the documentation of `std::fmt`. A bad one needs no
//! error from us, since rustc reports it in the original function.

/// A run of text, and the placeholder after it.
pub struct Segment {
    pub text: String,
    pub placeholder: Option<Placeholder>,
}

pub struct Placeholder {
    /// The names or positions of the arguments that give its width and precision, and last of that
    /// which it shows.
    pub arguments: Vec<String>,
    /// The same placeholder, for just those arguments in that order.
    pub alone: String,
    pub shows_address: bool,
}

pub fn parse(mut rest: &str) -> Vec<Segment> {
    let (mut segments, mut text, mut implicit) = (Vec::new(), String::new(), 0);
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        let is_escape = "{}".contains(letter) && eat(&mut rest, letter);
        if letter == '{' && !is_escape {
            let placeholder = Some(placeholder(&mut rest, &mut implicit));
            segments.push(Segment { text: std::mem::take(&mut text), placeholder });
        } else {
            text.push(letter);
        }
    }
    segments.push(Segment { text, placeholder: None });
    segments
}

fn eat(rest: &mut &str, letter: char) -> bool {
    rest.strip_prefix(letter).map(|after| *rest = after).is_some()
}

fn take<'a>(rest: &mut &'a str, len: usize) -> &'a str {
    let (taken, after) = rest.split_at(len);
    *rest = after;
    taken
}

fn take_while<'a>(rest: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    take(rest, rest.find(|letter| !belongs(letter)).unwrap_or(rest.len()))
}

/// A number or a name.
fn argument<'a>(rest: &mut &'a str) -> &'a str {
    match rest.starts_with(|letter: char| letter.is_ascii_digit()) {
        true => take_while(rest, |letter| letter.is_ascii_digit()),
        false => take_while(rest, |letter| {
            letter.is_alphanumeric() || letter == '_' || !letter.is_ascii()
        }),
    }
}

/// `rest` starts after the opening brace.
fn placeholder(rest: &mut &str, implicit: &mut usize) -> Placeholder {
    let mut next_implicit = || std::mem::replace(implicit, *implicit + 1).to_string();
    let (shown, mut arguments, mut spec) = (argument(rest), Vec::new(), String::new());
    *rest = rest.trim_start();
    if eat(rest, ':') {
        // A fill may be any character, even a brace.
        let align = rest.char_indices().take(2).filter(|(_, own)| "<^>".contains(*own)).last();
        spec += take(rest, align.map_or(0, |(at, _)| at + 1));
        spec += take_while(rest, |letter| "+-#".contains(letter));
        if !rest.starts_with("0$") && eat(rest, '0') {
            spec.push('0');
        }
        for is_precision in [false, true] {
            if is_precision && eat(rest, '.') {
                spec.push('.');
            } else if is_precision {
                break;
            }
            let mut after = *rest;
            let name = argument(&mut after);
            let source = match () {
                () if eat(&mut after, '$') => name.to_owned(),
                () if name.is_empty() && eat(&mut after, '*') => next_implicit(),
                () => {
                    spec += take_while(rest, |letter| letter.is_ascii_digit());
                    continue;
                }
            };
            spec += &format!("{}$", arguments.len());
            arguments.push(source);
            *rest = after;
        }
    }
    let style = take_while(rest, |letter| letter != '}').trim();
    eat(rest, '}');
    let alone = format!("{{{}:{spec}{style}}}", arguments.len());
    arguments.push(if shown.is_empty() { next_implicit() } else { shown.to_owned() });
    Placeholder { arguments, alone, shows_address: style == "p" }
}
