//! Which row of a profile a command belongs to, and how many bytes it moves.

use crate::{
    backend::{Base, Bindings, ImageEnd, MemoryKind, StreamOp},
    compiler::{Program, abi::header, types::Parameter},
    runtime::{Action, Command, launch::KernelCache},
};
use std::any::TypeId;

/// A kernel with all its generic arguments.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub id: TypeId,
    /// As `type_name` gives it. Inline kernels of one function share theirs.
    pub path: &'static str,
    /// The members of a joined kernel, which identify it. It has the type and path of the first.
    pub members: &'static [Identity],
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.members == other.members
    }
}

/// Why two neighbouring kernels of a graph were not joined.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Remark {
    pub kernels: [Identity; 2],
    pub why: &'static str,
}

/// What a launch is for.
#[derive(Clone, Copy)]
pub(crate) enum Launched {
    Kernel(&'static KernelCache),
    /// A kernel of the runtime's own copies so many bytes.
    Copy(usize),
    Fill(usize),
}

impl Launched {
    #[inline]
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel(kernel) => kernel.program.name,
            Self::Copy(_) => "copy",
            Self::Fill(_) => "fill",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subject {
    Kernel(Identity),
    Transfer(&'static str),
}

impl Subject {
    /// `None` for a command that gives a stream no work.
    pub(super) fn of(command: &Command) -> Option<(Self, u64)> {
        let (name, bytes) = match *command.action.resolved() {
            Action::Launch(_, Launched::Kernel(kernel)) => {
                let words = command.action.words()?;
                return Some((Self::Kernel(kernel.identity), traffic(&kernel.program, words)));
            }
            Action::Launch(_, Launched::Copy(bytes)) => (copy_name(command, [false; 2]), bytes),
            Action::Launch(_, Launched::Fill(bytes)) => ("fill", bytes),
            _ => transfer(command)?,
        };
        Some((Self::Transfer(name), bytes as u64))
    }
}

fn transfer(command: &Command) -> Option<(&'static str, usize)> {
    let (mut last_name, mut all) = (None, 0);
    let is_host = |base| matches!(base, Base::Host(_));
    let add = |op| {
        let (name, bytes) = match op {
            StreamOp::Copy { to, from, size } => {
                (copy_name(command, [to.base, from.base].map(is_host)), size.bytes())
            }
            StreamOp::CopyImage(copy) => {
                let is_host = |end| matches!(end, ImageEnd::Dense(base, _) if is_host(base));
                let name = copy_name(command, [copy.to, copy.from].map(is_host));
                (name, copy.size.iter().product::<usize>() * copy.pixel_bytes)
            }
            StreamOp::Fill { size, .. } => ("fill", size.bytes()),
            StreamOp::Prefetch { bytes, .. } => ("prefetch", bytes.len()),
            _ => return Ok(()),
        };
        (last_name, all) = (Some(name), all + bytes);
        Ok(())
    };
    command.action.lower(Bindings::of(&[]), add).ok()?;
    Some((last_name?, all))
}

/// `is_users` says which of the destination and the source is memory of the user's own.
fn copy_name(command: &Command, is_users: [bool; 2]) -> &'static str {
    let is_on_host = match &command.memory[..] {
        [(to, _), (from, _)] => [to, from].map(|end| end.kind() == MemoryKind::Host),
        _ => is_users,
    };
    match is_on_host {
        [false, true] => "upload",
        [true, false] => "download",
        _ => "copy",
    }
}

/// The bytes of a launch's regions: once if the kernel reads them, and once more if it writes them.
fn traffic(program: &Program, words: &[u64]) -> u64 {
    let (usage, mut all) = (program.usage(), 0_u64);
    for (number, param) in program.signature.regions() {
        let size = param.kind.region().map_or(0, |layout| layout.size);
        let uses = |is_read, is_written| usize::from(is_read) + usize::from(is_written);
        let each = match (usage.fields.get(number), &param.kind) {
            (Some(fields), _) => {
                fields.iter().map(|own| own.ty.bytes() * uses(own.is_loaded, own.is_stored)).sum()
            }
            (_, Parameter::Image(..)) => size,
            _ => size * uses(usage.read.contains(number), usage.written.contains(number)),
        };
        let mut bytes = each as u64;
        if let Parameter::Element(..) = param.kind {
            bytes =
                bytes.saturating_mul(header::read_extent(words).iter().product::<usize>() as u64);
        }
        for axis in 0..param.slots.rank() {
            bytes = bytes.saturating_mul(words[param.slots.extent(axis)]);
        }
        all = all.saturating_add(bytes);
    }
    all
}
