//! `inline_kernel!`: a closure that is a kernel, or that a kernel calls.
//!
//! An item cannot name the variables or generic parameters around it. So where those are used, the
//! code and its twin are closures, and only `bind` is a method of a local type. rustc compiles a
//! closure again for each tag of a generic function, so one that needs nothing from its scope is an
//! ordinary kernel instead.

use super::{
    captures::{self, Capture},
    kernel::{self, Binding},
    role::{Role, list},
};
use crate::{
    guards::{fragments::Parenthesise, surroundings},
    names::{Form, bare, generated, hidden, last_name, locate, mentions},
    twin,
};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{
    parse::{Parse, ParseStream},
    spanned::Spanned,
    visit_mut::VisitMut,
    *,
};

/// The input of `inline_kernel!`: type parameters, if any, and a closure.
pub struct Inline(pub Generics, pub ExprClosure);

impl Parse for Inline {
    fn parse(input: ParseStream) -> Result<Self> {
        let inline = Self(input.parse()?, input.parse()?);
        input.parse::<Option<Token![,]>>()?;
        Ok(inline)
    }
}

pub fn expand(Inline(generics, closure): Inline) -> Result<TokenStream> {
    let ExprClosure { inputs, output, body, capture, or1_token, .. } = &closure;
    if let Some(untyped) = inputs.iter().find(|input| !matches!(input, Pat::Type(_))) {
        return Err(Error::new_spanned(untyped, "give this parameter a type, as in `x: &mut f32`"));
    }
    let (name, handle) = (Ident::new("inline_kernel", Span::call_site()), hidden("__InlineKernel"));
    let mut item: ItemFn = parse_quote!(fn #name #generics(#inputs) #output { #body });
    // Only the top of a function may have items.
    if let Expr::Block(ExprBlock { attrs, label: None, block }) = &**body
        && attrs.is_empty()
    {
        *item.block = block.clone();
    }
    Parenthesise.visit_item_fn_mut(&mut item);
    let captures = captures::find(&item.sig, &mut item.block, capture.is_some())?;
    let is_generic = !generics.params.is_empty();
    if let Some(Capture { place, .. }) = captures.first().filter(|_| is_generic) {
        let message = "a kernel with type parameters of its own captures nothing; take this as a parameter, or use those of the function around it";
        return Err(Error::new_spanned(place, message));
    }
    let needs_scope = || {
        let generics = &surroundings::at(or1_token.span).generics;
        mentions(&closure, "Self") || generics.iter().any(|name| mentions(&closure, name))
    };
    let has_known_result = matches!(output, ReturnType::Type(..)) || is_unit(body);
    if !is_generic
        && (capture.is_some() || !captures.is_empty() || !has_known_result || needs_scope())
    {
        return in_scope(item, &captures, &handle);
    }
    let (kernel, twin) = (kernel::with_handle(item, &handle)?, Form::Twin.of_function(name.span()));
    let value = match is_generic {
        true => quote!(#handle),
        false => {
            quote!(::guanaco::__private::closure::Body::new((), |()| #name).described(#name::#twin).with(#handle))
        }
    };
    Ok(quote!({ #[derive(Clone, Copy)] struct #handle; #[allow(unused_braces)] #kernel #value }))
}

/// Whether the spelling of `expr` shows that it gives nothing.
fn is_unit(expr: &Expr) -> bool {
    let gives_nothing =
        |mac: &Macro| last_name(&mac.path) != "matches" && last_name(&mac.path) != "cfg";
    match bare(expr) {
        _ if mentions(expr, "return") => false,
        Expr::Assign(_) | Expr::ForLoop(_) | Expr::While(_) => true,
        Expr::If(branch) => branch.else_branch.is_none(),
        Expr::Macro(ExprMacro { mac, .. }) => gives_nothing(mac),
        Expr::Binary(ExprBinary { op, .. }) => {
            let op = quote!(#op).to_string();
            op.ends_with('=') && !["==", "!=", "<=", ">="].contains(&op.as_str())
        }
        Expr::Block(ExprBlock { block, label: None, .. }) => match block.stmts.last() {
            Some(Stmt::Expr(tail, None)) => is_unit(tail),
            Some(Stmt::Macro(StmtMacro { mac, semi_token: None, .. })) => gives_nothing(mac),
            _ => true,
        },
        _ => false,
    }
}

/// The closure, its twin and its handle. The twin takes the captures as its last parameters.
fn in_scope(item: ItemFn, captures: &[Capture], handle: &Ident) -> Result<TokenStream> {
    let (sig, roles) = (&item.sig, kernel::roles(&item.sig)?);
    let (private, closure) = (quote!(::guanaco::__private), quote!(::guanaco::__private::closure));
    let is_block = matches!(roles.first(), Some(Role::Thread(_)));
    let names = Vec::from_iter(captures.iter().map(|capture| &capture.name));
    let mut whole = sig.clone();
    whole.inputs.extend(names.iter().map(|name| -> FnArg { parse_quote!(#name: _) }));
    let (lookups, block) = twin::of_closure(&whole, &item.block, is_block)?;

    let [body, log, held, function, result] =
        ["body", "log", "held", "function", twin::RESULT_SLOT].map(hidden);
    let slots = Vec::from_iter((0..whole.inputs.len()).map(twin::parameter));
    let (own_slots, captured_slots) = slots.split_at(roles.len());
    let types = sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(&typed.ty),
        FnArg::Receiver(_) => None,
    });
    let returned = match is_block {
        true => quote!(()),
        false => quote!(#private::get(#function)(#(#private::get(#own_slots)),*)),
    };
    let taken = list(captures.iter().map(|Capture { place, .. }| {
        locate(quote!(#closure::Taking(&#place).__hold()), place.span())
    }));
    let markers =
        roles.iter().zip(&sig.inputs).map(|(role, input)| locate(role.marker(), input.span()));
    let (markers, pattern, items) =
        (list(markers), list(&names), handle_items(&roles, sig, handle));
    let (Signature { inputs, output, .. }, waits) = (sig, is_block.then(|| quote!(async)));
    Ok(quote!({
        #items
        #[allow(unused_braces, unused_imports, non_snake_case)]
        let #body = {
            use #closure::Hold as _;
            #closure::Body::new(#taken, |#pattern| ::core::convert::identity(
                #[cfg_attr(not(debug_assertions), inline(always))]
                #waits move |#inputs| #output { #(let #names = #names.get();)* #block }
            ))
        };
        #[allow(warnings, unused, non_camel_case_types, non_snake_case, overflowing_literals)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        let #body = {
            let (#held, #function) = #body.slots();
            #body.described(move || ((), move |#log: &mut #private::Log| {
                #(let #own_slots = #private::slot::<#types>();)*
                #(let #captured_slots = #private::slot();)*
                let #result = #private::slot();
                if false {
                    loop {}
                    let #pattern = #private::get(#held);
                    #(#private::watch(#captured_slots, #names.get());)*
                    #private::watch(#result, #returned);
                }
                #log.inline();
                #(#log.parameter(#slots);)*
                #log.result(#result);
                #lookups
            }, ()))
        };
        #body.with(#handle(#body, ::core::marker::PhantomData::<fn() -> #markers>))
    }))
}

/// The kernel's type, which has its code and markers as type parameters, and `bind`.
fn handle_items(roles: &[Role], sig: &Signature, handle: &Ident) -> TokenStream {
    let (private, generated) = (quote!(::guanaco::__private), generated());
    let (mut params, mut bounds, mut own_roles) =
        (quote!(__B: #private::closure::Code,), quote!(), Vec::new());
    for (position, role) in roles.iter().enumerate() {
        let (marker, rank) = (format_ident!("__M{position}"), format_ident!("__R{position}"));
        let (own, generics) = match role {
            Role::Index(_) => (Role::Index(quote!(#rank)), quote!(const #rank: usize,)),
            Role::Thread(_) => (Role::Thread(quote!(#rank)), quote!(const #rank: usize,)),
            Role::Shared(..) => (
                Role::Shared(quote!(#marker), quote!(#rank)),
                quote!(#marker: ::guanaco::Element, const #rank: usize,),
            ),
            _ => {
                bounds.extend(quote!(#marker: #private::params::Param + #private::Binds,));
                (Role::Marker(marker.clone()), quote!(#marker,))
            }
        };
        params.extend(generics);
        own_roles.push(own);
    }
    let markers = Vec::from_iter(own_roles.iter().map(Role::marker));
    let (own_list, function) = (list(&markers), hidden("function"));
    let this = quote!(#handle<__B, #own_list>);
    let all = list(markers.iter().cloned().chain([quote!(#private::closure::Captures<__B>)]));
    let values = Vec::from_iter((0..roles.len()).map(twin::parameter));
    let pattern = list(values.iter().chain([&function]));
    let types = quote!(#(<#markers as #private::params::Param>::Value<'__value>),*);
    let arguments = quote!(#pattern: <Self::Params as #private::Params>::Values<'_>);
    let call = match roles.first() {
        Some(Role::Thread(_)) => quote! {
            impl<#params> ::guanaco::BlockKernel for #this
            where #bounds __B::Function: for<'__value> ::core::ops::AsyncFnOnce(#types) {
                #[inline(always)]
                fn __start(#arguments) -> impl ::core::future::Future<Output = ()> { #function(#(#values),*) }
            }
        },
        _ => quote! {
            impl<#params __Output> ::guanaco::ElementKernel for #this
            where #bounds __B::Function: for<'__value> ::core::ops::FnOnce(#types) -> __Output {
                type Output = __Output;
                #[inline(always)]
                fn __call(#arguments) -> __Output { #function(#(#values),*) }
            }
        },
    };
    let add_captures = |list: &Ident| quote!(self.0.add_captures(&mut #list););
    let Binding { lifetimes, generics: launch, inputs, rank, body } =
        Binding::new(&own_roles, sig, add_captures);
    quote! {
        #generated
        struct #handle<B, P>(B, ::core::marker::PhantomData<fn() -> P>);
        #generated
        impl<#params> #private::Kernel for #this where #bounds {
            type Params = #all;
            const NAME: &'static str = "inline_kernel";
            const FAST_MATH: bool = false;
            const IS_LIBRARY: bool = false;
            fn callee() -> #private::Callee { __B::callee() }
        }
        #generated
        #call
        #generated
        impl<#params> #this {
            #[inline]
            fn bind<#lifetimes #launch>(&self, #inputs) -> ::guanaco::Bound<'__bound, Self, __A, #rank> where #bounds {
                #body
            }
        }
        #generated
        impl<B: ::core::marker::Copy, P> ::core::marker::Copy for #handle<B, P> {}
        #generated
        impl<B: ::core::marker::Copy, P> ::core::clone::Clone for #handle<B, P> {
            fn clone(&self) -> Self { *self }
        }
    }
}
