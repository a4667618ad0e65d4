//! What lets a cell of a derived element reach its fields. See `src/kernel/components.rs`.

use crate::names::generated;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::*;

/// rustc follows 128 `Deref`s at most, and tries them all for any method of the cell.
const MAX_LINKS: usize = 100;

/// `tokens`, with `this` for each `Self`.
fn without_self(tokens: impl ToTokens, this: &TokenStream) -> TokenStream {
    let replaced = tokens.into_token_stream().into_iter().map(|token| match token {
        TokenTree::Ident(name) if name == "Self" => this.clone(),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), without_self(group.stream(), this)).into_token_stream()
        }
        other => other.into_token_stream(),
    });
    replaced.collect()
}

pub fn expand(item: &DeriveInput, fields: &Fields) -> TokenStream {
    let (name, vis, generated) = (&item.ident, &item.vis, generated());
    let components = quote!(::guanaco::__private::components);
    let (own_params, arguments, own_bounds) = item.generics.split_for_impl();
    let turbofish = arguments.as_turbofish();
    let this = quote!(#name #turbofish);

    let mut generics = item.generics.clone();
    generics.params.push(parse_quote!(__M: #components::Memory));
    let (params, link_arguments, _) = generics.split_for_impl();
    let params = without_self(params, &this);
    let own_bounds = own_bounds.iter().flat_map(|clause| &clause.predicates);
    let last = fields.iter().last().map(|Field { ty, .. }| quote!(#ty: ::core::marker::Sized));
    let bounds = without_self(quote!(where #(#own_bounds,)* #last), &this);

    let link = |number: usize| format_ident!("__Field{number}");
    let offsets = fields.members().map(|member| quote!(::core::mem::offset_of!(#this, #member)));
    let offsets = Vec::from_iter(offsets.take(MAX_LINKS));
    let Some(first_offset) = offsets.first() else { return quote!() };
    let links = fields.iter().zip(&offsets).enumerate().map(|(number, (field, at))| {
        let (own, next, seen) = (link(number), link(number + 1), &field.vis);
        let ty = without_self(&field.ty, &this);
        let cell = quote!(<__M as #components::Memory>::Cell<#this, #ty>);
        let skipped = std::iter::repeat_n(quote!(()), number);
        let body = match &field.ident {
            Some(field) => quote!(#bounds { #seen #field: #cell }),
            None => quote!((#(#skipped,)* #seen #cell) #bounds;),
        };
        // Sound because only a cell gives a link, and each is the cell of its field.
        let deref = offsets.get(number + 1).map(|to| {
            quote! {
                impl #params ::core::ops::Deref for #own #link_arguments #bounds {
                    type Target = #next #link_arguments;

                    #[inline(always)]
                    fn deref(&self) -> &Self::Target {
                        unsafe { #components::next_link(self, #at, #to) }
                    }
                }
            }
        });
        quote!(#[repr(C)] #vis struct #own #params #body #deref)
    });
    let first = link(0);
    quote! {
        #generated
        #[allow(missing_docs, missing_debug_implementations, missing_copy_implementations, unnameable_types)]
        const _: () = {
            unsafe impl #own_params #components::Components for #name #arguments #bounds {
                type First<__M: #components::Memory> = #first #link_arguments;
                const OFFSET: ::core::primitive::usize = #first_offset;
            }
            #(#links)*
        };
    }
}
