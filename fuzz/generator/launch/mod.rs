//! Kernels whose indices are in bounds for some launches and not for others.
//!
//! A statement is a few steps that guard, move or repeat a coordinate, around one access.

mod templates;

use crate::program::braces;
use fastrand::Rng;
use std::collections::HashMap;
use templates::*;

/// The seeds from here on give element kernels of rank 4 to 6.
pub const HIGH_RANKS: u64 = 1_000_000_000_000;
const COORDINATES: [&str; 6] = ["c0", "c1", "c2", "z", "y", "x"];

/// What a statement accesses.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    View,
    Table,
    Counts,
    Tile,
}

struct Generator {
    rng: Rng,
    rank: usize,
    axis: usize,
    target: Target,
    /// How many more steps the statement takes, and how much deeper its numbers nest.
    steps: u32,
    depth: u32,
}

/// The function of this seed, and the line that makes a kernel of it.
pub fn generate(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let rank = rng.usize(if seed < HIGH_RANKS { 1..=3 } else { 4..=6 });
    let mut this = Generator { rng, rank, axis: 0, target: Target::View, steps: 0, depth: 2 };
    // Neither list is a multiple of 3 long, so that every form gets sweeps.
    let elements = ["rows", "ranged", "grouped", "reduce", "each", "captured", "each"];
    let blocks = if rank > 3 { &[][..] } else { &["covering", "striding", "tiled"] };
    let forms = [blocks, &elements].concat();
    let form = forms[seed as usize % forms.len()];
    let [input, output] = [(); 2].map(|()| this.pick(ELEMENTS));
    let mut lines = vec![format!("let (mut sum, [{}]) = (0_u64, at.index);", this.coordinates())];
    for _ in 0..this.pick(&[0, 1, 1, 1, 2, 2, 3]) {
        lines.push(this.statement(form == "covering"));
    }
    // The others stay short, since a kernel with a loop gets no tiles.
    if seed.is_multiple_of(3) {
        let steps = this.pick(&[0, 0, 1]);
        lines.extend([this.sweep(SWEEPS, steps), this.sweep(GATHERING_SWEEPS, 0)]);
    }
    let extra =
        this.pick(&["own.to_sum()", "own.to_sum()", "$w as u64", "(own.to_sum() / $a as u64)"]);
    lines.push(this.fill(&format!("sum = sum * 31 + {extra};")));
    lines.extend([this.any(OUTPUTS), "sum".into()]);
    format!(
        "#[device]\nfn body_{seed}(at: Position<{rank}>, out: &mut {output}, own: &{input}, \
         u: View<{input}, {rank}>, table: &[u32], counts: Cells<u32>, tile: impl Fn(usize) -> u32, \
         args: Args<{rank}>) -> u64 {}\n{form}!(kernel_{seed}, body_{seed}, {rank}, {input}, {output});\n\n",
        braces(&lines)
    )
}

impl Generator {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn any(&mut self, templates: Templates) -> String {
        let template = self.pick(templates);
        self.fill(template)
    }

    /// A view with a margin on more than three axes would be too large.
    fn moving_axis(&mut self) -> usize {
        match self.rank {
            rank @ ..=3 => self.rng.usize(..rank),
            rank => self.pick(&[0, rank - 3, rank - 1]),
        }
    }

    fn statement(&mut self, has_tile: bool) -> String {
        self.target = match self.rng.u8(..8) {
            0 => Target::Table,
            1 => Target::Counts,
            2..=4 if has_tile => Target::Tile,
            _ => Target::View,
        };
        (self.axis, self.steps) = (self.moving_axis(), self.pick(&[1, 1, 2, 2, 3]));
        let start = match self.target {
            Target::Tile => "at.thread",
            _ => self.pick(&["at.index", "at.index", "at.index", "at.index", "at.block"]),
        };
        let code = format!("let [{}] = {start}; {}", self.coordinates(), self.rest());
        braces(&[code])
    }

    /// One of `loops`, with so many more `steps` before its access.
    fn sweep(&mut self, loops: Templates, steps: u32) -> String {
        self.target = self.pick(&[Target::View, Target::Table]);
        (self.axis, self.steps) = (self.moving_axis(), steps);
        braces(&[format!("let [{}] = at.index; {}", self.coordinates(), self.any(loops))])
    }

    fn coordinates(&self) -> String {
        COORDINATES[6 - self.rank..].join(", ")
    }

