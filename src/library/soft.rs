//! Floats taken apart and put together in integers, and a fused multiply-add made of that.
//!
//! A *mantissa* here is an integer in `ONE..2 * ONE`, and an exponent has the format's bias.

macro_rules! format_of {
    ($module:ident: $float:ident $bits:ident $wide:ident) => {
        pub(crate) mod $module {
            use guanaco_macros::device;

            const DIGITS: u32 = $float::MANTISSA_DIGITS;
            const BIAS: i32 = $float::MAX_EXP - 1;
            const HALF_WIDTH: u32 = $bits::BITS;
            const WIDTH: u32 = $wide::BITS;
            pub(crate) const SIGN: $bits = 1 << (HALF_WIDTH - 1);
            pub(crate) const INFINITY: $bits = $float::INFINITY.to_bits();
            pub(crate) const NAN: $bits = $float::NAN.to_bits();
            /// The least mantissa, and also one step of the exponent in a float's bits.
            pub(crate) const ONE: $bits = 1 << (DIGITS - 1);
            /// The bits above a mantissa.
            pub(crate) const SPARE: u32 = HALF_WIDTH - DIGITS;

            /// Whether these are the bits of zero, infinity, NaN or anything negative.
            #[device(library)]
            pub(crate) fn is_special(bits: $bits) -> bool {
                bits.wrapping_sub(1) >= INFINITY - 1
            }

            /// The mantissa and exponent of a positive number, also of a subnormal one. Anything else
            /// gets a valid mantissa too, so that callers need no branch.
            #[device(library)]
            pub(crate) fn unpack(bits: $bits) -> ($bits, i32) {
                let shift = (bits | 1).leading_zeros().max(SPARE) - SPARE;
                let normal = bits << shift;
                ((normal & (ONE - 1)) | ONE, (normal >> (DIGITS - 1)) as i32 - shift as i32)
            }

            /// The bits of the nearest float. `digits` is a mantissa and one more bit, and `is_inexact`
            /// says whether any later bit is set.
            #[device(library)]
            pub(crate) fn round(digits: $bits, exponent: i32, is_inexact: bool) -> $bits {
                let field = exponent.max(1);
                let shift = ((field - exponent) as u32).min(DIGITS + 1);
                let kept = digits >> shift;
                let is_inexact = is_inexact | (kept << shift != digits);
                let mantissa = kept >> 1;
                let carry = kept & (mantissa | is_inexact as $bits) & 1;
                // The mantissa's leading bit adds one to the exponent. No exponent is large enough to wrap.
                ((field - 1) as $bits * ONE + mantissa + carry).min(INFINITY)
            }

            /// `a * b + c`, rounded once. It has no arithmetic on floats, into which a compiler could
            /// move the choice of a subnormal `c`.
            #[device(library)]
            pub(crate) fn fused(a: $float, b: $float, c: $float) -> $float {
                let (x, y, z) = (a.to_bits() & !SIGN, b.to_bits() & !SIGN, c.to_bits() & !SIGN);
                let mut sign = (a.to_bits() ^ b.to_bits()) & SIGN;
                if is_special(x) | is_special(y) {
                    let is_zero = (x < INFINITY) & (y < INFINITY);
                    let cancels = c.to_bits() ^ sign == SIGN | INFINITY;
                    let is_nan = (x.max(y).max(z) > INFINITY) | (x.min(y) == 0) | cancels;
                    return $float::from_bits(if is_zero {
                        if z == 0 { c.to_bits() & sign } else { c.to_bits() }
                    } else if is_nan {
                        NAN
                    } else {
                        sign | INFINITY
                    });
                }
                if z >= INFINITY {
                    return c;
                }
                // Both terms start two bits below the top, and end in many zeros.
                let ((first, high), (second, low)) = (unpack(x), unpack(y));
                let mut sum = (first as $wide * second as $wide) << (WIDTH - 2 - 2 * DIGITS);
                let mut exponent = high + low - BIAS + 1;
                if z != 0 {
                    let (third, own) = unpack(z);
                    let addend = (third as $wide) << (WIDTH - 2 - DIGITS);
                    let is_opposed = sign != c.to_bits() & SIGN;
                    let (fixed, moved) = if own > exponent { (addend, sum) } else { (sum, addend) };
                    let distance = (own - exponent).unsigned_abs().min(WIDTH - 1);
                    // The last bit stands for all that is shifted out.
                    let kept = moved >> distance;
                    let moved = kept | (kept << distance != moved) as $wide;
                    let is_reversed = moved > fixed;
                    let (more, less) = if is_reversed { (moved, fixed) } else { (fixed, moved) };
                    sum = if is_opposed { more - less } else { more + less };
                    sign = if (own > exponent) != is_reversed { c.to_bits() & SIGN } else { sign };
                    exponent = exponent.max(own);
                    if sum == 0 {
                        return 0.0;
                    }
                }
                let (upper, lower) = ((sum >> HALF_WIDTH) as $bits, sum as $bits);
                let zeros = if upper == 0 {
                    HALF_WIDTH + lower.leading_zeros()
                } else {
                    upper.leading_zeros()
                };
                let normal = sum << zeros;
                let (digits, rest) = (normal >> (WIDTH - DIGITS - 1), normal << (DIGITS + 1));
                $float::from_bits(
                    sign | round(digits as $bits, exponent + 2 - zeros as i32, rest != 0),
                )
            }
        }
    };
}

format_of!(single: f32 u32 u64);
format_of!(double: f64 u64 u128);
