//! Faults and prints: a message stays on the host, and only its numbers go through the device.

use super::{
    Flow, Gather, Lowering, Stop,
    value::{Head, Place, Value},
};
use crate::compiler::{
    abi::FAULT_WORDS,
    ir::{BinaryOp, Build, Operand, Stmt, UnaryOp},
    message::{Format, Message, Part},
    syntax::{Piece, Site},
    types::Type,
};

/// The longest array that a message shows in full.
const MAX_SHOWN: usize = 16;

#[derive(Default)]
struct Draft {
    parts: Vec<Part>,
    numbers: Vec<Operand>,
}

impl Draft {
    fn text(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(Part::Text(earlier)) => earlier.push_str(text),
            _ => self.parts.push(Part::Text(text.to_owned())),
        }
    }

    fn number(&mut self, number: Operand, format: Format) {
        self.parts.push(Part::Number(number.ty(), format));
        self.numbers.push(number);
    }
}

impl Lowering {
    /// Faults unless `condition` holds. `text` has a `{}` for each of `numbers`.
    pub(super) fn check(
        &mut self,
        condition: Operand,
        text: &str,
        numbers: &[Operand],
    ) -> Flow<()> {
        let fails = self.ir.not(condition);
        self.when(fails, |this| {
            let mut draft = Draft::default();
            for (position, text) in text.split("{}").enumerate() {
                draft.text(text);
                numbers
                    .get(position)
                    .into_iter()
                    .for_each(|&number| draft.number(number, Format::default()));
            }
            this.fault(draft)
        })
    }

    pub(super) fn panic<T>(&mut self, site: Site, pieces: &'static [Piece]) -> Flow<T> {
        let draft = self.draft(site, pieces)?;
        self.fault(draft)
    }

    pub(super) fn print(&mut self, site: Site, pieces: &'static [Piece]) -> Flow<()> {
        let Draft { parts, numbers } = self.draft(site, pieces)?;
        let message = self.message(parts);
        self.ir.push(Stmt::Print { message, values: numbers });
        Ok(())
    }

    fn fault<T>(&mut self, Draft { parts, mut numbers }: Draft) -> Flow<T> {
        numbers.truncate(FAULT_WORDS - 1);
        let message = self.message(parts);
        self.ir.push(Stmt::Fault { message, values: numbers });
        Err(Stop::Diverged)
    }

    fn message(&mut self, parts: Vec<Part>) -> u32 {
        self.messages.push(Message { origin: self.origin(), parts });
        self.messages.len() as u32 - 1
    }

    fn draft(&mut self, site: Site, pieces: &'static [Piece]) -> Flow<Draft> {
        let mut draft = Draft::default();
        for piece in pieces {
            match piece {
                Piece::Text(text) => draft.text(text),
                Piece::Argument(local, value) => {
                    let place = self.place(value)?;
                    self.frame().locals.insert(*local, place);
                }
                Piece::Value(value, spec) => self
                    .place(value)
                    .and_then(|place| self.show(place, Format::parse(spec), &mut draft))?,
            }
        }
        self.frame().site = site;
        Ok(draft)
    }

    /// The `f32` that a half float with these bits is.
    fn widened(&mut self, kind: &str, bits: Operand) -> Operand {
        if kind == "__f16" {
            return self.ir.unary(UnaryOp::FromHalf, bits);
        }
        let word = self.ir.cast(bits, Type::U32);
        let word = self.ir.binary(BinaryOp::Shl, word, Operand::size(16));
        self.ir.reinterpret(word, Type::F32)
    }

    /// Adds a value much as a derived `Debug` shows it. What is known only at run time is `..`.
    fn show(&mut self, place: Place, format: Format, draft: &mut Draft) -> Flow<()> {
        let place = self.innermost(place)?;
        let is_slice =
            |place: &Place| matches!(place, Place::Run(_, _, len, _) if len.known().is_none());
        if is_slice(&place)
            || matches!(&place, Place::Either(_, places) if places.iter().any(|(_, place)| is_slice(place)))
        {
            draft.text("[..]");
            return Ok(());
        }
        let (brackets, parts): (_, Vec<(&str, Place)>) = match self.load(&place)? {
            Value::Scalar(number) => {
                draft.number(number, format);
                return Ok(());
            }
            Value::Record([kind @ ("__f16" | "__bf16")], fields) => {
                let bits = self.scalar(fields[0].clone())?;
                let shows_bits = matches!(format.style, Some('x' | 'X' | 'b'));
                draft.number(if shows_bits { bits } else { self.widened(kind, bits) }, format);
                return Ok(());
            }
            Value::Record(names, fields) => {
                let name = |at: usize| {
                    names
                        .get(at)
                        .copied()
                        .filter(|name| name.parse::<usize>().is_err())
                        .unwrap_or("")
                };
                let fields = fields
                    .iter()
                    .enumerate()
                    .map(|(at, field)| (name(at), Place::Value(field.clone())));
                (if name(0).is_empty() { ["(", ")"] } else { ["{ ", " }"] }, fields.collect())
            }
            Value::Array(array) if array.len <= MAX_SHOWN => {
                let whole = Place::Value(Value::Array(array.clone()));
                (
                    ["[", "]"],
                    (0..array.len)
                        .map(|at| Ok(("", self.element(&whole, Operand::size(at))?)))
                        .gather()?,
                )
            }
            Value::Choice(_, cases) if cases.len() == 1 => match self.head(cases[0].0) {
                Head::Text(text) => {
                    draft.text(&text);
                    return Ok(());
                }
                Head::Variant(adt, at) if adt.variants[at].fields.is_empty() => {
                    ([adt.variants[at].name, ""], Vec::new())
                }
                Head::Variant(adt, at) => {
                    ([adt.variants[at].name, ""], vec![("", Place::Value(cases[0].1.clone()))])
                }
                _ => (["..", ""], Vec::new()),
            },
            _ => (["..", ""], Vec::new()),
        };
        draft.text(brackets[0]);
        for (position, (name, part)) in parts.into_iter().enumerate() {
            draft.text(if position == 0 { "" } else { ", " });
            if !name.is_empty() {
                draft.text(&format!("{name}: "));
            }
            self.show(part, format, draft)?;
        }
        draft.text(brackets[1]);
        Ok(())
    }
}
