//! `#[derive(Soa)]`: a buffer for each field of a struct, and the groups by which kernels take them.

use super::{
    data, derives, device,
    group::{Group, body_like, of_elements, unused_name},
    role::Launch,
};
use crate::{
    names::{generated, hidden},
    twin::{Author, generic_arguments, parameter},
};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{ext::IdentExt, *};

/// How a kernel takes the buffers.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    Ref,
    Mut,
    Slices,
    Cells,
    Views,
}

impl Access {
    const ALL: [(Self, &str, &str); 5] = [
        (Self::Ref, "Ref", "This index's row"),
        (Self::Mut, "Mut", "This index's row, to change,"),
        (Self::Slices, "Slices", "All rows, to read,"),
        (Self::Cells, "Cells", "All rows, to write anywhere,"),
        (Self::Views, "Views", "All rows of any rank, to read,"),
    ];
}

struct Table<'a> {
    item: &'a DeriveInput,
    fields: &'a Fields,
    /// For each field, whether it is stored field by field itself.
    is_nested: Vec<bool>,
    generics: Generics,
    row: TokenStream,
    buffers: Ident,
    /// The names of the buffers' tag and rank.
    tag: TokenStream,
    rank: TokenStream,
}

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let table = Table::new(item)?;
    let (Table { generics, row, buffers, tag, rank, .. }, generated) = (&table, generated());
    let ((params, _, bounds), own) = (generics.split_for_impl(), generic_arguments(generics));
    let (mut items, mut types) = (table.buffers(), TokenStream::new());
    for (access, suffix, doc) in Access::ALL {
        let (name, suffix) = (table.named(suffix), format_ident!("{suffix}"));
        items.extend(table.group(access, &name, &suffix, doc)?);
        types.extend(match access {
            Access::Views => {
                quote!(type #suffix<'a, const #rank: usize> = #name<'a, #(#own,)* #rank>;)
            }
            _ => quote!(type #suffix<'a> = #name<'a, #(#own),*>;),
        });
    }
    Ok(quote! {
        #items
        #generated
        impl #params ::guanaco::__private::soa::Soa for #row #bounds {
            type Buffers<#tag: ::guanaco::Acc, const #rank: usize> = #buffers<#(#own,)* #tag, #rank>;
            #types
        }
    })
}

fn is_nested(field: &Field) -> Result<bool> {
    let Some(attr) = field.attrs.iter().find(|attr| attr.path().is_ident("soa")) else {
        return Ok(false);
    };
    match attr.parse_args::<Ident>() {
        Ok(option) if option == "nested" => Ok(true),
        _ => Err(Error::new_spanned(attr, "the only option of a field is #[soa(nested)]")),
    }
}

