//! `#[kernel]` and `inline_kernel!`: a device function, its `bind`, and how a launch calls it.

use super::device;
use crate::{
    guards::fragments::Parenthesise,
    names::{Form, bare_type, generated, hidden, last_name, locate, mentions},
    twin::{self, Author, Original, mirror::Mirror, printing::Redirect, routing},
};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    parse::{Parse, ParseStream},
    spanned::Spanned,
    visit_mut::VisitMut,
    *,
};

/// What a parameter is. Only its spelling can say so: a trait projection on `&T` would stop rustc
/// from inferring `T` at `bind`.
enum Role<'a> {
    Index(TokenStream),
    Thread(TokenStream),
    Element(&'a Type),
    ElementMut(&'a Type),
    Slice(&'a Type),
    View(TokenStream, TokenStream),
    Cells(TokenStream, TokenStream),
    Shared(TokenStream, TokenStream),
    Texture(TokenStream, TokenStream),
    Surface(TokenStream, TokenStream),
    Value(&'a Type),
}

impl<'a> Role<'a> {
    fn of(ty: &'a Type) -> Result<Self> {
        let refuse = |message| Err(Error::new_spanned(ty, message));
        match bare_type(ty) {
            Type::Reference(reference) => {
                match (bare_type(&reference.elem), reference.mutability) {
                    (Type::Slice(_), Some(_)) => refuse(
                        "threads cannot share a `&mut [T]`; take `&mut T` for this index's element, or `Cells<T>` to write anywhere",
                    ),
                    (Type::Slice(slice), None) => Ok(Self::Slice(&slice.elem)),
                    (element, Some(_)) => Ok(Self::ElementMut(element)),
                    (element, None) => Ok(Self::Element(element)),
                }
            }
            Type::Path(path) => {
                let last = path.path.segments.last().expect("a path has a segment");
                let mut arguments = match &last.arguments {
                    PathArguments::AngleBracketed(list) => Vec::from_iter(&list.args),
                    _ => Vec::new(),
                };
                arguments.retain(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
                // The rank is the last argument, and 1 by default.
                let argument = |position: usize| {
                    arguments.get(position).map_or(quote!(1), ToTokens::to_token_stream)
                };
                Ok(match last_name(&path.path).to_string().as_str() {
                    "Idx" => Self::Index(argument(0)),
                    "Thread" => Self::Thread(argument(0)),
                    "View" if !arguments.is_empty() => Self::View(argument(0), argument(1)),
                    "Cells" if !arguments.is_empty() => Self::Cells(argument(0), argument(1)),
                    "Shared" if !arguments.is_empty() => Self::Shared(argument(0), argument(1)),
                    "Texture" if !arguments.is_empty() => Self::Texture(argument(0), argument(1)),
                    "Surface" if !arguments.is_empty() => Self::Surface(argument(0), argument(1)),
                    _ => Self::Value(ty),
                })
            }
            _ if mentions(ty, "impl") => refuse(
                "a kernel's parameter cannot be `impl Trait`; declare a type parameter, as in `<F: Trait + Element>`",
            ),
            _ => Ok(Self::Value(ty)),
        }
    }

    /// The type that tells the library about the parameter.
    fn marker(&self) -> TokenStream {
        let marker = match self {
            Self::Index(rank) => quote!(Index<#rank>),
            Self::Thread(rank) => quote!(Thread<#rank>),
            Self::Element(ty) => quote!(Element<#ty>),
            Self::ElementMut(ty) => quote!(ElementMut<#ty>),
            Self::Slice(ty) => quote!(Slice<#ty>),
            Self::View(ty, rank) => quote!(View<#ty, #rank>),
            Self::Cells(ty, rank) => quote!(Cells<#ty, #rank>),
            Self::Shared(ty, rank) => quote!(Shared<#ty, #rank>),
            Self::Texture(ty, rank) => quote!(Texture<#ty, #rank>),
            Self::Surface(ty, rank) => quote!(Surface<#ty, #rank>),
            Self::Value(ty) => quote!(Value<#ty>),
        };
        quote!(::guanaco::__private::params::#marker)
    }

    /// The type that `bind` takes for it, and the function that makes an argument of that.
    fn binding(&self, launch_rank: &TokenStream) -> Option<(TokenStream, TokenStream)> {
        let region =
            |ty: &dyn ToTokens, rank: &TokenStream| quote!(::guanaco::Region<#ty, __A, #rank>);
        let reads = |region| (quote!(&'__bound #region), quote!(region));
        let writes = |region| (quote!(&'__bound mut #region), quote!(region));
        Some(match self {
            Self::Index(_) | Self::Thread(_) => return None,
            Self::Element(ty) => reads(region(ty, launch_rank)),
            Self::ElementMut(ty) => writes(region(ty, launch_rank)),
            Self::Slice(ty) => reads(region(ty, &quote!(1))),
            Self::View(ty, rank) => reads(region(ty, rank)),
            Self::Cells(ty, rank) => writes(region(ty, rank)),
            Self::Shared(_, rank) => (quote!(impl ::guanaco::Extent<#rank>), quote!(extent)),
            Self::Texture(ty, rank) => {
                (quote!(&'__bound ::guanaco::Image<#ty, __A, #rank>), quote!(image))
            }
            Self::Surface(ty, rank) => {
                (quote!(&'__bound mut ::guanaco::Image<#ty, __A, #rank>), quote!(image))
            }
            Self::Value(ty) => (quote!(#ty), quote!(value)),
        })
    }
}

fn roles(sig: &Signature) -> Result<Vec<Role<'_>>> {
    let mut roles = Vec::new();
    for input in &sig.inputs {
        let FnArg::Typed(PatType { ty, .. }) = input else {
            return Err(Error::new_spanned(
                input,
                "a kernel is a free function; call the #[device] method from one",
            ));
        };
        let role = Role::of(ty)?;
        let in_block = matches!(roles.first(), Some(Role::Thread(_)));
        let misplaced = match role {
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

pub fn attribute(options: TokenStream, item: ItemFn) -> Result<TokenStream> {
    let options = match parse2::<Option<Ident>>(options.clone()) {
        Ok(None) => Options::default(),
        Ok(Some(option)) if option == "fast_math" => Options { fast_math: true, is_library: false },
        Ok(Some(option)) if option == "library" => Options { fast_math: false, is_library: true },
        _ => {
            return Err(Error::new_spanned(options, "the only option of #[kernel] is `fast_math`"));
        }
    };
    expand(item, options, None)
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
    let (params, arguments, bounds) = generics.split_for_impl();
    let (this, turbofish) = (quote!(#name #arguments), arguments.as_turbofish());

    let values: Vec<_> = (0..roles.len()).map(twin::parameter).collect();
    let list = |items: Vec<TokenStream>| {
        items.into_iter().rfold(quote!(()), |rest, item| quote!((#item, #rest)))
    };
    let markers =
        roles.iter().zip(&item.sig.inputs).map(|(role, input)| locate(role.marker(), input.span()));
    let (markers, pattern) =
        (list(markers.collect()), list(values.iter().map(|value| quote!(#value)).collect()));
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
                    Self::#resumable(#(#values),*)
                }
            }
        },
        _ => quote! {
            #generated
            impl #params ::guanaco::ElementKernel for #this #bounds {
                type Output = #result;
                #[inline(always)]
                fn __call(#pattern: #arguments_type) -> #result {
                    #name #turbofish(#(#values),*)
                }
            }
        },
    };

    let (rank, rank_param) = match roles.first() {
        Some(Role::Index(rank) | Role::Thread(rank)) => (rank.clone(), None),
        _ => (quote!(__D), Some(quote!(const __D: usize))),
    };
    let (mut inputs, mut bound) = (Vec::new(), Vec::new());
    for (role, value) in roles.iter().zip(&values) {
        if let Some((ty, argument)) = role.binding(&rank) {
            inputs.push(quote!(#value: #ty));
            bound.push(quote!(::guanaco::__private::Argument::#argument(#value)));
        }
    }
    let body = quote!(-> ::guanaco::Bound<'__bound, #this, __A, #rank> #bounds { ::guanaco::__private::bind([#(#bound),*]) });
    let bind = match (handle, &generics.params) {
        (None, _) => quote! {
            impl #params #this #bounds {
                /// Pairs the kernel with its arguments, which it borrows until it is submitted.
                #vis fn bind<'__bound, __A: ::guanaco::Acc, #rank_param>(#(#inputs),*) #body
            }
        },
        (Some(handle), own) => {
            let own = own.iter();
            quote!(impl #handle { fn bind<'__bound, #(#own,)* __A: ::guanaco::Acc, #rank_param>(self, #(#inputs),*) #body })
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
                ::guanaco::__private::callee_of(Self::#twin)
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

/// The input of `inline_kernel!`: type parameters, if any, and a closure.
pub struct Inline(pub Generics, pub ExprClosure);

impl Parse for Inline {
    fn parse(input: ParseStream) -> Result<Self> {
        let inline = Self(input.parse()?, input.parse()?);
        input.parse::<Option<Token![,]>>()?;
        Ok(inline)
    }
}

pub fn inline(Inline(generics, closure): Inline) -> Result<TokenStream> {
    let ExprClosure { inputs, output, body, .. } = &closure;
    if let Some(untyped) = inputs.iter().find(|input| !matches!(input, Pat::Type(_))) {
        return Err(Error::new_spanned(untyped, "give this parameter a type, as in `x: &mut f32`"));
    }
    let (name, handle) = (Ident::new("inline_kernel", Span::call_site()), hidden("__InlineKernel"));
    let kernel = expand(
        parse_quote!(fn #name #generics(#inputs) #output { #body }),
        Options::default(),
        Some(&handle),
    )?;
    Ok(quote!({ struct #handle; #[allow(unused_braces)] #kernel #handle }))
}
