//! `#[kernel]`: a device function, its `bind`, and how a launch calls it.

use super::{
    device,
    role::{Launch, Role, closure_of, list},
};
use crate::{
    guards::fragments::Parenthesise,
    names::{Form, generated, hidden, locate},
    twin::{self, Author, Original, mirror::Mirror, printing::Redirect, routing},
};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{spanned::Spanned, visit_mut::VisitMut, *};

pub fn roles(sig: &Signature) -> Result<Vec<Role<'_>>> {
    let mut roles = Vec::new();
    for input in &sig.inputs {
        let FnArg::Typed(PatType { ty, .. }) = input else {
            return Err(Error::new_spanned(
                input,
                "a kernel is a free function; call the #[device] method from one",
            ));
        };
        let role = Role::of(ty, &sig.generics)?;
        let in_block = matches!(roles.first(), Some(Role::Thread(_)));
        let misplaced = match role.innermost() {
            Role::Index(_) | Role::Thread(_) if !roles.is_empty() => {
                Some("`Idx` or `Thread` must be the first parameter")
            }
            Role::Element(_) | Role::ElementMut(_) if in_block => Some(
                "a block kernel has no element of its own; take `&[T]` or `View` to read, and `Cells` to write",
            ),
            Role::Shared(..) if !in_block => {
                Some("only a block kernel has shared memory; add a first parameter `t: Thread<D>`")
            }
            _ => None,
        };
        roles.push(misplaced.map_or(Ok(role), |message| Err(Error::new_spanned(ty, message)))?);
    }
    if let (Some(Role::Thread(_)), ReturnType::Type(_, result)) = (roles.first(), &sig.output) {
        return Err(Error::new_spanned(
            result,
            "a block kernel returns nothing; write its results to `Cells`",
        ));
    }
    if let Some(lifetime) = sig.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a kernel has no lifetime parameters; leave the lifetimes out",
        ));
    }
    Ok(roles)
}

/// The parts of a kernel's `bind`.
pub struct Binding {
    pub lifetimes: TokenStream,
    /// The tag, and the rank if the kernel leaves that open.
    pub generics: TokenStream,
    pub inputs: TokenStream,
    pub rank: TokenStream,
    pub body: TokenStream,
}

