//! Closures.
//!
//! The copy of a closure's body captures slots, so unlike the original it could never coerce to a
//! `fn` pointer. Where the original could, an empty closure stands in for it, and the copy is
//! type-checked beside that.

use super::{Node, Translator, pattern::Context, refusal, unzip};
use crate::names::{bare, hidden, is_capitalised, last_name};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::*;

/// The commonest methods of `core` that take any closure. A stand-in would only slow the build there.
const GENERIC_METHODS: &str = "all and_then any filter filter_map find flat_map fold for_each map \
    max_by min_by position sort_by take_while";

struct Translated {
    plain: Node,
    /// Only a closure that captures nothing has a stand-in.
    stand_in: Option<StandIn>,
}

struct StandIn {
    empty: TokenStream,
    /// A tuple type with a `_` for each parameter, and the closure that takes it.
    arguments: TokenStream,
    copy: TokenStream,
}

impl StandIn {
    /// The statement that checks the copy, given a slot with a function of its signature.
    fn check(&self, slot: &Ident) -> TokenStream {
        let Self { arguments, copy, .. } = self;
        quote!(::guanaco::__private::standing_in::<#arguments, _, _>(#slot, #copy);)
    }
}

/// An expression that gives `value`, whose type is in `slot`, and has `checks` after it.
fn followed_by(value: &TokenStream, slot: &Ident, checks: &TokenStream) -> TokenStream {
    let label = Lifetime::new(&format!("'{slot}_first"), Span::mixed_site());
    quote!((#label: {
        if false { break #label ::guanaco::__private::get(#slot); }
        if false { break #label #value; }
        #checks
        loop {}
    }))
}

fn is_function(item: &ExprPath) -> bool {
    !is_capitalised(last_name(&item.path))
}

impl Translator {
    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Result<Node> {
        let Translated { plain, stand_in } = self.translate_closure(closure)?;
        let Some(stand_in) = stand_in else { return Ok(plain) };
        let slot = self.slot();
        let copy = followed_by(&stand_in.empty, &slot, &stand_in.check(&slot));
        Ok(Node { copy, tree: plain.tree, slot: Some(slot) })
    }

    /// A closure that does not become a pointer.
    pub(super) fn plain_closure(&mut self, closure: &ExprClosure) -> Result<Node> {
        Ok(self.translate_closure(closure)?.plain)
    }

    pub(super) fn method_argument(&mut self, method: &Ident, arg: &Expr) -> Result<(Node, Ident)> {
        let node = match bare(arg) {
            Expr::Closure(closure) if GENERIC_METHODS.split(' ').any(|name| method == name) => {
                self.plain_closure(closure)
            }
            _ => self.expr(arg),
        }?;
        Ok(self.watch_argument(node, arg))
    }

    /// The elements of an array. rustc finds that they are pointers only if the later ones stand
    /// bare, so the copies of closures go with the first element.
    pub(super) fn elements(&mut self, array: &ExprArray) -> Result<Vec<Node>> {
        let (mut nodes, mut stand_ins) = (Vec::new(), Vec::new());
        for element in &array.elems {
            nodes.push(match bare(element) {
                Expr::Closure(closure) if !nodes.is_empty() => {
                    let Translated { plain, stand_in } = self.translate_closure(closure)?;
                    let copy = stand_in.as_ref().map_or(plain.copy, |own| own.empty.clone());
                    stand_ins.extend(stand_in);
                    Node::new(copy, plain.tree)
                }
                _ if self.item_path(element).is_some_and(is_function) => self.expr(element)?,
                _ => self.coerced(element)?,
            });
        }
        if !stand_ins.is_empty() {
            let slot = self.slot();
            let checks = stand_ins.iter().map(|stand_in| stand_in.check(&slot)).collect();
            nodes[0].copy = followed_by(&nodes[0].copy, &slot, &checks);
        }
        Ok(nodes)
    }

    fn translate_closure(&mut self, closure: &ExprClosure) -> Result<Translated> {
        let ExprClosure { attrs, lifetimes, capture, inputs, output, body, .. } = closure;
        super::expr::refuse_cfg(attrs)?;
        if let Some(keyword) = closure.asyncness {
            return Err(refusal(keyword, "`async`", "remove it"));
        }
        let (depth, could_not_suspend) =
            (self.scope.depth(), std::mem::replace(&mut self.cannot_suspend, true));
        self.closures += 1;
        let (earlier_bindings, earlier_owned) = (self.bindings.len(), self.owned.len());
        self.scope.enter_closure(capture.is_some());
        let params = inputs
            .iter()
            .map(|input| self.pattern(input, Context::Irrefutable))
            .collect::<Result<_>>()?;
        let ((patterns, params), Node { copy, tree, .. }) = (unzip(params), self.expr(body)?);
        let captures = self.scope.leave_closure();
        self.scope.leave(depth);
        self.cannot_suspend = could_not_suspend;

        let (moves, bindings) = (capture.is_some(), &self.bindings[earlier_bindings..]);
        let owned = self.owned[earlier_owned..].iter().filter(|_| moves);
        let list = captures.iter().map(|(local, is_mutable)| quote!((#local, #is_mutable)));
        // A closure is borrow-checked by itself, so it needs its own `loop {}`.
        let plain = Node::new(
            quote!((#lifetimes #capture |#(#patterns),*| #output { loop {} #copy })),
            quote!(E::Closure(&Closure { moves: #moves, captures: &[#(#list),*], bindings: &[#(#bindings),*], owned: &[#(#owned),*], params: &[#(#params),*], body: #tree })),
        );
        let stand_in = (captures.is_empty() && self.decoys.is_some()).then(|| {
            let unnamed = inputs.iter().map(|input| match input {
                Pat::Type(PatType { ty, .. }) => quote!(_: #ty),
                _ => quote!(_),
            });
            let (holes, all) = (inputs.iter().map(|_| quote!(_)), hidden("all"));
            let positions = (0..inputs.len()).map(Index::from);
            StandIn {
                // With only `loop {}` its result would fall back to `!`, before a literal's type is known.
                empty: quote!((#lifetimes |#(#unnamed),*| #output { loop {} ::guanaco::__private::never() })),
                arguments: quote!((#(#holes,)*)),
                copy: quote!(|#all| { loop {} #(let #patterns = #all.#positions;)* #copy }),
            }
        });
        Ok(Translated { plain, stand_in })
    }
}
