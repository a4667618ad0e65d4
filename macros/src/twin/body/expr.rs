//! Expressions that make or name values. Each one's copy is safe to nest: it is in parentheses, or
//! needs none.

use super::{Node, Translator, optional, pattern::variant_name, refusal, unzip};
use crate::names::{bare, hidden, is_all_capitals, is_capitalised, last_name, locate, member_name};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{spanned::Spanned, *};

/// How a place is used, which decides between `Index` and `IndexMut`.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    /// As the method that is called on it needs, which only lowering knows.
    Receiver,
}

impl Access {
    pub fn written_if(is_written: bool) -> Self {
        if is_written { Self::Write } else { Self::Read }
    }
}

/// In the copy, `self` is an ordinary variable.
pub fn variable_in_copy(name: &Ident) -> Ident {
    if name == "self" { hidden("this") } else { name.clone() }
}

pub fn refuse_cfg(attrs: &[Attribute]) -> Result<()> {
    match attrs.iter().find(|attr| attr.path().is_ident("cfg") || attr.path().is_ident("cfg_attr"))
    {
        Some(cfg) => {
            Err(refusal(cfg, "#[cfg]", "write `if cfg!(..)`, or put it on a whole function"))
        }
        None => Ok(()),
    }
}

/// The attributes of any expression, which syn keeps in each variant.
fn attributes(expr: &Expr) -> &[Attribute] {
    macro_rules! of {
        ($($variant:ident)*) => { match expr { $(Expr::$variant(expr) => &expr.attrs,)* _ => &[] } };
    }
    of!(Array Assign Binary Block Break Call Cast Closure Const Continue Field ForLoop Group If Index Let Lit Loop
        Macro Match MethodCall Paren Path Range Reference Repeat Return Struct Try Tuple Unary While)
}

/// Whether `expr` is a literal that takes its type from a cast around it.
fn is_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(unary) => is_literal(&unary.expr),
        Expr::Block(ExprBlock { block, .. }) | Expr::Const(ExprConst { block, .. }) => {
            matches!(block.stmts.last(), Some(Stmt::Expr(tail, None)) if is_literal(tail))
        }
        other => matches!(other, Expr::Lit(_)),
    }
}

fn is_number(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Lit(ExprLit { lit: Lit::Int(_) | Lit::Float(_), .. }))
}

