//! The *forms* of one kernel: versions without the checks that some launch's proof has ruled out.
//! Each costs a compilation, so only a few are kept, and a launch chooses among them.

use super::{
    Program, Purpose,
    analysis::{Claim, Claims, Facts, Goal, Proof, Prover, linear},
    defect::compiling,
    dense::DenseSet,
    ir::Temp,
    pipeline::{self, Form},
};
use crate::error::Result;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

/// The widths of *margin* that are tried. Inside the margin, a kernel's tests for the edge may be
/// decided, so the interior can have a form without them.
const MARGINS: [usize; 5] = [1, 2, 4, 8, 16];
/// With a margin, a kernel is compiled in two forms. That is not worth it for one with more
/// statements or larger arrays than this.
const MAX_DOUBLED_STATEMENTS: usize = 4000;
const MAX_DOUBLED_ARRAY_BYTES: usize = 4096;
/// Each form costs a compilation. Past this many, a launch takes the best of them that holds.
const MAX_FORMS: usize = 6;

/// The forms of a kernel that one launch runs.
#[derive(Clone, Copy)]
pub struct Proved {
    /// For the indices inside the margin, and for the others.
    pub inner: &'static Form,
    pub edge: &'static Form,
    pub margin: [usize; 3],
}

impl Proved {
    /// The forms that rely on no proof, and so are right for any launch.
    pub fn nothing(program: &'static Program) -> Result<Self> {
        program.unproved().map(|form| Self { inner: form, edge: form, margin: [0; 3] })
    }
}

impl PartialEq for Proved {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.inner, other.inner)
            && std::ptr::eq(self.edge, other.edge)
            && self.margin == other.margin
    }
}

/// A launch, as far as a proof depends on it.
#[derive(Clone, Copy)]
pub struct LaunchShape<'a> {
    pub words: &'a [u64],
    /// The extent of the launch, in elements or in blocks.
    pub extent: [usize; 3],
    pub threads: [usize; 3],
    pub warp_size: usize,
    /// The axes along which a margin pays only if the kernel has branches. Without any, it meets an
    /// edge by choosing between indices, which costs a GPU less than a second form does.
    pub has_cheap_edges: [bool; 3],
}

impl<'a> LaunchShape<'a> {
    /// With one thread at each place of the `extent`.
    pub fn new(words: &'a [u64], extent: [usize; 3]) -> Self {
        Self { words, extent, threads: [1; 3], warp_size: 1, has_cheap_edges: [false; 3] }
    }

    /// How many indices or threads there are. It saturates.
    pub fn positions(&self) -> usize {
        self.extent.iter().chain(&self.threads).fold(1, |all, &len| len.saturating_mul(all))
    }
}

#[derive(Default)]
pub struct Forms {
    prover: OnceCell<Option<Prover>>,
    assumed: Mutex<Vec<Assumed>>,
}

/// The kernel without the checks that a proof has ruled out. Finding the integers that fit 32 bits
/// takes a second proof, since the passes that make the other checks cheap reveal more about them.
struct Assumed {
    claims: Claims,
    form: Form,
    prover: Option<Prover>,
    /// For a CPU: the integers that stay out of vectors, and so gain nothing by being narrow.
    linear: Option<DenseSet<Temp>>,
    /// The narrowed forms so far. There are few, and like their kernel they are never freed.
    narrowed: Vec<(Claims, &'static Form)>,
}

impl Forms {
    /// The parameters' words that the choice depends on. `None` if the kernel is too large to prove.
    pub fn words(&self, program: &Program) -> Result<Option<&[usize]>> {
        let prover = || Prover::new(&program.optimised().kernel, &program.signature);
        Ok(self
            .prover
            .get_or_try_init(|| compiling(program.name, program.stack(), prover))?
            .as_ref()
            .map(Prover::words))
    }

