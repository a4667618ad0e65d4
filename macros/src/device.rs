//! `#[device]`: the item, and the twins of the functions in it.

use crate::{
    data,
    mirror::{self, Mirror},
    names::{Form, generated, hidden, last_name, mentions},
    twin::{self, Forms, Original},
};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use std::hash::{DefaultHasher, Hash, Hasher};
use syn::{visit_mut::VisitMut, *};

pub fn expand(options: TokenStream, item: Item) -> Result<TokenStream> {
    if !options.is_empty() {
        return Err(Error::new_spanned(options, "#[device] takes no options"));
    }
    match item {
        Item::Fn(mut item) => {
            let namesake = namesake(&item, &Original::Marked(item.sig.ident.to_token_stream()))?;
            prefer_inlining(&mut item.attrs);
            Ok(quote!(#item #namesake))
        }
        Item::Impl(item) => implementation(item),
        Item::Trait(item) => definition(item),
        Item::Struct(_) | Item::Enum(_) => data::attribute(parse2(item.into_token_stream())?),
        _ => Err(Error::new(
            Span::call_site(),
            "#[device] marks a function, impl, trait, struct or enum; constants and statics need no mark",
        )),
    }
}

/// A kernel's loop is compiled for the widest vectors of the CPU, and only inlined code shares that.
fn prefer_inlining(attrs: &mut Vec<Attribute>) {
    if !attrs.iter().any(|attr| attr.path().is_ident("inline")) {
        attrs.push(parse_quote!(#[inline]));
    }
}

/// The forms of a free function live in a type of its name, so every `use` carries them along.
pub fn namesake(item: &ItemFn, original: &Original) -> Result<TokenStream> {
    let forms = twin::forms(&item.sig, &item.block, original, &quote!())?;
    Ok(namesake_of(item, forms))
}

pub fn namesake_of(item: &ItemFn, mut forms: Forms) -> TokenStream {
    let (vis, name, generated) = (&item.vis, &item.sig.ident, generated());
    forms.twin.sig.ident = Form::Twin.of_function(name.span());
    if let Some(resumable) = &mut forms.resumable {
        resumable.sig.ident = Form::Resumable.of_function(name.span());
    }
    let mut generics = Generics::default();
    for form in forms.iter_mut() {
        generics = take_generics(&mut form.sig.generics);
    }
    let types = generics.type_params().map(|param| &param.ident);
    let (params, arguments, _) = generics.split_for_impl();
    let members = forms.members(&[], vis);
    quote! {
        #generated
        #vis struct #name #params { generics: ::core::marker::PhantomData<fn(#(*const #types),*)> }
        #generated
        impl #params #name #arguments { #members }
    }
}

/// Moves the type and const parameters out, for the namesake. Their bounds stay, since they may
/// name the function's lifetimes.
fn take_generics(function: &mut Generics) -> Generics {
    let mut taken = Generics::default();
    for mut param in std::mem::take(&mut function.params) {
        if let GenericParam::Type(TypeParam { ident, bounds, .. }) = &mut param {
            let relaxes = |bound: &TypeParamBound| {
                matches!(
                    bound,
                    TypeParamBound::Trait(TraitBound {
                        modifier: TraitBoundModifier::Maybe(_),
                        ..
                    })
                )
            };
            let (relaxed, required): (Vec<_>, Vec<_>) =
                std::mem::take(bounds).into_iter().partition(relaxes);
            bounds.extend(relaxed);
            function.make_where_clause().predicates.push(parse_quote!(#ident: #(#required)+*));
        }
        match param {
            GenericParam::Lifetime(_) => function.params.push(param),
            _ => taken.params.push(param),
        }
    }
    taken
}

fn implementation(mut item: ItemImpl) -> Result<TokenStream> {
    let of = item.trait_.as_ref().map(|of| of.1.clone());
    let mirror = of.as_ref().and_then(mirror::of_trait);
    let mut members = TokenStream::new();
    for member in &mut item.items {
        match member {
            // Nothing that a kernel can call reads the hint.
            ImplItem::Fn(f) if mirror.is_some() && f.sig.ident == "size_hint" => {}
            ImplItem::Fn(f) => {
                let name = &f.sig.ident;
                let path =
                    of.as_ref().map_or(quote!(Self::#name), |of| quote!(<Self as #of>::#name));
                let check = of
                    .as_ref()
                    .filter(|_| mirror.is_none())
                    .map(|of| not_hidden(&quote!(<Self as #of>), name));
                let forms =
                    twin::forms(&f.sig, &f.block, &Original::Marked(path), &quote!(#check))?;
                members.extend(forms.members(&f.attrs, &f.vis));
                prefer_inlining(&mut f.attrs);
            }
            ImplItem::Macro(mac) => return Err(hidden_members(mac)),
            _ => {}
        }
    }
    if let (Some(of), None) = (&of, &mirror) {
        let mut companion = of.clone();
        companion.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
        Mirror.visit_generics_mut(&mut item.generics);
        item.items.push(ImplItem::Verbatim(quote!(#members #companion! { #of })));
        return Ok(item.into_token_stream());
    }
    let mut beside = ItemImpl {
        trait_: mirror.map(|path| (None, path, Default::default())),
        items: vec![ImplItem::Verbatim(members)],
        ..item.clone()
    };
    Mirror.visit_generics_mut(&mut beside.generics);
    let generated = generated();
    Ok(quote!(#item #generated #beside))
}

fn hidden_members(mac: impl ToTokens) -> Error {
    Error::new_spanned(
        mac,
        "#[device] cannot see what this macro defines; move the mark and the whole item into the macro",
    )
}

/// Tells the log if an unmarked inherent method takes the calls of this trait method.
fn not_hidden(this: &TokenStream, method: &Ident) -> TokenStream {
    let (log, method) = (hidden("log"), method.to_string());
    quote!(#log.hidden_by(#this::__hider(#method));)
}

/// Every added method has a default and needs `Self: Sized`, so that unmarked impls and `dyn Trait`
/// still compile for the host.
fn definition(mut item: ItemTrait) -> Result<TokenStream> {
    let (log, name, generics) = (hidden("log"), &item.ident, item.generics.split_for_impl().1);
    if mirror::of_bound(&name.clone().into()).is_some() {
        return Err(Error::new_spanned(
            name,
            "a #[device] trait cannot share its name with a trait of `core` or num-traits; rename it",
        ));
    }
    let (this, generated) = (quote!(<Self as #name #generics>), generated());
    let mut members = quote! {
        #generated fn __is_marked() -> bool where Self: Sized { false }
        #generated fn __hider(_: &str) -> ::core::option::Option<&'static str> where Self: Sized { ::core::option::Option::None }
    };
    for member in &item.items {
        let f = match member {
            TraitItem::Fn(f) => f,
            TraitItem::Macro(mac) => return Err(hidden_members(mac)),
            _ => continue,
        };
        let (method, not_hidden) = (&f.sig.ident, not_hidden(&this, &f.sig.ident));
        let check = quote! {
            if !#this::__is_marked() { return #log.unmarked_impl::<Self>(stringify!(#name)); }
            #not_hidden
        };
        let block = f.default.clone().unwrap_or(parse_quote!({ ::core::unreachable!() }));
        let mut forms =
            twin::forms(&f.sig, &block, &Original::Marked(quote!(#this::#method)), &check)?;
        forms.iter_mut().for_each(|form| {
            form.sig.generics.make_where_clause().predicates.push(parse_quote!(Self: Sized))
        });
        members.extend(forms.members(&f.attrs, &Visibility::Inherited));
    }
    let companion = companion_macro(&item);
    if item.items.iter().any(
        |member| matches!(member, TraitItem::Const(constant) if mentions(&constant.ty, "Self")),
    ) {
        item.supertraits.push(parse_quote!(::guanaco::__private::Data));
    }
    mirror::add_to(&mut item.supertraits);
    for member in &mut item.items {
        if let TraitItem::Type(associated) = member {
            mirror::add_to(&mut associated.bounds);
        }
    }
    item.items.push(TraitItem::Verbatim(members));
    Ok(quote!(#item #companion))
}

/// A macro of the trait's name, which each marked impl invokes. Only there is `Self` concrete enough
/// to show inherent methods, and only here are the trait's methods all known.
fn companion_macro(item: &ItemTrait) -> TokenStream {
    let (vis, name) = (&item.vis, &item.ident);
    // `<Self>::method` can be written only where it leaves nothing to infer.
    let is_plain = |f: &TraitItemFn| {
        item.generics.params.is_empty()
            && twin::generic_arguments(&f.sig.generics).is_empty()
            && f.sig.generics.where_clause.is_none()
            && !mentions(&f.sig.inputs, "impl")
            && !f.attrs.iter().any(|attr| last_name(attr.path()) == "cfg")
    };
    let arms = item.items.iter().filter_map(|member| {
        let TraitItem::Fn(f) = member else { return None };
        let (method, twin, text) = (&f.sig.ident, Form::Twin.of_method(&f.sig.ident), f.sig.ident.to_string());
        is_plain(f).then(|| {
            quote!(#text => ::guanaco::__private::hider(<Self>::#method, <Self as $of>::#method, <Self>::#twin, <Self as $of>::#twin),)
        })
    });
    let mut hasher = DefaultHasher::new();
    format!("{:?} {}", Span::call_site(), item.to_token_stream()).hash(&mut hasher);
    let unique = format_ident!("__guanaco_{name}_{:x}", hasher.finish());
    let (generated, export) =
        (generated(), matches!(vis, Visibility::Public(_)).then(|| quote!(#[macro_export])));
    quote! {
        #generated #[allow(non_local_definitions)] #export
        macro_rules! #unique {
            ($of:path) => {
                fn __is_marked() -> bool { true }
                #generated
                fn __hider(method: &str) -> ::core::option::Option<&'static str> {
                    match method { #(#arms)* _ => ::core::option::Option::None }
                }
            };
        }
        #generated #vis use #unique as #name;
    }
}
