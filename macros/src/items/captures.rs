//! What an `inline_kernel!` takes from its scope.

use crate::{
    guards::{origins, surroundings},
    names::{bare, hidden, is_capitalised},
    twin::body::{self, Outsider, hygiene},
};
use proc_macro2::{Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{ext::IdentExt, visit::Visit, *};

/// A variable or a field of one.
pub struct Capture {
    /// What the body calls it.
    pub name: Ident,
    pub place: TokenStream,
}

fn is_same(a: &Ident, b: &Ident) -> bool {
    a.unraw() == b.unraw() && (a == "self" || hygiene(a.span()) == hygiene(b.span()))
}

/// Whether `block` computes with `name`, or takes a part of it, as it could not with a function.
fn is_operand(name: &Ident, block: &Block) -> bool {
    struct Search<'a>(&'a Ident, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            let operands = match expr {
                Expr::Binary(ExprBinary { left, right, .. })
                | Expr::Index(ExprIndex { expr: left, index: right, .. }) => vec![left, right],
                Expr::Cast(ExprCast { expr, .. })
                | Expr::Field(ExprField { base: expr, .. })
                | Expr::MethodCall(ExprMethodCall { receiver: expr, .. })
                | Expr::Unary(ExprUnary { expr, .. }) => vec![expr],
                _ => Vec::new(),
            };
            self.1 |= operands.into_iter().any(
                |operand| matches!(bare(operand), Expr::Path(own) if own.path.is_ident(self.0)),
            );
            visit::visit_expr(self, expr);
        }
    }
    let mut search = Search(name, false);
    search.visit_block(block);
    search.1
}

/// A name that is no variable is a function or a constant. If this errs, rustc refuses the result.
fn is_variable(outsider: &Outsider, block: &Block, moves: bool) -> bool {
    let (name, around) = (&outsider.name, surroundings::at(outsider.name.span()));
    let is_likely = || {
        !outsider.is_also_declared && is_operand(name, block)
            || moves && !around.is_known && !origins::is_known(name)
    };
    name == "self"
        || around.variables.contains(&name.unraw().to_string())
        || !outsider.is_called && !is_capitalised(name) && is_likely()
}

/// Finds the captures of a closure's body, and gives those that are fields names in it.
pub fn find(sig: &Signature, block: &mut Block, moves: bool) -> Result<Vec<Capture>> {
    let (outsiders, mut captures) = (body::outsiders(sig, block)?, Vec::new());
    let mut roots: Vec<&Ident> = Vec::new();
    for outsider in &outsiders {
        if !roots.iter().any(|root| is_same(root, &outsider.name))
            && is_variable(outsider, block, moves)
        {
            roots.push(&outsider.name);
        }
    }
    for root in roots {
        let uses = Vec::from_iter(outsiders.iter().filter(|own| is_same(root, &own.name)));
        let earlier = captures.len();
        let rename = |by_fields| {
            let mut renaming =
                Renaming { root, by_fields, count: 0, earlier, captures: Vec::new() };
            (renaming.tokens(block.to_token_stream()), renaming)
        };
        // As Rust does, take only the fields that are named, since the rest may not be data.
        let (tokens, renaming) = match rename(true) {
            (tokens, own) if own.count == uses.len() && !uses[0].is_also_declared => (tokens, own),
            _ if root == "self" => rename(false),
            _ => {
                captures.push(Capture { name: root.clone(), place: root.to_token_stream() });
                continue;
            }
        };
        *block = parse2(tokens)?;
        captures.extend(renaming.captures);
    }
    Ok(captures)
}

/// Gives a name of its own to `root`, or to each field of it.
struct Renaming<'a> {
    root: &'a Ident,
    by_fields: bool,
    /// How many places it has replaced.
    count: usize,
    /// How many captures other variables have given. A name ends in its number.
    earlier: usize,
    captures: Vec<Capture>,
}

fn is_sign(token: Option<&TokenTree>, expected: char) -> bool {
    matches!(token, Some(TokenTree::Punct(sign)) if sign.as_char() == expected)
}

/// Whether `tokens` start with `::` or `..`.
fn is_doubled(tokens: &[TokenTree], expected: char) -> bool {
    matches!(tokens.first(), Some(TokenTree::Punct(sign)) if sign.spacing() == Spacing::Joint)
        && is_sign(tokens.first(), expected)
        && is_sign(tokens.get(1), expected)
}

/// Whether `tokens` start with `.field`, and not with `.method(..)`.
fn is_field(tokens: &[TokenTree]) -> bool {
    let [dot, member, rest @ ..] = tokens else { return false };
    let is_member = match member {
        TokenTree::Literal(index) => index.to_string().parse::<u32>().is_ok(),
        other => matches!(other, TokenTree::Ident(_)),
    };
    let is_call = matches!(rest.first(), Some(TokenTree::Group(arguments))
        if arguments.delimiter() == proc_macro2::Delimiter::Parenthesis);
    is_sign(Some(dot), '.') && is_member && !is_call && !is_doubled(rest, ':')
}

impl Renaming<'_> {
    fn tokens(&mut self, tokens: TokenStream) -> TokenStream {
        let (tokens, mut renamed, mut at) = (Vec::from_iter(tokens), TokenStream::new(), 0);
        while let Some(token) = tokens.get(at) {
            let (before, mut len) = (&tokens[..at], 1);
            let is_member = is_sign(before.last(), '.')
                && !is_doubled(&before[before.len().saturating_sub(2)..], '.');
            renamed.extend([match token {
                TokenTree::Group(group) => {
                    let mut rebuilt = Group::new(group.delimiter(), self.tokens(group.stream()));
                    rebuilt.set_span(group.span());
                    rebuilt.into()
                }
                TokenTree::Ident(name)
                    if is_same(name, self.root)
                        && !is_member
                        && !is_doubled(&tokens[at + 1..], ':')
                        && (!self.by_fields || is_field(&tokens[at + 1..])) =>
                {
                    while self.by_fields && is_field(&tokens[at + len..]) {
                        len += 2;
                    }
                    self.name_of(&tokens[at..at + len]).into()
                }
                other => other.clone(),
            }]);
            at += len;
        }
        renamed
    }

    fn name_of(&mut self, tokens: &[TokenTree]) -> Ident {
        self.count += 1;
        let place = quote!(#(#tokens)*);
        let known = self.captures.iter().find(|own| own.place.to_string() == place.to_string());
        let mut name = known.map(|known| known.name.clone()).unwrap_or_else(|| {
            let parts = tokens.iter().step_by(2).map(|part| part.to_string().replace("r#", ""));
            let number = self.earlier + self.captures.len();
            let name = hidden(&format!("{}_{number}", Vec::from_iter(parts).join("_")));
            self.captures.push(Capture { name: name.clone(), place });
            name
        });
        name.set_span(name.span().located_at(tokens[0].span()));
        name
    }
}
