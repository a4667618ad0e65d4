//! What a kernel uses, which the runtime needs to know to plan its launches.

use super::{Field, elements};
use crate::{
    abi::Record,
    dense::{DenseMap, DenseSet},
    ir::{Coordinate, Kernel, Op, Space, Stmt, walk},
    signature::Signature,
    types::Type,
};

#[derive(Debug, Default)]
pub struct Usage {
    pub statements: usize,
    /// The size of a thread's own arrays.
    pub array_bytes: usize,
    pub can_fault: bool,
    /// The kind of record that its faults and prints need, if any.
    pub record: Option<Record>,
    pub uses_index: bool,
    pub uses_f64: bool,
    pub uses_atomics64: bool,
    pub has_branch: bool,
    pub has_loop: bool,
    pub has_barrier: bool,
    /// It reads memory other than its own elements.
    pub gathers: bool,
    /// The parameters whose memory it reads, and those whose memory it writes. Images are left out.
    pub read: DenseSet<u16>,
    pub written: DenseSet<u16>,
    /// The scalars of each `&T` or `&mut T` parameter that can be kept in registers.
    pub fields: DenseMap<u16, Vec<Field>>,
}

impl Usage {
    pub fn of(kernel: &Kernel, signature: &Signature) -> Self {
        let mut usage = Self { fields: elements::fields(kernel, signature), ..Self::default() };
        let mut declared = DenseSet::default();
        walk(&kernel.body, &mut |stmt| {
            usage.statements += 1;
            usage.has_barrier |= stmt.is_barrier();
            usage.uses_f64 |= stmt.results().iter().any(|result| result.ty == Type::F64);
            stmt.each_operand(&mut |operand| usage.uses_f64 |= operand.ty() == Type::F64);
            usage.note_access(stmt);
            match stmt {
                Stmt::Fault { .. } => {
                    usage.can_fault = true;
                    usage.record = usage.record.max(Some(Record::Short));
                }
                Stmt::If { .. } => usage.has_branch = true,
                Stmt::Loop(_) => usage.has_loop = true,
                Stmt::Declare { var } if declared.insert(*var) => {
                    let array = kernel.variable(*var);
                    let bytes = array.len.saturating_mul(array.ty.bytes());
                    usage.array_bytes = usage.array_bytes.saturating_add(bytes);
                }
                Stmt::WritePixel { .. } => usage.gathers = true,
                Stmt::Let { result, op } => match op {
                    Op::Coordinate { which: Coordinate::Index, .. } => usage.uses_index = true,
                    Op::Open { printed, .. } => {
                        let own =
                            if printed.is_some() { Record::WithJournal } else { Record::Long };
                        usage.record = usage.record.max(Some(own));
                    }
                    Op::ReadPixel { .. } => usage.gathers = true,
                    Op::Atomic { .. } => usage.uses_atomics64 |= result.ty.bytes() == 8,
                    Op::Load { access } => {
                        usage.gathers |= !matches!(access.space, Space::Parameter(number) if usage.fields.contains_key(number));
                    }
                    _ => {}
                },
                _ => {}
            }
        });
        usage
    }

    pub fn accesses(&self, param: u16) -> bool {
        self.read.contains(param) || self.written.contains(param)
    }

    fn note_access(&mut self, stmt: &Stmt) {
        let (access, reads, writes) = match stmt {
            Stmt::Let { op: Op::Load { access }, .. } => (access, true, false),
            Stmt::Let { op: Op::Atomic { access, .. }, .. } => (access, true, true),
            Stmt::Store { access, .. } => (access, false, true),
            _ => return,
        };
        let Space::Parameter(number) = access.space else { return };
        if reads {
            self.read.insert(number);
        }
        if writes {
            self.written.insert(number);
        }
    }
}
