//! Patterns. A macro cannot tell a new variable from a constant or variant, so it goes by the
//! name's case. The copy is written to compile only if that guess is right.

use super::{Node, Translator, optional, refusal};
use crate::{
    guards::survey,
    names::{bare, is_all_capitals, is_capitalised, last_name, member_name},
};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ext::IdentExt, spanned::Spanned, *};

/// An or-pattern that binds or has a guard is tried case by case, and nested ones multiply.
const MAX_CASES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    /// In `let` or a parameter, where even a capitalised name binds.
    Irrefutable,
    /// As above, in a `let` with no value: the variables are assigned later.
    Deferred,
    Refutable,
    Guarded,
}

/// A pattern's copy, and a tree for each combination of its or-patterns' cases.
struct Cases {
    copy: TokenStream,
    trees: Vec<TokenStream>,
}

impl Cases {
    fn one(copy: impl ToTokens, tree: TokenStream) -> Self {
        Self { copy: copy.into_token_stream(), trees: vec![tree] }
    }
}

#[derive(Clone, Copy)]
struct Within {
    context: Context,
    /// The scope's depth at the start of the whole pattern.
    depth: usize,
}

impl Translator {
    /// Translates a whole pattern and declares its variables.
    pub(super) fn pattern(&mut self, pattern: &Pat, context: Context) -> Result<Node> {
        let depth = self.scope.depth();
        let Cases { copy, mut trees } = self.cases(pattern, Within { context, depth })?;
        let bound = self.scope.declared_since(depth).iter().map(|v| (v.local, v.is_mutable));
        let bound = bound.map(|(local, is_mutable)| quote!((#local, #is_mutable)));
        let tree = if trees.len() == 1 {
            trees.remove(0)
        } else {
            quote!(P::Cases(&[#(#trees),*], &[#(#bound),*]))
        };
        Ok(Node::new(copy, tree))
    }

    fn cases(&mut self, pattern: &Pat, within: Within) -> Result<Cases> {
        Ok(match pattern {
            Pat::Wild(_) => Cases::one(pattern, quote!(P::Wild)),
            Pat::Rest(_) => Cases::one(pattern, quote!(P::Rest)),
            Pat::Paren(inner) => {
                let Cases { copy, trees } = self.cases(&inner.pat, within)?;
                Cases { copy: quote!((#copy)), trees }
            }
            Pat::Type(PatType { pat, ty, .. }) => {
                let Cases { copy, trees } = self.cases(pat, within)?;
                Cases { copy: quote!(#copy: #ty), trees }
            }
            Pat::Ident(name) => self.named(name, within)?,
            Pat::Path(path) => self.path_pattern(path),
            Pat::Lit(literal) => {
                let value = self.bound(&Expr::Lit(literal.clone()))?;
                Cases::one(pattern, quote!(P::Equal(#value)))
            }
            Pat::Range(range) => {
                let mut end =
                    |end: &Option<Box<Expr>>| end.as_ref().map(|end| self.bound(end)).transpose();
                let (low, high) =
                    (optional(end(&range.start)?.as_ref()), optional(end(&range.end)?.as_ref()));
                let closed = matches!(range.limits, RangeLimits::Closed(_));
                Cases::one(pattern, quote!(P::Range(#low, #high, #closed)))
            }
            Pat::Reference(PatReference { mutability, pat, .. }) => self.compound(
                [&**pat],
                within,
                |c| quote!(& #mutability #(#c)*),
                |t| quote!(P::Deref(&#(#t)*)),
            )?,
            Pat::Tuple(tuple) => {
                let comma = (tuple.elems.len() == 1 && !matches!(tuple.elems[0], Pat::Rest(_)))
                    .then(|| quote!(,));
                self.compound(
                    &tuple.elems,
                    within,
                    |c| quote!((#(#c),* #comma)),
                    |t| quote!(P::Tuple("", &[#(#t),*])),
                )?
            }
            Pat::TupleStruct(PatTupleStruct { qself, path, elems, .. }) => {
                let (name, path) = (
                    variant_name(path),
                    ExprPath { attrs: Vec::new(), qself: qself.clone(), path: path.clone() },
                );
                self.compound(
                    elems,
                    within,
                    |c| quote!(#path(#(#c),*)),
                    |t| quote!(P::Tuple(#name, &[#(#t),*])),
                )?
            }
            Pat::Struct(PatStruct { qself, path, fields, rest, .. }) => {
                let (name, path) = (
                    variant_name(path),
                    ExprPath { attrs: Vec::new(), qself: qself.clone(), path: path.clone() },
                );
                fields.iter().try_for_each(|field| super::expr::refuse_cfg(&field.attrs))?;
                let members: Vec<_> = fields.iter().map(|field| &field.member).collect();
                let names: Vec<_> = members.iter().map(|member| member_name(member)).collect();
                let parts = Vec::from_iter(fields.iter().map(field_pattern));
                self.compound(
                    &parts,
                    within,
                    |c| quote!(#path { #(#members: #c,)* #rest }),
                    |t| quote!(P::Struct(#name, &[#((#names, #t)),*])),
                )?
            }
            Pat::Slice(slice) => self.compound(
                &slice.elems,
                within,
                |c| quote!([#(#c),*]),
                |t| quote!(P::Slice(&[#(#t),*])),
            )?,
            Pat::Or(or) => {
                let cases = or
                    .cases
                    .iter()
                    .map(|case| self.cases(case, within))
                    .collect::<Result<Vec<_>>>()?;
                let copies = cases.iter().map(|case| &case.copy);
                let mut trees: Vec<_> = cases.iter().flat_map(|case| case.trees.clone()).collect();
                let binds = trees.iter().any(|tree| crate::names::mentions(tree, "Bind"));
                if !binds
                    && (within.context != Context::Guarded
                        || or.cases.iter().all(|c| matches!(c, Pat::Lit(_))))
                {
                    trees = vec![quote!(P::Any(&[#(#trees),*]))];
                }
                Cases { copy: quote!(#(#copies)|*), trees }
            }
            Pat::Macro(mac) => {
                return Err(refusal(mac, "a macro in a pattern", "write the pattern out"));
            }
            _ => return Err(refusal(pattern, "this pattern", "compare the value in a guard")),
        })
    }

    /// A pattern with parts, whose cases are every combination of the parts' cases.
    fn compound<'a>(
        &mut self,
        parts: impl IntoIterator<Item = &'a Pat>,
        within: Within,
        copy: impl FnOnce(&[TokenStream]) -> TokenStream,
        tree: impl Fn(&[TokenStream]) -> TokenStream,
    ) -> Result<Cases> {
        let (mut copies, mut combinations) = (Vec::new(), vec![Vec::new()]);
        for part in parts {
            let cases = self.cases(part, within)?;
            if combinations.len() * cases.trees.len() > MAX_CASES {
                return Err(refusal(
                    part,
                    &format!("a pattern of more than {MAX_CASES} combinations"),
                    "nest two `match`es",
                ));
            }
            let extend = |earlier: &Vec<TokenStream>| -> Vec<_> {
                cases
                    .trees
                    .iter()
                    .map(|tree| earlier.iter().chain([tree]).cloned().collect::<Vec<_>>())
                    .collect()
            };
            combinations = combinations.iter().flat_map(extend).collect();
            copies.push(cases.copy);
        }
        Ok(Cases {
            copy: copy(&copies),
            trees: combinations.iter().map(|parts| tree(parts)).collect(),
        })
    }

    fn named(&mut self, pattern: &PatIdent, within: Within) -> Result<Cases> {
        let PatIdent { by_ref, mutability, ident, subpat, .. } = pattern;
        let is_plain = by_ref.is_none() && mutability.is_none() && subpat.is_none();
        if is_plain
            && is_capitalised(ident)
            && matches!(within.context, Context::Refutable | Context::Guarded)
        {
            return Ok(self.path_pattern(&parse_quote!(#ident)));
        }
        let needs_storage =
            by_ref.is_none() && (mutability.is_some() || within.context == Context::Deferred);
        let local = self.scope.declare(ident, needs_storage, within.depth);
        let name = super::expr::variable_in_copy(ident);
        let reference = match (by_ref, mutability.is_some()) {
            (Some(_), is_mutable) => quote!(Some(#is_mutable)),
            (None, _) => quote!(None),
        };
        let tree = |sub: &TokenStream| quote!(P::Bind(#local, #reference, #needs_storage, &#sub));
        match subpat {
            Some((_, sub)) => self.compound(
                [&**sub],
                within,
                |c| quote!(#by_ref #mutability #name @ #(#c)*),
                |t| tree(&t[0]),
            ),
            // Were it a unit struct, a variable of that name would stand for the same value.
            None if is_plain && is_capitalised(ident) => {
                Ok(Cases::one(name, tree(&quote!(P::Wild))))
            }
            // `x @ _` compiles only if `x` binds.
            None => Ok(Cases::one(quote!((#by_ref #mutability #name @ _)), tree(&quote!(P::Wild)))),
        }
    }

    /// `X { .. }` compiles only if `X` is a variant or a struct.
    fn path_pattern(&mut self, path: &ExprPath) -> Cases {
        if is_all_capitals(last_name(&path.path)) {
            let site = self.lookup(path.span(), "value", quote!(&#path));
            return Cases::one(path, quote!(P::Equal(Bound::Constant(#site))));
        }
        let name = variant_name(&path.path);
        Cases::one(quote!(#path { .. }), quote!(P::Struct(#name, &[])))
    }

    /// A literal or constant that a pattern compares with. It takes its type from the value.
    fn bound(&mut self, expr: &Expr) -> Result<TokenStream> {
        let (sign, magnitude) = match bare(expr) {
            Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => ("-", bare(expr)),
            other => ("", other),
        };
        let digits = match magnitude {
            Expr::Lit(ExprLit { lit: Lit::Int(literal), .. }) => literal.base10_digits().to_owned(),
            Expr::Lit(ExprLit { lit: Lit::Float(literal), .. }) => {
                literal.base10_digits().to_owned()
            }
            Expr::Lit(ExprLit { lit: Lit::Byte(literal), .. }) => literal.value().to_string(),
            Expr::Lit(ExprLit { lit: Lit::Char(literal), .. }) => {
                u32::from(literal.value()).to_string()
            }
            Expr::Lit(ExprLit { lit: Lit::Bool(literal), .. }) => {
                u8::from(literal.value).to_string()
            }
            Expr::Path(_) | Expr::Lit(ExprLit { lit: Lit::ByteStr(_), .. }) => {
                let site = self.lookup(expr.span(), "value", quote!(&#expr));
                return Ok(quote!(Bound::Constant(#site)));
            }
            _ => {
                return Err(refusal(
                    expr,
                    "this literal",
                    "match on numbers, bytes, `char` or `bool`",
                ));
            }
        };
        let digits = format!("{sign}{digits}");
        Ok(quote!(Bound::Literal(#digits)))
    }
}

/// In `Gas { T }`, the name binds whatever its case.
fn field_pattern(field: &FieldPat) -> Pat {
    match &*field.pat {
        Pat::Ident(name) if field.colon_token.is_none() => {
            let subpat = Some((Default::default(), parse_quote!(_)));
            PatIdent { subpat, ..name.clone() }.into()
        }
        _ => (*field.pat).clone(),
    }
}

/// The `VariantName` that lowering looks for among an enum's variants.
pub fn variant_name(path: &Path) -> String {
    let names = Vec::from_iter(path.segments.iter().map(|part| part.ident.unraw().to_string()));
    let (name, owner) = (&names[names.len() - 1], names.iter().nth_back(1));
    survey::ask(last_name(path), |survey| {
        let owner = owner.filter(|owner| !survey.may_be_module(owner));
        let mut words = vec![owner.map_or(name.clone(), |owner| format!("{owner}::{name}"))];
        words.extend(survey.originals(name).into_iter().map(str::to_owned));
        let exporters = survey.exporters(&names, last_name(path).span().unwrap().local_file());
        // They cannot export a variant of this crate.
        let own = exporters.first().and_then(|_| std::env::var("CARGO_CRATE_NAME").ok());
        words.extend(exporters.into_iter().chain(own.as_deref()).map(|root| format!("{root}::")));
        words.join(" ")
    })
}