    /// The remaining steps and the access, on lines of their own so that faults can be told apart.
    fn rest(&mut self) -> String {
        let (axis, steps) = (self.axis, self.steps);
        let template = match (steps, self.target, self.rng.u8(..12)) {
            (0, Target::View, 0) => {
                format!(
                    "sum = sum * 31 + u.get([{}]).map_or(7, |v| v.to_sum());",
                    self.coordinates()
                )
            }
            (0, Target::View, _) => {
                format!("sum = sum * 31 + u[[{}]].to_sum();", self.coordinates())
            }
            (0, Target::Table, 0..=2) => "sum += table[@i / 2..][@i - @i / 2] as u64;".into(),
            (0, Target::Table, _) => "sum = sum * 31 + table[@i] as u64;".into(),
            (0, Target::Counts, _) => "counts[@i].fetch_add(sum as u32 + 1);".into(),
            (0, Target::Tile, _) => "sum = sum * 31 + tile(@i) as u64;".into(),
            (.., 0..=2) => self.pick(GUARDS).into(),
            (.., 3 | 4) => self.pick(LOOPS).into(),
            (.., kind) => {
                let kinds = [SHIFTS, SHIFTS, SHIFTS, CLAMPS, CLAMPS, WRAPS, GATHERS];
                format!("let @i = {}; $S", self.pick(kinds[kind as usize - 5]))
            }
        };
        if self.target == Target::View {
            self.axis = self.moving_axis();
        }
        self.steps = steps.saturating_sub(1);
        let code = self.fill(&template);
        (self.axis, self.steps) = (axis, steps);
        format!("\n{}\n", braces(&[code]))
    }

    fn fill(&mut self, template: &str) -> String {
        let (mut code, mut letters, mut kept) = (String::new(), template.chars(), HashMap::new());
        while let Some(letter) = letters.next() {
            match (letter, matches!(letter, '$' | '@').then(|| letters.next()).flatten()) {
                ('$', Some(letter)) => code += &self.part(letter),
                ('@', Some(letter)) => {
                    code += kept.entry(letter).or_insert_with(|| self.part(letter)).as_str();
                }
                _ => code.push(letter),
            }
        }
        code
    }

    fn part(&mut self, letter: char) -> String {
        let (axis, names) = (self.axis, &COORDINATES[6 - self.rank..]);
        let is_off = self.rng.u8(..8) == 0;
        match (letter, self.target) {
            ('i', _) => names[axis].into(),
            ('j', _) => self.pick(names).into(),
            ('n', Target::View) => format!("u.extent()[{axis}]"),
            ('n', Target::Table) => "table.len()".into(),
            ('n', Target::Counts) => "counts.len()".into(),
            ('n', Target::Tile) => "args.tile".into(),
            ('e', _) => format!("args.extent[{axis}]"),
            ('k', _) => self.rng.u8(..4).to_string(),
            ('a', _) => self.pick(&["1_usize", "2_usize", "args.near[0]", "args.near[1]"]).into(),
            ('s', _) => self.pick(&["(-1_i32)", "1_i32", "args.signed", "args.signed"]).into(),
            ('r', _) => self.pick(&["2_usize", "3_usize", "args.rounds"]).into(),
            ('R', _) => format!("(args.rounds * 2 + {})", self.rng.u8(..4)),
            ('B', _) if self.rng.bool() => "args.large".into(),
            ('B', _) => format!("{}_usize", self.pick(LARGE)),
            ('T', _) => self.pick(&["u8", "i8", "u16", "i16", "u32", "u32", "i32", "i64"]).into(),
            ('I', _) => self.pick(&["i16", "i32", "i32", "i64", "isize"]).into(),
            ('<' | '>', _) => format!("{letter}{}", if is_off { "=" } else { "" }),
            ('1', _) => u8::from(!is_off).to_string(),
            ('A', Target::View) => {
                format!("\nsum = sum * 31 + u[[{}]].to_sum();\n", self.coordinates())
            }
            ('A', _) => format!("\nsum = sum * 31 + table[{}] as u64;\n", names[axis]),
            ('S', _) => self.rest(),
            ('w', _) if self.depth == 0 => self.any(&["$j", "$j", "$j", "$a", "@n", "@e"]),
            ('c', _) if self.depth == 0 => self.any(&CONDITIONS[..8]),
            ('w' | 'c', _) => {
                self.depth -= 1;
                let code = self.any(if letter == 'w' { NUMBERS } else { CONDITIONS });
                self.depth += 1;
                code
            }
            _ => unreachable!("a template has the unknown letter {letter}"),
        }
    }
}
