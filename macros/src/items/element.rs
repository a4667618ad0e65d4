//! `#[derive(Element)]`: a struct, or an enum without fields, that buffers can hold.

use super::{data, links};
use crate::names::{generated, hidden, locate, member_name, mentions};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{spanned::Spanned, *};

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let element = match &item.data {
        Data::Struct(data) => of_struct(item, &data.fields)?,
        Data::Enum(data) => of_enum(item, data)?,
        Data::Union(_) => {
            let message = "a union cannot be an `Element`; store its bits in an integer";
            return Err(Error::new_spanned(&item.ident, message));
        }
    };
    let marks = data::marks_of_derive(item)?;
    Ok(quote!(#element #marks))
}

fn refuse_repr(item: &DeriveInput, word: &str, message: &str) -> Result<()> {
    let repr = item.attrs.iter().find(|attr| attr.path().is_ident("repr") && mentions(attr, word));
    repr.map_or(Ok(()), |repr| Err(Error::new_spanned(repr, message)))
}

/// What the supertraits ask of `Self`.
fn supertraits() -> TokenStream {
    quote!(Self: Copy + Send + Sync + 'static + ::guanaco::__private::Data + ::guanaco::__private::Receive)
}

fn of_struct(item: &DeriveInput, fields: &Fields) -> Result<TokenStream> {
    let why = "an `Element` cannot be packed, since devices need aligned fields; remove `packed`";
    refuse_repr(item, "packed", why)?;
    let (name, generated, supertraits) = (&item.ident, generated(), supertraits());
    let (params, arguments, own_bounds) = item.generics.split_for_impl();
    let own_bounds = own_bounds.iter().flat_map(|clause| &clause.predicates);
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let field_bounds = types.iter().map(|ty| locate(quote!(#ty: ::guanaco::Element), ty.span()));
    let members: Vec<_> = fields.members().collect();
    let names = members.iter().map(member_name);
    let (links, value) = (links::expand(item, fields), hidden("__value"));
    Ok(quote! {
        #links
        // Sound because every field is an `Element`, and each item covers exactly the fields.
        #generated
        unsafe impl #params ::guanaco::Element for #name #arguments
        where #(#own_bounds,)* #(#field_bounds,)* #supertraits
        {
            const __PATTERNS: ::guanaco::__private::Patterns =
                ::guanaco::__private::Patterns::All #(.and(<#types as ::guanaco::Element>::__PATTERNS))*;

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

            #[inline(always)]
            unsafe fn __mend(#value: *mut ::core::primitive::u8) -> ::core::primitive::bool {
                unsafe { true #(& <#types as ::guanaco::Element>::__mend(#value.add(::core::mem::offset_of!(Self, #members))))* }
            }
        }
    })
}

fn of_enum(item: &DeriveInput, data: &DataEnum) -> Result<TokenStream> {
    let name = &item.ident;
    if let Some(variant) = data.variants.iter().find(|own| !matches!(own.fields, Fields::Unit)) {
        let message = "an enum with fields cannot be an `Element`; mark it #[device] to pass it by value, \
                       or store a struct of its fields and an enum without any";
        return Err(Error::new_spanned(&variant.fields, message));
    }
    if data.variants.is_empty() || !item.generics.params.is_empty() {
        let message = "an enum that is an `Element` needs a variant, and has no generic parameters";
        return Err(Error::new_spanned(name, message));
    }
    let why = "an enum that is an `Element` has no padding; replace `align` by a wider integer, as in `#[repr(u32)]`";
    refuse_repr(item, "align", why)?;
    let variants = data.variants.iter().map(|variant| &variant.ident);
    let (generated, supertraits, value) = (generated(), supertraits(), hidden("__value"));
    let private = quote!(::guanaco::__private);
    Ok(quote! {
        // Sound because `of_enum` checks that each variant is stored as its discriminant.
        #generated
        unsafe impl ::guanaco::Element for #name where #supertraits {
            const __PATTERNS: #private::Patterns = #private::Patterns::of_enum(&[#(Self::#variants),*]);

            fn __layout() -> #private::Layout {
                #private::Layout::of_enum(<Self as #private::Marked>::ADT)
            }

            #[inline(always)]
            fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize)) {
                if ::core::mem::size_of::<Self>() > 0 {
                    visit(at, ::core::mem::size_of::<Self>());
                }
            }

            #[inline]
            unsafe fn __mend(#value: *mut ::core::primitive::u8) -> ::core::primitive::bool {
                unsafe { #private::mend_enum(<Self as #private::Marked>::ADT, #value) }
            }
        }
        #generated
        const _: #private::Patterns = <#name as ::guanaco::Element>::__PATTERNS;
    })
}
