//! Tells which kind of parameter a type is: an element, a slice, a view and so on. It goes by the
//! type's spelling. Asking a trait would be neater, but a projection on `&T` would stop rustc from
//! inferring `T` at `bind`.

use crate::names::{bare_type, is_primitive, last_name, locate, mentions, type_name};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{spanned::Spanned, visit::Visit, *};

pub enum Role<'a> {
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
    Optional(Box<Role<'a>>),
    Array(Box<Role<'a>>, &'a Expr),
    Value(&'a Type),
    /// A group or a value, which a trait tells apart.
    Named(&'a Type),
    /// A type parameter with a bound of `Fn`.
    Closure(Ident),
    /// A type parameter that is the marker of any of these.
    Marker(Ident),
}

/// The names that an argument's type is written with.
pub struct Launch {
    pub lifetime: TokenStream,
    pub tag: TokenStream,
    pub rank: TokenStream,
}

/// Whether `ty` is spelled with a borrow.
pub fn borrows(ty: &Type) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_lifetime(&mut self, _: &Lifetime) {
            self.0 = true;
        }
    }
    let mut search = Search(false);
    search.visit_type(ty);
    search.0
}

/// Whether `generics` let the type `name` be called.
fn is_callable(name: &Ident, generics: &Generics) -> bool {
    let own = generics.type_params().filter(|own| own.ident == *name).map(|own| &own.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(own) if type_name(&own.bounded_ty) == Some(name) => Some(&own.bounds),
        _ => None,
    });
    own.chain(later).flatten().any(|bound| {
        matches!(bound, TypeParamBound::Trait(bound)
            if ["Fn", "FnMut", "FnOnce"].iter().any(|call| last_name(&bound.path) == call))
    })
}

/// The type parameter for the `Closure` whose function is `name`.
pub fn closure_of(name: &Ident) -> Ident {
    format_ident!("__ClosureOf{name}")
}

impl<'a> Role<'a> {
    /// `generics` are those that `ty` may name.
    pub fn of(ty: &'a Type, generics: &Generics) -> Result<Self> {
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
            Type::Path(TypePath { qself: None, path }) => {
                let last = path.segments.last().expect("a path has a segment");
                let mut arguments = match &last.arguments {
                    PathArguments::AngleBracketed(list) => Vec::from_iter(&list.args),
                    _ => Vec::new(),
                };
                arguments.retain(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
                // The rank is the last argument, and 1 by default.
                let argument = |position: usize| {
                    arguments.get(position).map_or(quote!(1), ToTokens::to_token_stream)
                };
                let first = &path.segments[0].ident;
                Ok(match (last_name(path).to_string().as_str(), arguments.as_slice()) {
                    ("Idx", _) => Self::Index(argument(0)),
                    ("Thread", _) => Self::Thread(argument(0)),
                    ("View", [_, ..]) => Self::View(argument(0), argument(1)),
                    ("Cells", [_, ..]) => Self::Cells(argument(0), argument(1)),
                    ("Shared", [_, ..]) => Self::Shared(argument(0), argument(1)),
                    ("Texture", [_, ..]) => Self::Texture(argument(0), argument(1)),
                    ("Surface", [_, ..]) => Self::Surface(argument(0), argument(1)),
                    ("Option", [GenericArgument::Type(inner)]) => {
                        Self::Optional(Self::of_part(inner, generics)?.into())
                    }
                    _ if is_primitive(first) => Self::Value(ty),
                    _ if path.is_ident(first) && is_callable(first, generics) => {
                        Self::Closure(first.clone())
                    }
                    _ if generics.type_params().any(|own| own.ident == *first) => Self::Value(ty),
                    _ => Self::Named(ty),
                })
            }
            Type::Path(_) if borrows(ty) => Ok(Self::Named(ty)),
            Type::Array(TypeArray { elem, len, .. }) => Ok(match Self::of_part(elem, generics)? {
                Self::Value(_) | Self::Named(_) if !borrows(elem) => Self::Value(ty),
                element => Self::Array(element.into(), len),
            }),
            _ if mentions(ty, "impl") => refuse(
                "a kernel's parameter cannot be `impl Trait`; declare a type parameter, as in `<F: Fn(f32) -> f32>` or `<T: Trait + Element>`",
            ),
            _ => Ok(Self::Value(ty)),
        }
    }

