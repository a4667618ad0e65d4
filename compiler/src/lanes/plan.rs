//! A *task* is what a launch needs from generated code, and a *plan* is one way to generate that.
//! All plans of a task give the same bits.

use super::{MOST_LANES, sends_words};
use crate::{
    Combiner, Program, Proved, Spacing,
    analysis::{Definitions, Shape, Shapes, Spread, shares_its_work, waits},
    defect::compiling,
    error::Result,
    ir::{BinaryOp, Effect, Kernel, Op, Operand, Stmt, Temp, walk},
    machine::{InstructionSet, Machine},
    sorting::sort_by_key,
};

/// Each lane has its own copy of a kernel's arrays. Past this size in all, they no longer fit a
/// core's cache.
const MAX_GANG_ARRAY_BYTES: usize = 512 << 10;
/// A gang has a copy of the code for each vector. Past this many statements, that overflows the
/// instruction cache.
const MAX_GANG_STATEMENTS: usize = 4000;
/// The number of rounds that the cost model assumes for a loop. Short loops have been unrolled.
const ROUNDS: f32 = 256.0;
/// What a lane of a gather and of a scatter costs, in plain operations.
const GATHER_COST: f32 = 4.0;
const SCATTER_COST: f32 = 10.0;
/// Lanes whose addresses are further apart share no cache line.
const NEAR_BYTES: i64 = 64;
/// The factor by which a loop costs more if its lanes leave it at different times.
const IDLING: f32 = 1.5;

/// How much memory a launch goes through.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Traffic {
    Cached,
    /// More than a core's caches hold.
    Large,
    /// It writes more than the last cache is likely to keep for the next kernel.
    LargeOutput,
}

/// Everything about a launch that its generated code depends on.
#[derive(Clone, Copy, PartialEq)]
pub struct Task {
    pub proved: Proved,
    pub set: InstructionSet,
    /// The rank of an element kernel's launch, not counting leading axes of length 1.
    pub rank: usize,
    pub spacing: Spacing,
    pub threads: [usize; 3],
    pub combiner: Option<&'static Combiner>,
    /// The most lanes that a row or a block can fill.
    pub most_lanes: usize,
    pub traffic: Traffic,
    /// Whether there is also a loop that rustc has compiled, which can race the generated code.
    pub has_plain_loop: bool,
}

/// One way to generate the code for a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub machine: Machine,
    /// The number of vectors in a gang.
    pub vectors: usize,
    pub prefetches: bool,
    /// Outputs that are never read get non-temporal stores, which bypass the caches and so need not
    /// load the old contents first.
    pub streams: bool,
}

impl Plan {
    pub fn lanes(self) -> usize {
        self.vectors * self.machine.lanes()
    }
}

impl std::fmt::Display for Plan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.machine.is_scalar {
            true => write!(f, "scalar")?,
            false => write!(f, "{}x{}", self.machine.set.name(), self.vectors)?,
        }
        write!(
            f,
            "{}{}",
            if self.prefetches { "-prefetch" } else { "" },
            if self.streams { "-stream" } else { "" }
        )
    }
}

/// Whether the kernel must run one thread at a time. Lanes move in step, so one that waits for
/// another would wait for ever. And one lane's fault would cut off what an earlier lane prints.
pub fn needs_scalar_code(program: &Program) -> bool {
    *program.needs_scalar_code.get_or_init(|| sends_words(program.kernel()) || may_spin(program))
}

fn may_spin(program: &Program) -> bool {
    let kernel = program.kernel();
    let (definitions, mut written) = (&Definitions::of(kernel), Vec::new());
    walk(&kernel.body, &mut |stmt| {
        let access = stmt.access().filter(|_| stmt.effect() == Effect::Writes);
        written.extend(access.map(|own| own.space).filter(|own| !written.contains(own)));
    });
    // A loop that polls a block's shared memory is fine if it has a barrier, since the other
    // threads get their turn there.
    let spins = |stmt: &Stmt| {
        waits(definitions, stmt, &|space| {
            written.contains(&space) && !program.signature.is_in_block(space)
        }) || waits(definitions, stmt, &|space| written.contains(&space))
            && !stmt.contains(&Stmt::is_barrier)
    };
    kernel.contains(&spins)
}

