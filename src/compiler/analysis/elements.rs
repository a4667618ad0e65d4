//! Which scalars of its own elements a kernel reads and writes. The launch's loop then does those
//! loads and stores itself, several elements at a time, and does not load what is only written.

use crate::compiler::{
    Program,
    dense::DenseMap,
    ir::{Label, Op, Operand, Space, Stmt, walk},
    types::{Parameter, Type},
};

/// An element with more scalars in use stays in memory.
const MAX_FIELDS: usize = 32;

/// One scalar of an element.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub offset: usize,
    pub ty: Type,
    /// Its old value is read, or may be left as it is.
    pub is_loaded: bool,
    pub is_stored: bool,
}

/// The parameter, offset and type that a statement accesses, and whether it writes.
fn access(stmt: &Stmt) -> Option<(u16, Operand, Type, bool)> {
    match stmt {
        Stmt::Let(_, ty, Op::Load(Space::Parameter(number)), operands) => {
            Some((*number, operands[0], *ty, false))
        }
        Stmt::Store(Space::Parameter(number), at, value) => Some((*number, *at, value.ty(), true)),
        _ => None,
    }
}

pub(super) fn fields(program: &Program) -> DenseMap<u16, Vec<Field>> {
    let mut all: DenseMap<u16, Vec<Field>> = DenseMap::default();
    for (number, param) in (0..).zip(&program.params) {
        *all.entry(number) = matches!(param.0, Parameter::Element(..)).then(Vec::new);
    }
    walk(&program.body, &mut |stmt| {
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
    for number in 0..program.params.len() as u16 {
        let Some(fields) = all.get_mut(number) else { continue };
        let mut flow = Assignment { number, fields, exits: DenseMap::default() };
        let at_end = flow.through(&program.body, 0);
        for (position, field) in fields.iter_mut().enumerate() {
            field.is_loaded |= field.is_stored && at_end & (1 << position) == 0;
        }
    }
    all
}

/// Follows which fields of one element are surely written, as a bit for each.
struct Assignment<'a> {
    number: u16,
    fields: &'a mut [Field],
    exits: DenseMap<Label, u64>,
}

impl Assignment<'_> {
    /// Where control does not get, everything counts as written.
    const UNREACHED: u64 = u64::MAX;

    fn through(&mut self, body: &[Stmt], mut written: u64) -> u64 {
        for stmt in body {
            match stmt {
                Stmt::If(_, inner) => written &= self.through(inner, written),
                Stmt::Block(label, inner) => {
                    written = self.through(inner, written)
                        & self.exits.remove(*label).unwrap_or(Self::UNREACHED)
                }
                Stmt::Loop(_, inner) => {
                    self.through(inner, written);
                    written = Self::UNREACHED;
                }
                Stmt::Exit(label) => {
                    *self.exits.entry(*label).get_or_insert(Self::UNREACHED) &= written;
                    written = Self::UNREACHED;
                }
                Stmt::Fault(..) => written = Self::UNREACHED,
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
