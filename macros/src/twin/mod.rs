//! Writes the twin of one function. It has the same parameters, and returns the original's result
//! together with a describer. It is never run: only its type is used.

pub mod body;
pub mod mirror;
pub mod numbers;
pub mod printing;
pub mod resumable;
pub mod routing;

use crate::names::{Form, bare_type, generated, hidden, last_name, mentions};
use mirror::Mirror;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{visit_mut::VisitMut, *};

/// The function that a twin describes.
pub enum Original {
    /// The marked function at this path.
    Marked(Author, TokenStream),
    /// A function of `core` or of a dependency, which the body stands in for.
    Builtin,
    /// A closure, whose result only rustc may know.
    Inline,
}

/// Who wrote a function, which decides where its faults are reported.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    User,
    /// guanaco's own lines mean nothing to users, so a fault is reported at the caller.
    Library,
}

impl Original {
    pub fn author(&self) -> Author {
        match self {
            Self::Marked(author, _) => *author,
            Self::Builtin => Author::Library,
            Self::Inline => Author::User,
        }
    }
}

/// The forms that a function gains, named as those of a method are.
pub struct Forms {
    pub twin: Generated,
    /// Only a function that takes a `Thread` has one.
    pub resumable: Option<Generated>,
    /// Only a function that returns `impl Trait` has one.
    pub bounded: Option<Generated>,
}

/// A generated function, whose signature its caller may still adjust.
pub struct Generated {
    pub sig: Signature,
    pub body: TokenStream,
}

impl Generated {
    /// The function as a member of an `impl` or trait, under the `#[cfg]`s of `attrs`.
    pub fn member(&self, attrs: &[Attribute], vis: &Visibility) -> TokenStream {
        let (Self { sig, body }, generated) = (self, generated());
        let cfgs = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
        quote!(#(#cfgs)* #generated #[inline] #vis #sig { #body })
    }
}

impl Forms {
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Generated> {
        std::iter::once(&mut self.twin).chain(&mut self.resumable).chain(&mut self.bounded)
    }

