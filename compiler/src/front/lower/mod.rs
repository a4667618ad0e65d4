//! Lowering: evaluates a kernel's tree with symbolic values. It inlines calls and closures, splits
//! aggregates into scalars, and leaves structured control flow.
//!
//! Values carry their own shape, so nothing here needs a type that a twin does not state.

mod array_references;
mod call;
mod capture;
mod choices;
mod cloning;
mod constant;
mod control;
mod effects;
mod elementary;
mod entry;
mod expr;
mod global;
mod image;
mod intrinsic;
mod join;
mod listing;
mod liveness;
mod message;
mod overflow;
mod pattern;
mod place;
mod scopes;
mod sequence;
mod storage;
mod stored;
mod thread;
mod tiles;
mod uses;
mod value;

pub use choices::Choices;
pub(crate) use entry::{Lowered, Options, kernel};
pub use overflow::HasChecks;

use super::{
    description::{Description, Fact},
    syntax::{self, Closure, Function, Site},
};
use crate::{
    Purpose,
    id_map::{IdMap, IdSet},
    ir::{Operand, Origin, Stmt},
    message::Message,
    tiling::{TileNeeds, Tiling},
};
use join::{Join, JoinId};
use listing::Listing;
use std::{collections::HashMap, rc::Rc};
use storage::{Cell, CellId, OpenLoop};
use value::{ByAddress, Head, HeadId, Place, Value};

/// The most steps that a kernel may take once everything is inlined. A step is an expression
/// evaluated or a statement made.
const MAX_STEPS: usize = 400_000;
/// The deepest that calls may nest.
const MAX_CALL_DEPTH: usize = 128;
/// The deepest that expressions may nest, through all calls.
const MAX_DEPTH: usize = 4096;

/// Why evaluation gave no value.
enum Stop {
    /// Control does not get here.
    Diverged,
    Refused(String),
}

type Flow<T> = Result<T, Stop>;

/// Turns divergence into `None`, so that lowering can go on after code that control never leaves.
fn unless_diverged<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Diverged) => Ok(None),
        Err(refused) => Err(refused),
    }
}

trait Gather<T>: Iterator<Item = Flow<T>> + Sized {
    /// `collect`, with one copy of its code for all iterators.
    fn gather(mut self) -> Flow<Vec<T>> {
        #[inline(never)]
        fn gather<T>(next: &mut dyn FnMut() -> Option<Flow<T>>) -> Flow<Vec<T>> {
            let mut all = Vec::new();
            while let Some(item) = next() {
                all.push(item?);
            }
            Ok(all)
        }
        gather(&mut || self.next())
    }
}

impl<T, I: Iterator<Item = Flow<T>>> Gather<T> for I {}

/// One inlined call of a function or closure.
struct Frame {
    description: Rc<Description>,
    tree: &'static Function,
    closure: Option<&'static Closure>,
    /// Whether a barrier may be reached here. It may if the form that rustc compiles for CPUs can
    /// pause at every call down to this one.
    can_suspend: bool,
    /// The function is a collective of the block, as it has said with `Intrinsic::Collective`.
    is_collective: bool,
    checks: overflow::Checks,
    locals: IdMap<syntax::Local, Place>,
    /// The latest index at each site that takes an element of an array or slice.
    indices: Vec<(Site, Operand)>,
    /// Where `break` and `continue` go, for each open label.
    labels: Vec<(syntax::Label, JoinId, Option<JoinId>)>,
    exit: JoinId,
    /// The site that is being evaluated.
    site: Site,
}

struct Lowering {
    ir: Listing,
    frames: Vec<Frame>,
    joins: Vec<Join>,
    loops: Vec<OpenLoop>,
    loop_bodies: Vec<control::LoopBody>,
    cells: Vec<Cell>,
    heads: Vec<Head>,
    head_ids: HashMap<Head, HeadId>,
    descriptions: IdMap<usize, Rc<Description>>,
    constants: HashMap<(ByAddress<Rc<Description>>, Site), Value>,
    /// The cell of each constant table, by what it is made of.
    tables: HashMap<Vec<storage::TablePart>, CellId>,
    /// The closures without `move` that own something which they change.
    owning_closures: IdSet<*const Closure>,
    effects: effects::Effects,
    messages: Vec<Message>,
    choices: Choices,
    shared: thread::SharedArrays,
    uses_warps: bool,
    tiling: Option<Tiling>,
    tile_needs: Option<TileNeeds>,
    purpose: Purpose,
    fast_math: bool,
    has_checks: Option<HasChecks>,
    has_limit: bool,
    globals: global::Globals,
    steps: usize,
    depth: usize,
}

