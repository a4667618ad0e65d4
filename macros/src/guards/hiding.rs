//! Checks that a method call reaches the function whose twin was found.
//!
//! Stable Rust cannot name what `x.m()` resolves to, so an unmarked `m` could take the call unseen.
//! `src/twin/hiding.rs` has the other half of each check.

use super::inherent;
use crate::{
    names::{generated, hidden, is_primitive, last_name, locate, type_name},
    twin::generic_arguments,
};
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

/// The name of the type of an impl, if that is neither a primitive nor just a parameter.
pub fn owner_of_methods(item: &ItemImpl) -> Option<&Ident> {
    let is_parameter = |name: &Ident| item.generics.type_params().any(|param| param.ident == *name);
    type_name(&item.self_ty).filter(|name| !is_primitive(name) && !is_parameter(name))
}

/// The `Checked` of an impl with these generics.
pub fn checked(generics: &Generics) -> TokenStream {
    let is_generic = !generic_arguments(generics).is_empty();
    quote!(::guanaco::__private::hiding::Checked { module: ::core::module_path!(), is_generic: #is_generic })
}

/// Whether `<Self>::method` could be ambiguous for the type `owner`, as `Iterator` has the names of
/// the comparisons too.
pub fn is_ambiguous(of: &Path, owner: &Ident) -> bool {
    ["PartialEq", "PartialOrd", "Ord"].iter().any(|name| last_name(of) == name)
        && inherent::may_be_iterator(owner)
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

/// The `Hider` that `Self` has in place of a trait's method. The slots hold that method and its
/// arguments.
pub fn hider(
    method: &Ident,
    of_trait: &TokenStream,
    arguments: &TokenStream,
    checked: &TokenStream,
) -> TokenStream {
    let is_unmarked = is_unmarked(method);
    quote! {{
        use ::guanaco::__private::{hiding::*, slot_of};
        (&&&Found(slot_of(&<Self>::#method), #of_trait, #arguments)).__hider_name().filter(|_| #is_unmarked).map_or(Hider::None(#checked), Hider::Unmarked)
    }}
}

/// The member of an impl that answers for the `methods` which the impl inherits from `of`.
pub fn inherited(of: &TokenStream, methods: &[Ident], checked: &TokenStream) -> TokenStream {
    let arms = methods.iter().map(|method| {
        let own = quote!(slot_of(&<Self as #of>::#method));
        let (text, hider) =
            (method.to_string(), hider(method, &own, &quote!(slot_of(&())), checked));
        quote!(#text => #hider,)
    });
    let generated = generated();
    quote! {
        #generated
        fn __hider(method: &str) -> ::guanaco::__private::hiding::Hider {
            match method { #(#arms)* _ => ::guanaco::__private::hiding::Hider::Unchecked }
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
    /// Code that compiles only if rustc finds no `method` on its way from the type in the slot
    /// `receiver` to the one in `adjusted`. It relies on a *decoy*: a method of ours with that
    /// name, which is what rustc must find on those types.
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
