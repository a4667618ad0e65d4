//! What a kernel prints or reports. A message stays on the host, and only the *words* of its values
//! come back from a device. See `front/twin/receive.rs` for those.

use super::{
    description::Received,
    ir::Origin,
    types::{Scalar, Type},
};

/// Takes one value's words, and formats it. `None` if they have run out.
pub type Show = fn(&mut Received) -> Option<String>;

/// What stands for a value that the host does not have.
const UNKNOWN: &str = "..";

/// A text with holes for values.
#[derive(Clone, Debug)]
pub struct Message {
    pub origin: Origin,
    pub parts: Vec<Part>,
    /// The strings among its values. The word of one is its position here.
    pub strings: Vec<&'static str>,
    /// The first words. A device sends only those that are `None` here, and any that follow.
    pub known: Vec<Option<u64>>,
}

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    /// An integer in one of the compiler's own messages.
    Number(Type),
    Value(Show),
}

impl Message {
    /// The text, with the words that a device has sent. It may call a user's `Display` or `Debug`.
    pub fn show(&self, sent: &[u64]) -> String {
        let mut sent = sent.iter().copied();
        let first = Vec::from_iter(self.known.iter().map_while(|own| own.or_else(|| sent.next())));
        let mut words = first.into_iter().chain(sent);
        let mut received = Received::new(&mut words, &self.strings);
        let text = |part: &Part| match part {
            Part::Text(text) => Some(text.clone()),
            Part::Number(ty) => Some(Scalar::new(*ty, received.word()?).integer().to_string()),
            Part::Value(show) => show(&mut received),
        };
        self.parts.iter().map(text).map(|text| text.unwrap_or_else(|| UNKNOWN.into())).collect()
    }

    /// The text without its values.
    pub fn outline(&self) -> String {
        self.parts.iter().map(|part| if let Part::Text(text) = part { text } else { "_" }).collect()
    }
}
