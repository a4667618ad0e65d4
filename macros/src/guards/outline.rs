//! The items of a source file, wherever they stand: also in functions and in macros.
//!
//! syn parses the head of each item, and what lies between heads is passed over, as a macro's text
//! need not be Rust. The result is plain strings, since tokens do not outlive one call of a macro.

use crate::names::{bare_type, last_name, mentions};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{
    Attribute, Expr, Generics, Ident, ItemUse, LitStr, Macro, Result, Signature, Token, Type,
    UseTree, Visibility, braced, bracketed,
    ext::IdentExt,
    parenthesized,
    parse::{Parse, ParseStream, Parser, discouraged::Speculative},
    punctuated::Punctuated,
};

/// The name that each `$variable` of a `macro_rules!` has here.
pub const VARIABLE: &str = "__variable";

/// The macros that define nothing but what their arguments show.
const TRANSPARENT: &str = "assert assert_eq assert_ne cfg_if cfg_select debug_assert debug_assert_eq \
    debug_assert_ne eprintln for_each_device format lazy_static matches panic print println \
    thread_local todo unimplemented unreachable vec write writeln";

pub type Path = Vec<String>;

pub struct Item {
    pub kind: Kind,
    /// The names in each attribute.
    pub attributes: Vec<Vec<String>>,
    /// Whether all of its crate sees it or only its module, if it is one of the two.
    pub is_public: Option<bool>,
    pub within: Vec<Item>,
}

pub enum Kind {
    Import {
        name: String,
        path: Path,
    },
    /// Another name, from `type` or from `as` in an import.
    Alias {
        name: String,
        path: Path,
    },
    /// A struct or enum.
    Type(String),
    Trait(String),
    /// `paths` are those in its attributes.
    Module {
        name: String,
        is_inline: bool,
        paths: Vec<String>,
    },
    Include(String),
    /// There are several paths only where a macro's variables keep the header from being parsed.
    Impl {
        of: Vec<Path>,
        this: Vec<Path>,
        is_for_slice: bool,
    },
    Function {
        name: String,
        receiver: Option<Receiver>,
        is_generic: bool,
    },
    Rules(String),
    /// `words` are the names in its arguments, outside of functions.
    Invocation {
        name: String,
        words: Vec<String>,
        has_only_names: bool,
    },
    MethodCall(String),
}

#[derive(Clone, Copy)]
pub enum Receiver {
    Value,
    Shared,
    Mutable,
    Unknown,
}

impl Item {
    pub fn is_marked(&self) -> bool {
        let is_mark = |word: &String| word == "device" || word == "kernel";
        let is_path = |words: &&Vec<String>| words[0] == "guanaco" || is_mark(&words[0]);
        self.attributes.iter().filter(is_path).flatten().any(is_mark)
            || matches!(&self.kind, Kind::Invocation { name, .. } if name == "inline_kernel")
    }
}

pub fn of(tokens: TokenStream) -> Vec<Item> {
    // syn fails the whole for tokens that any head has left over.
    let mut found = Vec::new();
    _ = (|input: ParseStream| items(input).map(|all| found = all)).parse2(tokens);
    found
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|own| own == word)
}

