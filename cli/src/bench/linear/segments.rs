//! The lengths of segments and of a sparse matrix's rows. `benches/native/segments.hpp` has the same.

use crate::bench::noise;
use anyhow::{Result, ensure};
use guanaco::prelude::*;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    /// From 8 to 24 elements.
    Even,
    /// One has half of all elements. A quarter of the others are empty, and none has 48.
    Skewed,
    /// From 130 to 260. As a matrix, it has columns anywhere and not only near the diagonal.
    Scattered,
}

pub struct Offsets(pub Vec<u32>);

impl Offsets {
    pub fn new(pattern: Pattern, n: usize) -> Result<Self> {
        ensure!(n <= u32::MAX as usize, "its offsets have 32 bits; give a smaller --size");
        let (mut offsets, mut end) = (vec![0], 0);
        while end < n {
            let segment = offsets.len() - 1;
            let bits = noise::bits(3, segment) as usize;
            end += match pattern {
                Pattern::Even => 8 + bits % 17,
                Pattern::Skewed if segment == 100 => n / 2,
                Pattern::Skewed => (bits % 64).saturating_sub(16),
                Pattern::Scattered => 130 + bits % 131,
            };
            offsets.push(end.min(n) as u32);
        }
        Ok(Self(offsets))
    }

    pub fn count(&self) -> usize {
        self.0.len() - 1
    }

    pub fn nth(&self, segment: usize) -> Range<usize> {
        self.0[segment] as usize..self.0[segment + 1] as usize
    }

    /// A few hundred segments, with the longest and the last.
    pub fn sample(&self) -> impl Iterator<Item = usize> {
        let count = self.count();
        (0..count).step_by((count / 256) | 1).chain([100.min(count - 1), count - 1])
    }

    /// Checks one result for each segment of a [`sample`](Self::sample).
    pub fn check_each<T: Element, A: Acc>(
        &self,
        results: &Region<T, A>,
        check: impl Fn(Range<usize>, T) -> Result<()>,
    ) -> Result<()> {
        self.sample().try_for_each(|segment| {
            check(self.nth(segment), results.slice(segment..=segment)?.to_vec()?[0])
                .map_err(|error| error.context(format!("segment {segment}")))
        })
    }
}
