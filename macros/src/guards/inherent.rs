//! Lets a marked type list its unmarked inherent methods. rustc prefers those to a trait's marked
//! method of the same name, so a kernel that calls one must be refused.
//!
//! rustc can say whether `<Type>::m` exists where no trait is in scope, but fails to compile that if
//! `m` is generic. So the source gives the names, and rustc confirms those that it safely can. Where
//! another crate's macro has the type, rustc is also asked for the names that traits may give it.
//! `src/twin/inherent.rs` draws the conclusion for each call.

use super::{
    hiding::mark_of,
    outline::{Receiver, is_among},
    survey::{self, Gives, Method, Survey},
};
use crate::{
    names::{generated, is_in_guanaco, mentions},
    twin::generic_arguments,
};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::{ext::IdentExt, *};

/// What `core` gives every type, and every iterator.
const OF_ANY: &str = "into try_into into_iter";
const OF_ITERATORS: &str = "all any by_ref chain cloned cmp copied count cycle enumerate eq filter \
    filter_map find find_map flat_map flatten fold for_each fuse ge gt inspect is_sorted is_sorted_by \
    last le lt map map_while max max_by max_by_key min min_by min_by_key ne nth nth_back partial_cmp \
    peekable position product reduce rev rfind rfold rposition scan skip skip_while step_by sum take \
    take_while try_fold try_for_each zip";

/// Names of the library that a macro may well give a generic method, which rustc cannot be asked for.
const OFTEN_GENERIC: &str =
    "and_then contains get get_mut map_err map_or or_else set swap then unwrap_or_else update";

pub fn may_be_iterator(name: &Ident) -> bool {
    survey::ask(name, |survey| is_iterator(survey, &name.unraw().to_string()))
}

fn is_iterator(survey: &Survey, name: &str) -> bool {
    survey.additions(name).iter().any(|(_, addition)| matches!(addition.gives, Gives::Iterator))
}

