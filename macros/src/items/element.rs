//! `#[derive(Element)]`: a struct that buffers can hold.

use super::data;
use crate::names::{generated, locate, member_name, mentions};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{spanned::Spanned, *};

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(DataStruct { fields, .. }) = &item.data else {
        let message = "only a struct can be an `Element`, since every bit pattern must be valid; store an integer and convert it";
        return Err(Error::new_spanned(&item.ident, message));
    };
    if let Some(packed) =
        item.attrs.iter().find(|attr| attr.path().is_ident("repr") && mentions(attr, "packed"))
    {
        return Err(Error::new_spanned(
            packed,
            "an `Element` cannot be packed, since devices need aligned fields; remove `packed`",
        ));
    }
    let (name, generated) = (&item.ident, generated());
    let (params, arguments, own_bounds) = item.generics.split_for_impl();
    let own_bounds = own_bounds.iter().flat_map(|clause| &clause.predicates);
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let field_bounds = types.iter().map(|ty| locate(quote!(#ty: ::guanaco::Element), ty.span()));
    let links = super::links::expand(item, fields);
    let members: Vec<_> = fields.members().collect();
    let names = members.iter().map(member_name);
    let marks = data::marks_of_derive(item)?;
    Ok(quote! {
        #links
        // Sound because every field is an `Element`, and both methods visit exactly the fields.
        #generated
        unsafe impl #params ::guanaco::Element for #name #arguments
        where #(#own_bounds,)* #(#field_bounds,)* Self: Copy + Send + Sync + 'static + ::guanaco::__private::Data + ::guanaco::__private::Receive
        {
            fn __layout() -> ::guanaco::__private::Layout {
                ::guanaco::__private::Layout::record::<Self>(
                    &[#(#names),*],
                    ::std::vec![#((::core::mem::offset_of!(Self, #members), <#types as ::guanaco::Element>::__layout())),*],
                )
            }

            #[inline(always)]
            fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize)) {
                #(<#types as ::guanaco::Element>::__scalars(at + ::core::mem::offset_of!(Self, #members), visit);)*
            }
        }
        #marks
    })
}