impl Lowering {
    fn new() -> Self {
        Self {
            ir: Listing::new(),
            frames: Vec::new(),
            joins: Vec::new(),
            loops: Vec::new(),
            loop_bodies: Vec::new(),
            cells: Vec::new(),
            heads: Vec::new(),
            head_ids: HashMap::new(),
            descriptions: IdMap::default(),
            constants: HashMap::new(),
            tables: HashMap::new(),
            owning_closures: IdSet::default(),
            effects: effects::Effects::default(),
            messages: Vec::new(),
            choices: Choices::default(),
            shared: thread::SharedArrays::default(),
            uses_warps: false,
            tiling: None,
            tile_needs: None,
            purpose: Purpose::Device,
            fast_math: false,
            has_checks: None,
            has_limit: true,
            globals: global::Globals::default(),
            steps: 0,
            depth: 0,
        }
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("expressions are evaluated inside a function")
    }

    /// What the twin said about `site`. That site also becomes the one that a fault or refusal is
    /// reported at.
    #[inline(never)]
    fn fact(&mut self, site: Site) -> Flow<Fact> {
        self.frame().site = site;
        let fact = self.frame().description.facts[site as usize].clone();
        fact.ok_or_else(|| self.defect("a site has no description"))
    }

    /// The line of the user's code that is being evaluated.
    fn origin(&self) -> Origin {
        let frame = self.frames.iter().rfind(|frame| !frame.tree.is_library);
        let line = |frame: &Frame| frame.tree.lines.get(frame.site as usize).copied().unwrap_or(0);
        frame.map_or(Origin { file: "its signature", line: 0 }, |frame| Origin {
            file: frame.tree.file,
            line: line(frame),
        })
    }

    /// Notes the source line before an access to memory, since `CpuChecked` may have to report it.
    fn note_line(&mut self) {
        if self.purpose == Purpose::Checker {
            // This does not count towards the kernel's size, or the checker would have a lower
            // limit than other tags.
            self.ir.extend([Stmt::Line { origin: self.origin() }]);
        }
    }

    #[inline(never)]
    fn refusal(&self, why: impl std::fmt::Display) -> Stop {
        Stop::Refused(format!("{why} (at {})", self.origin()))
    }

    /// For a state that no program which rustc accepts should reach.
    #[inline(never)]
    fn defect(&self, what: &str) -> Stop {
        self.refusal(format!("{what}, which is a defect in guanaco; please report it"))
    }

    fn spent(&self) -> usize {
        self.steps.saturating_add(self.ir.emitted)
    }

    /// Counts `steps` towards the limit of a kernel's size.
    fn spend(&mut self, steps: usize) -> Flow<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.spent() > MAX_STEPS && self.has_limit {
            let advice =
                "call a large function in a loop and not in many places, or split the kernel";
            return Err(self.refusal(format!(
                "with its calls inlined it has more than {MAX_STEPS} steps; {advice}"
            )));
        }
        Ok(())
    }

    #[inline(never)]
    fn head(&self, id: HeadId) -> Head {
        self.heads[id.0 as usize].clone()
    }

    fn head_id(&mut self, head: Head) -> HeadId {
        let next = HeadId(self.heads.len() as u32);
        let id = *self.head_ids.entry(head.clone()).or_insert(next);
        if id == next {
            self.heads.push(head);
        }
        id
    }

    /// A choice with just this case.
    #[inline(never)]
    fn case(&mut self, head: Head, payload: Value) -> Value {
        let id = self.head_id(head);
        Value::Choice(id.tag(), Rc::new([(id, payload)]))
    }

    /// The number in `value`, which may be behind references.
    #[inline(never)]
    fn scalar(&mut self, value: Value) -> Flow<Operand> {
        match self.dereference_all(value)? {
            Value::Scalar(operand) => Ok(operand),
            _ => Err(self.defect("a value is not a number")),
        }
    }
}
