//! Translates a function's body into three things. The *tree* is its syntax, as a constant. The
//! *copy* is the same code again, in which rustc infers the types. The *lookups* read those types,
//! and write a fact to the log for each site of the tree that depends on one.

mod call;
mod captures;
mod closure;
mod control;
mod expr;
mod format;
mod macros;
mod pattern;
mod scope;
mod slots;

pub use macros::matches_arguments;
pub use scope::hygiene;

use super::{
    Author, Original,
    resumable::{ThreadCalls, is_thread},
};
use crate::{
    guards::hiding::Decoys,
    names::{Form, hidden, mentions},
    twin,
};
use pattern::Context;
use proc_macro2::{Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use scope::Scope;
use slots::Group;
use syn::*;

pub struct Body {
    /// Statements that expect `log` and the parameters' slots in scope.
    pub lookups: TokenStream,
    pub thread_calls: ThreadCalls,
}

/// A use of a bare name that the function does not declare.
pub struct Outsider {
    pub name: Ident,
    pub is_called: bool,
    /// Elsewhere in the function, the name is that of a variable.
    pub is_also_declared: bool,
}

/// One expression or pattern, translated.
struct Node {
    copy: TokenStream,
    tree: TokenStream,
    /// The slot that the copy puts its type in, if it has one already.
    slot: Option<Ident>,
}

impl Node {
    fn new(copy: TokenStream, tree: TokenStream) -> Self {
        Self { copy: with_group_at_its_start(copy), tree, slot: None }
    }

    fn unit() -> Self {
        Self::new(quote!(()), quote!(E::Tuple(&[])))
    }
}

/// The span of our own tokens, moved to the user's. Otherwise an error on them points at the mark.
fn at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

fn start_of(copy: &TokenStream) -> Span {
    let first = copy.clone().into_iter().next();
    first.map_or_else(Span::call_site, |first| at(first.span()))
}

fn with_group_at_its_start(copy: TokenStream) -> TokenStream {
    let mut tokens = copy.clone().into_iter();
    match (tokens.next(), tokens.next()) {
        (Some(TokenTree::Group(mut group)), None) => {
            group.set_span(group.span().located_at(start_of(&group.stream())));
            TokenTree::Group(group).into()
        }
        _ => copy,
    }
}

fn unzip(nodes: Vec<Node>) -> (Vec<TokenStream>, Vec<TokenStream>) {
    nodes.into_iter().map(|node| (node.copy, node.tree)).unzip()
}

/// `Some(&tree)` or `None`.
fn optional(tree: Option<&TokenStream>) -> TokenStream {
    tree.map_or(quote!(None), |tree| quote!(Some(&#tree)))
}

fn refusal(node: impl ToTokens, what: &str, instead: &str) -> Error {
    Error::new_spanned(node, format!("{what} cannot be used in a kernel; {instead}"))
}

#[derive(Default)]
struct Translator {
    scope: Scope,
    group: Group,
    /// The source line of each site.
    lines: Vec<u32>,
    names: u32,
    /// How many closures have been translated.
    closures: usize,
    /// The entries of `Closure::bindings`, for all closures so far.
    bindings: Vec<TokenStream>,
    /// The entries of `Closure::owned`, likewise.
    owned: Vec<TokenStream>,
    /// Set inside `-1 as i64`, where the literal takes its type from the cast.
    in_cast_literal: bool,
    /// Set in a closure or a macro's arguments, where the resumable form cannot wait.
    cannot_suspend: bool,
    thread_calls: ThreadCalls,
    /// A built-in twin has none, since no user's trait is in scope there.
    decoys: Option<Decoys>,
    outsiders: Vec<Outsider>,
}

impl Translator {
    /// A new place in the tree that a lookup describes, or that can fault.
    fn site(&mut self, span: Span) -> Literal {
        self.lines.push(span.unwrap().line() as u32);
        Literal::usize_unsuffixed(self.lines.len() - 1)
    }

    /// Notes a path that is no variable.
    fn note_outsider(&mut self, path: &ExprPath, is_called: bool) {
        let name = path.path.get_ident().filter(|_| path.qself.is_none()).cloned();
        self.outsiders.extend(name.map(|name| Outsider {
            name,
            is_called,
            is_also_declared: false,
        }));
    }
}

/// The probe that tells the library whether this crate has overflow checks.
fn probe() -> TokenStream {
    let probe = quote!(Some(::guanaco::__private::syntax::Probe {
        module: ::core::module_path!(),
        debug_assertions: ::core::cfg!(debug_assertions),
        add_one: {
            // If it were inlined, it would get the overflow checks of the crate that it is inlined
            // into.
            #[inline(never)]
            fn add_one(__value: ::core::primitive::u8) -> ::core::primitive::u8 {
                __value + 1
            }
            add_one
        },
    }));
    // The library's own kernels cannot overflow, but those of its tests stand for a user's.
    if crate::names::is_in_guanaco() {
        quote!(const { if cfg!(test) { #probe } else { None } })
    } else {
        probe
    }
}

pub fn outsiders(sig: &Signature, block: &Block) -> Result<Vec<Outsider>> {
    let mut translator = Translator::default();
    for pattern in twin::signature(sig).1 {
        translator.pattern(&pattern, Context::Irrefutable)?;
    }
    translator.statements(block, &quote!())?;
    let Translator { mut outsiders, scope, .. } = translator;
    outsiders.iter_mut().for_each(|own| own.is_also_declared = scope.has_declared(&own.name));
    Ok(outsiders)
}

pub fn translate(sig: &Signature, block: &Block, original: &Original) -> Result<Body> {
    let is_builtin = matches!(original, Original::Builtin);
    let is_library = original.author() == Author::Library;
    let decoys = (!is_builtin).then(Decoys::default);
    let mut translator = Translator { decoys, ..Translator::default() };
    let (_, patterns) = twin::signature(sig);
    let mut params = Vec::new();
    for (pattern, input) in patterns.iter().zip(&sig.inputs) {
        params.push(translator.pattern(pattern, Context::Irrefutable)?);
        if matches!((pattern, input), (Pat::Ident(_), FnArg::Typed(typed)) if is_thread(&typed.ty))
        {
            translator.scope.mark_thread();
        }
    }
    translator.scope.mark_plain(0);
    let (patterns, params) = unzip(params);
    // Any other item with a parameter's name makes the copy's pattern an error.
    let rivals = block.stmts.iter().filter_map(|stmt| match stmt {
        Stmt::Item(Item::Use(import)) => Some(import.to_token_stream()),
        Stmt::Item(Item::Fn(ItemFn { sig: Signature { ident, .. }, .. })) => {
            translator.scope.find(ident).map(|_| quote!(fn #ident() {}))
        }
        _ => None,
    });
    let rivals = rivals.collect();
    translator.refuse_hidden_variables(&rivals);
    let Node { copy, tree, .. } = translator.statements(block, &quote!())?;
    let items = block.stmts.iter().filter(|stmt| matches!(stmt, Stmt::Item(_)));

    let Translator {
        scope,
        group: Group { slots, lookups, operators, with_closures },
        lines,
        thread_calls,
        decoys,
        ..
    } = translator;
    let (log, late, result) = (hidden("log"), hidden("late"), twin::result_type(sig));
    let (file, locals) = (sig.fn_token.span.unwrap().file(), scope.local_count());
    let slots_of_params = (0..patterns.len()).map(twin::parameter);
    let values: Vec<_> =
        slots_of_params.map(|slot| quote!(::guanaco::__private::get(#slot))).collect();
    // rustc infers types after `loop {}`, but does not borrow-check there.
    let copy = quote!({ loop {} #(let #patterns = #values;)* #copy });
    let copy = if matches!(original, Original::Inline) {
        let result = hidden(twin::RESULT_SLOT);
        quote!(if false { loop {} ::guanaco::__private::returning(#result, || #copy); })
    } else if twin::opaque_result(sig).is_some() {
        let bounded = Form::Bounded.of_method(&sig.ident);
        quote!(if false { loop {} ::guanaco::__private::returning(Self::#bounded(#(#values),*), || #copy); })
    } else if mentions(&copy, "return") || twin::never_returns(sig) {
        quote!(let _ = || -> #result #copy;)
    } else {
        // A closure would be one more function for rustc to build.
        quote!(if false { loop {} let _: #result = #copy; })
    };
    let (slots, decoys) = (slots::declare(&slots), decoys.as_ref().and_then(Decoys::module));
    let probe = if is_library || !crate::names::is_guarded() { quote!(None) } else { probe() };
    let function = quote!(Function {
        file: #file, lines: &[#(#lines),*], locals: #locals,
        is_builtin: #is_builtin, is_library: #is_library, probe: #probe,
        params: &[#(#params),*], body: #tree,
    });
    // A static costs rustc twice as much, but only its address can tell shared arrays apart.
    let tree = match thread_calls.is_empty() {
        true => quote!(#[inline] fn tree() -> &'static Function { &#function } tree()),
        false => quote!(static TREE: Function = #function; &TREE),
    };
    let lookups = quote! {{
        #(#items)*
        #log.tree({
            use ::guanaco::__private::syntax::names::*;
            #tree
        });
        #slots
        #copy
        {
            use ::guanaco::__private::methods::*;
            #decoys
            let #late = 0;
            #lookups
            #operators
            #with_closures
        }
    }};
    Ok(Body { lookups, thread_calls })
}
