//! Twins of the standard derives: each is the code that the derive stands for.

use super::{
    builtin,
    data::{Case, where_fields},
};
use crate::{
    guards::{origins, source},
    names::{generated, last_name},
    twin::mirror,
};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{punctuated::Punctuated, *};

/// The derives that `attrs` name.
pub fn listed(attrs: &[Attribute]) -> Vec<Ident> {
    let lists = attrs
        .iter()
        .filter(|attr| attr.path().is_ident("derive") || attr.path().is_ident("guanaco_derives"));
    let paths = lists.filter_map(|attr| {
        attr.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok()
    });
    // Another crate's derive of a standard name may mean something else.
    let is_known = |path: &Path| {
        path.segments.len() == 1
            || ["core", "std", "guanaco"].iter().any(|root| path.segments[0].ident == root)
    };
    let mut names: Vec<Ident> = Vec::new();
    for list in paths {
        // A derived `Clone` knows nothing of a `Copy` in a later attribute.
        let is_late = names.iter().any(|name| name == "Clone");
        let own = list.into_iter().filter(is_known).map(|path| last_name(&path).clone());
        names.extend(own.filter(|name| !(is_late && name == "Copy")));
    }
    names
}

/// The derives written beside the running macro or on the lines just above. One that is missed
/// makes its use an error.
pub fn beside_this_macro() -> Vec<Ident> {
    listed(&source::attributes_up_to_call().unwrap_or_default())
}

pub fn twins(item: &DeriveInput, derived: &[Ident]) -> Result<TokenStream> {
    let cases = Case::all(item);
    let (name, generated) = (&item.ident, generated());
    let (params, arguments, own_bounds) = item.generics.split_for_impl();
    let mut twins = TokenStream::new();
    for of in ["Clone", "Default", "PartialEq", "PartialOrd", "Ord"] {
        // An imported derive may mean something else, but the host computes any `default`.
        let is_standard = |name| of == "Default" || !origins::is_not_from(name, &["std", "core"]);
        if !derived.iter().any(|name| name == of && is_standard(name)) {
            continue;
        }
        let (of_name, mirror) = (Ident::new(of, Span::call_site()), format_ident!("{of}Twin"));
        let mirror = quote!(::guanaco::__private::mirrors::#mirror);
        let mut bounds = where_fields(item, &mirror);
        let method = match of {
            "Clone"
                if derived.iter().any(|name| name == "Copy")
                    && item.generics.type_params().next().is_none() =>
            {
                let own = own_bounds.iter().flat_map(|clause| &clause.predicates);
                bounds = quote!(where #(#own,)*);
                quote!(
                    fn clone(&self) -> Self {
                        *self
                    }
                )
            }
            "Clone" => clone(&cases),
            "PartialEq" => equal(&cases),
            "PartialOrd" => order(item, &cases, true),
            "Ord" => order(item, &cases, false),
            _ => {
                let own = own_bounds.iter().flat_map(|clause| &clause.predicates);
                bounds = quote!(where #(#own,)* for<'__any> Self: ::guanaco::__private::Data,);
                quote!(
                    fn default() -> Self {
                        intrinsic!(::guanaco::__private::host_default::<Self>())
                    }
                )
            }
        };
        bounds.extend(quote!(for<'__any> Self: ::core::prelude::v1::#of_name));
        let hider =
            mirror::hider(&parse_quote!(::core::prelude::v1::#of_name), name, &item.generics, true);
        twins.extend(builtin::expand(
            parse_quote!(#generated impl #params #mirror for #name #arguments #bounds { #hider #method }),
        )?);
    }
    Ok(twins)
}

fn clone(cases: &[Case]) -> TokenStream {
    let arms = cases.iter().map(|case| {
        let ((pattern, values), path, members) =
            (case.destructure("field"), &case.path, case.fields.members());
        quote!(#pattern => #path { #(#members: Clone::clone(#values)),* },)
    });
    quote!(fn clone(&self) -> Self { match self { #(#arms)* } })
}

/// An arm for each case that both sides are in, with `body` given their fields.
fn pairwise(cases: &[Case], body: impl Fn(&[Ident], &[Ident]) -> TokenStream) -> TokenStream {
    let arms = cases.iter().filter(|case| !case.fields.is_empty()).map(|case| {
        let ((left_pattern, left), (right_pattern, right)) =
            (case.destructure("left"), case.destructure("right"));
        let body = body(&left, &right);
        quote!((#left_pattern, #right_pattern) => #body,)
    });
    arms.collect()
}

fn equal(cases: &[Case]) -> TokenStream {
    let arms = pairwise(cases, |left, right| quote!(#(*#left == *#right)&&*));
    quote! {
        fn eq(&self, other: &Self) -> bool {
            match (self, other) { #arms _ => ::guanaco::__private::variant_rank(self) == ::guanaco::__private::variant_rank(other) }
        }
    }
}

fn order(item: &DeriveInput, cases: &[Case], partial: bool) -> TokenStream {
    let ordering = quote!(::core::cmp::Ordering);
    let (compare, result, equal) = match partial {
        true => (
            quote!(PartialOrd::partial_cmp),
            quote!(Option<#ordering>),
            quote!(Some(#ordering::Equal)),
        ),
        false => (quote!(Ord::cmp), ordering.clone(), quote!(#ordering::Equal)),
    };
    // Variants are ordered by discriminant, which is only known here if none has data.
    if let Data::Enum(data) = &item.data
        && data.variants.iter().any(|variant| variant.discriminant.is_some())
        && cases.iter().any(|case| !matches!(case.fields, Fields::Unit))
    {
        let method = if partial { quote!(partial_cmp) } else { quote!(cmp) };
        let why = "an enum with both data and explicit discriminants cannot be ordered in a kernel; use `match`";
        return quote!(fn #method(&self, _: &Self) -> #result { intrinsic!(::guanaco::__private::Intrinsic::Refused(#why)) });
    }
    let arms = pairwise(
        cases,
        |left, right| quote!({ #(match #compare(#left, #right) { #equal => {} unequal => return unequal })* #equal }),
    );
    let method = compare.clone().into_iter().last();
    quote! {
        fn #method(&self, other: &Self) -> #result {
            match (self, other) { #arms _ => #compare(&::guanaco::__private::variant_rank(self), &::guanaco::__private::variant_rank(other)) }
        }
    }
}
