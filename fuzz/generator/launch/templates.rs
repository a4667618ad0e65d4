//! What kernels are made of.
//!
//! `@` and a letter has one value throughout a template, and `$` a new one each time:
//! `i` the coordinate, `n` the length that it will index, `e` the launch's length along its axis,
//! `j` any coordinate, `k` a small constant, `a` a small constant or argument, `s` a signed one,
//! `r` and `R` a few and more rounds, `B` a large number, `T` and `I` any and a signed integer type,
//! `w` any `usize`, `c` a condition, `S` the rest of the statement, `A` a plain read.
//! `$<`, `$>` and `$1` are `<`, `>` and `1`, but now and then off by one.

pub type Templates = &'static [&'static str];

#[rustfmt::skip]
pub const SHIFTS: Templates = &[
    "@i + $k", "@i + $a", "@i + 1", "@i + $a - $k", "@i * 2 + $k", "@i * $a", "@i / 2", "@i >> $k",
    "@i / ($a + 1)", "@i ^ 1", "@i | $k", "@i & !3", "@n - $1 - @i", "@e - @i", "@i.abs_diff($a)",
    "@i + $j % 3", "@i.div_ceil(2)", "(@i as @I + $s as @I + 3) as usize",
    "@i.wrapping_add_signed($s as isize + 3)", "@i + ($c) as usize", "@i + @B - @B",
    "@i * (@B | 1) / (@B | 1)", "(@i + @B) % (@B | 1)", "(@i << 20) >> 20", "@i as $T as usize",
    "(@i as f32 * args.scale) as usize", "@i * @n / @e", "@i / $a", "@i % $a",
];

#[rustfmt::skip]
pub const CLAMPS: Templates = &[
    "(@i + $a).min(@n - $1)", "@i.saturating_sub($a)", "@i.max(@k) - @k", "@i.min(@n - $1)",
    "(@i as @I + $s as @I).max(0).min(@n as @I - $1) as usize",
    "(@i as isize + $s as isize).clamp(0, @n.max(1) as isize - $1) as usize",
    "@i.saturating_add_signed($s as isize).min(@n.saturating_sub($1))",
    "@i.saturating_add($B).min(@n - $1)", "@i.checked_sub($a).unwrap_or(@n - $1)",
    "(@i as @T).saturating_add($a as @T) as usize", "$w.min(@n - $1)",
    "if @i + @a $< @n { @i + @a } else { @i }", "if @i $> 0 { @i - 1 } else { $k }",
    "if @i >= @n { 2 * @n - $1 - @i } else { @i }", "[@i, @n - $1][(@i >= @n) as usize]",
];

#[rustfmt::skip]
pub const WRAPS: Templates = &[
    "(@i + $a) % @n", "(@i + @n - $k) % @n", "(@i + $a) % (@n + 1 - $1)", "(@i + $a) & (@n - $1)",
    "(@i as @I + $s as @I).rem_euclid(@n as @I) as usize",
    "((@i as @I + $s as @I) % @n as @I) as usize", "if @i + $1 == @n { 0 } else { @i + 1 }",
    "if @i == 0 { @n - $1 } else { @i - 1 }", "$w % @n", "$w & 7", "$w as u8 as usize",
    "(@i as u32).wrapping_mul($B as u32) as usize % @n",
];

#[rustfmt::skip]
pub const GATHERS: Templates = &[
    "table[@i] as usize", "table[@i % table.len()] as usize % @n", "table[$k] as usize % 4 + @i",
    "(table[@i / 4] as usize).min(@n - $1)", "own.to_sum() as usize % @n", "$j", "$j * @e + @i",
    "[0, 1, 3, 2][@i % 4] + @i", "[@i, @i + 1, 0][$a]", "sum as usize % @n",
];

