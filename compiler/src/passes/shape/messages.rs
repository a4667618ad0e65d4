//! Gives a print or a long fault its place in the launch's [`Record`], and stores its words there.
//!
//! ```text
//!                               %5 = atomic.add journal[0], 3
//! %2 = open #4 printing 2       if %5 + 3 <= the journal's words {
//! if %2 { put %0; put %1 }  =>    store journal[%5], header; store journal[%5 + 1], %0; ..
//!                               }
//! ```

use super::fault_record::{bits, claim};
use crate::{
    abi::{Record, journal},
    ir::{
        Access, AtomicOp, BinaryOp, Build, Builder, Hook, Kernel, Local, Op, Operand, Rewriter,
        Sharing, Space, Stmt,
    },
    types::Type,
};

/// The journal counts in 32 bits the words that threads have asked for, and that must not wrap even
/// if all threads of a GPU add to it at once. So an entry of more words than this is *large*, and
/// only [`MOST_LARGE`] threads may ask for one.
const LARGE_WORDS: usize = 1 << 12;
const MOST_LARGE: usize = journal::WORDS / LARGE_WORDS;

pub fn messages(kernel: &Kernel) -> Option<Kernel> {
    kernel.contains(&|stmt| matches!(stmt, Stmt::Let { op: Op::Open { .. }, .. })).then(|| {
        let mut ir = Builder::default();
        ir.workspace(kernel.workspace_bytes);
        let [next, end] = [0; 2].map(|word| ir.scalar(Operand::size(word)));
        Rewriter::new(kernel, &mut ir).copy(&mut Room { next, end }, &kernel.body);
        ir.finish(Vec::new())
    })
}

/// The words of the record that a thread has for its open message.
struct Room {
    next: Local,
    end: Local,
}

fn word(ir: &mut Builder, number: Operand, sharing: Sharing) -> Access {
    Access::new(Space::Journal, ir.by(BinaryOp::Mul, number, 8), sharing)
}

/// Adds to a counter of the journal, and gives what it was.
fn add(ir: &mut Builder, counter: usize, amount: Operand) -> Operand {
    let access = word(ir, Operand::size(counter), Sharing::Racy);
    let value = ir.cast(amount, Type::U32);
    let before = ir.op(Type::U32, Op::Atomic { op: AtomicOp::Add, access, expected: None, value });
    ir.cast(before, Type::U64)
}

impl Room {
    fn open_fault(&self, ir: &mut Builder, message: u32) -> Operand {
        let has_room = ir.scalar(Operand::flag(false));
        claim(ir, Operand::integer(Type::U32, (message + 1).into()), &mut |ir| {
            ir.set(self.next, Operand::size(1));
            ir.set(self.end, Operand::size(Record::Long.words()));
            ir.set(has_room, Operand::flag(true));
        });
        ir.read(has_room)
    }

    fn open_print(&self, ir: &mut Builder, message: u32, words: Operand) -> Operand {
        let done = ir.open_block();
        let require = |ir: &mut Builder, op, value, bound| {
            let holds = ir.by(op, value, bound);
            let fails = ir.not(holds);
            ir.when(fails, &mut |ir| ir.jump(done, vec![Operand::flag(false)]));
        };
        let asked = word(ir, Operand::size(journal::ASKED), Sharing::Volatile);
        let asked = ir.load(Type::U32, asked);
        require(ir, BinaryOp::Le, asked, journal::WORDS);
        let is_large = ir.by(BinaryOp::Le, words, LARGE_WORDS);
        let is_large = ir.not(is_large);
        ir.when(is_large, &mut |ir| {
            let earlier = add(ir, journal::LARGE, Operand::size(1));
            require(ir, BinaryOp::Lt, earlier, MOST_LARGE);
        });
        let fits = ir.by(BinaryOp::Le, words, journal::WORDS);
        let words = ir.select(fits, words, Operand::size(journal::WORDS));
        let with_header = ir.by(BinaryOp::Add, words, 1);
        let start = add(ir, journal::ASKED, with_header);
        require(ir, BinaryOp::Lt, start, journal::WORDS);

        // Write the header even if the entry does not fit, since that is how the host finds out.
        let first = ir.by(BinaryOp::Add, start, journal::FIRST);
        let header = ir.by(BinaryOp::Shl, words, 32);
        let header = ir.by(BinaryOp::Or, header, message as usize);
        let access = word(ir, first, Sharing::Racy);
        ir.push(Stmt::Store { access, value: header });
        let (next, end) =
            (ir.by(BinaryOp::Add, first, 1), ir.binary(BinaryOp::Add, first, with_header));
        ir.set(self.next, next);
        ir.set(self.end, end);
        let has_room = ir.by(BinaryOp::Le, end, Record::WithJournal.words());
        ir.jump(done, vec![has_room]);
        ir.close_block(&[Type::Bool])[0]
    }

    fn put(&self, ir: &mut Builder, value: Operand) {
        let (next, end) = (ir.read(self.next), ir.read(self.end));
        let has_room = ir.binary(BinaryOp::Lt, next, end);
        ir.when(has_room, &mut |ir| {
            let (access, value) = (word(ir, next, Sharing::Racy), bits(ir, value));
            ir.push(Stmt::Store { access, value });
        });
        let after = ir.by(BinaryOp::Add, next, 1);
        ir.set(self.next, after);
    }
}

impl<'a> Hook<'a> for Room {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        match stmts[0] {
            Stmt::Let { result, op: Op::Open { message, printed } } => {
                let has_room = match printed.map(|words| to.get(words)) {
                    Some(words) => self.open_print(to, message, words),
                    None => self.open_fault(to, message),
                };
                to.bind(result, has_room);
            }
            Stmt::Put { value } => {
                let value = to.get(value);
                self.put(to, value);
            }
            _ => return 0,
        }
        1
    }
}
