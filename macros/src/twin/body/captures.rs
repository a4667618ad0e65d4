//! Asks rustc whether a closure would move the parts of mutable variables that it names.

use super::{Node, Translator, pattern::Context, slots::declare};
use crate::names::{bare, hidden};
use proc_macro2::{Literal, Span};
use quote::quote;
use syn::{spanned::Spanned, *};

/// The type of something that a closure captures.
pub struct Captured {
    slot: Ident,
    may_hold_closure: bool,
}

impl Translator {
    /// Whether `expr` is a mutable variable from outside the open closure, or a field of one. The
    /// library's closures do not outlive their variables' values, so they need not ask.
    pub(super) fn is_captured(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Field(field) => self.is_captured(&field.base),
            Expr::Path(ExprPath { qself: None, path, .. }) if self.decoys.is_some() => {
                path.get_ident().is_some_and(|name| self.scope.is_mutable_capture(name))
            }
            _ => false,
        }
    }

    /// Translates what [`Self::is_captured`] accepts.
    pub(super) fn captured(&mut self, expr: &Expr) -> Result<(Node, Captured)> {
        let sources = self.scope.closure_sources;
        let mut node = self.fields_of_variable(expr)?;
        let slot = self.watch_place(&mut node, expr.span());
        let may_hold_closure =
            self.scope.closure_sources > sources && self.closures > self.scope.open_closures();
        let (site, tree) = (self.ask_if_moved(&slot, may_hold_closure, expr.span()), &node.tree);
        node.tree = quote!(E::Captured(#site, &#tree));
        Ok((node, Captured { slot, may_hold_closure }))
    }

    fn ask_if_moved(&mut self, slot: &Ident, may_hold_closure: bool, span: Span) -> Literal {
        let answer = quote!({
            use ::guanaco::__private::moving::*;
            (&&&&&Taken::<_, #may_hold_closure>(#slot)).__is_moved()
        });
        self.lookup(span, "taken", quote!(#slot, #answer))
    }

    /// Translates a pattern. `captured` has the type of what it matches, if a closure captures that.
    pub(super) fn pattern_on(
        &mut self,
        pattern: &Pat,
        context: Context,
        captured: Option<&Captured>,
    ) -> Result<Node> {
        let depth = self.scope.depth();
        let node = self.pattern(pattern, context)?;
        let (Some(Captured { slot: whole, may_hold_closure }), copy, slot) =
            (captured, &node.copy, hidden("bound"))
        else {
            return Ok(node);
        };
        let bound = self.scope.declared_since(depth).iter().map(|v| (v.name.clone(), v.local));
        for (name, local) in Vec::from_iter(bound) {
            self.group.lookups.extend(declare([&slot]));
            self.unreached(&quote!(if let #copy = *::guanaco::__private::at(#whole) {
                ::guanaco::__private::place(#slot, &#name);
            }));
            let site = self.ask_if_moved(&slot, *may_hold_closure, name.span());
            self.bindings.push(quote!((#local, #site)));
        }
        Ok(node)
    }
}
