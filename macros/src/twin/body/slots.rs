//! A *slot* is a value with a type and no bytes, which carries a type out of the copy. The lookups
//! read the slots only after the copy, so that they cannot change what rustc infers in it.

use super::{Node, Translator, start_of};
use crate::names::{bare, hidden, locate};
use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{spanned::Spanned, *};

/// Up to this many, packing slots costs rustc more than revisiting them does.
const MOST_OPEN_SLOTS: usize = 40;

/// The slots and lookups of a statement, or of a run of statements. rustc revisits every open type
/// at each call, so a group is one slot until it is needed, and lookups that stay open to the end of
/// the function come last.
#[derive(Default)]
pub struct Group {
    pub slots: Vec<Ident>,
    pub lookups: TokenStream,
    pub operators: TokenStream,
    /// Those of calls that involve a closure, whose type is open until rustc knows its captures.
    pub with_closures: TokenStream,
}

impl Group {
    /// Makes this group one slot of `parent`, and returns the statement that unpacks it. `items` are
    /// those that its lookups must see. `own_closure` keeps each function that rustc compiles small.
    pub fn nest(
        self,
        name: Ident,
        parent: &mut Self,
        items: &TokenStream,
        own_closure: bool,
    ) -> TokenStream {
        let (log, slots) = (hidden("log"), self.slots);
        if !own_closure && parent.slots.len() + slots.len() <= MOST_OPEN_SLOTS {
            let scoped = |code| if items.is_empty() { code } else { quote!({ #items #code }) };
            parent.slots.extend(slots);
            parent.lookups.extend(scoped(self.lookups));
            parent.operators.extend(scoped(self.operators));
            parent.with_closures.extend(scoped(self.with_closures));
            return quote!();
        }
        let open = (!slots.is_empty())
            .then(|| quote!(let (#(#slots,)*) = ::guanaco::__private::open(#name);));
        for (to, code) in [
            (&mut parent.lookups, self.lookups),
            (&mut parent.operators, self.operators),
            (&mut parent.with_closures, self.with_closures),
        ] {
            if !code.is_empty() {
                let block = quote!({ #items #open #code });
                to.extend(if own_closure { quote!(#log.part(&|#log| #block);) } else { block });
            }
        }
        parent.slots.extend(open.is_some().then_some(name));
        open.unwrap_or_default()
    }
}

/// Statements that make empty slots. A literal costs rustc less than a call does.
pub fn declare<'a>(slots: impl IntoIterator<Item = &'a Ident>) -> TokenStream {
    let slots = slots.into_iter();
    quote!(#(let #slots = ::guanaco::__private::Slot { 0: ::core::marker::PhantomData };)*)
}

fn is_closure(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Reference(reference) => is_closure(&reference.expr),
        other => matches!(other, Expr::Closure(_)),
    }
}

/// Whether `expr` could be a reference to a reference, which a coercion would shorten.
fn may_be_reference(expr: &Expr) -> bool {
    use Expr::*;
    match bare(expr) {
        Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        Array(_) | Binary(_) | Cast(_) | Closure(_) | Lit(_) | Range(_) | Repeat(_) | Struct(_)
        | Tuple(_) => false,
        _ => true,
    }
}

impl Translator {
    pub(super) fn name(&mut self) -> Ident {
        self.names += 1;
        hidden(&format!("s{}", self.names))
    }

    pub(super) fn slot(&mut self) -> Ident {
        let slot = self.name();
        self.group.slots.push(slot.clone());
        slot
    }

    /// Makes the copy record the type of `node` in a slot, as a value and after coercions.
    pub(super) fn watch(&mut self, node: &mut Node) -> Ident {
        match &node.slot {
            Some(slot) => slot.clone(),
            None => self.watch_as(node, self.in_cast_literal),
        }
    }

    /// A call hides the expected type from a closure, and a cast's target from a literal. A block
    /// does not, so those are watched `transparently`.
    fn watch_as(&mut self, node: &mut Node, transparently: bool) -> Ident {
        let (slot, copy) = (self.slot(), &node.copy);
        let label = Lifetime::new(&format!("'{slot}"), Span::mixed_site());
        node.copy = match transparently {
            true => {
                quote!((#label: { if false { break #label ::guanaco::__private::get(#slot); } #copy }))
            }
            false => quote_spanned!(start_of(copy)=> ::guanaco::__private::watch(#slot, #copy)),
        };
        node.slot.insert(slot).clone()
    }

    /// Translates an argument and watches it.
    pub(super) fn watched(&mut self, expr: &Expr) -> Result<(Node, Ident)> {
        self.expr(expr).map(|node| self.watch_argument(node, expr))
    }

    pub(super) fn watch_argument(&mut self, mut node: Node, expr: &Expr) -> (Node, Ident) {
        let slot = match is_closure(expr) && node.slot.is_none() {
            true => self.watch_as(&mut node, true),
            false => self.watch(&mut node),
        };
        (node, slot)
    }

    /// Makes the copy record the type of `node` in a slot, without moving it or needing its size.
    pub(super) fn watch_place(&mut self, node: &mut Node, span: Span) -> Ident {
        let (slot, copy) = (self.slot(), &node.copy);
        node.copy = quote_spanned!(span.resolved_at(Span::call_site())=> (*::guanaco::__private::place(#slot, &#copy)));
        node.slot = None;
        slot
    }

    /// The same for a receiver or left operand. No type is expected of those, so a slot that one has
    /// already holds its own type.
    pub(super) fn watch_first(&mut self, node: &mut Node, span: Span) -> Ident {
        node.slot.clone().unwrap_or_else(|| self.watch_place(node, span))
    }

    /// Translates an expression at a place where rustc may coerce it.
    pub(super) fn coerced(&mut self, expr: &Expr) -> Result<Node> {
        let node = self.expr(expr)?;
        Ok(if may_be_reference(expr) { self.coerce(node, expr.span()) } else { node })
    }

    pub(super) fn coerce(&mut self, mut node: Node, span: Span) -> Node {
        let slot = self.watch(&mut node);
        let (site, tree) = (self.lookup(span, "coerced", quote!(#slot)), &node.tree);
        node.tree = quote!(E::Coerce(#site, &#tree));
        node
    }

    /// Makes a site and adds `log.kind(site, arguments)`, whose errors point at `span`.
    pub(super) fn lookup(&mut self, span: Span, kind: &str, arguments: TokenStream) -> Literal {
        let (site, log) = (self.site(span), hidden("log"));
        let to =
            if kind == "operator" { &mut self.group.operators } else { &mut self.group.lookups };
        let kind = Ident::new(kind, Span::call_site());
        to.extend(locate(quote!(::guanaco::__private::Log::#kind(#log, #site, #arguments);), span));
        site
    }

    /// Adds code that is type-checked after the copy, but neither run nor borrow-checked.
    pub(super) fn unreached(&mut self, code: &TokenStream) {
        self.group.lookups.extend(quote!(if false { loop {} #code; }));
    }
}