fn allowances() -> TokenStream {
    quote!(#[allow(warnings, missing_docs, missing_debug_implementations, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)])
}

impl<'a> Table<'a> {
    fn new(item: &'a DeriveInput) -> Result<Self> {
        let fields = match &item.data {
            Data::Struct(data) if !data.fields.is_empty() => &data.fields,
            _ => {
                let message = "`Soa` needs a struct with fields, each of which gets a buffer";
                return Err(Error::new_spanned(&item.ident, message));
            }
        };
        let (name, arguments) = (&item.ident, item.generics.split_for_impl().1);
        let [tag, rank] = ["A", "D"].map(|name| unused_name(name, item));
        Ok(Self {
            item,
            fields,
            is_nested: fields.iter().map(is_nested).collect::<Result<_>>()?,
            generics: of_elements(&item.generics),
            row: quote!(#name #arguments),
            buffers: format_ident!("{}Buffers", name.unraw(), span = name.span()),
            tag,
            rank,
        })
    }

    fn named(&self, suffix: &str) -> Ident {
        format_ident!("{}{suffix}", self.item.ident.unraw(), span = self.item.ident.span())
    }

    /// Something for each field, given its member, its type and whether it is nested.
    fn each(&self, make: impl Fn(&Member, &Type, bool) -> TokenStream) -> Vec<TokenStream> {
        let fields = self.fields.members().zip(self.fields).zip(&self.is_nested);
        fields.map(|((member, field), &is_nested)| make(&member, &field.ty, is_nested)).collect()
    }

    /// The host's struct. The library has the bodies of its methods.
    fn buffers(&self) -> TokenStream {
        let Self { item, fields, generics, row, buffers, tag, rank, .. } = self;
        let (soa, result) = (quote!(::guanaco::__private::soa), quote!(::guanaco::Result));
        let (name, vis, bounds) = (&item.ident, &item.vis, generics.where_clause.as_ref());
        let types = self.each(|_, ty, is_nested| match is_nested {
            true => quote!(<#ty as #soa::Soa>::Buffers<#tag, #rank>),
            false => quote!(::guanaco::Buffer<#ty, #tag, #rank>),
        });
        let (own, names) = (generics.params.iter(), generic_arguments(generics));
        let params = quote!(#(#own,)* #tag: ::guanaco::Acc);
        let (body, generated, allowances) =
            (body_like(fields, &types, bounds), generated(), allowances());
        let members = Vec::from_iter(fields.members());
        let columns =
            Vec::from_iter(types.iter().map(|ty| quote!(<#ty as #soa::Columns<#tag, #rank>>)));
        let values = Vec::from_iter((0..fields.len()).map(parameter));
        let [device, extent, at, rows, from, step, visit, queue, len] =
            ["device", "extent", "at", "rows", "from", "step", "visit", "queue", "len"].map(hidden);
        let [order, keep] = ["order", "keep"].map(hidden);
        let this = quote!(#buffers<#(#names,)* #tag, #rank>);
        let (device_type, queue_type) = (
            quote!(&::guanaco::Device<#tag>),
            quote!(&::guanaco::Queue<#tag, impl ::guanaco::QueueKind>),
        );
        let (doc, text) =
            (format!("A buffer for each field of [`{}`].", name.unraw()), buffers.to_string());
        let field_names = members.iter().map(crate::names::member_name);
        quote! {
            #[doc = #doc]
            #allowances
            #vis struct #buffers<#params, const #rank: usize = 1> #body

            #generated
            impl<#params, const #rank: usize> #soa::Columns<#tag, #rank> for #this #bounds {
                type Row = #row;

                fn allocate(#device: #device_type, #extent: [usize; #rank], #rows: ::core::option::Option<&dyn Fn(usize) -> #row>) -> #result<Self> {
                    #result::Ok(Self { #(#members: #soa::allocate_part(#device, #extent, #rows, |#from| #from.#members)?),* })
                }

                fn rows(&self) -> #result<::std::vec::Vec<#row>> {
                    #(let #values = #columns::rows(&self.#members)?;)*
                    let #len = #soa::first_len(self);
                    #result::Ok(::std::iter::Iterator::collect(::std::iter::Iterator::map(0..#len, |#at| #name { #(#members: #values[#at]),* })))
                }

                fn extents(&self, #visit: &mut dyn FnMut([usize; #rank])) {
                    #(#columns::extents(&self.#members, #visit);)*
                }

                fn rebuilt(&self, #step: &impl #soa::Step<#tag, #rank>) -> #result<Self> {
                    #result::Ok(Self { #(#members: #columns::rebuilt(&self.#members, #step)?),* })
                }

                fn copy(&mut self, #queue: &impl ::guanaco::Commands<#tag>, #from: &Self) -> #result<()> {
                    #(#columns::copy(&mut self.#members, #queue, &#from.#members)?;)*
                    #result::Ok(())
                }
            }

            #allowances
            impl<#params, const #rank: usize> #this #bounds {
                /// Buffers whose every byte is zero.
                #vis fn zeros(#device: #device_type, #extent: impl ::guanaco::Extent<#rank>) -> #result<Self> {
                    #soa::zeros(#device, #extent)
                }

                /// A copy of `rows`, which holds `extent` in row-major order.
                #vis fn from_shape(#device: #device_type, #extent: impl ::guanaco::Extent<#rank>, #rows: &[#row]) -> #result<Self> {
                    #soa::from_shape(#device, #extent, #rows)
                }

                /// Copies the rows to the host, once their last writers are done.
                #vis fn to_vec(&self) -> #result<::std::vec::Vec<#row>> {
                    #soa::to_vec(self)
                }

                /// The extent of the first field, which the others should share.
                #vis fn extent(&self) -> [usize; #rank] {
                    #soa::first_extent(self)
                }

                /// The number of rows.
                #vis fn len(&self) -> usize {
                    #soa::first_len(self)
                }

                /// Whether there is no row.
                #vis fn is_empty(&self) -> bool {
                    self.len() == 0
                }

                /// Submits a copy of each field of `from`, which has the same extent.
                #vis fn copy_from(&mut self, #queue: &impl ::guanaco::Commands<#tag>, #from: &Self) -> #result<()> {
                    #soa::copy(self, #queue, #from)
                }
            }

            #allowances
            impl<#params> #buffers<#(#names,)* #tag> #bounds {
                /// A copy of `rows`.
                #vis fn from_slice(#device: #device_type, #rows: &[#row]) -> #result<Self> {
                    Self::from_shape(#device, #rows.len(), #rows)
                }

                /// Replaces the buffers by ones of `len` rows: the old ones that fit, and then zeros.
                #vis fn resize(&mut self, #queue: #queue_type, #len: usize) -> #result<()> {
                    #soa::resize(self, #queue, #len)
                }

                /// Replaces the buffers by ones whose row `i` is the old row `order[i]`.
                #vis fn permute(&mut self, #queue: #queue_type, #order: &::guanaco::Region<impl ::guanaco::Integer, #tag>) -> #result<()> {
                    #soa::permute(self, #queue, #order)
                }

                /// Replaces the buffers by ones of the rows whose flag is set, in their order. It waits for the queue.
                #vis fn retain(&mut self, #queue: #queue_type, #keep: &::guanaco::Region<impl ::guanaco::Flag, #tag>) -> #result<()> {
                    #soa::retain(self, #queue, #keep)
                }
            }

            #generated
            impl<#params, const #rank: usize> ::core::fmt::Debug for #this #bounds {
                fn fmt(&self, #visit: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    #visit.debug_struct(#text) #(.field(#field_names, &self.#members))* .finish()
                }
            }
        }
    }

    /// A kernel's struct, which `bind` takes the buffers for.
    fn group(
        &self,
        access: Access,
        name: &Ident,
        suffix: &Ident,
        doc: &str,
    ) -> Result<TokenStream> {
        let Self { item, fields, generics, buffers, tag, rank, .. } = self;
        let types = self.each(|_, ty, is_nested| match access {
            Access::Views if is_nested => {
                quote!(<#ty as ::guanaco::__private::soa::Soa>::Views<'a, #rank>)
            }
            _ if is_nested => quote!(<#ty as ::guanaco::__private::soa::Soa>::#suffix<'a>),
            Access::Ref => quote!(&'a #ty),
            Access::Mut => quote!(&'a mut #ty),
            Access::Slices => quote!(&'a [#ty]),
            Access::Cells => quote!(::guanaco::Cells<'a, #ty>),
            Access::Views => quote!(::guanaco::View<'a, #ty, #rank>),
        });
        let (vis, params, bounds) =
            (&item.vis, generics.params.iter(), generics.where_clause.as_ref());
        let rank_param = (access == Access::Views).then(|| quote!(const #rank: usize = 1));
        let body = body_like(fields, &types, bounds);
        let own: DeriveInput = parse_quote!(#vis struct #name<'a, #(#params,)* #rank_param> #body);
        let derived = if access == Access::Mut { [].as_slice() } else { &["Clone", "Copy"] };
        let derived =
            Vec::from_iter(derived.iter().map(|name| Ident::new(name, Span::call_site())));
        let (description, twins) = (data::description(&own), derives::twins(&own, &derived)?);

        let is_table = matches!(access, Access::Slices | Access::Cells);
        let group = Group { is_table, ..Group::new(&own)? };
        // Views have a rank of their own, whatever the launch's is.
        let launch_rank =
            if access == Access::Views { quote!(__LAUNCH_RANK) } else { rank.clone() };
        let launch = Launch { lifetime: quote!('a), tag: tag.clone(), rank: launch_rank };
        let (names, own_rank) = (generic_arguments(generics), (!is_table).then_some(rank));
        let mutability = matches!(access, Access::Mut | Access::Cells).then(|| quote!(mut));
        let argument = quote!(&'a #mutability #buffers<#(#names,)* #tag, #own_rank>);
        let binds = group.binds(&launch, &argument, |field| quote!(&#mutability #field))?;
        let (parameter, methods) = (group.parameter()?, self.methods(access, &own)?);
        let (doc, allowances) = (format!("{doc} of a kernel's [`{buffers}`]."), allowances());
        Ok(quote! {
            #[doc = #doc]
            #allowances
            #[derive(#(::core::prelude::v1::#derived),*)]
            #own
            #description #twins #parameter #binds #methods
        })
    }

    /// Those that read or write a whole row.
    fn methods(&self, access: Access, group: &DeriveInput) -> Result<TokenStream> {
        let (row, name, vis, allowances) =
            (&self.row, &self.item.ident, &self.item.vis, allowances());
        let (at, value) = (hidden("at"), hidden("row"));
        let is_table = matches!(access, Access::Slices | Access::Cells);
        let rank = &self.rank;
        let index = match access {
            Access::Ref | Access::Mut => None,
            Access::Slices | Access::Cells => Some(quote!(#at: usize,)),
            Access::Views => Some(quote!(#at: [usize; #rank],)),
        };
        let passed = index.is_some().then(|| quote!(#at,));
        // With an index, `get` would promise an `Option`, as that of a slice or a `View` does.
        let [read, write] = if index.is_some() { ["read", "write"] } else { ["get", "set"] }
            .map(|name| Ident::new(name, Span::call_site()));
        let reads = self.each(|member, _, is_nested| match access {
            _ if is_nested => quote!(#member: self.#member.#read(#passed)),
            Access::Ref | Access::Mut => quote!(#member: *self.#member),
            Access::Slices | Access::Views => quote!(#member: self.#member[#at]),
            Access::Cells => quote!(#member: self.#member[#at].get()),
        });
        let writes = self.each(|member, _, is_nested| match access {
            _ if is_nested => quote!(self.#member.#write(#passed #value.#member);),
            Access::Cells => quote!(self.#member[#at].set(#value.#member);),
            _ => quote!(*self.#member = #value.#member;),
        });
        let mut methods = quote! {
            /// A copy of the row. A field that nothing uses is not read.
            #[track_caller]
            #vis fn #read(&self, #index) -> #row { #name { #(#reads),* } }
        };
        if let Access::Mut | Access::Cells = access {
            let this = if is_table { quote!(&self) } else { quote!(&mut self) };
            methods.extend(quote! {
                /// Writes every field of the row.
                #[track_caller]
                #vis fn #write(#this, #index #value: #row) { #(#writes)* }
            });
        }
        if let Some(first) = self.fields.members().next().filter(|_| is_table) {
            methods.extend(quote! {
                /// The number of rows.
                #vis fn len(&self) -> usize { self.#first.len() }
                /// Whether there is no row.
                #vis fn is_empty(&self) -> bool { self.len() == 0 }
            });
        }
        if let Some(first) = self.fields.members().next().filter(|_| access == Access::Views) {
            methods.extend(quote! {
                /// The extent of the first field.
                #vis fn extent(&self) -> [usize; #rank] { self.#first.extent() }
            });
        }
        let ((params, arguments, bounds), own) = (group.generics.split_for_impl(), &group.ident);
        let item = parse_quote!(#allowances impl #params #own #arguments #bounds { #methods });
        device::implementation(item, Author::Library)
    }
}
