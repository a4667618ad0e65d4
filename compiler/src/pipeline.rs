//! The order of the passes.
//!
//! ```text
//! lowered -> clean -> optimise -> assume -> narrow -> shape -> C
//!              |                    |         |         |
//!          cpu-serial          a proof of a launch    a target, or a CPU's lanes
//! ```

use super::{
    Purpose, Target,
    analysis::{Claims, Definitions, Shapes, Spread, Usage, waits},
    ir::{Kernel, Label, Stmt, size, walk, walk_mut},
    passes::{
        checks, lanes,
        optimise::{self, Allowance},
        shape::{self, Body, ElementLoop, Elements, Operator, Routines},
    },
    signature::Signature,
    types::Type,
};

/// One pass makes work for another, less each time. A bound on the rounds keeps the time linear.
const MAX_ROUNDS: usize = 10;

/// A kernel after some passes.
#[derive(Debug)]
pub struct Form {
    pub kernel: Kernel,
    pub usage: Usage,
    #[cfg(feature = "testing")]
    pub history: History,
}

/// Each pass so far, and the kernel that it left.
#[cfg(feature = "testing")]
pub type History = Vec<(&'static str, std::sync::Arc<Kernel>)>;

/// A kernel on its way through the passes. In tests, each result is verified and kept.
struct Passes {
    kernel: Kernel,
    #[cfg(feature = "testing")]
    history: History,
}

impl Passes {
    fn made_by(name: &'static str, kernel: Kernel) -> Self {
        let mut passes = Self {
            kernel,
            #[cfg(feature = "testing")]
            history: History::new(),
        };
        passes.done(name);
        passes
    }

    fn from(form: &Form) -> Self {
        Self {
            kernel: form.kernel.clone(),
            #[cfg(feature = "testing")]
            history: form.history.clone(),
        }
    }

    fn finish(self, signature: &Signature) -> Form {
        Form {
            usage: Usage::of(&self.kernel, signature),
            kernel: self.kernel,
            #[cfg(feature = "testing")]
            history: self.history,
        }
    }

    /// Says whether the pass found anything to do.
    fn run(&mut self, name: &'static str, pass: &mut dyn FnMut(&Kernel) -> Option<Kernel>) -> bool {
        let Some(kernel) = pass(&self.kernel) else { return false };
        self.kernel = kernel;
        self.done(name);
        true
    }

    fn change(&mut self, name: &'static str, pass: &dyn Fn(&mut Kernel)) {
        pass(&mut self.kernel);
        self.done(name);
    }

    #[cfg(not(feature = "testing"))]
    fn done(&mut self, _: &'static str) {}

    #[cfg(feature = "testing")]
    fn done(&mut self, name: &'static str) {
        if let Err(rule) = super::ir::verify(&self.kernel) {
            panic!("after `{name}`, {rule}");
        }
        self.history.push((name, self.kernel.clone().into()));
    }

    fn simplify(&mut self) {
        self.run("simplify", &mut |kernel| Some(optimise::simplify(kernel)));
        self.change("dead_code", &optimise::dead_code);
    }

    fn promote(&mut self) -> bool {
        let has_promoted = self.run("promote", &mut optimise::promote);
        self.change("dead_code", &optimise::dead_code);
        has_promoted
    }

    fn optimise(&mut self, unrolls_barriers: bool) {
        let mut allowance = Allowance::new(&self.kernel, unrolls_barriers);
        for _ in 0..MAX_ROUNDS {
            let before = size(&self.kernel.body);
            self.simplify();
            let mut has_changed = self.run("selects", &mut optimise::selects);
            has_changed |= self.run("thread", &mut optimise::thread);
            has_changed |=
                self.run("unroll", &mut |kernel| optimise::unroll(kernel, &mut allowance));
            // An index may yet become a constant, or one of fewer values, while there are changes.
            has_changed |= self.promote()
                || !has_changed
                    && self.run("few_indices", &mut optimise::few_indices)
                    && self.promote();
            self.change("hoist", &optimise::hoist);
            if !has_changed && size(&self.kernel.body) >= before {
                break;
            }
        }
    }
}

/// Removes what inlining leaves behind, and nothing else.
pub(super) fn clean(lowered: Kernel, signature: &Signature) -> Form {
    let mut passes = Passes::made_by("lower", lowered);
    // What one variable holds may be the index of another.
    passes.promote();
    passes.simplify();
    passes.promote();
    passes.simplify();
    passes.finish(signature)
}

pub(super) fn optimise(cleaned: &Form, signature: &Signature) -> Form {
    let mut passes = Passes::from(cleaned);
    passes.optimise(false);
    passes.finish(signature)
}

/// Drops what a proof's `claims` make needless, and makes the checks that are left cheap.
pub(super) fn assume(
    optimised: &Form,
    signature: &Signature,
    purpose: Purpose,
    claims: &Claims,
) -> Form {
    let mut passes = Passes::from(optimised);
    if !claims.is_empty() {
        passes.change("assume", &|kernel| checks::assume(kernel, claims));
        passes.optimise(false);
    }
    if passes.run("hoist_checks", &mut checks::hoist_checks) {
        passes.simplify();
        passes.change("hoist", &optimise::hoist);
    }
    if passes.run("hoist_loads", &mut checks::hoist_loads) {
        passes.simplify();
        passes.change("hoist", &optimise::hoist);
    }
    let has_unrolled = passes.run("unroll_gathers", &mut checks::unroll_gathers);
    if has_unrolled {
        passes.simplify();
    }
    // Not for the host. A CPU predicts the checks' branches and so overlaps the loads anyway, and
    // grouping only adds operations.
    if purpose != Purpose::Host && passes.run("group_checks", &mut checks::group_checks) {
        passes.change("dead_code", &optimise::dead_code);
    }
    passes.finish(signature)
}

pub(super) fn narrow(assumed: &Form, signature: &Signature, claims: &Claims) -> Form {
    let mut passes = Passes::from(assumed);
    passes.run("narrow", &mut |kernel| Some(checks::narrow(kernel, claims)));
    passes.change("dead_code", &optimise::dead_code);
    passes.finish(signature)
}

/// What a kernel is shaped for.
pub(super) struct Shaping<'a> {
    pub signature: &'a Signature,
    pub target: Target,
    /// Some thread of the launch can fault.
    pub can_fault: bool,
    pub is_aligned: bool,
    /// What stands in for the device's own arithmetic where that is not exact, unless it has `fast_math`.
    pub routines: Option<Routines<'a>>,
}

impl Shaping<'_> {
    pub fn block_kernel(&self, form: &Form, block: Option<[usize; 3]>) -> Form {
        let (mut passes, mut target) = (Passes::from(form), self.target);
        passes.run("coordinates", &mut |kernel| Some(shape::coordinates(kernel, target, block)));
        // Loops over a block's threads have constant bounds now.
        if form.usage.has_loop {
            passes.optimise(target.tuning.unrolls_barriers);
        }
        self.synchronise(&mut passes);
        let can_fault = passes.kernel.contains(&|stmt| matches!(stmt, Stmt::Fault { .. }));
        if target.features.sub_groups.is_some() && block == Some([1; 3]) {
            // The kernel has been told the size, and a lone thread needs no sub-group.
            target.warp_size = 1;
        }
        let is_waited_for = can_fault && !target.features.threads_may_leave_barriers;
        let in_warps = is_waited_for
            && target.warp_size > 1
            && passes.kernel.contains(&Stmt::is_warp_operation);
        if in_warps
            || form.usage.has_barrier
                && (is_waited_for || target.quirks.fails_on_branches_around_barriers)
        {
            // Do not optimise after this pass, or the branches around barriers could come back.
            passes.run("phases", &mut |kernel| Some(shape::phases(kernel, in_warps)));
        }
        self.legalise(passes, target, block)
    }

    /// `edge` is the kernel outside the loop's margin.
    pub fn element_kernel(
        &self,
        [inner, edge]: [&Form; 2],
        shape: ElementLoop,
        operator: Option<Operator>,
    ) -> Form {
        let synchronised = |form| {
            let mut passes = Passes::from(form);
            self.synchronise(&mut passes);
            passes.finish(self.signature)
        };
        let own_edge = (!std::ptr::eq(inner, edge)).then(|| synchronised(edge));
        let inner = synchronised(inner);
        let [inner, edge] = [&inner, own_edge.as_ref().unwrap_or(&inner)]
            .map(|Form { kernel, usage, .. }| Body { kernel, usage });
        let elements = Elements { signature: self.signature, shape, inner, edge };
        let passes = match operator {
            Some(operator) => Passes::made_by("reduction", shape::reduction(elements, operator)),
            None => Passes::made_by("element_loop", shape::element_loop(elements)),
        };
        self.legalise(passes, self.target, None)
    }

    /// Keeps what threads tell each other through memory from going wrong or waiting for ever.
    fn synchronise(&self, passes: &mut Passes) {
        passes.change("pin", &shape::pin);
        if self.can_fault && passes.run("watch", &mut shape::watch) {
            passes.promote();
        }
    }

    fn legalise(&self, mut passes: Passes, target: Target, block: Option<[usize; 3]>) -> Form {
        passes.run("messages", &mut shape::messages);
        passes.promote();
        passes.run("fault_record", &mut shape::fault_record);
        passes.run("exact", &mut |kernel| shape::exact(kernel, target, self.routines?));
        passes.run("legalise", &mut |kernel| Some(shape::legalise(kernel, target, block)));
        if target.quirks.narrows_choices {
            passes.run("conceal_widths", &mut |kernel| Some(shape::conceal_widths(kernel)));
        }
        if let Some(routines) = self.routines {
            if !target.features.subnormals {
                passes.run("subnormals", &mut |kernel| Some(shape::subnormals(kernel, routines)));
            }
            // A compiler may turn a choice between floats into arithmetic, which would flush them.
            if target.quirks.rewrites_arithmetic || !target.features.subnormals {
                passes.run("conceal", &mut |kernel| Some(shape::conceal(kernel)));
            }
        }
        passes.change("dead_code", &optimise::dead_code);
        for _ in 0..MAX_ROUNDS {
            if !target.quirks.crashes_on_deep_branches
                || !passes.run("flatten", &mut shape::flatten)
            {
                break;
            }
        }
        if target.quirks.drops_endless_loops {
            passes.change("endless", &shape::endless);
        }
        if target.tuning.joins_accesses {
            passes.change("align", &|kernel| shape::align(kernel, self.signature, self.is_aligned));
        }
        passes.finish(self.signature)
    }
}

