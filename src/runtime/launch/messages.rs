//! Makes text and errors of what a launch has left in its record.

use crate::{
    backend::launch::Decoder,
    compiler::{Program, message::Message},
    error::{Error, Result},
    host::{fault_of, show},
};

/// The messages of a reduction's operator are numbered after the kernel's own.
pub(super) struct WithOperator(pub &'static Program, pub &'static Program);

fn printed(program: &Program, message: Option<&Message>, words: &[u64]) -> Result<String> {
    show(program, message.ok_or_else(|| program.damaged_report())?, words)
}

impl Decoder for Program {
    fn fault(&self, record: &[u64]) -> Error {
        fault_of(self, None, record)
    }

    fn printed(&self, message: u32, words: &[u64]) -> Result<String> {
        printed(self, self.message(None, message), words)
    }
}

impl Decoder for WithOperator {
    fn fault(&self, record: &[u64]) -> Error {
        fault_of(self.0, Some(self.1), record)
    }

    fn printed(&self, message: u32, words: &[u64]) -> Result<String> {
        printed(self.0, self.0.message(Some(self.1), message), words)
    }
}
