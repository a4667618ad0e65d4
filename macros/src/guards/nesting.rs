//! Refuses an item that is nested so deeply that it would overflow rustc's stack, in syn, in these
//! macros or in what they expand to.

use crate::{names::last_name, twin::body::matches_arguments};
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::{parse::Parse, punctuated::Punctuated, spanned::Spanned, visit::Visit, *};

/// syn's parser recurses into brackets, and over a run of prefix operators.
const MAX_BRACKETS: usize = 128;
/// syn parses a chain such as `a + b + c` in a loop, but everything else recurses over the tree.
const MAX_EXPRESSION: usize = 512;

/// Parses what `visit` shows to be within the limits.
pub fn parse<T: Parse>(tokens: TokenStream, visit: impl FnOnce(&mut Depth, &T)) -> Result<T> {
    check_brackets(tokens.clone(), 0)?;
    let parsed = parse2(super::fragments::before_parsing(tokens))?;
    let mut depth = Depth { levels: 0, place: Span::call_site(), is_exceeded: false };
    visit(&mut depth, &parsed);
    if depth.is_exceeded {
        // Even dropping the parsed tree would recurse.
        std::mem::forget(parsed);
        return Err(refusal(depth.place, "an expression", MAX_EXPRESSION));
    }
    Ok(parsed)
}

fn refusal(place: Span, what: &str, limit: usize) -> Error {
    let what = format!("{what} nested more than {limit} deep");
    Error::new(place, format!("{what} cannot be used in a kernel; split it with `let`"))
}

fn check_brackets(tokens: TokenStream, open: usize) -> Result<()> {
    let mut operators = 0;
    for token in tokens {
        operators = if matches!(token, TokenTree::Punct(_)) { operators + 1 } else { 0 };
        if open > MAX_BRACKETS || operators > MAX_BRACKETS {
            return Err(refusal(token.span(), "code in brackets or prefixes", MAX_BRACKETS));
        }
        if let TokenTree::Group(group) = token {
            check_brackets(group.stream(), open + 1)?;
        }
    }
    Ok(())
}

pub struct Depth {
    levels: usize,
    /// A token near the visit. Asking an expression for its span would recurse.
    place: Span,
    is_exceeded: bool,
}

impl Visit<'_> for Depth {
    fn visit_span(&mut self, span: &Span) {
        if !self.is_exceeded {
            self.place = *span;
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        use Expr::*;
        match expr {
            Binary(binary) => self.visit_span(&binary.op.span()),
            MethodCall(call) => self.visit_ident(&call.method),
            _ => {}
        }
        // What has a body expands to several levels.
        let has_body =
            matches!(expr, Closure(_) | ForLoop(_) | If(_) | Loop(_) | Match(_) | While(_));
        let levels = if has_body { 2 } else { 1 };
        self.is_exceeded |= self.levels + levels > MAX_EXPRESSION;
        if !self.is_exceeded {
            self.levels += levels;
            visit::visit_expr(self, expr);
            self.levels -= levels;
        }
    }

    fn visit_macro(&mut self, mac: &syn::Macro) {
        let arguments = if last_name(&mac.path) == "matches" {
            mac.parse_body_with(matches_arguments).map(|(scrutinee, arm)| {
                arm.guard.map(|guard| *guard.1).into_iter().chain([scrutinee]).collect()
            })
        } else {
            mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(Vec::from_iter)
        };
        let arguments = arguments.unwrap_or_default();
        arguments.iter().for_each(|argument| self.visit_expr(argument));
        if self.is_exceeded {
            std::mem::forget(arguments);
        }
    }
}
