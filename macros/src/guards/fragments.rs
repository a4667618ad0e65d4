//! Keeps the meaning of a `macro_rules!` fragment in an item that goes through a macro of ours.
//!
//! `2 * $sum` arrives with an invisible group around the fragment. rustc ignores such groups in what
//! a procedural macro returns, so they become parentheses.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::{visit_mut::VisitMut, *};

pub struct Parenthesise;

/// Whether an operator or a method call beside `expr` could take only a part of it.
fn is_loose(expr: &Expr) -> bool {
    use Expr::*;
    matches!(
        expr,
        Assign(_) | Binary(_) | Cast(_) | Closure(_) | Range(_) | Reference(_) | Unary(_)
    ) || matches!(expr, If(_) | Match(_))
}

fn in_tokens(tokens: TokenStream) -> TokenStream {
    let replaced = tokens.into_iter().map(|token| {
        let TokenTree::Group(group) = token else { return token };
        let is_fragment = group.delimiter() == Delimiter::None
            && parse2(group.stream()).is_ok_and(|expr| is_loose(&expr));
        let delimiter = if is_fragment { Delimiter::Parenthesis } else { group.delimiter() };
        let mut rebuilt = Group::new(delimiter, in_tokens(group.stream()));
        rebuilt.set_span(group.span());
        rebuilt.into()
    });
    replaced.collect()
}

impl VisitMut for Parenthesise {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(ExprGroup { attrs, expr: inner, group_token }) = expr
            && is_loose(inner)
        {
            let paren_token = token::Paren(Span::mixed_site().located_at(group_token.span));
            *expr = ExprParen { attrs: attrs.clone(), paren_token, expr: inner.clone() }.into();
        }
    }

    fn visit_macro_mut(&mut self, mac: &mut Macro) {
        mac.tokens = in_tokens(std::mem::take(&mut mac.tokens));
    }

    // Neither of these has operators, and neither allows parentheses around a negative number.

    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        if !matches!(argument, GenericArgument::Const(Expr::Group(_))) {
            visit_mut::visit_generic_argument_mut(self, argument);
        }
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        if !matches!(pattern, Pat::Range(_)) {
            visit_mut::visit_pat_mut(self, pattern);
        }
    }
}