/// Whether a block kernel shares its work among its threads, so that a block of many is quicker
/// than a block of one.
pub fn suits_wide_blocks(program: &Program) -> Result<bool> {
    compiling(program.name, program.stack(), || {
        program.tile_needs.is_some() || shares_its_work(program.kernel())
    })
}

impl Task {
    /// The axis that the lanes lie along.
    pub(super) fn axis(&self) -> usize {
        self.threads.iter().rposition(|&len| len > 1).unwrap_or(2)
    }

    /// Whether it may walk straight through more memory than a core's caches hold. Vectors do that in
    /// a block kernel or one without loops, and scalar code in an element kernel's loops.
    fn may_prefetch(&self, program: &Program, machine: Machine) -> bool {
        self.traffic > Traffic::Cached
            && match program.signature.is_block_kernel() {
                true => !machine.is_scalar,
                false => self.proved.inner.usage.has_loop == machine.is_scalar,
            }
    }

    fn may_stream(&self) -> bool {
        self.traffic == Traffic::LargeOutput && self.combiner.is_none()
    }

    /// The plans that may be the quickest, the likeliest first.
    pub fn plans(&self, program: &Program) -> Result<Vec<Plan>> {
        compiling(program.name, self.stack(program), || {
            let (form, machine) = (self.proved.inner, Machine::vectors(self.set));
            let prefetches = self.may_prefetch(program, machine);
            let streams = prefetches && self.may_stream() && !program.signature.is_block_kernel();
            let scalar = Plan {
                machine: Machine::scalar(self.set),
                vectors: 1,
                prefetches: self.may_prefetch(program, Machine::scalar(self.set)),
                streams: false,
            };
            let array_bytes = match program.tile_needs {
                // A block's tiles are as large for any number of lanes.
                Some(_) => 0,
                None => form.usage.array_bytes.max(self.proved.edge.usage.array_bytes),
            };
            if self.most_lanes == 1
                || array_bytes * machine.lanes() > MAX_GANG_ARRAY_BYTES
                || needs_scalar_code(program)
            {
                return vec![scalar];
            }
            let spread = Spread::Unplaced(&program.signature, self.axis());
            let model = Model {
                definitions: Definitions::of(&form.kernel),
                shapes: Shapes::of(&form.kernel, spread),
                lanes: machine.lanes().min(self.most_lanes) as f32,
            };
            let fits = |&vectors: &usize| {
                let lanes = vectors * machine.lanes();
                vectors == 1
                    || lanes <= self.most_lanes.min(MOST_LANES)
                        && lanes * array_bytes <= MAX_GANG_ARRAY_BYTES
                        && vectors * form.usage.statements <= MAX_GANG_STATEMENTS
                        && (self.threads[self.axis()] == 1
                            || self.threads[self.axis()].is_multiple_of(lanes))
            };
            let live = model.most_live(&form.kernel);
            let mut vectors = Vec::from_iter([4, 2, 1].into_iter().filter(fits));
            sort_by_key(&mut vectors, |&own| own > 1 && own * live > machine.vector_registers());
            let mut plans = Vec::from_iter(vectors.into_iter().map(|vectors| Plan {
                machine,
                vectors,
                prefetches,
                streams,
            }));
            let [one_by_one, in_lanes] = model.cost(&form.kernel.body);
            match in_lanes / one_by_one {
                1.0.. => plans.insert(0, scalar),
                0.3.. => plans.push(scalar),
                _ => {}
            }
            #[cfg(feature = "testing")]
            if let Some(vectors) =
                std::env::var("GUANACO_GANG").ok().and_then(|text| text.parse().ok())
            {
                return vec![if vectors == 0 {
                    scalar
                } else {
                    Plan { machine, vectors, prefetches, streams }
                }];
            }
            plans
        })
    }