fn items(input: ParseStream) -> Result<Vec<Item>> {
    let (mut found, mut attrs, mut is_public) = (Vec::new(), Vec::new(), Some(false));
    while let Some((token, rest)) = input.cursor().token_tree() {
        let heads = match &token {
            TokenTree::Punct(sign)
                if sign.as_char() == '#'
                    && let Some(more) = attempt(input, Attribute::parse_outer) =>
            {
                attrs.extend(more);
                continue;
            }
            TokenTree::Punct(sign) if sign.as_char() == '.' => {
                rest.ident().and_then(|_| attempt(input, method_call))
            }
            TokenTree::Punct(_) | TokenTree::Literal(_) => None,
            TokenTree::Group(_) => {
                found.extend(group(input, items)?);
                (attrs, is_public) = (Vec::new(), Some(false));
                continue;
            }
            TokenTree::Ident(word) => match word.to_string().as_str() {
                "pub" if let Some(vis) = attempt(input, Visibility::parse) => {
                    let is_wide = matches!(vis, Visibility::Public(_))
                        || matches!(vis, Visibility::Restricted(to) if to.path.is_ident("crate"));
                    is_public = is_wide.then_some(true);
                    continue;
                }
                "use" => attempt(input, imports),
                "type" => attempt(input, alias),
                "struct" | "enum" => attempt(input, |input| Ok(leaf(Kind::Type(named(input)?)))),
                "trait" => attempt(input, definition),
                "mod" => attempt(input, |input| module(input, &attrs)),
                "impl" => attempt(input, implementation),
                "fn" => attempt(input, function),
                "macro_rules" => attempt(input, rules),
                word if rest.punct().is_some_and(|sign| sign.0.as_char() == '!')
                    && !is_among(word, TRANSPARENT) =>
                {
                    attempt(input, invocation)
                }
                VARIABLE => {
                    is_public = None;
                    None
                }
                _ => None,
            },
        };
        let Some(heads) = heads else {
            if input.peek(Token![;]) {
                (attrs, is_public) = (Vec::new(), Some(false));
            }
            skip(input);
            continue;
        };
        let names = attrs.drain(..).map(|attr| words(attr.meta.into_token_stream()));
        let attributes = Vec::from_iter(names.filter(|words| !words.is_empty()));
        for (kind, within) in heads {
            found.push(Item { kind, attributes: attributes.clone(), is_public, within });
        }
        is_public = Some(false);
    }
    Ok(found)
}

/// What one piece of syntax declares, each with the items in it.
type Heads = Vec<(Kind, Vec<Item>)>;

fn leaf(kind: Kind) -> Heads {
    vec![(kind, Vec::new())]
}

/// Advances only if `parse` succeeds.
fn attempt<T>(input: ParseStream, parse: impl FnOnce(ParseStream) -> Result<T>) -> Option<T> {
    let fork = input.fork();
    parse(&fork).inspect(|_| input.advance_to(&fork)).ok()
}

fn skip(input: ParseStream) -> Option<TokenTree> {
    input.parse().ok()
}

fn group<T>(input: ParseStream, parse: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
    let content;
    match input.cursor().any_group().map(|group| group.1) {
        Some(Delimiter::Brace) => _ = braced!(content in input),
        Some(Delimiter::Bracket) => _ = bracketed!(content in input),
        _ => _ = parenthesized!(content in input),
    }
    parse(&content)
}

/// The members of a trait or impl, whose braces come before any semicolon.
fn members(input: ParseStream) -> Result<Vec<Item>> {
    attempt(input, syn::WhereClause::parse);
    while !input.peek(syn::token::Brace) && !input.peek(Token![;]) && skip(input).is_some() {}
    let mut members = group(input, items)?;
    // An associated type is no other name for a type.
    members.retain(|member| !matches!(member.kind, Kind::Alias { .. }));
    Ok(members)
}

fn text(name: &Ident) -> String {
    name.unraw().to_string()
}

/// The name after a keyword.
fn named(input: ParseStream) -> Result<String> {
    skip(input);
    Ok(text(&input.parse()?))
}

fn words(tokens: TokenStream) -> Vec<String> {
    let (mut words, mut is_in_function) = (Vec::new(), false);
    for token in tokens {
        match token {
            TokenTree::Ident(word) if word == "fn" => is_in_function = true,
            TokenTree::Ident(word) if !is_in_function => words.push(text(&word)),
            TokenTree::Group(group) if !is_in_function => words.extend(self::words(group.stream())),
            TokenTree::Group(group) => is_in_function = group.delimiter() != Delimiter::Brace,
            TokenTree::Punct(sign) if sign.as_char() == ';' => is_in_function = false,
            _ => {}
        }
    }
    words
}

