//! Faults and prints. The host keeps a message, and a device sends the words of its values, in the
//! form that `twin/receive.rs` reads.

use super::{
    Flow, Lowering, Stop, unless_diverged,
    value::{Head, HeadId, Place, Value},
};
use crate::{
    abi::Record,
    description::Fact,
    ir::{BinaryOp, Build, Op, Operand, Stmt, Var},
    message::{Message, Part, Show},
    syntax::{Piece, Site},
    types::Type,
};
use parking_lot::Mutex;
use std::collections::HashSet;

/// An array up to this long is listed without a loop.
const MAX_UNROLLED: usize = 8;

/// The most words of a short message, including the constant ones that are not sent.
const MAX_SHORT_WORDS: usize = 64;

/// Where the words of a message go.
enum Sink {
    /// Into the values of a `Stmt::Fault`. It becomes `None` if they are too many, or if their
    /// number is known only at run time.
    Short(Option<Vec<Operand>>),
    /// They are only counted, in this variable.
    Count(Var),
    /// Into the message that the thread has opened.
    Put,
}

/// A message, and the places of its values.
#[derive(Default)]
struct Draft {
    parts: Vec<Part>,
    values: Vec<Place>,
}

struct Sender {
    sink: Sink,
    strings: Vec<&'static str>,
}

/// Interns a string for good, since a user's `fmt` may hold on to a `&'static str`. This is
/// bounded, because a program has only so many literals.
fn kept(string: &str) -> &'static str {
    static STRINGS: Mutex<Option<HashSet<&'static str>>> = Mutex::new(None);
    let mut strings = STRINGS.lock();
    let strings = strings.get_or_insert_default();
    let kept = strings.get(string).copied().unwrap_or_else(|| String::from(string).leak());
    strings.insert(kept);
    kept
}

impl Lowering {
    /// Faults unless `condition` holds. `text` has a `{}` for each of `numbers`.
    pub(super) fn check(
        &mut self,
        condition: Operand,
        text: &str,
        numbers: &[Operand],
    ) -> Flow<()> {
        let mut parts = Vec::new();
        for (position, text) in text.split("{}").enumerate() {
            parts.push(Part::Text(text.to_owned()));
            parts.extend(numbers.get(position).map(|number| Part::Number(number.ty())));
        }
        self.fault_unless(condition, parts, numbers)
    }

    /// As [`Self::check`], for a message whose wording `show` chooses from the numbers.
    pub(super) fn check_showing(
        &mut self,
        condition: Operand,
        show: Show,
        numbers: &[Operand],
    ) -> Flow<()> {
        self.fault_unless(condition, vec![Part::Value(show)], numbers)
    }

    fn fault_unless(&mut self, holds: Operand, parts: Vec<Part>, words: &[Operand]) -> Flow<()> {
        let fails = self.ir.not(holds);
        self.when(fails, |this| {
            let message = this.message(parts);
            this.fault(message, words.to_vec())
        })
    }

    pub(super) fn panic<T>(&mut self, site: Site, pieces: &'static [Piece]) -> Flow<T> {
        let Draft { parts, values } = self.draft(site, pieces)?;
        let message = self.message(parts);
        let Sink::Short(Some(mut words)) =
            self.send(message, &values, Sink::Short(Some(vec![])))?
        else {
            return self.put(message, &values, None).and_then(|()| self.fault(message, Vec::new()));
        };
        let bits =
            |word: &Operand| if let Operand::Constant(own) = word { Some(own.bits) } else { None };
        self.messages[message as usize].known = words.iter().map(bits).collect();
        words.retain(|word| bits(word).is_none());
        self.fault(message, words)
    }

    pub(super) fn print(&mut self, site: Site, pieces: &'static [Piece]) -> Flow<()> {
        let Draft { parts, values } = self.draft(site, pieces)?;
        let (message, now, zero) = (self.message(parts), self.ir.tick(), Operand::size(0));
        let count = self.ir.variable(Type::U64, 1, now);
        self.ir.set(count, zero, zero);
        self.send(message, &values, Sink::Count(count))?;
        let words = self.ir.get(count, zero);
        self.put(message, &values, Some(words))
    }

    fn fault<T>(&mut self, message: u32, values: Vec<Operand>) -> Flow<T> {
        self.ir.push(Stmt::Fault { message, values });
        Err(Stop::Diverged)
    }

    fn put(&mut self, message: u32, values: &[Place], printed: Option<Operand>) -> Flow<()> {
        let has_room = self.ir.op(Type::Bool, Op::Open { message, printed });
        self.when(has_room, |this| this.send(message, values, Sink::Put).map(drop))
    }

    pub(super) fn message(&mut self, parts: Vec<Part>) -> u32 {
        let (origin, strings, known) = (self.origin(), Vec::new(), Vec::new());
        self.messages.push(Message { origin, parts, strings, known });
        self.messages.len() as u32 - 1
    }