/// The `impl Owner` of a marked type.
pub fn owner(item: &DeriveInput) -> TokenStream {
    let answer = survey::ask(&item.ident, |survey| answer(survey, item));
    let (name, generated) = (&item.ident, generated());
    let (params, arguments, bounds) = item.generics.split_for_impl();
    quote!(#generated impl #params ::guanaco::__private::inherent::Owner for #name #arguments #bounds { #answer })
}

/// The member of that impl, unless there is nothing to say.
fn answer(survey: &Survey, item: &DeriveInput) -> Option<TokenStream> {
    let (name, file) = (item.ident.unraw().to_string(), item.ident.span().unwrap().local_file());
    let is_generic = !generic_arguments(&item.generics).is_empty();
    let (mut methods, mut unread) = (Vec::new(), BTreeSet::new());
    let mut may_have_others = !is_in_guanaco()
        && file.is_some_and(|file| {
            survey.with_unread_items.contains(&file) || !survey.files.contains(&file)
        });
    for (home, addition) in survey.additions(&name) {
        match &addition.gives {
            Gives::Methods(own) => {
                methods.extend(own.iter().map(|method| (method, home.clone(), &addition.module)))
            }
            Gives::Unread { is_in_function, has_arguments } => {
                may_have_others = true;
                let module = addition.module.clone().unwrap_or_default().join("::");
                unread.extend((!is_in_function).then_some((module, is_generic && *has_arguments)));
            }
            Gives::Iterator => {}
        }
    }

    let is_hider = |method: &Method| !method.is_marked && method.receiver.is_some();
    let written = Vec::from_iter(methods.iter().filter(|(method, ..)| is_hider(method)));
    if written.is_empty() && !may_have_others {
        return None;
    }
    // To name a method is to use it, so rustc would no longer say if it is dead.
    let may_collide = |name: &&str| {
        survey.called.contains(name) || survey.of_traits.contains(name) || is_of_core(name)
    };
    let mut asked = BTreeSet::from_iter(
        written.iter().map(|(method, ..)| method.name.as_str()).filter(may_collide),
    );
    let mut of_iterators = BTreeSet::new();
    if may_have_others {
        asked.extend(from_traits(survey));
        let is_iterator = is_iterator(survey, &name);
        let names = OF_ITERATORS
            .split_whitespace()
            .filter(|name| is_iterator || survey.called.contains(name));
        if is_iterator { asked.extend(names) } else { of_iterators.extend(names) }
    }
    // rustc would answer for just some of a type's arguments, and for a function without `self` too.
    for (method, ..) in methods
        .iter()
        .filter(|(method, ..)| method.is_generic || is_generic || method.receiver.is_none())
    {
        asked.remove(method.name.as_str());
        of_iterators.remove(method.name.as_str());
    }

    let written = written.into_iter().map(|(Method { name, receiver, is_public, .. }, home, module)| {
        let receiver = match receiver {
            Some(Receiver::Value) => quote!(Some(Receiver::Value)),
            Some(Receiver::Shared) => quote!(Some(Receiver::Shared)),
            Some(Receiver::Mutable) => quote!(Some(Receiver::Mutable)),
            _ => quote!(None),
        };
        let [home, module] = [home, module].map(|module| optional(module.as_ref().map(|path| path.join("::"))));
        let is_public = optional(*is_public);
        quote!(Written { name: #name, receiver: #receiver, home: #home, module: #module, is_public: #is_public })
    });
    let unread = unread.iter().map(
        |(module, has_arguments)| quote!(Unread { module: #module, has_arguments: #has_arguments }),
    );
    let probe = probe(item, &asked, &of_iterators).unwrap_or(quote!(|_| None));
    Some(quote! {
        #[inline]
        fn __takes(call: &::guanaco::__private::inherent::Call) -> ::guanaco::__private::inherent::Takes {
            let probe: fn(&str) -> ::core::option::Option<bool> = { use ::core::option::Option::None; #probe };
            {
                use ::guanaco::__private::inherent::{Methods, Receiver, Unread, Written};
                use ::core::option::Option::{None, Some};
                Methods { module: ::core::module_path!(), written: &[#(#written),*], unread: &[#(#unread),*], probe }.take(call)
            }
        }
    })
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

fn is_of_core(name: &str) -> bool {
    is_among(name, OF_ANY) || is_among(name, OF_ITERATORS)
}

/// The names of the methods that traits may give any type.
fn from_traits(survey: &Survey) -> Vec<&str> {
    // These may be of another crate's trait.
    let called = survey.called.iter().filter(|name| {
        !survey.marked.contains(**name) && !is_of_core(name) && !is_among(name, OFTEN_GENERIC)
    });
    OF_ANY.split_whitespace().chain(survey.of_traits.iter().chain(called).copied()).collect()
}

/// A function that says of each of `names` whether the type has such an unmarked inherent method, and
/// likewise of `of_iterators` if the type is an iterator. It is in a module that sees no trait but its
/// own. A generic type is asked with a float and with an integer, which its bounds might not allow.
fn probe(
    item: &DeriveInput,
    names: &BTreeSet<&str>,
    of_iterators: &BTreeSet<&str>,
) -> Option<TokenStream> {
    let DeriveInput { ident: name, generics, .. } = item;
    let is_bounded = generics.where_clause.is_some()
        || generics.type_params().any(|param| !param.bounds.is_empty());
    if names.is_empty() || is_bounded {
        return None;
    }
    let samples = &[quote!(f32), quote!(u32)][..1 + generics.type_params().take(1).count()];
    let types = samples.iter().map(|sample| {
        let arguments = generics.params.iter().map(|param| match param {
            GenericParam::Lifetime(_) => quote!('static),
            GenericParam::Type(_) => sample.clone(),
            GenericParam::Const(ConstParam { ty, .. }) if mentions(ty, "bool") => quote!(true),
            GenericParam::Const(ConstParam { ty, .. }) => quote!({ 1_u8 as #ty }),
        });
        quote!(#name<#(#arguments),*>)
    });

    // A capitalised name could be a variant's.
    let is_name =
        |name: &&&str| name.starts_with(char::is_lowercase) && !is_among(name, "self super crate");
    let texts = Vec::from_iter(names.union(of_iterators).filter(is_name));
    let methods = Vec::from_iter(texts.iter().map(|name| Ident::new_raw(name, Span::call_site())));
    let marks = Vec::from_iter(methods.iter().map(mark_of));
    let these = Vec::from_iter(samples.iter().map(|sample| quote!(<#sample as Sample>::Type)));
    // A method that is marked, or is no iterator's, may be generic, so then another type is asked.
    let arms = texts.iter().zip(&methods).zip(&marks).map(|((text, method), mark)| {
        let applies = match names.contains(**text) {
            true => quote!(true),
            false => quote!((#(<Kind<#these>>::IS_ITERATOR)&&*)),
        };
        quote!(#text if #applies => #(is_function(&<<#these as Unless<{ <#these>::#mark || !#applies }>>::Type>::#method))||*,)
    });
    Some(quote! {
        #[no_implicit_prelude]
        mod __probe {
            use ::guanaco::__private::inherent::{Kind, Unless, is_function};
            pub(super) trait Sample { type Type; }
            trait Absent { const IS_ITERATOR: bool = false; #(const #methods: () = (); const #marks: bool = false;)* }
            impl<T> Absent for T {}
            pub(super) fn has(method: &str) -> ::core::option::Option<bool> {
                ::core::option::Option::Some(match method { #(#arms)* _ => return ::core::option::Option::None })
            }
        }
        #(impl __probe::Sample for #samples { type Type = #types; })*
        __probe::has
    })
}
