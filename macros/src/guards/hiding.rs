//! Checks that a method call reaches the function whose twin was found.
//!
//! Stable Rust cannot name what `x.m()` resolves to, so an unmarked `m` could take the call unseen.
//! `compiler/twin/hiding.rs` has the other half of each check.

use super::origins;
use crate::names::{generated, hidden, is_primitive, last_name, locate, type_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use std::collections::BTreeSet;
use syn::{ext::IdentExt, *};

/// Methods that have built-in twins whether or not their traits are imported.
const IMPORTED: &str = "add sub mul div rem neg not bitand bitor bitxor shl shr index \
    erf erfc gamma ln_gamma rsqrt remainder is_zero is_one as_ \
    to_u8 to_u16 to_u32 to_u64 to_usize to_i8 to_i16 to_i32 to_i64 to_isize to_f32 to_f64";

/// The constant that a marked inherent method gains.
pub fn mark_of(method: &Ident) -> Ident {
    format_ident!("__{}_is_marked", method.unraw())
}

/// The name of `ty`, if a user can give it inherent methods.
pub fn owner_of_methods(ty: &Type) -> Option<&Ident> {
    type_name(ty).filter(|name| !is_primitive(name))
}

/// Whether `<Self>::method` could be ambiguous for the type `owner`, as `Iterator` has the names of
/// the comparisons too.
pub fn is_ambiguous(of: &Path, owner: &Ident) -> bool {
    ["PartialEq", "PartialOrd", "Ord"].iter().any(|name| last_name(of) == name)
        && origins::may_be_iterator(owner)
}

/// Whether `Self` lacks the marked inherent `method`.
fn is_unmarked(method: &Ident) -> TokenStream {
    let mark = mark_of(method);
    quote! {{
        trait Unmarked { const #mark: bool = false; }
        impl<T: ?Sized> Unmarked for T {}
        !<Self>::#mark
    }}
}

/// As [`hider`], where `<Self>::method` cannot be written, for a method that the source of `owner`
/// shows.
pub fn hider_in_source(method: &Ident, owner: &Ident) -> Option<TokenStream> {
    let (is_unmarked, path) = (is_unmarked(method), format!("{owner}::{method}"));
    origins::methods(owner)
        .contains(&method.to_string())
        .then(|| quote!((#is_unmarked).then_some(#path)))
}

/// The arms of [`inherited`] for the methods that the source of `owner` shows.
pub fn arms_from_source(owner: &Ident) -> TokenStream {
    let methods =
        origins::methods(owner).into_iter().filter_map(|name| parse_str::<Ident>(&name).ok());
    let arms = methods.map(|method| {
        let (text, hider) = (method.to_string(), hider_in_source(&method, owner));
        quote!(#text => #hider,)
    });
    arms.collect()
}

/// The name of the unmarked inherent method that `Self` has in place of a trait's, if any. The
/// slots hold the trait's method and its arguments.
pub fn hider(method: &Ident, of_trait: &TokenStream, arguments: &TokenStream) -> TokenStream {
    let is_unmarked = is_unmarked(method);
    quote! {{
        use ::guanaco::__private::{hiding::*, slot_of};
        (&&&Found(slot_of(&<Self>::#method), #of_trait, #arguments)).__hider_name().filter(|_| #is_unmarked)
    }}
}

/// The member of an impl that answers for the `methods` which the impl inherits from `of`. The arms
/// in `others` answer for the rest.
pub fn inherited(of: &TokenStream, methods: &[Ident], others: &TokenStream) -> TokenStream {
    let arms = methods.iter().map(|method| {
        let own = quote!(slot_of(&<Self as #of>::#method));
        let (text, hider) = (method.to_string(), hider(method, &own, &quote!(slot_of(&()))));
        quote!(#text => #hider,)
    });
    let generated = generated();
    quote! {
        #generated
        fn __hider(method: &str) -> ::core::option::Option<&'static str> {
            match method { #(#arms)* #others _ => ::core::option::Option::None }
        }
    }
}

/// The statement of a twin that asks [`inherited`] about its method.
pub fn ask(of: &TokenStream, method: &Ident) -> TokenStream {
    let (log, method) = (hidden("log"), method.to_string());
    quote!(#log.hidden_by(<Self as #of>::__hider(#method));)
}

/// The names of the methods that one function calls.
#[derive(Default)]
pub struct Decoys(BTreeSet<Ident>);

impl Decoys {
    /// Code that compiles only if rustc finds no `method` before it gets from the type in the slot
    /// `receiver` to the one in `adjusted`: on those types it must find the decoy.
    pub fn probe(&mut self, method: &Ident, receiver: &Ident, adjusted: &Ident) -> TokenStream {
        self.0.insert(method.clone());
        let [first, second, third] = ["first", "second", "third"].map(hidden);
        let probe = quote! {{
            use __decoys::mark_the_other_method_with_the_device_attribute as _;
            let (#first, #second, #third) = ::guanaco::__private::hiding::Steps { 0: #receiver, 1: #adjusted }.__earlier::<__decoys::NoType>();
            let _: [::guanaco::__private::hiding::ThisMethodIsNotMarkedDevice; 3] = [#first.#method(), #second.#method(), #third.#method()];
        }};
        locate(probe, method.span())
    }

    /// The module that the probes import.
    pub fn module(&self) -> Option<TokenStream> {
        let (methods, result) = (
            Vec::from_iter(&self.0),
            quote!(::guanaco::__private::hiding::ThisMethodIsNotMarkedDevice),
        );
        (!self.0.is_empty()).then(|| quote! {
            mod __decoys {
                pub trait mark_the_other_method_with_the_device_attribute: ::core::marker::Sized {
                    #(fn #methods(self) -> #result { loop {} })*
                }
                impl<T> mark_the_other_method_with_the_device_attribute for T {}

                // Its own methods come before those that every type has, such as `into`.
                pub struct NoType;
                impl NoType { #(pub fn #methods(self) -> #result { loop {} })* }
            }
        })
    }
}

/// Repeats `call` with the library's traits imported, where an unmarked namesake is then ambiguous.
pub fn with_originals(method: &Ident, call: &TokenStream) -> Option<TokenStream> {
    let is_imported = IMPORTED.split_whitespace().any(|name| method == name);
    is_imported.then(|| quote!({ use ::guanaco::__private::originals::*; #call; }))
}