/// What a kernel is made ready for, on a CPU.
pub(super) struct InLanes<'a> {
    pub signature: &'a Signature,
    pub threads: [usize; 3],
    /// The most lanes that a gang has.
    pub lanes: usize,
    /// What makes the lanes differ. `None` for scalar code.
    pub spread: Option<Spread<'a>>,
    pub can_fault: bool,
}

impl InLanes<'_> {
    /// Prepares an element kernel for a launch of this `shape`. The result returns values of
    /// `types`.
    pub fn element_kernel(
        &self,
        Form { kernel, usage, .. }: &Form,
        shape: ElementLoop,
        types: &[Type],
    ) -> Kernel {
        let placed = shape::at_one_index(self.signature, Body { kernel, usage }, shape, types);
        let mut passes = Passes::made_by("at_one_index", placed);
        passes.promote();
        self.lone_warps(&mut passes);
        self.arrays(&mut passes, 0);
        self.finish(passes)
    }

    /// Cuts a block kernel into its regions between barriers. `None` if they would be too large.
    pub fn block_kernel(&self, form: &Form) -> Option<Vec<Kernel>> {
        let mut passes = Passes::from(form);
        self.lone_warps(&mut passes);
        // Loops over a block's threads have constant bounds now.
        if form.usage.has_loop {
            passes.optimise(false);
        }
        self.arrays(&mut passes, lanes::COUNT + 2 * lanes::NEXT);
        let regions = lanes::regions(&passes.kernel, &self.shapes(&passes.kernel), self.threads)?;
        Some(
            regions
                .into_iter()
                .map(|region| self.finish(Passes::made_by("regions", region)))
                .collect(),
        )
    }

    /// A reduction's operator, whose part of the workspace starts at `first_byte`.
    pub fn operator(&self, form: &Form, first_byte: usize) -> Kernel {
        let mut passes = Passes::made_by("one_return", shape::with_one_return(&form.kernel));
        self.lone_warps(&mut passes);
        self.arrays(&mut passes, first_byte);
        self.finish(passes)
    }

    fn shapes(&self, kernel: &Kernel) -> Shapes {
        self.spread.map(|spread| Shapes::of(kernel, spread)).unwrap_or_default()
    }

    fn lone_warps(&self, passes: &mut Passes) {
        passes.run("lone_warps", &mut |kernel| Some(lanes::lone_warps(kernel, self.threads)));
    }

    /// The loops that may wait for another worker.
    fn waiting_loops(&self, kernel: &Kernel) -> Vec<Label> {
        let (definitions, mut labels) = (Definitions::of(kernel), Vec::new());
        walk(&kernel.body, &mut |stmt| {
            if let Stmt::Loop(own) = stmt
                && waits(&definitions, stmt, &|space| !self.signature.is_in_block(space))
            {
                labels.push(own.label);
            }
        });
        labels
    }

    fn arrays(&self, passes: &mut Passes, first_byte: usize) {
        passes.run("overflows", &mut shape::overflows);
        let waiting = if self.can_fault { self.waiting_loops(&passes.kernel) } else { Vec::new() };
        if !waiting.is_empty() {
            // Even a counted loop is watched, since its rounds may be too many to wait for after a
            // fault.
            walk_mut(&mut passes.kernel.body, &mut |stmt| {
                if let Stmt::Loop(own) = stmt {
                    own.kind.may_wait |= waiting.contains(&own.label);
                }
            });
            passes.change("pin", &shape::pin);
            passes.run("watch", &mut shape::watch);
            passes.promote();
        }
        passes.kernel.workspace_bytes = first_byte;
        passes.run("arrays", &mut |kernel| {
            let has_any = kernel.contains(&|stmt| matches!(stmt, Stmt::Declare { .. }));
            has_any.then(|| lanes::arrays(kernel, &self.shapes(kernel), self.lanes, self.threads))
        });
    }

    fn finish(&self, mut passes: Passes) -> Kernel {
        passes.change("dead_code", &optimise::dead_code);
        if self.spread.is_some() {
            let mut shapes = self.shapes(&passes.kernel);
            if passes.run("whole_rounds", &mut |kernel| lanes::whole_rounds(kernel, &shapes)) {
                shapes = self.shapes(&passes.kernel);
            }
            passes.run("join_accesses", &mut |kernel| lanes::join_accesses(kernel, &shapes));
        }
        passes.kernel
    }
}