    /// Gives the best forms for a launch, and the steps that its proofs took.
    pub fn choose(&self, program: &'static Program, shape: LaunchShape) -> Result<(Proved, usize)> {
        let Some(Some(prover)) = self.prover.get() else {
            return Ok((Proved::nothing(program)?, 0));
        };
        compiling(program.name, program.stack(), || {
            let (mut search, mut forms) =
                (Search { program, prover, shape, steps: 0 }, self.assumed.lock());
            let whole = search.prove(prover, program.optimised(), [0; 3], Goal::Checks);
            let edge = search
                .form(&mut forms, whole.claims, [0; 3])
                .map_or_else(|| program.unproved(), Ok)?;
            let has_margin =
                shape.has_cheap_edges.map(|is_cheap| !is_cheap || edge.usage.has_branch);
            let inside = search.inside_margin(whole.undecided, has_margin);
            let inner = inside.and_then(|(proof, margin)| {
                Some((search.form(&mut forms, proof.claims, margin)?, margin))
            });
            let (inner, margin) =
                inner.filter(|inner| !std::ptr::eq(inner.0, edge)).unwrap_or((edge, [0; 3]));
            Ok((Proved { inner, edge, margin }, search.steps))
        })?
    }
}

struct Search<'a> {
    program: &'a Program,
    prover: &'a Prover,
    shape: LaunchShape<'a>,
    steps: usize,
}

impl Search<'_> {
    fn prove(&mut self, prover: &Prover, form: &Form, margin: [usize; 3], goal: Goal) -> Proof {
        let LaunchShape { words, extent, threads, warp_size, .. } = self.shape;
        let indices = std::array::from_fn(|axis| margin[axis]..extent[axis] - margin[axis]);
        let facts = Facts { words, known_words: self.prover.words(), indices, threads, warp_size };
        let proof = prover.prove(&form.kernel, &facts, goal);
        self.steps += proof.steps;
        proof
    }

    /// Proves the interior of the launch. Gives the proof that leaves the fewest tests undecided
    /// and the narrowest margin that it needs, unless the whole launch had as few `undecided`.
    fn inside_margin(
        &mut self,
        undecided: usize,
        has_margin: [bool; 3],
    ) -> Option<(Proof, [usize; 3])> {
        let optimised = self.program.optimised();
        if undecided == 0
            || has_margin == [false; 3]
            || self.program.signature.is_block_kernel()
            || optimised.usage.statements > MAX_DOUBLED_STATEMENTS
            || optimised.usage.array_bytes > MAX_DOUBLED_ARRAY_BYTES
        {
            return None;
        }
        let mut attempt = |width: usize| {
            // Most of each axis stays inside.
            let widest =
                |axis: usize| if has_margin[axis] { self.shape.extent[axis] / 8 } else { 0 };
            let margin = std::array::from_fn(|axis| width.min(widest(axis)));
            (self.prove(self.prover, optimised, margin, Goal::Checks), margin)
        };
        let least = attempt(MARGINS[MARGINS.len() - 1]).0.undecided;
        (least < undecided)
            .then(|| MARGINS.into_iter().map(attempt).find(|found| found.0.undecided <= least))?
    }

    /// Finds or makes a form that is right inside `margin`, where `claims` hold. It may rely on
    /// fewer of them.
    fn form(
        &mut self,
        forms: &mut Vec<Assumed>,
        claims: Claims,
        margin: [usize; 3],
    ) -> Option<&'static Form> {
        let signature = &self.program.signature;
        let is_full = forms.iter().map(|own| own.narrowed.len()).sum::<usize>() >= MAX_FORMS;
        if !is_full && forms.iter().all(|own| own.claims != claims) {
            let form = pipeline::assume(
                self.program.optimised(),
                signature,
                self.program.purpose,
                &claims,
            );
            let prover = Prover::new(&form.kernel, signature);
            let linear =
                (self.program.purpose == Purpose::Host).then(|| linear(&form.kernel, signature));
            forms.push(Assumed {
                claims: claims.clone(),
                form,
                prover,
                linear,
                narrowed: Vec::new(),
            });
        }
        let holding = forms.iter_mut().filter(|own| own.claims.is_subset(&claims));
        let assumed = holding.max_by_key(|own| own.claims.len())?;
        let widths = assumed
            .prover
            .as_ref()
            .map(|prover| self.prove(prover, &assumed.form, margin, Goal::Widths));
        let mut widths = widths.map(|proof| proof.claims).unwrap_or_default();
        if let Some(linear) = &assumed.linear {
            widths.retain(|claim| !matches!(claim, Claim::Narrow(temp) if linear.contains(*temp)));
        }
        if !is_full && assumed.narrowed.iter().all(|own| own.0 != widths) {
            let form = pipeline::narrow(&assumed.form, signature, &widths);
            assumed.narrowed.push((widths.clone(), Box::leak(Box::new(form))));
        }
        let holding = assumed.narrowed.iter().filter(|own| own.0.is_subset(&widths));
        holding.max_by_key(|own| own.0.len()).map(|own| own.1)
    }
}
