//! The names that generated code uses, and what the case of a user's name says about its kind.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{ext::IdentExt, *};

/// The attributes of a generated item: the user's lints do not apply to it.
pub fn generated() -> TokenStream {
    if is_in_guanaco() {
        // It denies no lint, and has thousands of these items for each user to compile.
        return quote!(#[doc(hidden)] #[allow(warnings, overflowing_literals, clippy::all)]);
    }
    quote! {
        #[doc(hidden)]
        #[allow(warnings, unused, non_camel_case_types, non_snake_case, private_interfaces, private_bounds)]
        #[allow(overflowing_literals, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// Whether the crate being compiled is the library itself.
pub fn is_in_guanaco() -> bool {
    let is_guanaco = |variable| std::env::var(variable).is_ok_and(|name| name == "guanaco");
    is_guanaco("CARGO_CRATE_NAME") && is_guanaco("CARGO_PKG_NAME")
}

/// Whether to check that no unmarked namesake takes a call. For the library's own code, its tests
/// have done that, so its users need not wait for it.
pub fn is_guarded() -> bool {
    cfg!(feature = "testing") || !is_in_guanaco()
}

/// A local name that the user's code cannot see.
pub fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// A form of a function that the macros add beside it.
#[derive(Clone, Copy)]
pub enum Form {
    Twin,
    Resumable,
    Bounded,
}

impl Form {
    /// The name of this form of a method. Users meet it only where it is missing, in rustc's "no
    /// method named", so it says why.
    pub fn of_method(self, name: &Ident) -> Ident {
        match self {
            Self::Twin => {
                format_ident!("{}__is_not_marked_device", name.unraw(), span = name.span())
            }
            Self::Resumable => {
                format_ident!("{}__has_no_thread_parameter", name.unraw(), span = name.span())
            }
            Self::Bounded => format_ident!("{}__returns", name.unraw()),
        }
    }

    /// The name of this form of a free function, inside the type that shares the function's name.
    pub fn of_function(self, span: Span) -> Ident {
        Ident::new(
            if matches!(self, Self::Twin) {
                "__is_not_marked_device"
            } else {
                "__has_no_thread_parameter"
            },
            span,
        )
    }

    /// This form of the function at `path`: beside a method, and inside a free function's namesake.
    pub fn of_path(self, path: &ExprPath) -> ExprPath {
        let mut path = ExprPath { attrs: Vec::new(), ..path.clone() };
        let is_method = names_a_method(&path);
        let last = path.path.segments.last_mut().expect("a path has a segment");
        if is_method {
            last.ident = self.of_method(&last.ident);
        } else {
            let name = self.of_function(last.ident.span());
            path.path.segments.push(name.into());
        }
        path
    }
}

pub fn is_primitive(name: &impl ToString) -> bool {
    let name = name.to_string();
    "bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 isize f16 bf16 f32 f64"
        .split(' ')
        .any(|p| name == p)
}

pub fn names_a_method(path: &ExprPath) -> bool {
    let owner = path.path.segments.iter().nth_back(1).map(|owner| &owner.ident);
    path.qself.is_some() || owner.is_some_and(|name| is_capitalised(name) || is_primitive(name))
}

pub fn is_capitalised(name: &Ident) -> bool {
    name.unraw().to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

pub fn is_all_capitals(name: &Ident) -> bool {
    is_capitalised(name) && !name.unraw().to_string().contains(char::is_lowercase)
}

pub fn last_name(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

/// The last name of a type that is a path.
pub fn type_name(ty: &Type) -> Option<&Ident> {
    if let Type::Path(ty) = bare_type(ty) { Some(last_name(&ty.path)) } else { None }
}

/// A field's name as the compiler looks it up.
pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// `ty` without parentheses and the invisible groups that `macro_rules!` adds.
pub fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(TypeGroup { elem, .. }) | Type::Paren(TypeParen { elem, .. }) => {
            bare_type(elem)
        }
        _ => ty,
    }
}

/// `expr` without parentheses and the invisible groups that `macro_rules!` adds.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(ExprGroup { expr, .. }) | Expr::Paren(ExprParen { expr, .. }) => bare(expr),
        _ => expr,
    }
}

/// Moves `tokens` to `span` for error messages, and keeps their hygiene.
pub fn locate(tokens: TokenStream, span: Span) -> TokenStream {
    let moved = tokens.into_iter().map(|mut token| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), locate(group.stream(), span)).into();
        }
        token.set_span(token.span().located_at(span));
        token
    });
    moved.collect()
}

/// Whether `word` is one of the identifiers of `tokens`.
pub fn mentions(tokens: impl ToTokens, word: &str) -> bool {
    tokens.into_token_stream().into_iter().any(|token| match token {
        TokenTree::Ident(name) => name == word,
        TokenTree::Group(group) => mentions(group.stream(), word),
        _ => false,
    })
}
