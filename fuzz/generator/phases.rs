//! Block kernels with barriers among branches, loops and exits, of the whole block and of single
//! threads. All threads reach each barrier, and none races with another.

use crate::program::braces;
use fastrand::Rng;

/// A kernel gains no more branches or loops around barriers after this many.
const ENOUGH_STEERING: usize = 4;

const BARRIERS: &[&str] = &[
    "t.sync();",
    "t.sync(); tile[me].set(sum); t.sync(); sum += tile[(me + 1) % t.block_len()].get();",
    "sum += t.sync_count(sum % 2 == 0) as u32;",
];
const THREAD_TESTS: &[&str] =
    &["me == 0", "me > 0", "me < 3", "me % 3 == 1", "me + 1 == t.block_len()", "sum & 4 == 0"];

struct Generator {
    rng: Rng,
    steering: usize,
    /// What leaves each enclosing loop or block, and the kernel.
    exits: Vec<String>,
}

pub fn generate(seed: u64) -> String {
    let exits = vec!["return".into()];
    let mut this = Generator { rng: Rng::with_seed(seed), steering: 0, exits };
    let lines = [
        "let (me, own) = (t.thread_rank(), &out[t.global_idx()]);".into(),
        "let (mut sum, choice) = (me as u32, choices[t.block_idx()[0]]);".into(),
        this.together(3, &["return".into()]),
    ];
    format!(
        "#[kernel]\nfn phases_{seed}(t: Thread, tile: Shared<u32>, out: Cells<u32>, choices: &[u32], \
         table: &[u32]) {}\n\n",
        braces(&lines)
    )
}

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn block_test(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => format!("t.sync_or({} && sum % 5 == 0)", self.pick(THREAD_TESTS)),
            _ => format!("choice >> {} & 1 == 1", self.rng.u8(..8)),
        }
    }

    /// A block that all threads enter or none. Single threads may take the `last_exits`, since
    /// those skip no barrier after it.
    fn together(&mut self, depth: u32, last_exits: &[String]) -> String {
        let count = self.rng.usize(2..=3);
        let mut lines = Vec::new();
        for position in 1..=count {
            let exits = if position == count { last_exits } else { &[] };
            lines.push(self.steering(depth, exits));
            if self.rng.u8(..3) > 0 {
                lines.push(self.apart(2, exits));
            }
        }
        braces(&lines)
    }

    fn steering(&mut self, depth: u32, last_exits: &[String]) -> String {
        let has_enough = depth == 0 || self.steering >= ENOUGH_STEERING;
        let kind = self.rng.u8(..if has_enough { 3 } else { 8 });
        self.steering += usize::from(kind >= 3);
        let label = format!("'l{}", self.steering);
        match kind {
            0 | 1 => self.pick(BARRIERS).into(),
            2 => format!("if {} {{ {}; }}", self.block_test(), self.pick(&self.exits.clone())),
            3 | 4 => format!("if {} {}", self.block_test(), self.together(depth - 1, last_exits)),
            5 => {
                let [then, otherwise] = [(); 2].map(|()| self.together(depth - 1, &[]));
                format!("if {} {then} else {otherwise}", self.block_test())
            }
            6 => {
                let exits = [last_exits, &[format!("break {label}")]].concat();
                format!("{label}: {}", self.labelled(depth, &exits[last_exits.len()..], &exits))
            }
            _ => {
                let exits = [format!("continue {label}"), format!("break {label}")];
                let body = self.labelled(depth, &exits, &exits[..1]);
                let lines = ["let choice = choice.rotate_right(round * 3);".into(), body];
                format!(
                    "{label}: for round in 0..choice % 3 + {} {}",
                    self.rng.u8(..2),
                    braces(&lines)
                )
            }
        }
    }

    fn labelled(&mut self, depth: u32, own_exits: &[String], last_exits: &[String]) -> String {
        let outer = self.exits.len();
        self.exits.extend_from_slice(own_exits);
        let body = self.together(depth - 1, last_exits);
        self.exits.truncate(outer);
        body
    }

    /// Statements that each thread goes through in its own way.
    fn apart(&mut self, depth: u32, exits: &[String]) -> String {
        let (test, number) = (self.pick(THREAD_TESTS), self.rng.u8(1..));
        let record = format!("own.set(own.get() * 31 + sum + {number});");
        match self.rng.u8(..if depth == 0 { 2 } else { 8 }) {
            0 => record,
            1 => format!("sum = sum * 31 + table[me + {}]; {record}", number % 2),
            2 => format!("for _ in 0..me % 3 {{ {} }}", self.apart(depth - 1, exits)),
            3 => {
                let [then, otherwise] = [(); 2].map(|()| self.apart(depth - 1, exits));
                format!("if {test} {{ {then} }} else {{ {otherwise} }}")
            }
            4..=6 if !exits.is_empty() => {
                format!("if {test} {{ {}; }} {}", self.pick(exits), self.apart(depth - 1, exits))
            }
            _ => format!("if {test} {{ {} }}", self.apart(depth - 1, exits)),
        }
    }
}