impl Binding {
    /// `last` adds what follows the parameters to the list with that name.
    pub fn new(roles: &[Role], sig: &Signature, last: impl FnOnce(&Ident) -> TokenStream) -> Self {
        let (rank, rank_param) = match roles.first() {
            Some(Role::Index(rank) | Role::Thread(rank)) => (rank.clone(), None),
            _ => (quote!(__D), Some(quote!(const __D: usize))),
        };
        let list = hidden("arguments");
        let [mut lifetimes, mut inputs, mut adding] = [quote!('__bound,), quote!(), quote!()];
        for (position, (role, input)) in roles.iter().zip(&sig.inputs).enumerate() {
            let value = twin::parameter(position);
            let mut launch =
                Launch { lifetime: quote!('__bound), tag: quote!(__A), rank: rank.clone() };
            let flat = match role {
                Role::Index(_) | Role::Thread(_) => continue,
                Role::Optional(_) | Role::Array(..) | Role::Named(_) => None,
                Role::Closure(_) | Role::Marker(_) => None,
                Role::Shared(..) => Some(quote!(extent)),
                Role::Texture(..) | Role::Surface(..) => Some(quote!(image)),
                Role::Value(_) => Some(quote!(value)),
                _ => Some(quote!(region)),
            };
            match flat {
                Some(flat) => adding.extend(quote!(#list.#flat(#value);)),
                None => {
                    // A group's lifetime may be invariant, and must not become that of the others.
                    let own = Lifetime::new(&format!("'__{value}"), Span::call_site());
                    lifetimes.extend(quote!(#own: '__bound,));
                    launch.lifetime = own.into_token_stream();
                    adding.extend(locate(
                        role.add(&value, &quote!(&mut #list), &launch),
                        input.span(),
                    ));
                }
            }
            let ty = match role {
                Role::Shared(_, rank) => quote!(impl ::guanaco::Extent<#rank>),
                _ => locate(role.argument_type(&launch), input.span()),
            };
            inputs.extend(quote!(#value: #ty,));
        }
        adding.extend(last(&list));
        let body = quote! {
            let mut #list = ::guanaco::__private::ArgumentList::empty();
            #adding
            ::guanaco::__private::bind(#list)
        };
        Self { lifetimes, generics: quote!(__A: ::guanaco::Acc, #rank_param), inputs, rank, body }
    }
}

pub fn attribute(options: TokenStream, item: ItemFn) -> Result<TokenStream> {
    let options = match parse2::<Option<Ident>>(options.clone()) {
        Ok(None) => Options::default(),
        Ok(Some(option)) if option == "fast_math" => Options { fast_math: true, is_library: false },
        Ok(Some(option)) if option == "library" && crate::names::is_in_guanaco() => {
            Options { fast_math: false, is_library: true }
        }
        _ => {
            return Err(Error::new_spanned(options, "the only option of #[kernel] is `fast_math`"));
        }
    };
    expand(item, options, None)
}

pub fn with_handle(item: ItemFn, handle: &Ident) -> Result<TokenStream> {
    expand(item, Options::default(), Some(handle))
}

#[derive(Default)]
struct Options {
    fast_math: bool,
    /// It is guanaco's own, so users' crates need not compile it for `CpuChecked` to compare with.
    is_library: bool,
}

/// `handle` is a type that gets `bind` as a method, in place of the kernel's namesake.
fn expand(
    mut item: ItemFn,
    Options { fast_math, is_library }: Options,
    handle: Option<&Ident>,
) -> Result<TokenStream> {
    Parenthesise.visit_item_fn_mut(&mut item);
    let roles = roles(&item.sig)?;
    let (name, vis, generated) = (&item.sig.ident, &item.vis, generated());
    let namesake =
        device::namesake(&item, &Original::Marked(Author::User, name.to_token_stream()))?;

    let mut generics = item.sig.generics.clone();
    Mirror.visit_generics_mut(&mut generics);
    let types: Vec<_> = generics.type_params().map(|param| param.ident.clone()).collect();
    generics
        .make_where_clause()
        .predicates
        .extend(types.iter().map(|ty| -> WherePredicate { parse_quote!(#ty: 'static) }));
    generics.make_where_clause().predicates.extend(roles.iter().filter_map(Role::requirement));
    // The kernel's type has a whole `Closure` where its function has just that one's code.
    let (own, mut arguments) = (twin::generic_arguments(&item.sig.generics), Vec::new());
    for &name in &own {
        let is_it = |role: &Role| matches!(role.innermost(), Role::Closure(own) if own == name);
        arguments.push(if roles.iter().any(is_it) { closure_of(name) } else { name.clone() });
        if let Some(closure) = arguments.last().filter(|&last| last != name) {
            generics.params.push(parse_quote!(#closure: ::guanaco::Closure<Function = #name>));
        }
    }
    let (params, _, bounds) = generics.split_for_impl();
    let (this, function) = (quote!(#name<#(#arguments),*>), quote!(#name::<#(#own),*>));

    let values: Vec<_> = (0..roles.len()).map(twin::parameter).collect();
    let markers =
        roles.iter().zip(&item.sig.inputs).map(|(role, input)| locate(role.marker(), input.span()));
    let (markers, pattern) = (list(markers), list(&values));
    let arguments_type = quote!(<Self::Params as ::guanaco::__private::Params>::Values<'_>);
    let (twin, resumable) =
        (Form::Twin.of_function(name.span()), Form::Resumable.of_function(name.span()));
    let (result, text) = (twin::result_type(&item.sig), name.to_string());
    let call = match roles.first() {
        Some(Role::Thread(_)) => quote! {
            #generated
            impl #params ::guanaco::BlockKernel for #this #bounds {
                #[inline(always)]
                fn __start(#pattern: #arguments_type) -> impl ::core::future::Future<Output = ()> {
                    #function::#resumable(#(#values),*)
                }
            }
        },
        _ => quote! {
            #generated
            impl #params ::guanaco::ElementKernel for #this #bounds {
                type Output = #result;
                #[inline(always)]
                fn __call(#pattern: #arguments_type) -> #result {
                    #function(#(#values),*)
                }
            }
        },
    };

    let Binding { lifetimes, generics: launch, inputs, rank, body } =
        Binding::new(&roles, &item.sig, |_| quote!());
    let body = quote!(-> ::guanaco::Bound<'__bound, #this, __A, #rank> #bounds { #body });
    let bind = match (handle, &generics.params) {
        (None, _) => quote! {
            impl #params #this #bounds {
                /// Pairs the kernel with its arguments, which it borrows until it is submitted.
                #[inline(never)]
                #vis fn bind<#lifetimes #launch>(#inputs) #body
            }
        },
        (Some(handle), own) => {
            let own = own.iter();
            quote!(impl #handle { fn bind<#lifetimes #(#own,)* #launch>(self, #inputs) #body })
        }
    };
    let added = quote! {
        #namesake
        #generated
        impl #params ::guanaco::__private::Kernel for #this #bounds {
            type Params = #markers;
            const NAME: &'static str = #text;
            const FAST_MATH: bool = #fast_math;
            const IS_LIBRARY: bool = #is_library;
            fn callee() -> ::guanaco::__private::Callee {
                ::guanaco::__private::callee_of(#function::#twin)
            }
        }
        #call
        #generated
        #bind
    };
    if !item.attrs.iter().any(|attr| attr.path().is_ident("inline")) {
        item.attrs.push(parse_quote!(#[cfg_attr(not(debug_assertions), inline(always))]));
    }
    item.attrs.push(parse_quote!(#[allow(clippy::too_many_arguments)]));
    routing::route(&item.sig, &mut item.block);
    Redirect.visit_block_mut(&mut item.block);
    Ok(quote!(#item #added))
}
