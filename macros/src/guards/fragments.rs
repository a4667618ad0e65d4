//! Keeps the meaning of a `macro_rules!` fragment in an item that goes through a macro of ours.
//!
//! `2 * $sum` arrives with an invisible group around the fragment. rustc ignores such groups in what
//! a procedural macro returns, so they become parentheses.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{
    parse::{ParseStream, Parser},
    visit_mut::VisitMut,
    *,
};

pub struct Parenthesise;

/// Whether an operator or a method call beside `expr` could take only a part of it.
fn is_loose(expr: &Expr) -> bool {
    use Expr::*;
    matches!(
        expr,
        Assign(_) | Binary(_) | Cast(_) | Closure(_) | Range(_) | Reference(_) | Unary(_)
    ) || matches!(expr, Break(_) | If(_) | Match(_) | Return(_) | Struct(_))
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

/// Spells out the fragments that syn would misread. It sees no group around a pattern or a path,
/// and takes a statement or a label in one for an expression.
pub fn before_parsing(tokens: TokenStream) -> TokenStream {
    let (mut spelled, mut tokens) = (TokenStream::new(), tokens.into_iter().peekable());
    let (mut may_start_statement, mut signs) = (true, [None; 2]);
    while let Some(token) = tokens.next() {
        let follows_arrow = signs == [Some('='), Some('>')];
        signs = [
            signs[1],
            if let TokenTree::Punct(sign) = &token { Some(sign.as_char()) } else { None },
        ];
        let mut ends_statement = is_semicolon(&token)
            || matches!(&token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                let (inner, next) = (before_parsing(group.stream()), tokens.peek());
                let has_semicolon =
                    inner.clone().into_iter().last().iter().chain(next).any(is_semicolon);
                // As in rustc, a block there ends the statement or the arm. In a group it would not.
                let is_block = (may_start_statement || follows_arrow) && ends_in_block(&inner);
                ends_statement = is_block
                    || is_declaration(&inner)
                    || may_start_statement && is_whole_statement(&inner, next);
                let semicolon = (ends_statement && !has_semicolon && !is_block).then(|| quote!(;));
                let is_label = parse2::<Lifetime>(inner.clone()).is_ok();
                let fragment = if is_label || is_declaration(&inner) {
                    inner
                } else if is_block {
                    inner.into_iter().map(as_expanded).collect()
                } else {
                    grouped(inner, group.span())
                };
                spelled.extend(quote!(#fragment #semicolon));
            }
            TokenTree::Group(group) if has_fragment(&group) => {
                let mut rebuilt = Group::new(group.delimiter(), before_parsing(group.stream()));
                rebuilt.set_span(group.span());
                spelled.extend([TokenTree::from(rebuilt)]);
            }
            other => spelled.extend([other]),
        }
        may_start_statement = ends_statement;
    }
    spelled
}

fn grouped(mut inner: TokenStream, span: Span) -> TokenStream {
    // With `::<`, a path is the same as a type, an expression and a pattern.
    if let Ok(mut path) = parse2::<Path>(inner.clone()) {
        for segment in &mut path.segments {
            if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                arguments.colon2_token.get_or_insert_default();
            }
        }
        inner = quote!(#path);
    }
    let is_loose = is_loose_pattern(&inner);
    let mut group =
        Group::new(if is_loose { Delimiter::Parenthesis } else { Delimiter::None }, inner);
    group.set_span(if is_loose { Span::mixed_site().located_at(span) } else { span });
    quote!(#group)
}

fn is_semicolon(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(sign) if sign.as_char() == ';')
}

/// Keeps lints away from braces that a fragment must have.
fn as_expanded(mut token: TokenTree) -> TokenTree {
    if let TokenTree::Group(group) = &mut token
        && group.delimiter() == Delimiter::Brace
    {
        group.set_span(Span::mixed_site().located_at(group.span()));
    }
    token
}

fn ends_in_block(tokens: &TokenStream) -> bool {
    use Expr::*;
    parse2(tokens.clone()).is_ok_and(|expr| {
        matches!(expr, Block(_) | Const(_) | ForLoop(_) | If(_) | Loop(_) | Match(_) | While(_))
    })
}

/// Whether `tokens` are an expression that `next` cannot continue.
fn is_whole_statement(tokens: &TokenStream, next: Option<&TokenTree>) -> bool {
    let starts_another = match next {
        Some(TokenTree::Ident(word)) if word == "if" => {
            Pat::parse_multi.parse2(tokens.clone()).is_err()
        }
        Some(TokenTree::Ident(word)) => word != "as" && word != "else",
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::None,
        _ => false,
    };
    // A name or a literal is more likely to be the argument of a macro.
    starts_another
        && parse2::<Expr>(tokens.clone())
            .is_ok_and(|expr| !matches!(expr, Expr::Lit(_) | Expr::Path(_)))
}

fn has_fragment(group: &Group) -> bool {
    group.delimiter() == Delimiter::None
        || group
            .stream()
            .into_iter()
            .any(|token| matches!(token, TokenTree::Group(inner) if has_fragment(&inner)))
}

fn is_declaration(tokens: &TokenStream) -> bool {
    let start = |input: ParseStream| {
        input.call(Attribute::parse_outer)?;
        input.parse::<Token![let]>()?;
        input.parse::<TokenStream>()
    };
    start.parse2(tokens.clone()).is_ok()
}

/// Whether `@` or `&` before these tokens could take only a part of them. An expression that looks
/// the same may have the parentheses too.
fn is_loose_pattern(tokens: &TokenStream) -> bool {
    match Pat::parse_multi.parse2(tokens.clone()) {
        Ok(Pat::Ident(name)) => name.mutability.is_some() && name.subpat.is_none(),
        Ok(Pat::Or(_)) => true,
        Ok(Pat::Range(range)) => range.start.is_some() || range.end.is_some(),
        _ => false,
    }
}

impl VisitMut for Parenthesise {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Reference(TypeReference { elem, .. }) = ty
            && let Type::Group(TypeGroup { elem: inner, .. }) = &**elem
            && matches!(**inner, Type::TraitObject(_) | Type::ImplTrait(_))
        {
            **elem = parse_quote!((#inner));
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(ExprGroup { attrs, expr: inner, group_token }) = expr
            && is_loose(inner)
        {
            let paren_token = token::Paren(Span::mixed_site().located_at(group_token.span));
            *expr = ExprParen { attrs: attrs.clone(), paren_token, expr: inner.clone() }.into();
        }
    }

    fn visit_stmt_mut(&mut self, stmt: &mut Stmt) {
        match stmt {
            Stmt::Expr(Expr::Group(whole), _) => self.visit_expr_mut(&mut whole.expr),
            _ => visit_mut::visit_stmt_mut(self, stmt),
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