    /// The variants of `plan` with prefetches or streaming stores switched the other way, for a
    /// race.
    pub fn for_memory(&self, program: &Program, plan: Plan) -> Vec<Plan> {
        let mut plans = Vec::new();
        if self.may_prefetch(program, plan.machine) {
            plans.push(Plan { prefetches: !plan.prefetches, ..plan });
        }
        if !plan.machine.is_scalar && self.may_stream() {
            plans.push(Plan { streams: !plan.streams, ..plan });
        }
        plans
    }
}

struct Model<'a> {
    definitions: Definitions<'a>,
    shapes: Shapes,
    lanes: f32,
}

impl Model<'_> {
    /// The cost of running one vector's worth of indices: as scalar code, and in lanes.
    fn cost(&self, body: &[Stmt]) -> [f32; 2] {
        body.iter().filter(|stmt| stmt.check().is_none()).fold([0.0; 2], |[scalar, lanes], stmt| {
            let [inner_scalar, inner_lanes] = self.cost(stmt.body());
            let varies = |operand: Operand| !self.shapes.get(operand).is_linear();
            let width = stmt
                .results()
                .iter()
                .filter(|&&own| varies(own.into()))
                .map(|own| own.ty.bytes().div_ceil(4))
                .max();
            let scattered =
                self.lanes * if stmt.results().is_empty() { SCATTER_COST } else { GATHER_COST };
            let own = match stmt {
                Stmt::Loop(own) => {
                    let idling = if self.shapes.is_narrowed(own.label) { IDLING } else { 1.0 };
                    return [scalar + ROUNDS * inner_scalar, lanes + ROUNDS * idling * inner_lanes];
                }
                // Casts of integers and the arithmetic of addresses are nearly free either way.
                Stmt::Let { result, op: Op::Cast { .. } | Op::Unary { .. } }
                    if !result.ty.is_float() =>
                {
                    return [scalar, lanes];
                }
                Stmt::Let { op: Op::Atomic { .. }, .. } => GATHER_COST * self.lanes,
                Stmt::Let {
                    result,
                    op: Op::Binary { op: BinaryOp::Div | BinaryOp::Rem, right, .. },
                } if width == Some(2) && !result.ty.is_float() && right.known().is_none() => {
                    2.0 * self.lanes
                }
                _ if let Some(access) = stmt.access() => match self.shapes.get(access.offset) {
                    Shape::Linear(stride) | Shape::Mostly(stride) if stride.abs() <= NEAR_BYTES => {
                        2.0
                    }
                    // This is probably a later field of a record, whose cache line the first has
                    // fetched.
                    _ if matches!(
                        self.definitions.op(access.offset),
                        Some(Op::Binary { op: BinaryOp::Add, right: Operand::Constant(_), .. })
                    ) =>
                    {
                        self.lanes
                    }
                    _ => scattered,
                },
                _ if stmt.indexed().is_some_and(|own| varies(own.1)) => scattered,
                _ => width.unwrap_or(1) as f32,
            };
            [scalar + self.lanes + inner_scalar, lanes + own + inner_lanes]
        })
    }

    /// An estimate of the most vector registers that a gang of one vector needs at once.
    fn most_live(&self, kernel: &Kernel) -> usize {
        let (definitions, mut changes, mut number) = (&self.definitions, Vec::new(), 0);
        walk(&kernel.body, &mut |stmt| {
            let defined: &[Temp] =
                if let Stmt::Loop(own) = stmt { &own.params } else { stmt.results() };
            for &temp in defined.iter().filter(|&&own| !self.shapes.get(own.into()).is_linear()) {
                let (start, width) = (
                    if let Stmt::Block(own) = stmt {
                        definitions.span(own.label).end
                    } else {
                        number
                    },
                    temp.ty.bytes().div_ceil(4) as isize,
                );
                changes.extend([(start, width), (definitions.last_use(temp).max(start), -width)]);
            }
            number += 1;
        });
        sort_by_key(&mut changes, |&own| own);
        let counts = changes.into_iter().scan(0, |live, change| {
            *live += change.1;
            Some(*live)
        });
        counts.max().unwrap_or(0).max(1) as usize
    }
}
