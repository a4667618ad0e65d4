//! `#[derive(Group)]`: a struct that is one parameter of a kernel, and the host's struct for it.

use super::{
    data,
    role::{Launch, Role, borrows, list},
};
use crate::{
    names::{generated, hidden, locate, mentions},
    twin::{generic_arguments, parameter},
};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{ext::IdentExt, spanned::Spanned, visit_mut::VisitMut, *};

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let group = Group::new(item)?;
    let (marks, parameter) = (data::marks_of_derive(item)?, group.parameter()?);
    let arguments = group.arguments()?;
    Ok(quote!(#marks #parameter #arguments))
}

/// The struct as its marker has it: with `'static` for its lifetime, and only elements for its
/// type parameters.
pub struct Group {
    pub name: Ident,
    pub vis: Visibility,
    pub generics: Generics,
    pub fields: Fields,
    /// Its fields are slices or `Cells` that must all have one length.
    pub is_table: bool,
}

struct MakeStatic;

impl VisitMut for MakeStatic {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        lifetime.ident = Ident::new("static", lifetime.ident.span());
    }

    fn visit_trait_bound_mut(&mut self, bound: &mut TraitBound) {
        if bound.lifetimes.is_none() {
            visit_mut::visit_trait_bound_mut(self, bound);
        }
    }
}

/// `generics` without lifetimes and defaults, and with `Element` for each type.
pub fn of_elements(generics: &Generics) -> Generics {
    let mut generics = generics.clone();
    let params = std::mem::take(&mut generics.params).into_iter();
    generics.params.extend(params.filter_map(|param| match param {
        GenericParam::Lifetime(_) => None,
        GenericParam::Type(mut own) => {
            own.bounds.push(parse_quote!(::guanaco::Element));
            Some(GenericParam::from(TypeParam { eq_token: None, default: None, ..own }))
        }
        GenericParam::Const(own) => {
            Some(ConstParam { eq_token: None, default: None, ..own }.into())
        }
    }));
    generics
}

/// A name for a generic parameter that hides nothing which `item` names.
pub fn unused_name(name: &str, item: impl ToTokens) -> TokenStream {
    let prefix = if mentions(item, name) { "__" } else { "" };
    format_ident!("{prefix}{name}").into_token_stream()
}