pub const GUARDS: Templates = &[
    "if @i $< @n {$S}",
    "if @i + @a $< @n { let @i = @i + @a; $S}",
    "if @i $> @k { let @i = @i - @k - 1; $S}",
    "if @i $> 0 && @i $< @n - 1 { let @i = @i + 1; $S let @i = @i - 2; $S}",
    "if @i == 0 || @i + $1 >= @n { sum += 1; } else { let @i = @i + $k - 1; $S}",
    "if (@i != 0) & (@i != @e - $1) { let @i = @i + $k - 1; $S}",
    "if !(@i < @a) { let @i = @i - @a; $S}",
    "if @i.wrapping_sub(@a) $< @n { let @i = @i - @a; $S}",
    "if (@i as @T) $< @n as @T {$S}",
    "let p = @i as @I + $s as @I; if p + 1 $> 0 && p $< @n as @I { let @i = p as usize; $S}",
    "if (@k..@n).contains(&@i) { let @i = @i - @k; $S}",
    "if let Some(@i) = @i.checked_sub($a) {$S}",
    "if let Some(@i) = @i.checked_add_signed($s as isize).filter(|&p| p $< @n) {$S}",
    "if let Ok(@i) = usize::try_from(@i as i64 + $s as i64) {$S}",
    "match @i { 0 => sum += 2, 1..=3 => { let @i = @i - 1; $S} _ => { let @i = @i - 3 - $1; $S} }",
    "if @i >= @n + 1 - $1 { return sum; } $S",
    "if $c { return sum; } $S",
    "if $c {$S}",
    "if $c {$S} else { let @i = @i + 1; $S}",
    "let @i = $w; if @i $< @n {$S}",
    "let is_inside = @i $< @n; let @i = @i + 1 - $1; if is_inside {$S}",
    "let mut @i = @i; if @i $< @n { @i += ($c) as usize; $S}",
    "let mut @i = @i; if $c { @i += $a; } $S",
    "assert!(@i $< @n + $k, \"{} is far from {}\", @i, @n); $S",
];

pub const LOOPS: Templates = &[
    "for d in 0..$r { let @i = @i + d; $S}",
    "for d in (0..=$r).rev() { let @i = @i + d; $S}",
    "for d in -1..=1 as @I { let p = @i as @I + d; if p < 0 || p >= @n as @I + 1 - $1 { continue; } let @i = p as usize; $S}",
    "for d in [-1, 0, 2] { let @i = @i.saturating_add_signed(d); $S}",
    "for @i in @i.saturating_sub(@r)..(@i + @r).min(@n + 1 - $1) {$S}",
    "for @i in @i..@i + $r {$S}",
    "for @i in (@i..@n + 1 - $1).step_by(@n / 2 + 1) {$S}",
    "for (d, @i) in (@i..@n).enumerate().take($r) { let @i = @i + d * (1 - $1); $S}",
    "for d in 0..$r { if @i + d >= @n { break; } let @i = @i + d + 1 - $1; $S}",
    "let mut @i = @i; for _ in 0..$r {$S @i += $a; }",
    "let mut @i = @i; for _ in 0..$r { @i = @i * $k + 1; } $S",
    "let (mut @i, mut next) = (@i, 0); for _ in 0..$r {$S (@i, next) = (next, @i + 1); }",
    "let mut @i = @i; while @i > 0 { @i /= 64; $S}",
    "let mut @i = @i; while @i $< @n {$S @i += @n / 2 + 1; }",
    "let mut @i = @i % 3; loop {$S @i += 1; if @i > $r { break; } }",
    "let mut @i = @i % 3; while @i < $r { @i += 1; } $S",
];

/// Loops whose counters are indices, and that are too long to unroll.
pub const SWEEPS: Templates = &[
    "for @i in @i / 2..@i / 2 + $R {$S}",
    "for @i in @i / 2..=@i / 2 + $R {$S}",
    "for @i in (@i..(@i + $R).min(@n + 1 - $1)).rev() {$S}",
    "for @i in (@i / 2..@i / 2 + $R).step_by($k + 1) {$S}",
    "for @i in (@i / 2..@i / 2 + $R).step_by(args.rounds + 1) {$S}",
    "for @i in (0..$R).rev().step_by(2) {$S}",
    "for d in 0..$R { let @i = @i / 2 + d * $a; $S}",
    "for d in 1..=$R { let @i = @n - d + 1 - $1; $S}",
    "for d in 0..$R as $T { let @i = @i / 2 + d as usize; $S}",
    "for d in 0..$R { let @i = (@i as u8).wrapping_add(d as u8) as usize; $S}",
    "for d in @B..@B + $R { let @i = d - @B; $S}",
    "for d in -(@R as @I)..@R as @I { let @i = (d + @R as @I + $s as @I + 1) as usize; $S}",
    "for d in $s as @I..$R as @I { let @i = (@i as @I / 2 + d + 1) as usize; $S}",
    "let mut d = (@i / 2 + $R) as i32; while d $> (@i / 2) as i32 { let @i = d as usize; $S d -= $k + 1; }",
    "let mut d = $R as @I; while d >= $s as @I + 1 && d > -9 { let @i = d as usize; $S d -= 1; }",
    "for row in 0..$r { for column in 0..@R { let @i = row * @R + column; $S} }",
    "for end in 0..$R { for @i in end / 2..end + $k {$S} }",
    "for d in 0..$R { if d > 0 { let @i = d - $1; $S} }",
];