fn path_of(ty: &Type) -> Option<Path> {
    let Type::Path(ty) = bare_type(ty) else { return None };
    Some(ty.path.segments.iter().map(|segment| text(&segment.ident)).collect())
}

fn imports(input: ParseStream) -> Result<Heads> {
    fn leaves(tree: &UseTree, prefix: &[String]) -> Heads {
        let path = |last: &Ident| [prefix, &[text(last)]].concat();
        let import = |name, own| leaf(Kind::Import { name: text(name), path: path(own) });
        match tree {
            UseTree::Name(own)
                if own.ident == "self"
                    && let Some(name) = prefix.last() =>
            {
                leaf(Kind::Import { name: name.clone(), path: prefix.to_vec() })
            }
            UseTree::Name(leaf) => import(&leaf.ident, &leaf.ident),
            UseTree::Rename(leaf) => {
                let alias = Kind::Alias { name: text(&leaf.rename), path: path(&leaf.ident) };
                import(&leaf.rename, &leaf.ident).into_iter().chain([(alias, Vec::new())]).collect()
            }
            UseTree::Path(step) => leaves(&step.tree, &path(&step.ident)),
            UseTree::Group(list) => {
                list.items.iter().flat_map(|tree| leaves(tree, prefix)).collect()
            }
            UseTree::Glob(_) => leaf(Kind::Import {
                name: "*".to_owned(),
                path: [prefix, &["*".to_owned()]].concat(),
            }),
        }
    }
    Ok(leaves(&input.parse::<ItemUse>()?.tree, &[]))
}

fn alias(input: ParseStream) -> Result<Heads> {
    let name = named(input)?;
    input.parse::<Generics>()?;
    input.parse::<Token![=]>()?;
    Ok(path_of(&input.parse()?).map(|path| leaf(Kind::Alias { name, path })).unwrap_or_default())
}

fn definition(input: ParseStream) -> Result<Heads> {
    Ok(vec![(Kind::Trait(named(input)?), members(input)?)])
}

fn module(input: ParseStream, attrs: &[Attribute]) -> Result<Heads> {
    let (name, is_inline) = (named(input)?, !input.peek(Token![;]));
    // Under `cfg_attr`, a condition's value may be among them, and is then a file that is missing.
    let located = attrs.iter().filter(|attr| mentions(attr, "path"));
    let paths = located.flat_map(|attr| strings(attr.meta.to_token_stream())).collect();
    let within = if is_inline { group(input, items)? } else { Vec::new() };
    Ok(vec![(Kind::Module { name, is_inline, paths }, within)])
}

fn strings(tokens: TokenStream) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Group(group) => strings(group.stream()),
        other => Vec::from_iter(syn::parse2(other.into()).map(|text: LitStr| text.value())),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

fn implementation(input: ParseStream) -> Result<Heads> {
    input.parse::<Token![impl]>()?;
    attempt(input, Generics::parse);
    let (mut of, mut this) = (Vec::new(), Vec::new());
    while !(input.peek(Token![where]) || input.peek(syn::token::Brace) || input.peek(Token![;])) {
        if attempt(input, <Token![for]>::parse).is_some() {
            of.append(&mut this);
        } else if let Some(ty) = attempt(input, Type::without_plus) {
            this.push(ty);
        } else if let word @ TokenTree::Ident(_) = input.parse()? {
            this.extend(syn::parse2(word.into()));
        }
    }
    let is_for_slice = this.iter().any(|ty| matches!(bare_type(ty), Type::Slice(_)));
    let [of, this] = [of, this].map(|types| types.iter().filter_map(path_of).collect());
    Ok(vec![(Kind::Impl { of, this, is_for_slice }, members(input)?)])
}

