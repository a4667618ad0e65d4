//! The macros of `std` that a kernel may use. A procedural macro cannot expand any other.

use super::{
    Node, Translator,
    format::{self, Placeholder, Segment},
    refusal,
};
use crate::names::{bare, hidden, last_name};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    ext::IdentExt,
    parse::{ParseStream, Parser},
    punctuated::Punctuated,
    spanned::Spanned,
    *,
};

const KNOWN: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne \
    panic unreachable todo unimplemented print println matches cfg";

impl Translator {
    pub(super) fn std_macro(&mut self, mac: &Macro) -> Result<Node> {
        let (path, name) = (&mac.path, last_name(&mac.path).to_string());
        let in_std = path.segments.len() == 1
            || ["std", "core"].iter().any(|root| path.segments[0].ident == root);
        if !in_std || !KNOWN.split_whitespace().any(|known| known == name) {
            let instead = match name.as_str() {
                "vec" => "use an array, as in `[0.0; 16]`",
                "dbg" | "eprint" | "eprintln" | "format" | "write" | "writeln" => "use `println!`",
                _ => "call a #[device] function, or put the whole marked item inside the macro",
            };
            return Err(refusal(path, &format!("`{name}!`"), instead));
        }
        // The glob makes a user's macro of the same name ambiguous, instead of silently ignored.
        let probe = match name.as_str() {
            "assert" | "debug_assert" => quote!(true),
            "matches" => quote!((), _),
            "cfg" => quote!(all()),
            _ if name.contains("assert") => quote!((), ()),
            _ => quote!(""),
        };
        self.unreached(&quote!({ use ::guanaco::__private::macros::*; #path!(#probe); }));

        let could_not_suspend = std::mem::replace(&mut self.cannot_suspend, true);
        let node = self.expansion(&name, mac);
        self.cannot_suspend = could_not_suspend;
        node
    }

    fn expansion(&mut self, name: &str, mac: &Macro) -> Result<Node> {
        match name {
            "cfg" => return Ok(Node::new(quote!(#mac), quote!(E::Bool(#mac)))),
            "matches" => {
                let (scrutinee, arm) = mac.parse_body_with(matches_arguments)?;
                return self.choice(&scrutinee, &[arm, parse_quote!(_ => false)]);
            }
            _ => {}
        }
        let args: Vec<_> = mac
            .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?
            .into_iter()
            .collect();
        if let Some(assertion) = name.strip_prefix("debug_") {
            let Node { copy, tree, .. } = self.assertion(assertion, mac, &args)?;
            return Ok(Node::new(
                copy,
                quote!(E::If(&E::Bool(cfg!(debug_assertions)), &#tree, &E::Tuple(&[]))),
            ));
        }
        let prefix = match name {
            "print" | "println" => {
                let (site, end) =
                    (self.site(mac.path.span()), if name == "print" { "" } else { "\n" });
                let Node { copy, tree, .. } = self.message(&args)?;
                return Ok(Node::new(
                    quote!(({ #copy })),
                    quote!(E::Print(#site, &[#tree Piece::Text(#end)])),
                ));
            }
            "panic" if args.is_empty() => "explicit panic",
            "panic" => "",
            "unreachable" => "internal error: entered unreachable code",
            "todo" => "not yet implemented",
            "unimplemented" => "not implemented",
            _ => return self.assertion(name, mac, &args),
        };
        self.panic(mac, prefix, &args, None)
    }

    /// A panic whose message is `prefix`, then the formatted `args`, then `suffix`.
    fn panic(
        &mut self,
        mac: &Macro,
        prefix: &str,
        args: &[Expr],
        suffix: Option<Node>,
    ) -> Result<Node> {
        let prefix = if prefix.is_empty() || args.is_empty() {
            prefix.to_owned()
        } else {
            format!("{prefix}: ")
        };
        let (site, Node { copy, tree, .. }) = (self.site(mac.path.span()), self.message(args)?);
        let (after, suffix) = suffix.map(|suffix| (suffix.copy, suffix.tree)).unzip();
        Ok(Node::new(
            quote!(({ #copy #after loop {} })),
            quote!(E::Panic(#site, &[Piece::Text(#prefix), #tree #suffix])),
        ))
    }

    fn assertion(&mut self, name: &str, mac: &Macro, args: &[Expr]) -> Result<Node> {
        let unless = |Node { copy: test, tree: test_tree, .. }, Node { copy, tree, .. }| {
            Node::new(
                quote!((if #test {} else { #copy })),
                quote!(E::If(&#test_tree, &E::Tuple(&[]), &#tree)),
            )
        };
        match (name, args) {
            ("assert", [condition, message @ ..]) => {
                let text = source_text(mac, condition);
                let prefix = if message.is_empty() {
                    format!("assertion failed: {text}")
                } else {
                    String::new()
                };
                Ok(unless(self.expr(condition)?, self.panic(mac, &prefix, message, None)?))
            }
            (_, [left, right, message @ ..]) => {
                let (depth, span) = (self.scope.depth(), mac.path.span());
                let Node { copy: both, tree: both_tree, .. } =
                    self.expr(&parse_quote!((&(#left), &(#right))))?;
                let (left, right) = (hidden("left"), hidden("right"));
                let names =
                    self.pattern(&parse_quote!((#left, #right)), super::Context::Irrefutable)?;
                let op: BinOp = if name == "assert_eq" {
                    parse_quote_spanned!(span=> ==)
                } else {
                    parse_quote_spanned!(span=> !=)
                };
                let test = self.expr(&parse_quote!(*#left #op *#right))?;
                let suffix = self.message(&[
                    parse_quote_spanned!(span=> "\n  left: {:?}\n right: {:?}"),
                    parse_quote!(*#left),
                    parse_quote!(*#right),
                ])?;
                let prefix = format!("assertion `left {} right` failed", op.to_token_stream());
                let Node { copy, tree, .. } =
                    unless(test, self.panic(mac, &prefix, message, Some(suffix))?);
                self.scope.leave(depth);
                let Node { copy: names, tree: names_tree, .. } = names;
                let tree = quote!(E::Block(&[S::Let(#names_tree, #both_tree, None)], &#tree));
                Ok(Node::new(quote!(({ let #names = #both; #copy })), tree))
            }
            _ => Err(Error::new_spanned(mac, "this assertion needs more arguments")),
        }
    }

    /// A format string and its arguments. The copy is statements, and the tree is pieces, each with
    /// a comma after it.
    fn message(&mut self, args: &[Expr]) -> Result<Node> {
        let Some((format, args)) = args.split_first() else {
            return Ok(Node::new(quote!(), quote!()));
        };
        let Expr::Lit(ExprLit { lit: Lit::Str(format), .. }) = bare(format) else {
            return Err(refusal(format, "a computed message", "write a string literal"));
        };
        // Each argument is evaluated once and in order, however often the string shows it.
        let (mut copy, mut pieces, mut given) =
            (TokenStream::new(), TokenStream::new(), Vec::new());
        for arg in args {
            let (name, value) = match arg {
                Expr::Assign(named) => (named.left.to_token_stream().to_string(), &*named.right),
                _ => (String::new(), arg),
            };
            let name = name.trim_start_matches("r#").to_owned();
            given.push((name, self.argument(value, &mut copy, &mut pieces)?));
        }
        for Segment { text, placeholder } in format::parse(&format.value()) {
            pieces.extend((!text.is_empty()).then(|| quote!(Piece::Text(#text),)));
            let Some(Placeholder { arguments, alone, shows_address }) = placeholder else {
                continue;
            };
            if shows_address {
                return Err(refusal(format, "`{:p}`", "print the value, or its index"));
            }
            let mut values = Vec::new();
            for name in arguments {
                let named = || given.iter().position(|(own, _)| *own == name);
                let position = name.parse().ok().or_else(named).unwrap_or(given.len());
                if position >= given.len() {
                    let missing =
                        || Error::new_spanned(format, format!("there is no argument `{name}`"));
                    let mut captured: Ident = parse_str(&name)
                        .or_else(|_| parse_str(&format!("r#{name}")))
                        .or_else(|_| Ident::parse_any.parse_str(&name))
                        .map_err(|_| missing())?;
                    captured.set_span(format.span());
                    let value = self.argument(&parse_quote!(#captured), &mut copy, &mut pieces)?;
                    given.push((name, value));
                }
                values.push(given[position].1.clone());
            }
            let counts = values.iter().rev().skip(1).map(|count| &count.slot);
            copy.extend(quote!(#(let _: usize = *::guanaco::__private::at(#counts);)*));
            pieces.extend(self.shown(&values, &alone, format.span()));
        }
        Ok(Node::new(copy, pieces))
    }

    /// Evaluates an argument of a message into a variable.
    fn argument(
        &mut self,
        expr: &Expr,
        copy: &mut TokenStream,
        pieces: &mut TokenStream,
    ) -> Result<Argument> {
        let (mut node, local) = (self.expr(expr)?, self.scope.temporary());
        let slot = self.watch_place(&mut node, expr.span());
        let Node { copy: value, tree, .. } = node;
        copy.extend(quote!(let _ = &#value;));
        pieces.extend(quote!(Piece::Argument(#local, &#tree),));
        Ok(Argument { local, slot })
    }

    /// The piece for a `placeholder` that has `values` as its arguments, and shows the last.
    fn shown(&mut self, values: &[Argument], placeholder: &str, span: Span) -> TokenStream {
        let (shown, counts) = values.split_last().expect("a placeholder has a value");
        let (slot, value) = (&shown.slot, hidden("value"));
        let counts = Vec::from_iter((0..counts.len()).map(|at| hidden(&format!("count{at}"))));
        let (len, locals) = (counts.len(), values.iter().map(|value| value.local));
        let format =
            quote!(|#value, [#(#counts),*]| ::std::format!(#placeholder, #(#counts,)* #value));
        let site = self.lookup(span, "shown", quote!(#slot, #slot.__maker(), [(); #len], #format));
        quote!(Piece::Value(#site, &[#(E::Local(#locals)),*]),)
    }
}

#[derive(Clone)]
struct Argument {
    local: u32,
    slot: Ident,
}

/// The one argument of `mac` as its author wrote it. Only a group's span reaches over several tokens.
fn source_text(mac: &Macro, argument: &Expr) -> String {
    let group = mac.delimiter.span().join().source_text().filter(|text| !text.contains('$'));
    let written = group.as_ref().and_then(|text| text.get(1..text.len().checked_sub(1)?));
    written.map_or_else(
        || argument.to_token_stream().to_string(),
        |text| Vec::from_iter(text.split_whitespace()).join(" ").trim_end_matches(',').to_owned(),
    )
}

pub fn matches_arguments(input: ParseStream) -> Result<(Expr, Arm)> {
    let (scrutinee, _, pattern) =
        (input.parse()?, input.parse::<Token![,]>()?, Pat::parse_multi_with_leading_vert(input)?);
    let mut arm: Arm = parse_quote!(#pattern => true);
    if let Some(keyword) = input.parse()? {
        arm.guard = Some((keyword, input.parse()?));
    }
    input.parse::<Option<Token![,]>>()?;
    Ok((scrutinee, arm))
}
