//! Operators, casts and methods, as templates. None can panic or give bits that Rust leaves open.
//!
//! `$` and a letter is an operand, and `#` and a letter is its type:
//! `T` the template's type, `t` the same with no assignment inside, `O` an `Option` of it,
//! `S` and `U` the signed and unsigned integers of its size, `i` any integer, `w` `u32`, `b` `bool`.
//! `$d` is a safe divisor, `$k` a literal whose type rustc infers, `$j` an index below 2, `$x` an input,
//! `$h` the trace so far, and `$A` a value of any type.

use super::{
    Generator,
    types::{Int, Type},
};

type Templates = &'static str;

const INTEGER_OPERATORS: Templates = "($T + $T); ($T - $T); ($T * $T); ($T / $d); ($T % $d); \
    ($T & $T); ($T | $T); ($T ^ $T); ($T << $i); ($T >> $i); (!$T); ($T + $k); ($T * $k); ($T ^ $k)";
const INTEGER_METHODS: Templates = "$T.wrapping_add($T); $T.wrapping_sub($T); $T.wrapping_mul($T); \
    $T.wrapping_neg(); $T.wrapping_div($T | 1); $T.wrapping_rem($T | 1); $T.wrapping_shl($w); \
    $T.wrapping_shr($w); $T.wrapping_pow($w); $T.saturating_add($T); $T.saturating_sub($T); \
    $T.saturating_mul($T); $T.saturating_div($T | 1); $T.saturating_pow($w % 9); $T.pow($w % 5); \
    $T.div_euclid($d); $T.rem_euclid($d); $T.wrapping_rem_euclid($T | 1); $T.min($T); $T.max($T); \
    $T.clamp(3, 100); $T.midpoint($T); $T.rotate_left($w); $T.rotate_right($w); $T.swap_bytes(); \
    $T.reverse_bits(); $T.unbounded_shl($w); $T.unbounded_shr($w); $T.overflowing_mul($T).0; \
    #T::from_be_bytes($T.to_le_bytes()); #T::from($b); ($t.cmp(&$t) as #T); \
    ($T.count_ones() as #T); ($T.count_zeros() as #T); ($T.leading_zeros() as #T); \
    ($T.trailing_zeros() as #T); ($T.leading_ones() as #T); ($T.trailing_ones() as #T); \
    ($T.max(1).ilog2() as #T); ($T.max(1).ilog10() as #T); $T.max(0).isqrt()";
const SIGNED: Templates = "(-$T); $T.abs(); $T.signum(); $T.wrapping_abs(); $T.saturating_abs(); \
    $T.saturating_neg(); $T.saturating_add_unsigned($U); $U.cast_signed()";
const UNSIGNED: Templates = "$T.abs_diff($T); $S.abs_diff($S); $S.unsigned_abs(); $T.div_ceil($d); \
    $T.saturating_add_signed($S); ($T >> 1u8).next_power_of_two(); $S.cast_unsigned()";
const FLOAT_OPERATORS: Templates =
    "($T + $T); ($T - $T); ($T * $T); ($T / $T); (-$T); ($T * $T + $T); ($T * $k); ($T / $k)";
/// Adding zero hides which of two zeros `min` and `max` chose.
const FLOAT_METHODS: Templates = "($T % $T); $T.abs(); $T.sqrt(); $T.mul_add($T, $T); $T.floor(); \
    $T.ceil(); $T.round(); $T.round_ties_even(); $T.trunc(); $T.fract(); $T.recip(); $T.signum(); \
    $T.copysign($T.unless_nan()); ($T.min($T) + 0.0); ($T.max($T) + 0.0); $T.clamp(-2.5, 1e9); \
    $T.div_euclid($T); $T.rem_euclid($T); $T.midpoint($T); $T.next_up(); $T.next_down(); \
    #T::from_bits($U); #T::from_bits($T.unless_nan().to_bits() ^ $U)";
const LOGIC: Templates = "($T && $T); ($T || $T); ($T & $T); ($T | $T); ($T ^ $T); (!$T)";
const COMPARISONS: Templates =
    "($T < $T); ($T <= $T); ($T > $T); ($T >= $T); ($T < $T); ($T > $T); ($T == $T); ($T != $T)";
const AGGREGATE_TESTS: Templates = "($t == $t); ($t != $t); ($t < $t); ($t >= $t)";
const INTEGER_TESTS: Templates = "$T.overflowing_add($T).1; $T.overflowing_sub($T).1; \
    $T.overflowing_mul($T).1; ($T & 1 == 0); ($t..$t).contains(&$t); $O.is_some()";
const FLOAT_TESTS: Templates = "$T.is_nan(); $T.is_finite(); $T.is_infinite(); $T.is_normal(); \
    $T.is_subnormal(); $T.unless_nan().is_sign_negative(); $t.partial_cmp(&$t).is_none(); \
    $T.unless_nan().total_cmp(&$T.unless_nan()).is_lt()";
const CHECKED: Templates = "$T.checked_add($T); $T.checked_sub($T); $T.checked_mul($T); \
    $T.checked_div($T); $T.checked_rem($T); $T.checked_neg(); $T.checked_shl($w); \
    $T.checked_shr($w); $T.checked_pow($w % 9); $T.checked_rem_euclid($T); #T::try_from($i).ok()";
const OPTIONAL: Templates = "$O.or($O); $O.xor($O); $O.and($O); $b.then_some($T); \
    [$T, $T].get($w as usize % 3).copied()";
const GAUGE: Templates = "($T + $T); ($T * $w); ($w * $T); (-$T); (&$t - &$t); Sealed($T).clone().0; \
    $T.clone(); Gauge::from($b); [$T, $T].into_iter().sum::<Gauge>(); Gauge::default()";
