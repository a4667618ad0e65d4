//! What makes a struct or enum usable in kernels: its shape, its constants and its derived traits.

use super::{derives, plain};
use crate::twin::Author;
use crate::{
    guards::{inherent, survey},
    names::{generated, hidden, last_name, member_name},
};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use std::collections::BTreeSet;
use syn::{ext::IdentExt, *};

/// A struct, or one variant of an enum.
pub struct Case<'a> {
    pub path: TokenStream,
    pub name: &'a Ident,
    pub fields: &'a Fields,
}

impl Case<'_> {
    pub fn all(item: &DeriveInput) -> Vec<Case<'_>> {
        match &item.data {
            Data::Struct(data) => {
                vec![Case { path: quote!(Self), name: &item.ident, fields: &data.fields }]
            }
            Data::Enum(data) => {
                let cases = data.variants.iter();
                cases
                    .map(|Variant { ident, fields, .. }| Case {
                        path: quote!(Self::#ident),
                        name: ident,
                        fields,
                    })
                    .collect()
            }
            Data::Union(_) => Vec::new(),
        }
    }

    /// A pattern that binds each field, and the names that it binds.
    pub fn destructure(&self, prefix: &str) -> (TokenStream, Vec<Ident>) {
        let names: Vec<_> =
            (0..self.fields.len()).map(|i| format_ident!("__{prefix}{i}")).collect();
        let (path, members) = (&self.path, self.fields.members());
        (quote!(#path { #(#members: #names),* }), names)
    }
}

/// The type's own `where` clause, and `bound` for each field. The binder keeps a bound that fails
/// from being an error before the impl is used.
pub fn where_fields(item: &DeriveInput, bound: &TokenStream) -> TokenStream {
    let own = item.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let cases = Case::all(item);
    let types = cases.iter().flat_map(|case| case.fields).map(|field| &field.ty);
    quote!(where #(#own,)* #(for<'__any> #types: #bound,)*)
}

fn is_marking_derive(name: &Ident) -> bool {
    name == "Element" || name == "Group"
}

/// What `Element` and `Group` add, so that their struct needs no `#[device]`.
pub fn marks_of_derive(item: &DeriveInput) -> Result<TokenStream> {
    // A #[device] below the derive describes the type itself, and sees the derives below it.
    let mark = item.attrs.iter().position(|attr| last_name(attr.path()) == "device");
    let description = mark.is_none().then(|| description(item));
    let mut derived = derives::beside_this_macro();
    derived.extend(derives::listed(&item.attrs[..mark.unwrap_or(item.attrs.len())]));
    let twins = derives::twins(item, &derived)?;
    Ok(quote!(#description #twins))
}

/// `#[device]` on a struct or enum.
pub fn attribute(mut item: DeriveInput, author: Author) -> Result<TokenStream> {
    let mut derived = derives::listed(&item.attrs);
    let above = derives::beside_this_macro();
    // Such a derive above has given those beside it their twins.
    let is_derived_above = above.iter().any(is_marking_derive);
    if !is_derived_above {
        derived.extend(above);
    }
    if derived.iter().any(is_marking_derive) {
        // That derive does all of this, but cannot see the derives beside it.
        item.attrs.push(parse_quote!(#[guanaco_derives(#(#derived),*)]));
        return Ok(item.into_token_stream());
    }
    let cases = Case::all(&item);
    let fields = cases.iter().flat_map(|case| case.fields).flat_map(|field| &field.attrs);
    let variants =
        if let Data::Enum(data) = &item.data { Vec::from_iter(&data.variants) } else { Vec::new() };
    if let Some(cfg) = fields
        .chain(variants.iter().flat_map(|v| &v.attrs))
        .find(|attr| attr.path().is_ident("cfg"))
    {
        return Err(Error::new_spanned(
            cfg,
            "a part of a #[device] type cannot have #[cfg]; put it on the whole type",
        ));
    }
    let (description, twins) = (description(&item), derives::twins(&item, &derived)?);
    let is_users = matches!(author, Author::User);
    let plain = plain::expand(&item, &derived).filter(|_| is_users && !is_derived_above);
    Ok(quote!(#item #description #twins #plain))
}

/// The impl that rebuilds a value from the words of a message.
fn receive(item: &DeriveInput, cases: &[Case], is_enum: bool) -> TokenStream {
    let (name, generated, receive) =
        (&item.ident, generated(), quote!(::guanaco::__private::Receive));
    let ((params, arguments, _), bounds) =
        (item.generics.split_for_impl(), where_fields(item, &receive));
    let types = cases.iter().flat_map(|case| case.fields).map(|field| &field.ty);
    let (from, option) = (hidden("from"), quote!(::core::option::Option));
    let arms = cases.iter().zip(0_u64..).map(|(Case { path, fields, .. }, number)| {
        let members = fields.members();
        quote!(#number => #option::Some(#path { #(#members: #from.field(#receive::__receive)?),* }),)
    });
    let variant = if is_enum { quote!(#from.word()?) } else { quote!(0) };
    quote! {
        #generated
        impl #params #receive for #name #arguments #bounds {
            #[inline]
            fn __is_data() -> bool {
                true #(&& <#types as #receive>::__is_data())*
            }

            #[inline]
            fn __receive(#from: &mut ::guanaco::__private::Received) -> #option<Self> {
                match #variant { #(#arms)* _ => #option::None }
            }
        }
    }
}

/// The impls that show the type's shape and the values of its constants.
pub fn description(item: &DeriveInput) -> TokenStream {
    let (name, cases, generated) = (&item.ident, Case::all(item), generated());
    let is_enum = matches!(item.data, Data::Enum(_));
    let is_castable = matches!(&item.data, Data::Enum(data) if data.variants.iter().all(|variant| {
        matches!(variant.fields, Fields::Unit) || variant.fields.is_empty() && variant.discriminant.is_none()
    }));
    let bytes = if is_castable { quote!(::core::mem::size_of::<Self>()) } else { quote!(0) };
    let siblings = BTreeSet::from_iter(cases.iter().map(|case| case.name.unraw().to_string()));
    let variants = cases.iter().map(|Case { path, name, fields }| {
        let is_alias = survey::ask(&item.ident, |survey| {
            let originals = survey.originals(&name.unraw().to_string());
            originals.into_iter().any(|name| siblings.contains(name))
        });
        let (name, fields) = (name.unraw().to_string(), fields.members().map(|member| member_name(&member)));
        let discriminant = if is_castable { quote!((#path {}) as i128) } else { quote!(0) };
        quote!(::guanaco::__private::Variant { name: #name, fields: &[#(#fields),*], discriminant: #discriminant, is_alias: #is_alias })
    });
    let arms = cases.iter().enumerate().map(|(index, case)| {
        let (pattern, values) = case.destructure("field");
        quote!(#pattern => {
            ::guanaco::__private::Constant::Adt(<Self as ::guanaco::__private::Marked>::ADT, #index, ::std::vec![#(::guanaco::__private::Data::__constant(#values)),*])
        })
    });
    let (params, arguments, own_bounds) = item.generics.split_for_impl();
    let (text, data_bounds) =
        (name.to_string(), where_fields(item, &quote!(::guanaco::__private::Data)));
    let (receive, owner) = (receive(item, &cases, is_enum), inherent::owner(item));
    quote! {
        #receive
        #owner
        #generated
        impl #params ::guanaco::__private::Marked for #name #arguments #own_bounds {
            const ADT: &'static ::guanaco::__private::Adt = &::guanaco::__private::Adt { name: #text, module: ::core::module_path!(), is_enum: #is_enum, bytes: #bytes, variants: &[#(#variants),*] };
        }
        #generated impl #params ::guanaco::__private::DeviceTypesHaveNoDrop for #name #arguments #own_bounds {}
        #generated impl #params ::guanaco::__private::DeviceTypesHaveNoDeref for #name #arguments #own_bounds {}
        #generated
        impl #params ::guanaco::__private::Data for #name #arguments #data_bounds {
            fn __constant(&self) -> ::guanaco::__private::Constant {
                match self { #(#arms)* }
            }
        }
    }
}