    fn draft(&mut self, site: Site, pieces: &'static [Piece]) -> Flow<Draft> {
        let mut draft = Draft::default();
        for piece in pieces {
            match piece {
                Piece::Text(text) => draft.parts.push(Part::Text((*text).to_owned())),
                Piece::Argument(local, value) => {
                    let place = self.place(value)?;
                    self.frame().locals.insert(*local, place);
                }
                Piece::Value(site, values) => {
                    let Fact::Show(Some(show)) = self.fact(*site)? else {
                        draft.parts.push(Part::Value(|_| None));
                        continue;
                    };
                    draft.parts.push(Part::Value(show));
                    for value in *values {
                        draft.values.push(self.place(value)?);
                    }
                }
            }
        }
        self.frame().site = site;
        Ok(draft)
    }

    fn send(&mut self, message: u32, values: &[Place], sink: Sink) -> Flow<Sink> {
        let mut to = Sender { sink, strings: Vec::new() };
        values.iter().try_for_each(|place| self.send_place(place.clone(), &mut to))?;
        self.messages[message as usize].strings = to.strings;
        Ok(to.sink)
    }

    fn send_word(&mut self, word: Operand, to: &mut Sender) -> Flow<()> {
        match &mut to.sink {
            Sink::Short(words) => {
                words.take_if(|words| {
                    words.push(word);
                    let sent = words.iter().filter(|word| word.temp().is_some()).count();
                    sent >= Record::Short.words() || words.len() > MAX_SHORT_WORDS
                });
            }
            Sink::Count(count) => {
                let before = self.ir.get(*count, Operand::size(0));
                let after = self.ir.by(BinaryOp::Add, before, 1);
                self.ir.set(*count, Operand::size(0), after);
            }
            Sink::Put => self.ir.push(Stmt::Put { value: word }),
        }
        self.spend(1)
    }

    fn send_place(&mut self, place: Place, to: &mut Sender) -> Flow<()> {
        if matches!(to.sink, Sink::Short(None)) {
            return Ok(());
        }
        let place = self.innermost(place)?;
        if self.is_sequence(&place) {
            return self.send_elements(&place, to);
        }
        if let Some((_, count)) = self.fields_of(&place) {
            return (0..count).try_for_each(|number| {
                self.field(&place, &number.to_string()).and_then(|field| self.send_place(field, to))
            });
        }
        match self.load(&place)? {
            Value::Scalar(word) => self.send_word(word, to),
            choice => self.send_choice(&Place::Value(choice), to),
        }
    }

    fn send_elements(&mut self, place: &Place, to: &mut Sender) -> Flow<()> {
        let len = self.len(place)?;
        self.send_word(len, to)?;
        let few = len.known().map(|len| len as usize).filter(|&len| len <= MAX_UNROLLED);
        if let (None, Sink::Short(words)) = (few, &mut to.sink) {
            *words = None;
            return Ok(());
        }
        let each = |this: &mut Self, index| {
            this.element(place, index).and_then(|element| this.send_place(element, to))
        };
        match few {
            Some(len) => self.repeat(len, true, each),
            None => self.count_up_to(len, each),
        }
    }

    /// Sends an enum as its variant's number and fields, or a string as its number among the
    /// message's strings.
    fn send_choice(&mut self, place: &Place, to: &mut Sender) -> Flow<()> {
        let (tag, mut heads) = (self.tag(place)?, self.heads_of(place));
        heads.retain(|head| tag.known().is_none() || head.tag() == tag);
        let mut number = Operand::size(0);
        for &head in &heads {
            let own = match self.head(head) {
                Head::Variant(_, variant) => variant,
                Head::Text(string) => {
                    to.strings.push(kept(&string));
                    to.strings.len() - 1
                }
                _ => return Err(self.defect("a function is shown")),
            };
            let is_this = self.is_case(tag, head, &heads);
            number = self.ir.select(is_this, Operand::size(own), number);
        }
        self.send_word(number, to)?;
        for &head in &heads {
            if !matches!(self.head(head), Head::Variant(adt, at) if !adt.variants[at].fields.is_empty())
            {
                continue;
            }
            if let (2.., Sink::Short(words)) = (heads.len(), &mut to.sink) {
                *words = None;
                break;
            }
            let is_this = self.is_case(tag, head, &heads);
            unless_diverged(self.when(is_this, |this| {
                this.payload(place, head).and_then(|fields| this.send_place(fields, to))
            }))?;
        }
        Ok(())
    }

    fn is_case(&mut self, tag: Operand, head: HeadId, among: &[HeadId]) -> Operand {
        if among.len() == 1 {
            Operand::flag(true)
        } else {
            self.ir.binary(BinaryOp::Eq, tag, head.tag())
        }
    }
}