const WIDE: Templates =
    "($T + $T); ($T - $T); ($T * $T); ($T ^ $T); ($T >> ($w % 128)); $T.wrapping_mul($T)";
const WRAPPING: Templates = "($T + $T); ($T * $T); ($T / ($T | Wrapping(1))); (-$T); ($T ^ $T)";
const CLONES: Templates = "$T.clone(); Token($T).clone().spend(); Some($T).clone().unwrap(); \
    [$T, $T].clone()[$j]; [$T].iter().cloned().last().unwrap(); $T.or_else_if($b, $T)";
const SCORES: Templates = "($A.score() as #T); (Traced::score($A) as #T); (score_of(&$A) as #T)";
const CHOICE: Templates = "(if $b { $T } else { $T })";

impl Generator {
    /// One operation that gives `ty`.
    pub fn operation(&mut self, ty: &Type, depth: u32) -> String {
        let (templates, ty) = match (ty, self.rng.u8(..12)) {
            (Type::Int(_) | Type::Float(_), 0..=2) => return self.cast(ty, depth),
            (Type::Int(_), 3..=7) => (INTEGER_OPERATORS, ty.clone()),
            (Type::Int(int), 8) => (if int.is_signed { SIGNED } else { UNSIGNED }, ty.clone()),
            (Type::Int(_), _) => (INTEGER_METHODS, ty.clone()),
            (Type::Float(_), 3..=7) => (FLOAT_OPERATORS, ty.clone()),
            (Type::Float(_), _) => (FLOAT_METHODS, ty.clone()),
            (Type::Bool, 0..=2) => (LOGIC, Type::Bool),
            (Type::Bool, 3) => match self.aggregate() {
                primitive @ Type::Other("u128" | "char") => (COMPARISONS, primitive),
                aggregate => (AGGREGATE_TESTS, aggregate),
            },
            (Type::Bool, 4 | 5) => match self.number() {
                float @ Type::Float(_) => (FLOAT_TESTS, float),
                integer => (INTEGER_TESTS, integer),
            },
            (Type::Bool, _) => (COMPARISONS, self.scalar()),
            (Type::Option(inner), 0..=8) if matches!(**inner, Type::Int(_)) => {
                (CHECKED, *inner.clone())
            }
            (Type::Option(inner), _) => (OPTIONAL, *inner.clone()),
            (Type::Other("Gauge"), _) => (GAUGE, ty.clone()),
            (Type::Other("u128"), _) => (WIDE, ty.clone()),
            (Type::Other("Wrapping<u32>"), _) => (WRAPPING, ty.clone()),
            _ => (CHOICE, ty.clone()),
        };
        self.one_of(templates, &ty, depth)
    }

    /// A call that a derive, a default method or a written one may answer.
    pub fn by_trait(&mut self, ty: &Type, depth: u32) -> String {
        self.one_of(if matches!(ty, Type::Int(_)) { SCORES } else { CLONES }, ty, depth)
    }

    fn one_of(&mut self, templates: Templates, ty: &Type, depth: u32) -> String {
        let template = self.pick(&Vec::from_iter(templates.split("; ")));
        self.fill(template, ty, depth)
    }

    fn cast(&mut self, to: &Type, depth: u32) -> String {
        let from = if matches!(to, Type::Float(_)) { self.number() } else { self.scalar() };
        let from = if from == *to { Type::Float(self.pick(&[32, 64])) } else { from };
        format!("({} as {})", self.expression(&from, depth), self.fragment("ty", to.to_string()))
    }

    pub fn fill(&mut self, template: &str, ty: &Type, depth: u32) -> String {
        let (mut code, mut letters) = (String::new(), template.chars());
        while let Some(letter) = letters.next() {
            match letter {
                '$' => code += &self.operand(letters.next(), ty, depth),
                '#' => code += &self.type_of(letters.next(), ty).to_string(),
                _ => code.push(letter),
            }
        }
        code
    }

    fn operand(&mut self, letter: Option<char>, ty: &Type, depth: u32) -> String {
        match letter {
            Some('t') => self.read_only(|this| this.expression(ty, depth)),
            Some('j') => format!("({})", self.index(2, 0)),
            Some('x') => self.input(ty),
            Some('h') => format!("(trace.0 as {ty})"),
            Some('k') => self.inferred_literal(ty),
            Some('d') if self.one_in(3) => self.rng.u8(1..=127).to_string(),
            Some('d') => {
                self.operations += 2;
                self.fill("($T & !1 | 2)", ty, depth)
            }
            _ => {
                let ty = self.type_of(letter, ty);
                self.expression(&ty, depth)
            }
        }
    }

    fn inferred_literal(&mut self, ty: &Type) -> String {
        match ty {
            Type::Int(int) => int.value(&mut self.rng).to_string(),
            _ => format!("{:?}", self.rng.f64() * 10.0),
        }
    }

    fn type_of(&mut self, letter: Option<char>, ty: &Type) -> Type {
        let width = match ty {
            Type::Int(int) => int.width,
            Type::Float(32) => "32",
            _ => "64",
        };
        match letter {
            Some('T') => ty.clone(),
            Some('O') => Type::Option(ty.clone().into()),
            Some(sign @ ('S' | 'U')) => Type::Int(Int { is_signed: sign == 'S', width }),
            Some('i') => self.integer(),
            Some('A') => self.any_type(),
            Some('w') => Type::U32,
            Some('b') => Type::Bool,
            _ => unreachable!("a template has the unknown letter {letter:?}"),
        }
    }
}
