//! Which scalars of its own elements a kernel reads and writes. The launch's loop then does those
//! loads and stores itself, several elements at a time, and does not load what is only written.

use crate::{
    dense::DenseMap,
    ir::{Kernel, Label, Op, Operand, Space, Stmt, walk},
    signature::Signature,
    types::{Parameter, Type},
};

/// An element with more scalars in use stays in memory.
const MAX_FIELDS: usize = 32;

/// One scalar of an element.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub offset: usize,
    pub ty: Type,
    /// The old value must be loaded: the kernel reads it, or does not overwrite it on every path.
    pub is_loaded: bool,
    pub is_stored: bool,
}

/// The parameter, offset and type that a statement accesses, and whether it writes.
fn access(stmt: &Stmt) -> Option<(u16, Operand, Type, bool)> {
    let (access, ty, is_stored) = match stmt {
        Stmt::Let { result, op: Op::Load { access } } => (access, result.ty, false),
        Stmt::Store { access, value } => (access, value.ty(), true),
        _ => return None,
    };
    let Space::Parameter(number) = access.space else { return None };
    Some((number, access.offset, ty, is_stored))
}

pub(super) fn fields(kernel: &Kernel, signature: &Signature) -> DenseMap<u16, Vec<Field>> {
    let mut all: DenseMap<u16, Vec<Field>> = DenseMap::default();
    for (number, param) in signature.regions() {
        *all.entry(number) = matches!(param.kind, Parameter::Element(..)).then(Vec::new);
    }
    walk(&kernel.body, &mut |stmt| {
        let Some((number, at, ty, is_stored)) = access(stmt) else { return };
        let Some(fields) = all.get_mut(number) else { return };
        let offset = at.known().map(|offset| offset as usize);
        match (fields.iter().position(|field| Some(field.offset) == offset), offset) {
            (Some(known), _) => fields[known].is_stored |= is_stored,
            (None, Some(offset)) if fields.len() < MAX_FIELDS => {
                fields.push(Field { offset, ty, is_loaded: false, is_stored })
            }
            _ => drop(all.remove(number)),
        }
    });
    for (number, _) in signature.regions() {
        let Some(fields) = all.get_mut(number) else { continue };
        let (exits, at_end) = (DenseMap::default(), Assignment::UNREACHED);
        let mut flow = Assignment { number, fields, exits, at_end };
        flow.through(&kernel.body, 0);
        let at_end = flow.at_end;
        for (position, field) in fields.iter_mut().enumerate() {
            field.is_loaded |= field.is_stored && at_end & (1 << position) == 0;
        }
    }
    all
}

/// Follows the paths through a kernel, with a bit for each field of one element that is surely
/// written so far.
struct Assignment<'a> {
    number: u16,
    fields: &'a mut [Field],
    exits: DenseMap<Label, u64>,
    at_end: u64,
}

impl Assignment<'_> {
    /// In unreachable code every field counts as written, so that it cannot spoil a join.
    const UNREACHED: u64 = u64::MAX;

    fn through(&mut self, body: &[Stmt], mut written: u64) -> u64 {
        for stmt in body {
            match stmt {
                Stmt::If { body, .. } => written &= self.through(body, written),
                Stmt::Block(block) => {
                    self.through(&block.body, written);
                    written = self.exits.remove(block.label).unwrap_or(Self::UNREACHED);
                }
                // One round is enough, since a later round starts with at least as many fields
                // written.
                Stmt::Loop(own) => return self.through(&own.body, written),
                Stmt::Jump { label, .. } => {
                    *self.exits.entry(*label).get_or_insert(Self::UNREACHED) &= written;
                    return Self::UNREACHED;
                }
                Stmt::Return { .. } => {
                    self.at_end &= written;
                    return Self::UNREACHED;
                }
                Stmt::Fault { .. } => return Self::UNREACHED,
                _ => {
                    let Some((_, at, _, is_stored)) =
                        access(stmt).filter(|access| access.0 == self.number)
                    else {
                        continue;
                    };
                    for (position, field) in self
                        .fields
                        .iter_mut()
                        .enumerate()
                        .filter(|(_, field)| at == Operand::size(field.offset))
                    {
                        field.is_loaded |= !is_stored && written & (1 << position) == 0;
                        written |= u64::from(is_stored) << position;
                    }
                }
            }
        }
        written
    }
}
