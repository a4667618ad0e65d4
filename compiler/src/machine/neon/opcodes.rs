//! Instructions by their names in Arm's manual, with zeros in the fields of their operands. Each is
//! the signed form for 32 bits, or for four lanes of 32 bits. The flags below give the others.

/// Makes an instruction on integer registers one for 64 bits.
pub(super) const WIDE: u32 = 1 << 31;
/// Does the same for lanes and floats. `sbfm` and `ubfm` need both flags.
pub(super) const WIDE_LANES: u32 = 1 << 22;
/// Makes an instruction on vectors one for numbers without signs.
pub(super) const UNSIGNED: u32 = 1 << 29;
/// Makes one that widens or narrows take the upper half of its narrow vector.
pub(super) const UPPER: u32 = 1 << 30;

// On integer registers.
pub(super) const ADD: u32 = 0x0b00_0000;
pub(super) const SUB: u32 = 0x4b00_0000;
pub(super) const SUBS: u32 = 0x6b00_0000;
pub(super) const AND: u32 = 0x0a00_0000;
pub(super) const ORR: u32 = 0x2a00_0000;
pub(super) const EOR: u32 = 0x4a00_0000;
/// XOR these into one of the above, to make its last operand a number or a bitmask, or to swap
/// adding and subtracting.
pub(super) const WITH_NUMBER: u32 = 0x1a00_0000;
pub(super) const WITH_BITMASK: u32 = 0x1800_0000;
pub(super) const NEGATED: u32 = ADD ^ SUB;
pub(super) const ADD_SXTW: u32 = 0x8b20_c000;
pub(super) const MUL: u32 = 0x1b00_7c00;
pub(super) const SMULL: u32 = 0x9b20_7c00;
pub(super) const UMULL: u32 = 0x9ba0_7c00;
pub(super) const SMULH: u32 = 0x9b40_7c00;
pub(super) const UMULH: u32 = 0x9bc0_7c00;
pub(super) const UDIV: u32 = 0x1ac0_0800;
pub(super) const LSLV: u32 = 0x1ac0_2000;
pub(super) const LSRV: u32 = 0x1ac0_2400;
pub(super) const ASRV: u32 = 0x1ac0_2800;
pub(super) const RBIT: u32 = 0x5ac0_0000;
pub(super) const CLZ: u32 = 0x5ac0_1000;
pub(super) const SBFM: u32 = 0x1300_0000;
pub(super) const UBFM: u32 = 0x5300_0000;
pub(super) const EXTR: u32 = 0x1380_0000;
pub(super) const CSEL: u32 = 0x1a80_0000;
pub(super) const CSINC: u32 = 0x1a80_0400;
pub(super) const MOVN: u32 = 0x1280_0000;
pub(super) const MOVZ: u32 = 0x5280_0000;
pub(super) const MOVK: u32 = 0x7280_0000;

// Control.
pub(super) const ADR: u32 = 0x1000_0000;
pub(super) const B: u32 = 0x1400_0000;
pub(super) const B_COND: u32 = 0x5400_0000;
pub(super) const CBZ: u32 = 0x3400_0000;
pub(super) const CBNZ: u32 = 0x3500_0000;
pub(super) const BR: u32 = 0xd61f_0000;
pub(super) const BLR: u32 = 0xd63f_0000;
pub(super) const NOP: u32 = 0xd503_201f;
pub(super) const RET: u32 = 0xd65f_03c0;
/// `stp` and `ldp` of 64-bit registers, which move the stack pointer by 16.
pub(super) const PUSH: u32 = 0xa9bf_03e0;
pub(super) const POP: u32 = 0xa8c1_03e0;
pub(super) const PUSH_FLOATS: u32 = 0x6dbf_03e0;
pub(super) const POP_FLOATS: u32 = 0x6cc1_03e0;

// On memory. These are for a byte, and an offset of 9 bits.
pub(super) const STUR: u32 = 0x3800_0000;
pub(super) const LDUR: u32 = 0x3840_0000;
pub(super) const LDURS: u32 = 0x3880_0000;
pub(super) const STUR_VECTOR: u32 = 0x3c00_0000;
pub(super) const LDUR_VECTOR: u32 = 0x3c40_0000;
/// The prefetch. It is a signed load's opcode, used with a size of 8 bytes.
pub(super) const PRFUM: u32 = LDURS;
/// Flags for a load or store of a whole vector, with an offset of 12 bits, or with an index.
pub(super) const WHOLE_VECTOR: u32 = 0x0080_0000;
pub(super) const SCALED_OFFSET: u32 = 0x0100_0000;
pub(super) const INDEXED: u32 = 0x0020_6800;
pub(super) const SCALED_INDEX: u32 = 0x0000_1000;

