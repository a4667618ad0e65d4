//! The harness: a case writes values to a trace, and each device must write the host's.

use guanaco::{Complex, bf16, f16, prelude::*};
use std::{cmp::Ordering, fmt::Debug, num::FpCategory};

const CAPACITY: usize = 640;

pub type Words = [u64; CAPACITY];

/// Makes a test on every tag of each `#[device] fn(&mut Trace, Input)`, over the given inputs.
macro_rules! agree {
    ($($name:ident $(= $case:ident::<$($t:ty),*>)?, $input:ty: $inputs:expr;)*) => {
        mod agree {
            use super::*;

            $(agree!(@test $name, $([$case::<$($t),*>])? [$name], $input, $inputs);)*
        }
    };
    (@test $name:ident, [$($case:tt)*] $([$_:ident])?, $input:ty, $inputs:expr) => {
        conformance! {
            fn $name<A: Acc>(dev: &Device<A>) -> Result<()> {
                let inputs: Vec<$input> = Vec::from_iter($inputs);
                let mut traces = Buffer::zeros(dev, inputs.len())?;
                let kernel = inline_kernel!(|words: &mut $crate::trace::Words, input: &$input| {
                    super::$($case)*(&mut Trace::new(words), *input);
                });
                let on_device = Buffer::from_slice(dev, &inputs)?;
                Queue::blocking(dev)?.for_each(kernel.bind(&mut traces, &on_device))?;
                $crate::trace::compare(&traces.to_vec()?, &inputs, super::$($case)*);
                Ok(())
            }
        }
    };
}

/// Checks the traces of a device against those that `case` writes on the host.
pub fn compare<I: Copy + Debug>(traces: &[Words], inputs: &[I], case: fn(&mut Trace, I)) {
    assert!(!inputs.is_empty());
    for (actual, &input) in traces.iter().zip(inputs) {
        let mut expected = [0; CAPACITY];
        case(&mut Trace::new(&mut expected), input);
        assert_ne!(expected, [0; CAPACITY], "the case wrote nothing for {input:?}");
        if let Some(at) = (0..CAPACITY).find(|&at| actual[at] != expected[at]) {
            let (device, host) = (actual[at] ^ MARK, expected[at] ^ MARK);
            println!("for {input:?} the device wrote {device:#x} and the host {host:#x}");
            // With no room for that word, the case panics on the line that writes it.
            case(&mut Trace::new(&mut expected[..at]), input);
            panic!("the device wrote more than the host");
        }
    }
}

/// Tells a zero that was written from one that was not.
const MARK: u64 = 0x5a5a_5a5a_5a5a_5a5a;

#[device]
pub struct Trace<'a> {
    words: &'a mut [u64],
    len: usize,
}

#[device]
impl<'a> Trace<'a> {
    pub fn new(words: &'a mut [u64]) -> Self {
        Self { words, len: 0 }
    }

    #[track_caller]
    pub fn put(&mut self, value: impl Traced) {
        value.write(self);
    }

    #[track_caller]
    pub fn all<T: Traced>(&mut self, items: impl IntoIterator<Item = T>) {
        for item in items {
            item.write(self);
        }
        self.word(u64::MAX);
    }

    #[track_caller]
    fn word(&mut self, word: u64) {
        self.words[self.len] = word ^ MARK;
        self.len += 1;
    }
}

#[device]
pub trait Traced {
    #[track_caller]
    fn write(&self, trace: &mut Trace);
}

/// Traces each type as the given word. Every NaN is the same word.
macro_rules! words {
    ($($($t:ty),* => |$value:ident| $word:expr;)*) => { $($(
        #[device]
        impl Traced for $t {
            fn write(&self, trace: &mut Trace) {
                let $value = *self;
                trace.word($word);
            }
        }
    )*)* };
}

words! {
    u64 => |x| x;
    bool, u8, u16, u32, usize, i8, i16, i32, i64, isize, Ordering, FpCategory => |x| x as u64;
    f32 => |x| if x.is_nan() { u64::MAX } else { x.to_bits().into() };
    f64 => |x| if x.is_nan() { u64::MAX } else { x.to_bits() };
    f16, bf16 => |x| if x.is_nan() { u64::MAX } else { x.to_bits().into() };
}

macro_rules! tuples {
    ($(($($t:ident $field:tt),*))*) => { $(
        #[device]
        impl<$($t: Traced),*> Traced for ($($t,)*) {
            fn write(&self, trace: &mut Trace) {
                $($t::write(&self.$field, trace);)*
            }
        }
    )* };
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

#[device]
impl<T: Traced> Traced for &T {
    fn write(&self, trace: &mut Trace) {
        T::write(self, trace);
    }
}

#[device]
impl<T: Traced> Traced for &[T] {
    fn write(&self, trace: &mut Trace) {
        trace.all(*self);
    }
}

#[device]
impl<T: Traced, const N: usize> Traced for [T; N] {
    fn write(&self, trace: &mut Trace) {
        trace.all(self);
    }
}

#[device]
impl<T: Traced> Traced for Complex<T> {
    fn write(&self, trace: &mut Trace) {
        trace.put((&self.re, &self.im));
    }
}

#[device]
impl<T: Traced> Traced for Option<T> {
    fn write(&self, trace: &mut Trace) {
        match self {
            Some(value) => trace.put(value),
            None => trace.word(0x0dd),
        }
    }
}

#[device]
impl<T: Traced, E: Traced> Traced for Result<T, E> {
    fn write(&self, trace: &mut Trace) {
        match self {
            Ok(value) => trace.put(value),
            Err(error) => trace.put((0xe44, error)),
        }
    }
}