impl Translator {
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Node> {
        refuse_cfg(attributes(expr))?;
        match expr {
            Expr::Group(ExprGroup { expr, .. }) | Expr::Paren(ExprParen { expr, .. }) => {
                self.expr(expr)
            }
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr: number, .. }) if is_number(number) => {
                Ok(self.inferred_constant(quote!((-#number)), expr))
            }
            Expr::Const(ExprConst { block, .. })
                if let [Stmt::Expr(Expr::Path(path), None)] = block.stmts.as_slice() =>
            {
                Ok(self.path(path))
            }
            Expr::Const(_) => Ok(self.inferred_constant(quote!((#expr)), expr)),
            Expr::Path(_) if self.is_captured(expr) => self.place(expr, Access::Read),
            Expr::Path(path) => Ok(self.path(path)),
            Expr::Tuple(tuple) => {
                let (copies, trees) = self.coerced_list(&tuple.elems)?;
                Ok(Node::new(quote!((#(#copies,)*)), quote!(E::Tuple(&[#(#trees),*]))))
            }
            Expr::Array(array) => self.elements(array).map(unzip).map(self::array),
            Expr::Repeat(ExprRepeat { expr: element, len, .. }) => {
                let Node { copy, tree, .. } = self.coerced(element)?;
                // A constant need not be `Copy`, but is no constant once it is watched.
                let is_constant =
                    matches!(bare(element), Expr::Const(_)) || self.item_path(element).is_some();
                let copy = match is_constant {
                    true => quote!(::guanaco::__private::repeated(#copy, [(); #len])),
                    false => quote!([#copy; #len]),
                };
                let mut node = Node::new(copy, quote!());
                let slot = self.watch(&mut node);
                let site = self.lookup(len.span(), "length", quote!(#slot));
                Ok(Node { tree: quote!(E::Repeat(#site, &#tree)), ..node })
            }
            Expr::Struct(literal) => self.struct_literal(literal),
            Expr::Range(range) => {
                let mut end =
                    |end: &Option<Box<Expr>>| end.as_ref().map(|end| self.expr(end)).transpose();
                let ends = [end(&range.start)?, end(&range.end)?];
                let [start, end] = ends.each_ref().map(|end| end.as_ref().map(|end| &end.copy));
                let [low, high] =
                    ends.each_ref().map(|end| optional(end.as_ref().map(|end| &end.tree)));
                let (limits, closed) =
                    (range.limits, matches!(range.limits, RangeLimits::Closed(_)));
                Ok(Node::new(quote!((#start #limits #end)), quote!(E::Range(#low, #high, #closed))))
            }
            Expr::Field(_) | Expr::Index(_) | Expr::Unary(ExprUnary { op: UnOp::Deref(_), .. }) => {
                self.place(expr, Access::Read)
            }
            Expr::Reference(reference) => self.borrow(reference),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => self.assignment(assign),
            Expr::Call(call) => self.call(call, expr),
            Expr::MethodCall(call) => self.method_call(call, expr),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Macro(mac) => self.std_macro(&mac.mac),
            Expr::Unsafe(block) => {
                Err(refusal(block.unsafe_token, "`unsafe`", "write the operation in safe Rust"))
            }
            Expr::RawAddr(_) => Err(refusal(expr, "a raw pointer", "use a reference or an index")),
            _ => self.control(expr),
        }
    }

    fn coerced_list<'a>(
        &mut self,
        list: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        list.into_iter().map(|expr| self.coerced(expr)).collect::<Result<_>>().map(unzip)
    }

    fn literal(&mut self, literal: &Lit) -> Result<Node> {
        let copy = quote!((#literal));
        match literal {
            Lit::Bool(value) => Ok(Node::new(copy, quote!(E::Bool(#value)))),
            Lit::Str(text) => Ok(Node::new(copy, quote!(E::Text(#text)))),
            Lit::Int(_) | Lit::Float(_) if literal.suffix().is_empty() => {
                Ok(self.inferred_constant(copy, literal))
            }
            Lit::Int(_) | Lit::Float(_) | Lit::Byte(_) | Lit::ByteStr(_) | Lit::Char(_) => {
                Ok(self.typed_constant(copy))
            }
            _ => Err(refusal(literal, "this literal", "use a number, or a byte such as `b'a'`")),
        }
    }

    /// A value that rustc computes on the host, and whose spelling gives its type.
    pub(super) fn typed_constant(&mut self, copy: TokenStream) -> Node {
        let site = self.lookup(copy.span(), "value", quote!(&#copy));
        Node::new(copy, quote!(E::Constant(#site)))
    }

    /// A value that rustc computes on the host, once the copy has shown its type.
    fn inferred_constant(&mut self, value: TokenStream, source: impl Spanned) -> Node {
        let mut node = Node::new(value.clone(), quote!());
        let slot = self.watch(&mut node);
        let site = self.lookup(source.span(), "constant", quote!(#slot, #value));
        Node { tree: quote!(E::Constant(#site)), ..node }
    }

    /// `expr` as a path, if it is one and does not name a variable.
    pub(super) fn item_path<'a>(&self, expr: &'a Expr) -> Option<&'a ExprPath> {
        let Expr::Path(path) = bare(expr) else { return None };
        let is_variable = path.qself.is_none()
            && path.path.get_ident().is_some_and(|name| self.scope.find(name).is_some());
        (!is_variable).then_some(path)
    }

    fn path(&mut self, path: &ExprPath) -> Node {
        let (name, single) =
            (last_name(&path.path), path.qself.is_none() && path.path.get_ident().is_some());
        if single && let Some(local) = self.scope.resolve(name) {
            return Node::new(variable_in_copy(name).into_token_stream(), quote!(E::Local(#local)));
        }
        self.note_outsider(path, false);
        if !is_capitalised(name) {
            return self.function(path);
        }
        if !is_all_capitals(name) {
            return self.bare_constructor(path);
        }
        if single {
            return self.typed_constant(quote!(#path));
        }
        let mut node = Node::new(quote!(#path), quote!());
        let slot = self.watch_place(&mut node, path.span());
        let site = self.lookup(path.span(), "item", quote!(#slot, &#path));
        Node { tree: quote!(E::Constant(#site)), ..node }
    }

    /// A unit struct or variant, or a tuple one as a function.
    fn bare_constructor(&mut self, path: &ExprPath) -> Node {
        let mut node = Node::new(quote!(#path), quote!());
        let (slot, site) = (self.watch_place(&mut node, path.span()), self.site(path.span()));
        let (log, built) = (hidden("log"), hidden("built"));
        let lookup = quote!(let #built = ::guanaco::__private::Log::named(#log, #site, #slot););
        self.group.lookups.extend(locate(lookup, path.span()));
        self.unreached(&quote!(if let #path { .. } = ::guanaco::__private::get(#built) {}));
        let name = variant_name(&path.path);
        Node { tree: quote!(E::Build(#site, #name, &[], None)), ..node }
    }

    /// A struct or variant. Only a real constructor is accepted as a struct pattern, so a wrong
    /// guess does not compile.
    fn constructor(
        &mut self,
        copy: TokenStream,
        path: &ExprPath,
        fields: &[(String, TokenStream)],
        base: Option<&TokenStream>,
    ) -> Node {
        let mut node = Node::new(copy, quote!());
        let slot = self.watch(&mut node);
        let site = self.lookup(path.span(), "built", quote!(#slot));
        self.unreached(&quote!(if let #path { .. } = ::guanaco::__private::get(#slot) {}));
        let (name, base) = (variant_name(&path.path), optional(base));
        let fields = fields.iter().map(|(name, value)| quote!((#name, #value)));
        Node { tree: quote!(E::Build(#site, #name, &[#(#fields),*], #base)), ..node }
    }

    pub(super) fn tuple_constructor(&mut self, path: &ExprPath, call: &ExprCall) -> Result<Node> {
        let (copies, trees) = self.coerced_list(&call.args)?;
        let fields: Vec<_> = trees
            .into_iter()
            .enumerate()
            .map(|(position, tree)| (position.to_string(), tree))
            .collect();
        Ok(self.constructor(quote!(#path(#(#copies),*)), path, &fields, None))
    }

    fn struct_literal(&mut self, literal: &ExprStruct) -> Result<Node> {
        let path = ExprPath {
            attrs: Vec::new(),
            qself: literal.qself.clone(),
            path: literal.path.clone(),
        };
        literal.fields.iter().try_for_each(|field| refuse_cfg(&field.attrs))?;
        let (copies, trees) = self.coerced_list(literal.fields.iter().map(|field| &field.expr))?;
        let members = literal.fields.iter().map(|field| &field.member);
        let fields: Vec<_> = members.clone().map(member_name).zip(trees).collect();
        let base = literal.rest.as_ref().map(|base| match self.is_captured(base) {
            true => Ok(self.captured(base, true)?.0),
            false => self.expr(base),
        });
        let base = base.transpose()?;
        let rest = base.as_ref().map(|Node { copy, .. }| quote!(..#copy));
        let copy = quote!((#path { #(#members: #copies,)* #rest }));
        Ok(self.constructor(copy, &path, &fields, base.as_ref().map(|base| &base.tree)))
    }

    /// Translates an expression that may name a place.
    pub(super) fn place(&mut self, expr: &Expr, access: Access) -> Result<Node> {
        match bare(expr) {
            _ if self.is_captured(expr) => Ok(self.captured(expr, false)?.0),
            Expr::Field(ExprField { base, member, .. }) => {
                Ok(field(self.place(base, access)?, member))
            }
            Expr::Unary(ExprUnary { op: op @ UnOp::Deref(_), expr, .. }) => {
                let Node { copy, tree, .. } = self.place(expr, access)?;
                Ok(Node::new(quote!((#op #copy)), quote!(E::Deref(&#tree))))
            }
            Expr::Index(index) => self.index(index, access),
            _ => self.expr(expr),
        }
    }

    /// A variable, or a field of a field and so on of one.
    pub(super) fn fields_of_variable(&mut self, expr: &Expr) -> Result<Node> {
        match bare(expr) {
            Expr::Field(ExprField { base, member, .. }) => {
                Ok(field(self.fields_of_variable(base)?, member))
            }
            Expr::Path(path) => Ok(self.path(path)),
            other => self.expr(other),
        }
    }

    /// An index. The elements of `[y, x]` are numbers, which saves looking for coercions.
    pub(super) fn subscript(&mut self, index: &Expr) -> Result<Node> {
        match bare(index) {
            Expr::Array(list) => {
                Ok(array(unzip(list.elems.iter().map(|e| self.expr(e)).collect::<Result<_>>()?)))
            }
            _ => self.expr(index),
        }
    }

    fn borrow(&mut self, reference: &ExprReference) -> Result<Node> {
        let (mutability, is_mutable) = (reference.mutability, reference.mutability.is_some());
        let Node { mut copy, tree, slot } = match bare(&reference.expr) {
            Expr::Closure(closure) => self.plain_closure(closure),
            place => self.place(place, Access::written_if(is_mutable)),
        }?;
        // In `f(&g())`, the parameter of `f` is only a hint for `g()`, which `watch` would enforce.
        if slot.is_some() && !is_number(&reference.expr) {
            copy = quote!((#copy,).0);
        }
        Ok(Node::new(quote!((& #mutability #copy)), quote!(E::Borrow(#is_mutable, &#tree))))
    }

    fn cast(&mut self, cast: &ExprCast) -> Result<Node> {
        let outer = self.in_cast_literal;
        self.in_cast_literal |= is_literal(&cast.expr);
        let from = self.expr(&cast.expr);
        self.in_cast_literal = outer;
        let (Node { copy, tree, .. }, ty) = (from?, &cast.ty);
        let mut node = Node::new(quote!((#copy as #ty)), quote!());
        let slot = self.watch(&mut node);
        let site = self.lookup(ty.span(), "cast", quote!(#slot));
        Ok(Node { tree: quote!(E::Cast(#site, &#tree)), ..node })
    }
}

fn array((copies, trees): (Vec<TokenStream>, Vec<TokenStream>)) -> Node {
    Node::new(quote!([#(#copies),*]), quote!(E::Array(&[#(#trees),*])))
}

fn field(Node { copy, tree, .. }: Node, member: &Member) -> Node {
    let name = member_name(member);
    Node::new(quote!((#copy.#member)), quote!(E::Field(&#tree, #name)))
}