// On memory whose address is one register.
pub(super) const LD1R: u32 = 0x4d40_c800;
pub(super) const LD1: u32 = 0x0d40_8000;
pub(super) const LDXR: u32 = 0x885f_7c00;
pub(super) const STXR: u32 = 0x8800_7c00;
pub(super) const LDADD: u32 = 0xb820_0000;
pub(super) const SWP: u32 = 0xb820_8000;
pub(super) const CAS: u32 = 0x88a0_7c00;
pub(super) const DMB_ISH: u32 = 0xd503_3bbf;

/// On the first lane alone.
pub(super) mod first {
    pub const FADD: u32 = 0x1e20_2800;
    pub const FSUB: u32 = 0x1e20_3800;
    pub const FMUL: u32 = 0x1e20_0800;
    pub const FDIV: u32 = 0x1e20_1800;
    pub const FSQRT: u32 = 0x1e21_c000;
    pub const FMADD: u32 = 0x1f00_0000;
    /// From and to a 64-bit integer register.
    pub const SCVTF: u32 = 0x9e22_0000;
    pub const FCVTZS: u32 = 0x9e38_0000;
    pub const FMOV_TO_INTEGER: u32 = 0x1e26_0000;
    pub const FMOV_FROM_INTEGER: u32 = 0x1e27_0000;
}

/// On all lanes.
pub(super) mod lanes {
    pub const ADD: u32 = 0x4ea0_8400;
    pub const SUB: u32 = 0x6ea0_8400;
    pub const MUL: u32 = 0x4ea0_9c00;
    pub const NEG: u32 = 0x6ea0_b800;
    pub const CLZ: u32 = 0x6ea0_4800;
    pub const SMIN: u32 = 0x4ea0_6c00;
    pub const SMAX: u32 = 0x4ea0_6400;
    pub const SSHL: u32 = 0x4ea0_4400;
    pub const CMEQ: u32 = 0x6ea0_8c00;
    pub const CMGT: u32 = 0x4ea0_3400;
    pub const UMAXP: u32 = 0x6ea0_a400;
    pub const SMULL: u32 = 0x0ea0_c000;
    pub const UZP1: u32 = 0x4e80_1800;
    pub const UZP2: u32 = 0x4e80_5800;
    pub const ZIP1: u32 = 0x4e80_3800;
    pub const ZIP2: u32 = 0x4e80_7800;

    pub const FADD: u32 = 0x4e20_d400;
    pub const FSUB: u32 = 0x4ea0_d400;
    pub const FMUL: u32 = 0x6e20_dc00;
    pub const FDIV: u32 = 0x6e20_fc00;
    pub const FMLA: u32 = 0x4e20_cc00;
    pub const FSQRT: u32 = 0x6ea1_f800;
    pub const FCMEQ: u32 = 0x4e20_e400;
    pub const FCMGE: u32 = 0x6e20_e400;
    pub const FCMGT: u32 = 0x6ea0_e400;
    pub const FRINTN: u32 = 0x4e21_8800;
    pub const FRINTM: u32 = 0x4e21_9800;
    pub const FRINTP: u32 = 0x4ea1_8800;
    pub const FRINTZ: u32 = 0x4ea1_9800;
    pub const SCVTF: u32 = 0x4e21_d800;
    pub const FCVTZS: u32 = 0x4ea1_b800;
    /// From and to half floats.
    pub const FCVTL: u32 = 0x0e21_7800;
    pub const FCVTN: u32 = 0x0e21_6800;

    // On bytes.
    pub const AND: u32 = 0x4e20_1c00;
    pub const BIC: u32 = 0x4e60_1c00;
    pub const ORR: u32 = 0x4ea0_1c00;
    pub const EOR: u32 = 0x6e20_1c00;
    pub const BSL: u32 = 0x6e60_1c00;
    pub const BIT: u32 = 0x6ea0_1c00;
    pub const BIF: u32 = 0x6ee0_1c00;
    pub const NOT: u32 = 0x6e20_5800;
    pub const CNT: u32 = 0x4e20_5800;
    pub const ADDV: u32 = 0x4e31_b800;
    pub const TBL: u32 = 0x4e00_0000;
    pub const MOVI: u32 = 0x6f00_e400;
    /// These two widen or narrow. Their narrow lanes are bytes, and double in size for each
    /// [`WIDE_LANES`](super::WIDE_LANES) that is added.
    pub const UADDLP: u32 = 0x6e20_2800;
    pub const XTN: u32 = 0x0e21_2800;

    // In these, one field holds both the width of the lanes and a count or the number of a lane.
    pub const SHL: u32 = 0x4f00_5400;
    pub const SLI: u32 = 0x6f00_5400;
    pub const SSHR: u32 = 0x4f00_0400;
    pub const SSHLL: u32 = 0x0f00_a400;
    pub const DUP_LANE: u32 = 0x4e00_0400;
    pub const DUP: u32 = 0x4e00_0c00;
    pub const INS: u32 = 0x4e00_1c00;
    pub const SMOV: u32 = 0x4e00_2c00;
}
