//! Operations as inline PTX, in either language. Those of a warp use the variable `lanes`, which
//! has a bit for each lane that exists.

use super::dialect::Helpers;
use crate::{
    image::Format,
    ir::{FenceScope, Vote},
    types::Type,
};

pub(super) const WARP_BARRIER: &str =
    r#"asm volatile("bar.warp.sync %0;" :: "r"(lanes) : "memory");"#;

/// Declares `lanes` for the thread with this rank in a block of so many.
pub(super) fn lanes(thread: &str, threads: &str) -> String {
    format!(
        "const u32 lanes = ({threads}) % 32u == 0u ? ~0u : ~0u >> (32u - min(32u, ({threads}) - (({thread}) & ~31u)));"
    )
}

pub(super) fn fence(scope: FenceScope) -> &'static str {
    match scope {
        FenceScope::Block => r#"asm volatile("membar.cta;" ::: "memory");"#,
        FenceScope::Device => r#"asm volatile("membar.gl;" ::: "memory");"#,
    }
}

pub(super) fn opaque(helpers: &mut Helpers, value: &str) -> String {
    let body = r#"u32 same; asm("mov.b32 %0, %1;" : "=r"(same) : "r"(value)); return same;"#;
    helpers.call(Type::U32, "opaque", "u32 value", body, value)
}

pub(super) fn shuffle(helpers: &mut Helpers, value: &str, lane: &str) -> String {
    let body = r#"asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(value) : "r"(lane), "r"(lanes)); return value;"#;
    let args = format!("{value}, {lane}, lanes");
    helpers.call(Type::U32, "warp_shuffle", "u32 value, u32 lane, u32 lanes", body, &args)
}

pub(super) fn vote(helpers: &mut Helpers, vote: Vote, value: &str) -> String {
    let body = r#"u32 ballot; asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }" : "=r"(ballot) : "r"(holds), "r"(lanes)); return ballot;"#;
    let mut ballot = |holds: &str| {
        helpers.call(
            Type::U32,
            "warp_ballot",
            "u32 holds, u32 lanes",
            body,
            &format!("{holds}, lanes"),
        )
    };
    match vote {
        Vote::Any => ballot(value) + " != 0u",
        Vote::All => ballot(&format!("!{value}")) + " == 0u",
        Vote::Ballot => ballot(value),
        Vote::SameByte => same_byte(helpers, value),
    }
}

/// A vote for each bit. The same votes in C compile to twice the instructions, and with a
/// predicated `not` in place of `selp`, the assembler can run out of predicates.
fn same_byte(helpers: &mut Helpers, value: &str) -> String {
    let vote = |bit| {
        format!(
            "and.b32 m, %1, {}; setp.ne.u32 p, m, 0; vote.sync.ballot.b32 m, p, %2; selp.b32 n, 0, -1, p; lop3.b32 %0, %0, m, n, 0x60; ",
            1 << bit
        )
    };
    let votes: String = (0..8).map(vote).collect();
    let body = format!(
        r#"u32 same; asm volatile("{{ .reg .pred p; .reg .b32 m, n; mov.b32 %0, -1; {votes}}}" : "=r"(same) : "r"(value), "r"(lanes)); return same;"#
    );
    helpers.call(
        Type::U32,
        "warp_same_byte",
        "u32 value, u32 lanes",
        &body,
        &format!("{value}, lanes"),
    )
}

/// The operands from `%first` on, for coordinates of this rank. A vector cannot have three.
fn coordinates(first: usize, rank: usize) -> String {
    let axes = [0, 1, 2, 2].map(|axis| format!("%{}", first + axis));
    axes[..if rank == 3 { 4 } else { rank }].join(", ")
}

/// `spell` for each axis, the fastest first.
fn each_axis(rank: usize, spell: &dyn Fn(&str) -> String) -> String {
    ["x", "y", "z"].map(spell)[..rank].join(", ")
}

/// The compiler merges the fetches of one pixel's channels, since they differ in nothing.
pub(super) fn texture(
    helpers: &mut Helpers,
    texture: &str,
    ty: Type,
    channel: u8,
    at: &[String],
) -> String {
    let rank = at.len();
    let (fetched, register) = match ty {
        Type::F32 => ("f32", 'f'),
        Type::I32 => ("s32", 'r'),
        _ => ("u32", 'r'),
    };
    let params =
        format!("u64 texture, u32 channel, {}", each_axis(rank, &|axis| format!("f32 {axis}")));
    let body = format!(
        "{ty} c[4];\n  \
         asm(\"tex.{rank}d.v4.{fetched}.f32 {{%0, %1, %2, %3}}, [%4, {{{}}}];\" : {} : \"l\"(texture), {});\n  \
         return c[channel];",
        coordinates(5, rank),
        [0, 1, 2, 3].map(|channel| format!("\"={register}\"(c[{channel}])")).join(", "),
        each_axis(rank, &|axis| format!("\"f\"({axis})")),
    );
    let args = format!("{texture}, {channel}u, {}", at.join(", "));
    helpers.call(ty, &format!("texture_{rank}d_{ty}"), &params, &body, &args)
}

pub(super) fn surface(
    helpers: &mut Helpers,
    surface: &str,
    format: Format,
    at: &[String],
    channels: &[String],
) -> String {
    let (rank, count, stored) = (at.len(), format.channels, format.channel.stored());
    let each_channel =
        |spell: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(spell)).join(", ");
    let register = match stored {
        Type::F32 => "\"r\"(AS_u32",
        _ if stored.bits() == 32 => "\"r\"((u32)",
        _ => "\"h\"((u16)",
    };
    let params = format!(
        "u64 surface, {}, {}",
        each_axis(rank, &|axis| format!("u32 {axis}")),
        each_channel(&|channel| format!("{stored} c{channel}")),
    );
    let body = format!(
        "x *= {}u;\n  \
         asm volatile(\"sust.b.{rank}d{}.b{}.zero [%0, {{{}}}], {{{}}};\" :: \"l\"(surface), {}, {});\n  \
         return 0u;",
        format.bytes(),
        if count == 1 { String::new() } else { format!(".v{count}") },
        stored.bits(),
        coordinates(1, rank),
        each_channel(&|channel| format!("%{}", 1 + rank + channel)),
        each_axis(rank, &|axis| format!("\"r\"({axis})")),
        each_channel(&|channel| format!("{register}(c{channel}))")),
    );
    let args = format!("{surface}, {}, {}", at.join(", "), channels.join(", "));
    helpers.call(Type::U32, &format!("surface_{rank}d_{stored}x{count}"), &params, &body, &args)
}
