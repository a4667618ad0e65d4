//! `#[device]`: the item, and the twins of the functions in it.

use super::data;
use crate::{
    guards::{fragments::Parenthesise, hiding, origins},
    names::{Form, bare_type, generated, hidden, is_in_guanaco, is_primitive, last_name, mentions},
    twin::{
        self, Author, Forms, Original,
        mirror::{self, Mirror},
        printing::Redirect,
        routing,
    },
};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use std::hash::{DefaultHasher, Hash, Hasher};
use syn::{visit_mut::VisitMut, *};

pub fn expand(options: TokenStream, mut item: Item) -> Result<TokenStream> {
    let author = author(options)?;
    Parenthesise.visit_item_mut(&mut item);
    match item {
        Item::Fn(ItemFn { attrs, vis, sig, block })
            if sig.receiver().is_some() || mentions(&sig, "Self") =>
        {
            let mut method = ImplItemFn { attrs, vis, defaultness: None, sig, block: *block };
            let added = inherent_method(&mut method, author)?;
            let forwarder = routing::inherent_forwarder(&method);
            Ok(quote!(#method #added #forwarder))
        }
        Item::Fn(mut item) => {
            mirror_result(&mut item.sig, &mut item.attrs);
            let namesake =
                namesake(&item, &Original::Marked(author, item.sig.ident.to_token_stream()))?;
            prefer_inlining(&mut item.attrs);
            routing::route(&item.sig, &mut item.block);
            Redirect.visit_block_mut(&mut item.block);
            Ok(quote!(#item #namesake))
        }
        Item::Impl(item) => implementation(item, author),
        Item::Trait(item) => definition(item, author),
        Item::Struct(_) | Item::Enum(_) => {
            data::attribute(parse2(item.into_token_stream())?, author)
        }
        _ => Err(Error::new(
            Span::call_site(),
            "#[device] marks a function, impl, trait, struct or enum; constants and statics need no mark",
        )),
    }
}

/// `#[device(library)]` is for guanaco's own use.
fn author(options: TokenStream) -> Result<Author> {
    match options.to_string().as_str() {
        "" => Ok(Author::User),
        "library" if is_in_guanaco() => Ok(Author::Library),
        _ => Err(Error::new_spanned(options, "#[device] takes no options")),
    }
}

/// The callers of a function that returns `impl Iterator` need the twins of that trait too.
fn mirror_result(sig: &mut Signature, attrs: &mut Vec<Attribute>) {
    if twin::opaque_result(sig).is_some() {
        Mirror.visit_return_type_mut(&mut sig.output);
        attrs.push(parse_quote!(#[allow(clippy::implied_bounds_in_impls)]));
    }
}

/// A kernel's loop is compiled for the widest vectors of the CPU, and only inlined code shares that.
fn prefer_inlining(attrs: &mut Vec<Attribute>) {
    if !attrs.iter().any(|attr| attr.path().is_ident("inline")) {
        attrs.push(parse_quote!(#[inline]));
    }
}

/// Declares a free function's *namesake*: a type with the same name, which holds its twin and its
/// other forms. So every `use` of the function imports those too.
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
            GenericParam::Type(ref own) if own.ident == twin::RESULT => function.params.push(param),
            _ => taken.params.push(param),
        }
    }
    taken
}

/// What a method gains in an inherent impl.
fn inherent_method(f: &mut ImplItemFn, author: Author) -> Result<TokenStream> {
    mirror_result(&mut f.sig, &mut f.attrs);
    let (name, vis, generated) = (&f.sig.ident, &f.vis, generated());
    let (original, log) = (Original::Marked(author, quote!(Self::#name)), hidden("log"));
    let forms = twin::forms(
        &f.sig,
        &f.block,
        &original,
        &quote!(#log.hidden_by(::guanaco::__private::hiding::Hider::Inherent);),
    )?;
    let (members, mark) = (forms.members(&f.attrs, vis), hiding::mark_of(name));
    let cfgs = f.attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    let added = quote!(#members #(#cfgs)* #generated #vis const #mark: bool = true;);
    prefer_inlining(&mut f.attrs);
    routing::route(&f.sig, &mut f.block);
    Redirect.visit_block_mut(&mut f.block);
    Ok(added)
}

/// What a method gains in `impl of for this`.
fn trait_method(
    f: &mut ImplItemFn,
    of: &Path,
    header: &ItemImpl,
    author: Author,
) -> Result<TokenStream> {
    refuse_opaque_result(&f.sig)?;
    let name = &f.sig.ident;
    let owner = hiding::owner_of_methods(header).filter(|_| f.sig.receiver().is_some());
    let check = owner.filter(|owner| !hiding::is_ambiguous(of, owner)).map(|_| {
        let (log, me, arguments) = (hidden("log"), hidden("me"), hidden("arguments"));
        let (slots, import) = ((0..f.sig.inputs.len()).map(twin::parameter), without_arguments(of));
        let hider = hiding::hider(name, &quote!(#me), &quote!(#arguments), &hiding::checked(&header.generics));
        quote! {{
            use #import as _;
            let #arguments = ::guanaco::__private::slot();
            if false { loop {} ::guanaco::__private::watch(#arguments, (#(::guanaco::__private::get(#slots),)*)); }
            #log.hidden_by(#hider);
        }}
    });
    if let Type::Path(ty) = bare_type(&header.self_ty)
        && let Some(number) = ty.path.get_ident().filter(is_primitive)
    {
        SelfAs(number).visit_block_mut(&mut f.block);
    }
    let original = Original::Marked(author, quote!(<Self as #of>::#name));
    let members =
        twin::forms(&f.sig, &f.block, &original, &quote!(#check))?.members(&f.attrs, &f.vis);
    prefer_inlining(&mut f.attrs);
    routing::route(&f.sig, &mut f.block);
    Redirect.visit_block_mut(&mut f.block);
    Ok(members)
}

/// Spells `Self::sqrt` as `f32::sqrt`, by which the twin of a number's own method is known.
struct SelfAs<'a>(&'a Ident);

impl VisitMut for SelfAs<'_> {
    fn visit_expr_path_mut(&mut self, path: &mut ExprPath) {
        let segments = &mut path.path.segments;
        if segments.len() == 2 && segments[0].ident == "Self" {
            segments[0].ident = self.0.clone();
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}

fn without_arguments(path: &Path) -> Path {
    let mut path = path.clone();
    path.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
    path
}

fn refuse_opaque_result(sig: &Signature) -> Result<()> {
    twin::opaque_result(sig).map_or(Ok(()), |opaque| {
        let message =
            "a method of a #[device] trait cannot return `impl Trait`; use an associated type";
        Err(Error::new_spanned(opaque, message))
    })
}

pub fn implementation(mut item: ItemImpl, author: Author) -> Result<TokenStream> {
    let of = item.trait_.as_ref().map(|of| of.1.clone());
    let mirror = of.as_ref().and_then(mirror::of_trait);
    let (mut members, mut written) = (TokenStream::new(), std::mem::take(&mut item.items));
    let header = item.clone();
    for member in &mut written {
        match (member, &of) {
            // Nothing that a kernel can call reads the hint.
            (ImplItem::Fn(f), _) if mirror.is_some() && f.sig.ident == "size_hint" => {}
            (ImplItem::Fn(f), _) if f.attrs.iter().any(|a| last_name(a.path()) == "device") => {
                let message = "the whole impl is marked already; remove this method's #[device]";
                return Err(Error::new_spanned(&f.sig.ident, message));
            }
            (ImplItem::Fn(f), Some(of)) => members.extend(trait_method(f, of, &header, author)?),
            (ImplItem::Fn(f), None) => members.extend(inherent_method(f, author)?),
            (ImplItem::Macro(mac), _) => return Err(hidden_members(mac)),
            _ => {}
        }
    }
    item.items = written;
    let watched = of.as_ref().zip(hiding::owner_of_methods(&header));
    if let (Some(of), None) = (&of, &mirror) {
        let companion = without_arguments(of);
        let watched = watched.map(|(of, _)| {
            let checked = hiding::checked(&header.generics);
            quote!(#of, #checked)
        });
        Mirror.visit_generics_mut(&mut item.generics);
        item.items.push(ImplItem::Verbatim(quote!(#members #companion! { #watched })));
        return Ok(item.into_token_stream());
    }
    members
        .extend(watched.and_then(|(of, owner)| mirror::hider(of, owner, &header.generics, false)));
    if author == Author::User && of.as_ref().is_some_and(|of| last_name(of) == "Iterator") {
        members.extend(quote!(
            const __IS_WATCHED: bool = true;
        ));
    }
    let mut beside = ItemImpl {
        trait_: mirror.map(|path| (None, path, Default::default())),
        items: vec![ImplItem::Verbatim(members)],
        ..header
    };
    Mirror.visit_generics_mut(&mut beside.generics);
    routing::add_forwarders(&mut item);
    let generated = generated();
    Ok(quote!(#item #generated #beside))
}

fn hidden_members(mac: impl ToTokens) -> Error {
    Error::new_spanned(
        mac,
        "#[device] cannot see what this macro defines; move the mark and the whole item into the macro",
    )
}

/// Whether a method can be called on a `Self` that has no size.
fn only_borrows_self(sig: &Signature) -> bool {
    let text = sig.to_token_stream().to_string();
    let others =
        ["& Self", "& mut Self", "Self ::"].iter().fold(text, |text, form| text.replace(form, ""));
    sig.receiver().is_some_and(|receiver| receiver.reference.is_some()) && !others.contains("Self")
}

/// Every added method has a default, so that unmarked impls still compile. It needs `Self: Sized`,
/// so that the host can have a `dyn Trait`, unless kernels are to call the trait on slices.
fn definition(mut item: ItemTrait, author: Author) -> Result<TokenStream> {
    let (log, name, generics) = (hidden("log"), &item.ident, item.generics.split_for_impl().1);
    if mirror::of_bound(&name.clone().into()).is_some() {
        return Err(Error::new_spanned(
            name,
            "a #[device] trait cannot share its name with a trait of `core`; rename it",
        ));
    }
    let (this, generated) = (quote!(<Self as #name #generics>), generated());
    let is_for_slice = origins::is_for_slice(name);
    let sized = (!is_for_slice).then(|| quote!(where Self: Sized));
    let mut members = quote! {
        #generated fn __is_marked() -> bool #sized { false }
        #generated fn __hider(_: &str) -> ::guanaco::__private::hiding::Hider #sized { ::guanaco::__private::hiding::Hider::Unchecked }
    };
    for member in &item.items {
        let f = match member {
            TraitItem::Fn(f) => f,
            TraitItem::Macro(mac) => return Err(hidden_members(mac)),
            _ => continue,
        };
        refuse_opaque_result(&f.sig)?;
        let (method, not_hidden) =
            (&f.sig.ident, hiding::ask(&quote!(#name #generics), &f.sig.ident));
        let check = quote! {
            if !#this::__is_marked() { return #log.unmarked_impl::<Self>(stringify!(#name)); }
            #not_hidden
        };
        let block = f.default.clone().unwrap_or(parse_quote!({ ::core::unreachable!() }));
        let mut forms =
            twin::forms(&f.sig, &block, &Original::Marked(author, quote!(#this::#method)), &check)?;
        if !(is_for_slice && only_borrows_self(&f.sig)) {
            forms.iter_mut().for_each(|form| {
                form.sig.generics.make_where_clause().predicates.push(parse_quote!(Self: Sized))
            });
        }
        members.extend(forms.members(&f.attrs, &Visibility::Inherited));
        if let Some(mut forwarder) = routing::forwarder(&f.sig, &quote!(#this::#method)) {
            let names_self = f.sig.receiver().is_some() || mentions(&f.sig, "Self");
            if names_self && !only_borrows_self(&f.sig) {
                let bounds = forwarder.sig.generics.make_where_clause();
                bounds.predicates.push(parse_quote!(Self: Sized));
            }
            members.extend(forwarder.member(&f.attrs, &Visibility::Inherited));
        }
    }
    let companion = companion_macro(&item);
    if item.items.iter().any(
        |member| matches!(member, TraitItem::Const(constant) if mentions(&constant.ty, "Self")),
    ) {
        item.supertraits.push(parse_quote!(::guanaco::__private::Data));
    }
    mirror::add_to(&mut item.supertraits);
    for member in &mut item.items {
        match member {
            TraitItem::Type(associated) => mirror::add_to(&mut associated.bounds),
            TraitItem::Fn(TraitItemFn { sig, default: Some(block), .. }) => {
                routing::route(sig, block)
            }
            _ => {}
        }
    }
    Redirect.visit_item_trait_mut(&mut item);
    item.items.push(TraitItem::Verbatim(members));
    Ok(quote!(#item #companion))
}

/// A macro of the trait's name, which each marked impl invokes. Only there is `Self` concrete enough
/// to show inherent methods, and only here are the trait's methods all known.
fn companion_macro(item: &ItemTrait) -> TokenStream {
    let (vis, name) = (&item.vis, &item.ident);
    // `<Self>::method` can be written only where the trait's own method leaves nothing to infer.
    let is_plain = |f: &TraitItemFn| {
        let is_sized = |bound: &WherePredicate| quote!(#bound).to_string() == "Self : Sized";
        f.default.is_some()
            && f.sig.receiver().is_some()
            && twin::generic_arguments(&f.sig.generics).is_empty()
            && f.sig.generics.where_clause.iter().all(|own| own.predicates.iter().all(is_sized))
            && !mentions(&f.sig.inputs, "impl")
            && !f.attrs.iter().any(|attr| last_name(attr.path()) == "cfg")
    };
    let methods = item.items.iter().filter_map(|member| match member {
        TraitItem::Fn(f) if is_plain(f) => Some(f.sig.ident.clone()),
        _ => None,
    });
    let hider = hiding::inherited(&quote!($of), &methods.collect::<Vec<_>>(), &quote!($checked));
    let mut hasher = DefaultHasher::new();
    format!("{:?} {}", Span::call_site(), item.to_token_stream()).hash(&mut hasher);
    let unique = format_ident!("__guanaco_{name}_{:x}", hasher.finish());
    let (generated, export) =
        (generated(), matches!(vis, Visibility::Public(_)).then(|| quote!(#[macro_export])));
    quote! {
        #generated #[allow(non_local_definitions)] #export
        macro_rules! #unique {
            () => { fn __is_marked() -> bool { true } };
            ($of:path, $checked:expr) => { fn __is_marked() -> bool { true } #hider };
        }
        #generated #vis use #unique as #name;
    }
}