    pub fn members(mut self, attrs: &[Attribute], vis: &Visibility) -> TokenStream {
        self.iter_mut().map(|form| form.member(attrs, vis)).collect()
    }
}

pub fn result_type(sig: &Signature) -> TokenStream {
    match &sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// The type parameter that stands for a result which only the original can spell.
pub const RESULT: &str = "__Result";

/// The `impl Trait` that a function returns, if it does.
pub fn opaque_result(sig: &Signature) -> Option<&TypeImplTrait> {
    let ReturnType::Type(_, ty) = &sig.output else { return None };
    if let Type::ImplTrait(opaque) = bare_type(ty) { Some(opaque) } else { None }
}

pub fn never_returns(sig: &Signature) -> bool {
    matches!(&sig.output, ReturnType::Type(_, ty) if matches!(bare_type(ty), Type::Never(_)))
}

fn result_parameter(sig: &Signature) -> Option<Ident> {
    (opaque_result(sig).is_some() || never_returns(sig)).then(|| hidden(RESULT))
}

fn twin_result(sig: &Signature) -> TokenStream {
    result_parameter(sig).map_or_else(|| result_type(sig), ToTokens::into_token_stream)
}

/// A function that returns a slot for any type with the bounds of `opaque`, which steer inference
/// in the copy.
fn bounded(original: &Signature, opaque: &TypeImplTrait) -> Generated {
    let (mut sig, result) = (signature(original).0, hidden(RESULT));
    if !has_parameter_only_in_result(original) {
        bound_result(&mut sig, opaque);
    }
    sig.ident = Form::Bounded.of_method(&original.ident);
    sig.output = parse_quote!(-> ::guanaco::__private::Slot<#result>);
    Generated { sig, body: quote!(::guanaco::__private::never()) }
}

/// Then only the bounds of an `impl Trait` result can give the twin that generic argument.
fn has_parameter_only_in_result(sig: &Signature) -> bool {
    generic_arguments(&sig.generics).iter().any(|name| !mentions(&sig.inputs, &name.to_string()))
}

/// Gives the parameter that stands for the result the bounds of `opaque`.
fn bound_result(sig: &mut Signature, opaque: &TypeImplTrait) {
    /// A `where` clause cannot leave a lifetime out.
    struct NameLifetimes(Lifetime);
    impl VisitMut for NameLifetimes {
        fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
            reference.lifetime.get_or_insert_with(|| self.0.clone());
            visit_mut::visit_type_reference_mut(self, reference);
        }

        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident == "_" {
                *lifetime = self.0.clone();
            }
        }

        fn visit_parenthesized_generic_arguments_mut(
            &mut self,
            _: &mut ParenthesizedGenericArguments,
        ) {
        }
    }

    let (result, lifetime) = (hidden(RESULT), parse_quote!('__result));
    let mut bounds = opaque.bounds.clone();
    let mut names = NameLifetimes(lifetime);
    bounds.iter_mut().for_each(|bound| names.visit_type_param_bound_mut(bound));
    let traits = bounds.iter().filter(|bound| matches!(bound, TypeParamBound::Trait(_)));
    sig.generics.make_where_clause().predicates.push(parse_quote!(#result: #(#traits)+*));
    sig.generics.params.insert(0, LifetimeParam::new(names.0).into());
}

/// The twin's signature. Its parameters have plain names, and the patterns are returned.
pub fn signature(original: &Signature) -> (Signature, Vec<Pat>) {
    let result = twin_result(original);
    let this = original.receiver().map_or(quote!(()), |receiver| receiver.ty.to_token_stream());
    let mut sig = Signature {
        ident: Form::Twin.of_method(&original.ident),
        constness: None,
        ..original.clone()
    };
    Mirror.visit_signature_mut(&mut sig);
    sig.generics
        .params
        .extend(result_parameter(original).map(|name| GenericParam::Type(name.into())));
    if let Some(opaque) = opaque_result(original).filter(|_| has_parameter_only_in_result(original))
    {
        bound_result(&mut sig, opaque);
    }
    sig.output = parse_quote!(-> (#result, impl ::guanaco::__private::Describe, ::guanaco::__private::Slot<#this>));
    let patterns = sig.inputs.iter_mut().enumerate().map(|(position, input)| match input {
        FnArg::Receiver(receiver) => {
            let by_value = receiver.reference.is_none();
            let mutability = if by_value { receiver.mutability.take() } else { None };
            let ident = Ident::new("self", receiver.self_token.span);
            Pat::Ident(PatIdent {
                attrs: Vec::new(),
                by_ref: None,
                mutability,
                ident,
                subpat: None,
            })
        }
        FnArg::Typed(typed) => {
            let name = parameter(position);
            std::mem::replace(&mut *typed.pat, parse_quote!(#name))
        }
    });
    let patterns = patterns.collect();
    (sig, patterns)
}

/// The slot that holds the type of a parameter.
pub fn parameter(position: usize) -> Ident {
    hidden(&format!("p{position}"))
}

/// Makes the twin and the resumable form. `check` runs first, with `log` in scope.
pub fn forms(
    sig: &Signature,
    block: &Block,
    original: &Original,
    check: &TokenStream,
) -> Result<Forms> {
    refuse_signature(sig)?;
    let mut block = block.clone();
    mark_nested_items(&mut block, original.author());
    let body = body::translate(sig, &block, original)?;
    // A built-in twin's original has a resumable form of its own.
    let resumable = (resumable::takes_thread(sig) && !matches!(original, Original::Builtin))
        .then(|| resumable::form(sig, &mut block, &body.thread_calls));
    let lookups = body.lookups;
    let bounded = opaque_result(sig).map(|opaque| bounded(sig, opaque));
    Ok(Forms { twin: describing(sig, original, &quote!(#check #lookups)), resumable, bounded })
}

/// The variable that holds the slot of a closure's result.
pub const RESULT_SLOT: &str = "returned";

/// The lookups of a closure's twin, and its body as a CPU runs it.
pub fn of_closure(
    sig: &Signature,
    block: &Block,
    is_block_kernel: bool,
) -> Result<(TokenStream, Block)> {
    refuse_signature(sig)?;
    let (mut marked, mut plain) = (block.clone(), block.clone());
    mark_nested_items(&mut marked, Author::User);
    let body = body::translate(sig, &marked, &Original::Inline)?;
    if is_block_kernel {
        resumable::rewrite(sig, &mut marked, &body.thread_calls);
        return Ok((body.lookups, marked));
    }
    routing::route(sig, &mut plain);
    printing::Redirect.visit_block_mut(&mut plain);
    Ok((body.lookups, plain))
}

/// What a marked function defines at its top level is marked too.
fn mark_nested_items(block: &mut Block, author: Author) {
    let option = (author == Author::Library).then(|| quote!((library)));
    for stmt in &mut block.stmts {
        if let Stmt::Item(
            Item::Fn(ItemFn { attrs, .. })
            | Item::Struct(ItemStruct { attrs, .. })
            | Item::Enum(ItemEnum { attrs, .. })
            | Item::Impl(ItemImpl { attrs, .. }),
        ) = stmt
            && !attrs.iter().any(|attr| last_name(attr.path()) == "device")
        {
            attrs.insert(0, parse_quote!(#[::guanaco::device #option]));
        }
    }
}

/// A twin whose describer states the signature and then runs `description`.
pub fn describing(
    original_sig: &Signature,
    original: &Original,
    description: &TokenStream,
) -> Generated {
    let (log, me, result) = (hidden("log"), hidden("me"), twin_result(original_sig));
    let (sig, _) = signature(original_sig);
    let slots: Vec<_> = (0..sig.inputs.len()).map(parameter).collect();
    let values = sig.inputs.iter().zip(&slots).map(|(input, slot)| match input {
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        FnArg::Typed(_) => slot.to_token_stream(),
    });
    let identity = match original {
        Original::Builtin => {
            let name = original_sig.ident.to_string();
            quote!(#log.builtin(#name);)
        }
        Original::Inline => quote!(#log.inline();),
        Original::Marked(_, path) => {
            let generics = generic_arguments(&original_sig.generics);
            quote! {
                let #me = ::guanaco::__private::slot();
                if false { loop {} ::guanaco::__private::watch(#me, #path::<#(#generics),*>)(#(::guanaco::__private::get(#slots)),*); }
                #log.marked(#me);
            }
        }
    };
    let body = quote! {
        #(let #slots = ::guanaco::__private::slot_of(&#values);)*
        (::guanaco::__private::never(), #[inline(always)] move |#log: &mut ::guanaco::__private::Log| {
            #identity
            #(#log.parameter(#slots);)*
            #log.result(::guanaco::__private::slot::<#result>());
            #description
        }, ::guanaco::__private::slot())
    };
    Generated { sig, body }
}

/// The names of the type and const parameters.
pub fn generic_arguments(generics: &Generics) -> Vec<&Ident> {
    let names = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

fn refuse_signature(sig: &Signature) -> Result<()> {
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    let inner =
        opaque_result(sig).map_or(result_type(sig), |opaque| opaque.bounds.to_token_stream());
    if mentions(inner, "impl") {
        return refuse(
            &sig.output,
            "`impl Trait` inside another type cannot be returned in a kernel; name the type, or return it alone",
        );
    }
    if sig.asyncness.is_some() {
        return refuse(&sig.asyncness, "a device function cannot be `async`; remove the keyword");
    }
    if sig.unsafety.is_some() {
        return refuse(
            &sig.unsafety,
            "a device function cannot be `unsafe`; write it in safe Rust",
        );
    }
    let cfg = sig.inputs.iter().find_map(|input| match input {
        FnArg::Typed(typed) => typed.attrs.iter().find(|attr| attr.path().is_ident("cfg")),
        FnArg::Receiver(_) => None,
    });
    cfg.map_or(Ok(()), |cfg| {
        refuse(
            cfg,
            "a parameter of a device function cannot have #[cfg]; put it on the whole function",
        )
    })
}