fn function(input: ParseStream) -> Result<Heads> {
    let Some(sig) = attempt(input, Signature::parse) else {
        let (name, receiver) = (named(input)?, Some(Receiver::Unknown));
        return Ok(leaf(Kind::Function { name, receiver, is_generic: true }));
    };
    let receiver = sig.receiver().map(|receiver| match bare_type(&receiver.ty) {
        Type::Reference(reference) if reference.mutability.is_some() => Receiver::Mutable,
        Type::Reference(_) => Receiver::Shared,
        _ if receiver.colon_token.is_none() => Receiver::Value,
        _ => Receiver::Unknown,
    });
    let is_generic = sig.generics.params.len() > sig.generics.lifetimes().count()
        || sig.generics.where_clause.is_some()
        || ["impl", VARIABLE].iter().any(|word| mentions(&sig.inputs, word));
    let within = if input.peek(syn::token::Brace) { group(input, items)? } else { Vec::new() };
    Ok(vec![(Kind::Function { name: text(&sig.ident), receiver, is_generic }, within)])
}

fn method_call(input: ParseStream) -> Result<Heads> {
    let name = named(input)?;
    match input.peek(syn::token::Paren) || input.peek(Token![::]) {
        true => Ok(leaf(Kind::MethodCall(name))),
        false => Err(input.error("a field")),
    }
}

fn rules(input: ParseStream) -> Result<Heads> {
    skip(input);
    let (name, rules) = (named(input)?, input.parse::<Group>()?);
    // Each rule is two groups, with `=>` between them.
    let groups = rules.stream().into_iter().filter(|token| matches!(token, TokenTree::Group(_)));
    Ok(vec![(Kind::Rules(name), of(instantiated(groups.skip(1).step_by(2).collect())))])
}

/// The text of a rule with [`VARIABLE`] for each variable, and each repetition once.
fn instantiated(tokens: TokenStream) -> TokenStream {
    let is_one_of = |token: &TokenTree, signs: &str| matches!(token, TokenTree::Punct(sign) if signs.contains(sign.as_char()));
    let (mut tokens, mut text) = (tokens.into_iter(), TokenStream::new());
    while let Some(token) = tokens.next() {
        text.extend(match token {
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), instantiated(group.stream())).into_token_stream()
            }
            _ if !is_one_of(&token, "$") => token.into(),
            _ => match tokens.next() {
                Some(TokenTree::Group(repeated)) => {
                    tokens.find(|token| is_one_of(token, "*+?"));
                    instantiated(repeated.stream())
                }
                Some(TokenTree::Ident(word)) if word == "crate" => word.into_token_stream(),
                _ => Ident::new(VARIABLE, Span::call_site()).into_token_stream(),
            },
        });
    }
    text
}

fn invocation(input: ParseStream) -> Result<Heads> {
    let Macro { path, tokens, .. } = input.fork().parse()?;
    let name = text(last_name(&path));
    skip(input);
    skip(input);
    let within = group(input, items)?;
    if name == "include"
        && let Some(file) = syn::parse2(tokens.clone()).ok().as_ref().and_then(evaluated)
    {
        return Ok(leaf(Kind::Include(file)));
    }
    Ok(vec![(
        Kind::Invocation {
            name,
            has_only_names: has_only_names(tokens.clone()),
            words: words(tokens),
        },
        within,
    )])
}

/// Whether a macro's arguments have no literal, call or definition of an enum.
fn has_only_names(tokens: TokenStream) -> bool {
    let mut follows_name = false;
    tokens.into_iter().all(|token| {
        match (std::mem::replace(&mut follows_name, matches!(token, TokenTree::Ident(_))), token) {
            (true, TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis => false,
            (_, TokenTree::Group(group)) => has_only_names(group.stream()),
            (_, TokenTree::Ident(word)) => word != "enum",
            (_, other) => matches!(other, TokenTree::Punct(_)),
        }
    })
}

/// The value of a string that is written with `concat!` and `env!`.
fn evaluated(string: &Expr) -> Option<String> {
    let Expr::Macro(call) = string else { return strings(string.to_token_stream()).pop() };
    let parts = call.mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
    match text(last_name(&call.mac.path)).as_str() {
        "concat" => parts.iter().map(evaluated).collect(),
        "env" => std::env::var(evaluated(parts.first()?)?).ok(),
        _ => None,
    }
}
