//! Saves and restores the memory that a launch may write, so that the kernel of every stage starts
//! from the same contents.

use crate::{
    checker::{Launch, memory::Memory},
    compiler::{Program, abi::header, ir::Space},
};

/// The bytes of each region that is written, with the gaps between its rows.
pub(super) struct Regions(Vec<(u16, *mut [u8])>);

/// A copy of one parameter's region.
#[derive(Clone)]
pub(super) struct Saved {
    pub param: u16,
    pub bytes: Vec<u8>,
}

impl Regions {
    /// # Safety
    /// As [`Audit::run`](super::Audit::run), for as long as the result lives.
    pub unsafe fn new(program: &Program, words: &[u64], bases: &[*mut u8]) -> Self {
        let launch = Launch::new(program, words, [1; 3]);
        // SAFETY: the caller's promise is passed on.
        let mut memory = unsafe { Memory::new(launch, bases, &[]) };
        memory.widen_elements(header::read_axes(words));
        let written = program.signature.regions().filter(|(_, param)| param.kind.is_writable());
        Self(
            written
                .map(|(param, _)| (param, memory.area(Space::Parameter(param)).bytes()))
                .collect(),
        )
    }

    pub fn save(&self) -> Vec<Saved> {
        let save = |&(param, bytes): &(u16, *mut [u8])| {
            // SAFETY: `new`'s caller lends the allocation, and the reference ends with the copy.
            Saved { param, bytes: unsafe { (*bytes).to_vec() } }
        };
        self.0.iter().map(save).collect()
    }

    pub fn restore(&mut self, saved: &[Saved]) {
        for (&(_, bytes), saved) in self.0.iter().zip(saved) {
            // SAFETY: as in `save`, and the allocation is lent for writing.
            unsafe { (*bytes).copy_from_slice(&saved.bytes) };
        }
    }
}
