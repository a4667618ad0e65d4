//! What lets a kernel take a marked enum or struct by value. See `src/kernel/plain.rs`.

use super::data::{Case, where_fields};
use crate::{
    guards::source,
    names::{generated, hidden, mentions},
};
use proc_macro2::TokenStream;
use quote::quote;
use syn::*;

/// Whether a struct surely derives no `Element`, whose own way to be passed would conflict.
fn has_no_derive_above() -> bool {
    let above = source::attributes_up_to_call();
    above.is_some_and(|above| !above.iter().any(|attr| mentions(attr, "derive")))
}

/// `derived` are the derives of `item`, and `Element` is none of them.
pub fn expand(item: &DeriveInput, derived: &[Ident]) -> Option<TokenStream> {
    let is_value = match item.data {
        Data::Struct(_) => derived.iter().any(|name| name == "Copy") && has_no_derive_above(),
        _ => true,
    };
    if !is_value || item.generics.lifetimes().next().is_some() {
        return None;
    }
    let (name, cases, generated) = (&item.ident, Case::all(item), generated());
    let (private, plain) = (quote!(::guanaco::__private), quote!(::guanaco::__private::plain));
    let (params, arguments, _) = item.generics.split_for_impl();
    let bounds = where_fields(item, &quote!(#plain::Plain));
    let [to, from] = ["to", "from"].map(hidden);

    let sizes = cases.iter().map(|case| {
        let types = case.fields.iter().map(|field| &field.ty);
        quote!(&[#(<#types as #plain::Plain>::BYTES),*])
    });
    let types = cases.iter().flat_map(|case| case.fields).map(|field| &field.ty);
    let packs = cases.iter().zip(0_u32..).map(|(case, number)| {
        let (pattern, values) = case.destructure("field");
        quote!(#pattern => { #plain::put(&#number, &mut #to); #(#plain::put(#values, &mut #to);)* })
    });
    let unpacks = cases.iter().zip(0_u32..).map(|(Case { path, fields, .. }, number)| {
        let members = fields.members();
        quote!(#number => #path { #(#members: #plain::take(&mut #from)),* },)
    });
    // Sound because `unpack` takes what `pack` put, in that order.
    Some(quote! {
        #generated
        impl #params #plain::Plain for #name #arguments #bounds for<'__any> Self: ::core::marker::Copy + 'static {
            const BYTES: ::core::primitive::usize = #plain::packed_bytes(&[#(#sizes),*]);

            fn layout() -> #private::Layout {
                let __fields = ::std::vec![#(<#types as #plain::Plain>::layout()),*];
                #private::Layout::packed(<Self as #private::Marked>::ADT, <Self as #plain::Plain>::BYTES, __fields)
            }

            #[inline]
            fn pack(&self, mut #to: &mut [::core::primitive::u8]) {
                match self { #(#packs)* }
            }

            #[inline]
            unsafe fn unpack(mut #from: &[::core::primitive::u8]) -> Self {
                unsafe { match #plain::take::<::core::primitive::u32>(&mut #from) { #(#unpacks)* _ => #private::never() } }
            }
        }
    })
}
