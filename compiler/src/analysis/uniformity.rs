//! Proves that all threads of a block reach each barrier together, and all lanes each warp operation.

use crate::{
    dense::{DenseMap, DenseSet},
    ir::{Coordinate, Kernel, Label, Op, Operand, Sharing, Stmt, Temp, Var, walk},
};

/// The largest group of threads in which a value, or the path taken, is known to be the same.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Uniformity {
    #[default]
    Block,
    Warp,
    Thread,
}

/// The jumps that leave a statement, each with how uniformly it is taken. A return has no label.
type Escapes = Vec<(Option<Label>, Uniformity)>;

#[derive(Default)]
struct Analysis<'a> {
    temps: DenseMap<Temp, Uniformity>,
    variables: DenseMap<Var, Uniformity>,
    /// How uniformly each loop is left.
    loops: DenseMap<Label, Uniformity>,
    /// The jumps to each open label, each with how uniformly it is taken.
    jumps: DenseMap<Label, Vec<(Uniformity, &'a [Operand])>>,
    has_changed: bool,
    refusal: Option<String>,
}

/// Says why the kernel is refused, if it is.
pub fn check_uniformity(kernel: &Kernel) -> Result<(), String> {
    analyse(kernel).refusal.map_or(Ok(()), Err)
}

/// The temporaries that are the same in all threads of a block that define them.
pub fn same_in_block(kernel: &Kernel) -> DenseSet<Temp> {
    let (analysis, mut same) = (analyse(kernel), DenseSet::default());
    walk(&kernel.body, &mut |stmt| {
        let defined = if let Stmt::Loop(own) = stmt { &own.params } else { stmt.results() };
        let is_same = |temp: &&Temp| analysis.of((**temp).into()) == Uniformity::Block;
        defined.iter().filter(is_same).for_each(|&temp| _ = same.insert(temp));
    });
    same
}

fn analyse(kernel: &Kernel) -> Analysis<'_> {
    let mut analysis = Analysis { has_changed: true, ..Analysis::default() };
    while std::mem::take(&mut analysis.has_changed) {
        analysis.body(&kernel.body, Uniformity::Block);
    }
    analysis
}

fn least_uniform(escapes: &Escapes) -> Uniformity {
    escapes.iter().map(|escape| escape.1).max().unwrap_or_default()
}

fn raise(own: &mut Option<Uniformity>, to: Uniformity, has_changed: &mut bool) {
    let own = own.get_or_insert_default();
    *has_changed |= to > *own;
    *own = to.max(*own);
}

impl<'a> Analysis<'a> {
    fn of(&self, operand: Operand) -> Uniformity {
        operand.temp().and_then(|temp| self.temps.get(temp).copied()).unwrap_or_default()
    }

    fn define(&mut self, temp: Temp, uniformity: Uniformity) {
        raise(self.temps.entry(temp), uniformity, &mut self.has_changed);
    }

    fn body(&mut self, body: &'a [Stmt], mut control: Uniformity) -> Escapes {
        let mut escapes = Escapes::new();
        for stmt in body {
            let own = self.statement(stmt, control);
            control = control.max(least_uniform(&own));
            for escape in own {
                if !escapes.contains(&escape) {
                    escapes.push(escape);
                }
            }
        }
        escapes
    }

    /// Analyses the body of a block or loop. Jumps to `label` define `temps`.
    fn labelled(
        &mut self,
        label: Label,
        temps: &[Temp],
        body: &'a [Stmt],
        control: Uniformity,
    ) -> Escapes {
        let mut escapes = self.body(body, control);
        escapes.retain(|escape| escape.0 != Some(label));
        let jumps = self.jumps.remove(label).unwrap_or_default();
        jumps.iter().for_each(|jump| self.arrive(temps, jump.1));
        // Threads that diverge get different values, unless all the jumps that they may take pass
        // the same.
        for level in [Uniformity::Warp, Uniformity::Thread] {
            let parted =
                Vec::from_iter(jumps.iter().filter(|jump| jump.0 >= level).map(|jump| jump.1));
            for (position, &temp) in temps.iter().enumerate() {
                if parted.iter().any(|values| values[position] != parted[0][position]) {
                    self.define(temp, level);
                }
            }
        }
        escapes
    }

    fn arrive(&mut self, temps: &[Temp], values: &[Operand]) {
        temps.iter().zip(values).for_each(|(&temp, &value)| self.define(temp, self.of(value)));
    }

    fn statement(&mut self, stmt: &'a Stmt, control: Uniformity) -> Escapes {
        let mut operands = Uniformity::Block;
        stmt.each_operand(&mut |operand| operands = operands.max(self.of(*operand)));
        self.require_uniform(stmt, control);
        match stmt {
            Stmt::If { body, .. } => return self.body(body, control.max(operands)),
            Stmt::Block(block) => {
                return self.labelled(block.label, &block.results, &block.body, control);
            }
            Stmt::Loop(own) => {
                // Threads that leave in different rounds take different parameters along.
                let leaving = self.loops.get(own.label).copied().unwrap_or_default();
                self.arrive(&own.params, &own.initial);
                own.params.iter().for_each(|&param| self.define(param, leaving));
                let escapes =
                    self.labelled(own.label, &own.params, &own.body, control.max(leaving));
                raise(self.loops.entry(own.label), least_uniform(&escapes), &mut self.has_changed);
                return escapes;
            }
            Stmt::Jump { label, values } => {
                self.jumps.entry(*label).get_or_insert_default().push((control, values));
                return vec![(Some(*label), control)];
            }
            Stmt::Return { .. } => return vec![(None, control)],
            Stmt::Set { var, .. } => {
                raise(self.variables.entry(*var), control.max(operands), &mut self.has_changed);
            }
            Stmt::Let { result, op } => {
                let uniformity = match *op {
                    Op::Coordinate { which: Coordinate::Thread, .. }
                    | Op::Lane
                    | Op::Atomic { .. }
                    | Op::Open { .. } => Uniformity::Thread,
                    Op::Load { access } if access.sharing != Sharing::Constant => {
                        Uniformity::Thread
                    }
                    Op::Get { var, .. } => {
                        operands.max(self.variables.get(var).copied().unwrap_or_default())
                    }
                    Op::WarpIndex | Op::Vote { .. } => Uniformity::Warp,
                    Op::Shuffle { value, lane, .. } => {
                        self.of(value).min(self.of(lane).max(Uniformity::Warp))
                    }
                    Op::BarrierCount { .. } => Uniformity::Block,
                    _ => operands,
                };
                self.define(*result, uniformity);
            }
            _ => {}
        }
        Escapes::new()
    }

    fn require_uniform(&mut self, stmt: &Stmt, control: Uniformity) {
        let (what, group, origin) = match stmt {
            Stmt::Barrier { origin: Some(origin) }
            | Stmt::Let { op: Op::BarrierCount { origin, .. }, .. }
                if control > Uniformity::Block =>
            {
                ("barrier", "block", origin)
            }
            Stmt::WarpBarrier { origin }
            | Stmt::Let { op: Op::Shuffle { origin, .. } | Op::Vote { origin, .. }, .. }
                if control > Uniformity::Warp =>
            {
                ("warp operation", "warp", origin)
            }
            _ => return,
        };
        self.refusal.get_or_insert_with(|| {
            format!(
                "the {what} at {origin} may be reached by only some threads of a {group}: a branch, loop or early exit \
                 before it depends on the thread's index or on `Cells` or `Shared`. Move it out of the branch, or decide \
                 with a vote such as `sync_or`"
            )
        });
    }
}
