//! One program, and the state that keeps it well typed and acceptable to the borrow checker.

mod capture;
mod control;
mod effect;
mod expression;
mod fragment;
mod iterator;
mod operation;
mod pattern;
mod statement;
mod types;
mod variable;

use fastrand::Rng;
use types::{Int, Type};
use variable::{Place, Variable};

/// So many neighbouring seeds share their aggregate types, which saves rustc instantiations.
const SEEDS_IN_FAMILY: u64 = 50;

/// A loop or block that `break` can leave.
pub struct Label {
    pub name: String,
    pub is_loop: bool,
    pub value: Option<Type>,
}

pub struct Generator {
    pub rng: Rng,
    /// Few types, so that values meet.
    scalars: Vec<Type>,
    aggregates: Vec<Type>,
    pub variables: Vec<Variable>,
    pub labels: Vec<Label>,
    /// What the innermost closure returns. The program itself returns its trace.
    pub result: Option<Type>,
    pub can_trace: bool,
    pub can_read_input: bool,
    pub last_read: Option<Place>,
    pub is_in_macro: bool,
    pub operations: usize,
    enough: usize,
    names: usize,
}

/// The source of the program with this seed, and how many operations it has. It gains statements
/// until those are `enough`.
pub fn generate(seed: u64, enough: usize) -> (String, usize) {
    let mut generator = Generator::new(seed, enough);
    let mut lines = vec!["let mut trace = Trace(0);".to_owned()];
    if generator.is_in_macro {
        let start = format!("const START: u64 = {};", generator.rng.u8(..));
        lines = vec![generator.fragment("item", start), "let mut trace = Trace(START);".into()];
    }
    lines.extend((0..2).map(|_| generator.declaration(1)));
    while !generator.has_enough() {
        lines.push(generator.statement(3));
    }
    lines.extend(generator.close_scope(0));
    lines.push("trace.0".into());
    let (hint, reach) =
        (generator.fragment("meta", "inline".into()), generator.fragment("vis", "pub".into()));
    let body = braces(&lines);
    let mut source =
        format!("#[device]\n#[{hint}]\n{reach} fn program_{seed}(x: &Input) -> u64 {body}");
    if generator.is_in_macro {
        source = fragment::in_macro(&format!("define_{seed}"), &source);
    }
    (source + "\n\n", generator.operations)
}

pub fn braces(lines: &[String]) -> String {
    format!("{{\n    {}\n}}", lines.join("\n").replace('\n', "\n    "))
}

impl Generator {
    fn new(seed: u64, enough: usize) -> Self {
        let (mut rng, mut family) =
            (Rng::with_seed(seed), Rng::with_seed(!(seed / SEEDS_IN_FAMILY)));
        let shared: Vec<_> = (0..10).map(|_| Type::random_aggregate(&mut family, 1)).collect();
        let aggregates = rng.choose_multiple(shared, 2);
        let mut scalars = vec![Type::random_scalar(&mut rng), Type::Int(Int::random(&mut rng))];
        let parts = aggregates.iter().flat_map(Type::parts).map(|part| part.1.clone());
        scalars.extend(parts.filter(Type::is_scalar));
        Self {
            is_in_macro: rng.u8(..4) == 0,
            rng,
            scalars,
            aggregates,
            variables: Vec::new(),
            labels: Vec::new(),
            result: None,
            can_trace: true,
            can_read_input: true,
            last_read: None,
            operations: 0,
            enough,
            names: 0,
        }
    }

    pub fn has_enough(&self) -> bool {
        self.operations >= self.enough
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn one_in(&mut self, cases: u32) -> bool {
        self.rng.u32(..cases) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn scalar(&mut self) -> Type {
        match self.one_in(6) {
            true => Type::random_scalar(&mut self.rng),
            false => self.pick(&self.scalars.clone()),
        }
    }

    pub fn scalar_where(&mut self, suits: impl Fn(&Type) -> bool) -> Type {
        std::iter::repeat_with(|| self.scalar()).find(suits).expect("the draws do not end")
    }

    pub fn integer(&mut self) -> Type {
        self.scalar_where(|ty| matches!(ty, Type::Int(_)))
    }

    pub fn number(&mut self) -> Type {
        self.scalar_where(|ty| *ty != Type::Bool)
    }

    pub fn aggregate(&mut self) -> Type {
        match self.one_in(6) {
            true => Type::Option(self.scalar().into()),
            false => self.pick(&self.aggregates.clone()),
        }
    }

    pub fn any_type(&mut self) -> Type {
        if self.one_in(3) { self.aggregate() } else { self.scalar() }
    }
}