/// A struct with the members of `like`, and their documentation and visibility, but other types.
pub fn body_like(
    like: &Fields,
    types: &[TokenStream],
    bounds: Option<&WhereClause>,
) -> TokenStream {
    let fields =
        like.iter().zip(types).map(|(Field { attrs, vis, ident, colon_token, .. }, ty)| {
            let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
            quote!(#(#docs)* #vis #ident #colon_token #ty)
        });
    match like {
        Fields::Unnamed(_) => quote!((#(#fields),*) #bounds;),
        _ => quote!(#bounds { #(#fields),* }),
    }
}

impl Group {
    pub fn new(item: &DeriveInput) -> Result<Self> {
        let refuse = |message| Err(Error::new_spanned(&item.ident, message));
        let Data::Struct(DataStruct { fields, .. }) = &item.data else {
            return refuse(
                "only a struct can be a `Group`; give it a field of `Option` for each case",
            );
        };
        match item.generics.lifetimes().count() {
            0 => {
                return refuse("a `Group` has a lifetime; for a struct of values derive `Element`");
            }
            1 => {}
            _ => return refuse("a `Group` has just one lifetime; use it for every field"),
        }
        let (mut generics, mut fields) = (of_elements(&item.generics), fields.clone());
        MakeStatic.visit_generics_mut(&mut generics);
        MakeStatic.visit_fields_mut(&mut fields);
        for field in &fields {
            let requirement = Role::of_part(&field.ty, &generics)?.requirement();
            generics.make_where_clause().predicates.extend(requirement);
        }
        Ok(Self {
            name: item.ident.clone(),
            vis: item.vis.clone(),
            generics,
            fields,
            is_table: false,
        })
    }

    /// A field cannot elide its lifetime, so a field whose type names none must be a value.
    fn roles(&self) -> Result<Vec<Role<'_>>> {
        let role = |ty| match Role::of_part(ty, &self.generics)? {
            Role::Named(_) if !borrows(ty) => Ok(Role::Value(ty)),
            role => Ok(role),
        };
        self.fields.iter().map(|field| role(&field.ty)).collect()
    }

    /// The impl that describes the fields, and puts them together for rustc's code.
    pub fn parameter(&self) -> Result<TokenStream> {
        let Self { name, vis, generics, fields, is_table } = self;
        let part = if *is_table { quote!(Table) } else { quote!(Group) };
        let ((params, state_arguments, bounds), own) =
            (generics.split_for_impl(), generic_arguments(generics));
        let markers = self.roles()?.into_iter().zip(fields);
        let markers = list(markers.map(|(role, field)| locate(role.marker(), field.ty.span())));
        let values = Vec::from_iter((0..fields.len()).map(parameter));
        let (members, pattern, generated) = (fields.members(), list(&values), generated());
        let [inputs, arguments, state, at] = ["inputs", "arguments", "state", "at"].map(hidden);
        let private = quote!(::guanaco::__private);
        let all = quote!(<#markers as #private::Params>);
        // The promises of each unsafe function are passed on, for exactly the fields that it describes.
        Ok(quote! {
            #[allow(warnings, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            const _: () = {
                // It keeps a private field's type out of the impl.
                #vis struct __State #params (#all::State, ::core::marker::PhantomData<#name<'static, #(#own),*>>) #bounds;

                #generated
                impl #params #private::params::Param for #name<'static, #(#own),*> #bounds {
                    type State = __State #state_arguments;
                    type Value<'__value> = #name<'__value, #(#own),*>;

                    fn describe(#inputs: &mut #private::Inputs) {
                        #inputs.open(#private::Part::#part(<Self as #private::Marked>::ADT));
                        #all::describe(#inputs);
                    }

                    #[inline(always)]
                    unsafe fn prepare(#arguments: &mut #private::params::Arguments) -> Self::State {
                        __State(unsafe { #all::prepare(#arguments) }, ::core::marker::PhantomData)
                    }

                    #[inline(always)]
                    unsafe fn value<'__value>(#state: &Self::State, #at: #private::params::Position<'__value>) -> Self::Value<'__value> {
                        let #pattern = unsafe { #all::values(&#state.0, #at) };
                        #name { #(#members: #values),* }
                    }
                }
            };
        })
    }

    /// The impl by which `bind` takes an `argument` for the group. `part` gives that for a field.
    pub fn binds(
        &self,
        launch: &Launch,
        argument: &TokenStream,
        part: impl Fn(TokenStream) -> TokenStream,
    ) -> Result<TokenStream> {
        let (Self { name, generics, fields, .. }, Launch { lifetime, tag, rank }) = (self, launch);
        let ((params, _, bounds), own) = (generics.split_for_impl(), generic_arguments(generics));
        let (given, to, generated) = (hidden("given"), hidden("to"), generated());
        let parts =
            self.roles()?.into_iter().zip(fields.members()).map(|(role, member)| {
                role.add(&part(quote!(#given.#member)), &quote!(#to), launch)
            });
        let mut parts = quote!(#(#parts)*);
        if self.is_table {
            let start = hidden("start");
            parts = quote!(let #start = #to.position(); #parts #to.end_table(#start););
        }
        Ok(quote! {
            #generated
            impl #params ::guanaco::__private::Binds for #name<'static, #(#own),*> #bounds {
                type Argument<#lifetime, #tag: ::guanaco::Acc, const #rank: usize> = #argument;

                #[inline(always)]
                fn add<#lifetime: '__bound, '__bound, #tag: ::guanaco::Acc, const #rank: usize>(
                    #given: Self::Argument<#lifetime, #tag, #rank>,
                    #to: &mut ::guanaco::__private::ArgumentList<'__bound>,
                ) {
                    #parts
                }
            }
        })
    }

    /// The host's struct, `NameArgs`.
    fn arguments(&self) -> Result<TokenStream> {
        let Self { name, vis, generics, fields, .. } = self;
        let (roles, bounds) = (self.roles()?, generics.where_clause.as_ref());
        let named = quote!(#generics #bounds #fields);
        let [tag, rank] = ["A", "D"].map(|name| unused_name(name, &named));
        let launch = Launch { lifetime: quote!('a), tag: tag.clone(), rank: rank.clone() };

        // Without a rank of its own, one value of it serves launches of every rank.
        let has_rank = roles.iter().any(|role| match role.innermost() {
            Role::Named(ty) => borrows(ty),
            role => matches!(role, Role::Element(_) | Role::ElementMut(_)),
        });
        let own_rank = has_rank.then_some(&rank);
        let in_struct = Launch {
            lifetime: quote!('a),
            tag: tag.clone(),
            rank: own_rank.map_or(quote!(1), Clone::clone),
        };
        let types = Vec::from_iter(roles.iter().map(|role| role.argument_type(&in_struct)));

        let args = format_ident!("{}Args", name.unraw(), span = name.span());
        let (own, names) = (generics.params.iter(), generic_arguments(generics));
        let params = quote!('a, #(#own,)* #tag: ::guanaco::Acc);
        let rank_param = own_rank.map(|rank| quote!(const #rank: usize));
        let default = own_rank.map(|_| quote!(= 1));
        let this = quote!(#args<'a, #(#names,)* #tag, #own_rank>);
        let own_bounds = bounds.iter().flat_map(|clause| &clause.predicates);
        let if_copy = quote!(where #(#own_bounds,)* #(for<'__any> #types: ::core::marker::Copy),*);
        let (body, generated) = (body_like(fields, &types, bounds), generated());
        let doc = format!("What `bind` takes for a kernel's [`{}`].", name.unraw());
        let binds = self.binds(&launch, &this, |field| field)?;
        Ok(quote! {
            #[doc = #doc]
            #[allow(warnings, missing_docs, missing_debug_implementations, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            #vis struct #args<#params, #rank_param #default> #body
            #generated
            impl<#params, #rank_param> ::core::marker::Copy for #this #if_copy {}
            #generated
            impl<#params, #rank_param> ::core::clone::Clone for #this #if_copy {
                fn clone(&self) -> Self { *self }
            }
            #binds
        })
    }
}
