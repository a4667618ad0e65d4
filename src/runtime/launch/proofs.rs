//! Remembers which form of a kernel each launch's arguments allow, so that a proof is made once.

use crate::{
    compiler::{Forms, LaunchShape, Program, Proved},
    error::Result,
};
use parking_lot::RwLock;
use smallvec::SmallVec;

const MAX_REMEMBERED: usize = 256;
/// Once a kernel's arguments have proved to be ever new, a launch must run this many statements
/// for each step of its proof.
const STATEMENTS_PER_STEP: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Proofs {
    forms: Forms,
    cache: RwLock<ProofCache>,
}

#[derive(Default)]
struct ProofCache {
    /// Sorted by the numbers that each depends on.
    choices: Vec<(Box<[u64]>, Proved)>,
    /// The choices have been too many to keep, so proofs are not likely to be used again.
    has_overflowed: bool,
    /// What the last proof cost.
    last_steps: usize,
}

impl ProofCache {
    fn search(&self, key: &[u64]) -> Result<usize, usize> {
        self.choices.binary_search_by_key(&key, |choice| &choice.0)
    }
}

impl Proofs {
    /// Only a launch that `is_tuned` is worth a proof.
    pub fn choose(
        &self,
        program: &'static Program,
        is_tuned: bool,
        shape: LaunchShape,
    ) -> Result<Proved> {
        let (sides, positions) = (shape.extent.iter().chain(&shape.threads), shape.positions());
        let words = if is_tuned { self.forms.words(program)? } else { None };
        let Some(words) = words else { return Proved::nothing(program) };
        let mut key: SmallVec<[u64; 24]> =
            sides.chain([&shape.warp_size]).map(|&n| n as u64).collect();
        key.push(shape.has_cheap_edges.iter().fold(0, |bits, &own| bits << 1 | u64::from(own)));
        key.extend(words.iter().map(|&word| shape.words[word]));
        {
            let cache = self.cache.read();
            if let Ok(at) = cache.search(&key) {
                return Ok(cache.choices[at].1);
            }
            let work = positions.saturating_mul(program.usage().statements);
            if cache.has_overflowed && work / STATEMENTS_PER_STEP < cache.last_steps {
                return Proved::nothing(program);
            }
        }
        let (proved, steps) = self.forms.choose(program, shape)?;
        let mut cache = self.cache.write();
        if cache.choices.len() >= MAX_REMEMBERED {
            cache.choices.clear();
            cache.has_overflowed = true;
        }
        cache.last_steps = steps;
        if let Err(at) = cache.search(&key) {
            cache.choices.insert(at, (key[..].into(), proved));
        }
        Ok(proved)
    }
}
