//! Chooses the form of a kernel that a launch's arguments allow, and remembers the choice.

use crate::compiler::{Claims, Facts, Program, Proof, Prover, on_deep_stack};
use once_cell::sync::OnceCell;
use parking_lot::RwLock;
use smallvec::SmallVec;

/// A launch of fewer indices or threads takes about as long whatever its code is like.
pub(super) const LEAST_TUNED_POSITIONS: usize = 1 << 14;
/// The distances from the ends of each axis at which tests for the edge may be over.
const MARGINS: [usize; 5] = [1, 2, 4, 8, 16];
/// With a margin the kernel is compiled twice over, which a longer one is not worth.
const MAX_DOUBLED_STATEMENTS: usize = 4000;
/// Each form costs a compilation. Past this many, a launch takes the best of them that holds.
const MAX_FORMS: usize = 6;
const MAX_REMEMBERED: usize = 256;
/// Once a kernel's arguments have proved to be ever new, a launch must run this many statements
/// for each step of its proof.
const STATEMENTS_PER_STEP: usize = 1 << 17;

/// A kernel as it is inside a margin.
#[derive(Clone, Copy)]
pub(super) struct Proved {
    /// Counts the forms of one kernel.
    pub number: usize,
    pub program: &'static Program,
    pub margin: [usize; 3],
}

/// A launch, as far as a proof depends on it.
pub(super) struct LaunchShape<'a> {
    pub words: &'a [u64],
    /// Of elements or of blocks.
    pub extent: [usize; 3],
    pub threads: [usize; 3],
    pub warp_size: usize,
}

#[derive(Default)]
pub(super) struct Proofs {
    prover: OnceCell<Option<Prover>>,
    cache: RwLock<ProofCache>,
}

#[derive(Default)]
struct ProofCache {
    /// Sorted by the numbers that each depends on.
    choices: Vec<(Box<[u64]>, Option<Proved>)>,
    forms: Vec<&'static Program>,
    /// Whether `choices` has ever been full. Arguments then seldom recur, so each proof must pay for
    /// itself in one launch.
    has_overflowed: bool,
    /// The steps that the last proof took, as a guess at the next.
    last_steps: usize,
}

impl Proofs {
    /// `None` if the launch is to keep all its checks.
    pub fn choose(&self, program: &Program, shape: &LaunchShape) -> Option<Proved> {
        let mut sides = shape.extent.iter().chain(&shape.threads);
        let positions = sides.clone().fold(1_usize, |all, &len| all.saturating_mul(len));
        if positions < LEAST_TUNED_POSITIONS {
            return None;
        }
        let prover = self
            .prover
            .get_or_init(|| on_deep_stack(|| Prover::new(program)).ok().flatten())
            .as_ref()?;
        let mut key: SmallVec<[u64; 24]> =
            sides.by_ref().chain([&shape.warp_size]).map(|&n| n as u64).collect();
        key.extend(prover.words().map(|word| shape.words[word]));
        {
            let cache = self.cache.read();
            if let Ok(at) = cache.search(&key) {
                return cache.choices[at].1;
            }
            let work = positions.saturating_mul(program.usage.statements);
            if cache.has_overflowed && work / STATEMENTS_PER_STEP < cache.last_steps {
                return None;
            }
        }
        let (proof, margin) = best_proof(prover, program, shape);
        let mut cache = self.cache.write();
        let form = cache.form(program, proof.claims);
        let choice = form.map(|number| Proved { number, program: cache.forms[number], margin });
        if cache.choices.len() >= MAX_REMEMBERED {
            cache.choices = Vec::new();
            cache.has_overflowed = true;
        }
        cache.last_steps = proof.steps;
        if let Err(at) = cache.search(&key) {
            cache.choices.insert(at, (key[..].into(), choice));
        }
        choice
    }
}

impl ProofCache {
    fn search(&self, key: &[u64]) -> Result<usize, usize> {
        self.choices.binary_search_by_key(&key, |choice| &choice.0)
    }

    /// The number of a form that takes no more than `claims` for granted.
    fn form(&mut self, program: &Program, claims: Claims) -> Option<usize> {
        let holding =
            self.forms.iter().enumerate().filter(|(_, form)| form.claims.is_subset(&claims));
        let best = holding.map(|(number, form)| (form.claims.len(), number)).max();
        if best.map_or(0, |best| best.0) == claims.len() || self.forms.len() == MAX_FORMS {
            return best.map(|best| best.1);
        }
        // There are few, and like their kernel they are kept for good.
        self.forms
            .push(Box::leak(Box::new(on_deep_stack(|| program.assuming(claims)).flatten().ok()?)));
        Some(self.forms.len() - 1)
    }
}

/// The proof that leaves the least in doubt, and the narrowest margin that it needs.
fn best_proof(prover: &Prover, program: &Program, shape: &LaunchShape) -> (Proof, [usize; 3]) {
    let &LaunchShape { words, extent, threads, warp_size } = shape;
    let mut steps = 0;
    let mut attempt = |width: usize| {
        // Most of each axis stays inside.
        let margin = extent.map(|len| width.min(len / 8));
        let indices = std::array::from_fn(|axis| margin[axis]..extent[axis] - margin[axis]);
        let proof = prover.prove(program, &Facts { words, indices, threads, warp_size });
        steps += proof.steps;
        (proof, margin)
    };
    let mut best = attempt(0);
    if best.0.doubts > 0
        && !program.is_block_kernel()
        && program.usage.statements <= MAX_DOUBLED_STATEMENTS
    {
        let least = attempt(MARGINS[MARGINS.len() - 1]).0.doubts;
        if least < best.0.doubts {
            best = MARGINS
                .into_iter()
                .map(attempt)
                .find(|found| found.0.doubts <= least)
                .unwrap_or(best);
        }
    }
    (Proof { steps, ..best.0 }, best.1)
}
