//! From operations on registers to machine code.
//!
//! ```text
//! Assembly -> Function -> dead_code -> sink -> fold_loads -> allocate -> layout -> rotate -> x86 or neon
//! ```
//!
//! Only the last step knows an instruction set. It states what it has, and `emulate` makes the rest.

mod allocate;
mod assembly;
mod dead_code;
mod emulate;
mod fold_loads;
mod function;
mod layout;
mod liveness;
mod moves;
mod op;
mod rotate;
mod sink;
mod step;

cfg_select! {
    all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos", windows)) => {
        mod neon;
        use neon as native;
    }
    _ => {
        mod x86;
        use x86 as native;
    }
}

pub use assembly::Assembly;
pub use function::{Address, Class, Label, Value};
pub use native::InstructionSet;
pub use op::{Condition, Op, Rounding};

/// The part of a vector within which every instruction set shuffles cheaply.
pub const BLOCK_BYTES: usize = 16;

/// What code is generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    pub set: InstructionSet,
    /// This is for scalar code. Floats are still kept in vector registers, of which only the first
    /// lane counts.
    pub is_scalar: bool,
}

impl Machine {
    pub fn vectors(set: InstructionSet) -> Self {
        Self { set, is_scalar: false }
    }

    pub fn scalar(set: InstructionSet) -> Self {
        Self { set: set.narrowest(), is_scalar: true }
    }

    pub fn vector_bytes(self) -> usize {
        if self.is_scalar { BLOCK_BYTES } else { self.set.vector_bytes() }
    }

    /// How many 32-bit values a vector holds.
    pub fn lanes(self) -> usize {
        if self.is_scalar { 1 } else { self.vector_bytes() / 4 }
    }

    pub fn vector_registers(self) -> usize {
        self.registers(Class::Vector).len()
    }
}

/// A function that takes the address of its frame, which is aligned to 64.
pub struct MachineCode {
    /// The code, with its entry point first. It can run at any address that is aligned to 64.
    pub bytes: Vec<u8>,
    /// How many of the bytes are instructions. The pool of constants follows them.
    pub instruction_bytes: usize,
    /// How many bytes below the frame's address it uses for spilled values. It is a multiple of 64.
    pub spill_bytes: usize,
}

impl Assembly {
    pub fn assemble(self) -> MachineCode {
        let (machine, mut function) = (self.machine, self.finish());
        dead_code::dead_code(&mut function);
        sink::sink(&mut function);
        fold_loads::fold_loads(&mut function, machine);
        let mut program =
            layout::layout(&function, allocate::allocate(&function, machine), machine);
        rotate::rotate(&mut program);
        let (mut bytes, spill_bytes) = (native::assemble(&program, machine), program.spill_bytes);
        let instruction_bytes = bytes.len();
        bytes.resize(step::pool_start(instruction_bytes), 0);
        bytes.extend(function.pool);
        MachineCode { bytes, instruction_bytes, spill_bytes }
    }
}