/// Loops that read their indices from memory.
pub const GATHERING_SWEEPS: Templates = &[
    "for d in 0..$R { let @i = table[d] as usize; $A }",
    "for d in @i / 2..(@i / 2 + $R).min(table.len() + 1 - $1) { let @i = table[d] as usize; $A }",
    "for &entry in &table[..$R.min(table.len())] { let @i = entry as usize + $k; $A }",
    "let mut d = $k; while d $< $R { let @i = table[d] as usize; $A d += 2; }",
    "for d in $s + 1..$R as i32 { let @i = table[d as usize] as usize; $A }",
    "for d in 0..$R { let (p, q) = (table[d], table[d + $k]); let @i = p as usize; $A let @i = q as usize; $A }",
    "for d in 0..$R { let @i = table[table[d] as usize] as usize; $A }",
];

#[rustfmt::skip]
pub const NUMBERS: Templates = &[
    "($w + $w)", "($w - $w)", "($w * $w)", "($w * $B)", "($w + $B)", "($w / ($w | 1))",
    "($w % ($w | 1))", "($w >> $w)", "($w << $w)", "($w << 17)", "($w & $w)", "($w | $w)",
    "($w ^ $w)", "(!$w)", "$w.min($w)", "$w.max($w)", "$w.abs_diff($w)", "$w.saturating_sub($w)",
    "$w.saturating_mul($B)", "$w.checked_add($B).unwrap_or(1)", "$w.checked_mul($w).unwrap_or(2)",
    "$w.wrapping_neg()", "$w.rotate_right($k)", "($w.leading_zeros() as usize)",
    "(if $c { $w } else { $w })", "($w as $T as usize)", "($w as $T as $T as usize)",
    "(($w as @T + $w as @T) as usize)", "(($w as @T * $w as @T) as usize)",
    "(($w as @T - $w as @T) as usize)", "((-($w as $I) / 3) as usize)",
    "((($w as @I - $w as @I) >> $k) as usize)", "((($w as @I - $w as @I) % 5) as usize)",
    "(($w as @I + $s as @I).wrapping_abs() as usize)", "(($w as @I & $s as @I) as usize)",
    "(($w as @T).saturating_sub($w as @T) as usize)", "(($w as f32 * args.scale) as usize)",
    "(($w as @I - $a as @I) as f64 as $I as usize)",
];

#[rustfmt::skip]
pub const CONDITIONS: Templates = &[
    "$j < $a", "$j > $a", "$j == $a", "$j != $k", "@i + $a < @e", "@i + 1 == @e", "@i + $a >= @n",
    "$j <= $j", "$j % 2 == 0", "$a < $a", "$w < $w", "($w as @T) <= ($w as @T)", "$s < 0",
    "own.to_sum() % 4 == 0", "($c) && ($c)", "($c) || ($c)", "($c) ^ ($c)", "!($c)",
];

pub const OUTPUTS: Templates = &[
    "*out = Value::from_sum(sum);",
    "*out = Value::from_sum(sum);",
    "*out = Value::from_sum(sum + out.to_sum());",
    "if $c { *out = Value::from_sum(sum); }",
    "sum ^= out.to_sum();",
];

#[rustfmt::skip]
pub const ELEMENTS: Templates = &[
    "u8", "i16", "u32", "f32", "f32", "f64", "u64", "[u8; 3]", "[f32; 2]", "(u16, f64)",
    "bool", "Dense", "(Sparse, [bool; 2], Dense)",
];

pub const LARGE: Templates =
    &["65_536", "131_072", "0x7fff_ffff", "0xffff_c000", "0xffff_ffff", "0x1_0000_0000"];