    /// The same inside a group, array or `Option`.
    pub fn of_part(ty: &'a Type, generics: &Generics) -> Result<Self> {
        match Self::of(ty, generics)? {
            Self::Index(_) | Self::Thread(_) => Err(Error::new_spanned(
                ty,
                "`Idx` or `Thread` must be the kernel's first parameter, and no part of another",
            )),
            role => Ok(role),
        }
    }

    /// What is left without its arrays and `Option`s.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Optional(inner) | Self::Array(inner, _) => inner.innermost(),
            _ => self,
        }
    }

    /// What its memory must hold. As a bound of an impl, it is the error that rustc gives first.
    pub fn requirement(&self) -> Option<WherePredicate> {
        let (ty, bound): (&dyn ToTokens, _) = match self.innermost() {
            Self::Element(ty) | Self::ElementMut(ty) | Self::Slice(ty) => (ty, quote!(Element)),
            Self::View(ty, _) | Self::Cells(ty, _) | Self::Shared(ty, _) => (ty, quote!(Element)),
            Self::Texture(ty, _) | Self::Surface(ty, _) => (ty, quote!(Pixel)),
            _ => return None,
        };
        let bound = locate(quote!(::guanaco::#bound), ty.span());
        Some(parse_quote!(#ty: #bound))
    }

    /// The type that tells the library about the parameter.
    pub fn marker(&self) -> TokenStream {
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
            Self::Optional(inner) => {
                let inner = inner.marker();
                quote!(Optional<#inner>)
            }
            Self::Array(element, len) => {
                let element = element.marker();
                quote!(Array<#element, { #len }>)
            }
            Self::Closure(name) => {
                let closure = closure_of(name);
                return quote!(::guanaco::__private::closure::Called<#closure>);
            }
            Self::Marker(name) => return quote!(#name),
            Self::Value(ty) if matches!(bare_type(ty), Type::Path(_)) => return quote!(#ty),
            Self::Value(ty) | Self::Named(ty) => quote!(Static<fn(&'static ()) -> #ty>),
        };
        quote!(::guanaco::__private::params::#marker)
    }

    /// The type that is given for it: `Binds::Argument`, spelled out where it can be.
    pub fn argument_type(&self, launch: &Launch) -> TokenStream {
        let Launch { lifetime, tag, rank: launch_rank } = launch;
        match self {
            Self::Element(ty) => quote!(&#lifetime ::guanaco::Region<#ty, #tag, #launch_rank>),
            Self::ElementMut(ty) => {
                quote!(&#lifetime mut ::guanaco::Region<#ty, #tag, #launch_rank>)
            }
            Self::Slice(ty) => quote!(&#lifetime ::guanaco::Region<#ty, #tag>),
            Self::View(ty, rank) => quote!(&#lifetime ::guanaco::Region<#ty, #tag, #rank>),
            Self::Cells(ty, rank) => quote!(&#lifetime mut ::guanaco::Region<#ty, #tag, #rank>),
            Self::Texture(ty, rank) => quote!(&#lifetime ::guanaco::Image<#ty, #tag, #rank>),
            Self::Surface(ty, rank) => quote!(&#lifetime mut ::guanaco::Image<#ty, #tag, #rank>),
            Self::Optional(inner) => {
                let inner = inner.argument_type(launch);
                quote!(::core::option::Option<#inner>)
            }
            Self::Array(element, len) => {
                let element = element.argument_type(launch);
                quote!([#element; #len])
            }
            Self::Value(ty) => quote!(#ty),
            Self::Closure(name) => closure_of(name).into_token_stream(),
            Self::Index(_)
            | Self::Thread(_)
            | Self::Shared(..)
            | Self::Named(_)
            | Self::Marker(_) => {
                let marker = self.marker();
                quote!(<#marker as ::guanaco::__private::Binds>::Argument<#lifetime, #tag, #launch_rank>)
            }
        }
    }

    /// The statement that adds `value`, of that type, to an `ArgumentList`.
    pub fn add(&self, value: &dyn ToTokens, list: &TokenStream, launch: &Launch) -> TokenStream {
        let (marker, Launch { tag, rank, .. }) = (self.marker(), launch);
        quote!(<#marker as ::guanaco::__private::Binds>::add::<#tag, #rank>(#value, #list);)
    }
}

/// `(first, (second, ()))`, as a type, a value or a pattern.
pub fn list<T: ToTokens>(items: impl IntoIterator<Item = T>) -> TokenStream {
    Vec::from_iter(items).into_iter().rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}
