//! Asks rustc whether a closure would move the parts of variables that it names, and how it would
//! clone those that it owns.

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
    /// The variable that `expr` is, or is a field of. The library's closures do not outlive their
    /// variables' values and are not cloned, so they need not ask.
    fn root<'a>(&self, expr: &'a Expr) -> Option<&'a Ident> {
        match bare(expr) {
            Expr::Field(field) => self.root(&field.base),
            Expr::Path(ExprPath { qself: None, path, .. }) if self.decoys.is_some() => {
                path.get_ident()
            }
            _ => None,
        }
    }

    /// Whether that variable is from outside the open closure, and is mutable or taken by `move`.
    pub(super) fn is_captured(&self, expr: &Expr) -> bool {
        self.root(expr)
            .is_some_and(|name| self.scope.is_mutable_capture(name) || self.scope.is_moved_in(name))
    }

    /// Translates what [`Self::is_captured`] accepts. `is_matched` says that it may be taken apart.
    pub(super) fn captured(
        &mut self,
        expr: &Expr,
        is_matched: bool,
    ) -> Result<(Node, Option<Captured>)> {
        let (sources, span) = (self.scope.closure_sources, expr.span());
        let mut node = self.fields_of_variable(expr)?;
        let slot = self.watch_place(&mut node, span);
        let may_hold_closure =
            self.scope.closure_sources > sources && self.closures > self.scope.open_closures();
        let (site, tree, root) =
            (self.ask_if_moved(&slot, may_hold_closure, span), &node.tree, self.root(expr));
        if root.is_some_and(|name| self.scope.is_moved_in(name)) {
            let twin = quote!((&&&::guanaco::__private::Cloning::<_, #may_hold_closure>(#slot)).__twin_of_clone());
            let clone = self.lookup(span, "maybe_called", twin);
            self.owned.push(quote!(Owned { place: #tree, sites: Some([#clone, #site]), is_matched: #is_matched }));
        }
        if !root.is_some_and(|name| self.scope.is_mutable_capture(name)) {
            return Ok((node, None));
        }
        node.tree = quote!(E::Captured(#site, &#tree));
        Ok((node, Some(Captured { slot, may_hold_closure })))
    }

    /// Translates what [`Self::is_captured`] accepts, where it is called.
    pub(super) fn captured_callee(&mut self, expr: &Expr) -> Result<Node> {
        let node = self.fields_of_variable(expr)?;
        let tree = &node.tree;
        self.owned.push(quote!(Owned { place: #tree, sites: None, is_matched: false }));
        Ok(node)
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
