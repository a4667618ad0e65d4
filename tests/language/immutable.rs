//! Arrays that cannot change. Lowering shares and copies them freely, which must never show.

use crate::{inputs::*, namesakes::refusals, support::refused, trace::Trace};
use guanaco::prelude::*;

agree! {
    references_outlive_their_round, Sample: samples();
    references_go_round_loops, Sample: samples();
    a_changed_temporary_is_its_own, Sample: samples();
}

refusals! {
    a_pattern_changes_a_temporary: |x| zeroed_tail([*x; 3]) => ["temporary is changed", "let mut"];
}

#[device]
fn zeroed_tail(list: [f32; 3]) -> f32 {
    let [_, ref mut tail @ ..] = { list };
    tail[0] = 0.0;
    tail[0] + list[1]
}

#[device]
#[derive(Clone, Copy)]
struct Row {
    cells: [i32; 6],
}

#[device]
fn references_outlive_their_round(t: &mut Trace, (a, i, j): Sample) {
    let b = a.map(|x| x + 100);
    let mut found = None;
    for array in [&a, &b] {
        for item in array {
            if *item == i as i32 {
                found = Some(item);
            }
        }
    }
    t.put(found);
    let (first, second) = (Row { cells: a }, Row { cells: b });
    let (mut item, mut tail, mut pair) = (&0, &[0][..], None);
    for round in 0..4 {
        let row = if round % 2 == 0 { &first } else { &second };
        let own = (&row.cells[i % 6], &row.cells[i..], row.cells[i..].first_chunk::<2>());
        if round == j {
            (item, tail, pair) = own;
        }
    }
    t.put((item, tail, pair));
}

#[device]
fn references_go_round_loops(t: &mut Trace, (list, i, j): Sample) {
    let short = [list[i % 6], list[j % 6], 3];
    let mut rest: &[i32] = if i < j { &list } else { &short };
    while let [first, others @ ..] = rest {
        t.put(first);
        rest = others;
    }
    t.put(list.iter().chain(&short).chain(&[]).max());
    t.put(list.chunks(4).flatten().nth(i));
    let (row, mut previous) = (Row { cells: list }, None);
    let mut rows = [&row; 2].into_iter().flat_map(|row| row.cells.windows(i + 1));
    while let Some(window) = rows.next() {
        t.put(previous.replace(window).and_then(|earlier| earlier.last()));
    }
}

#[device]
impl Row {
    fn bump(&mut self) -> i32 {
        self.cells[0] += 1;
        self.cells[0]
    }
}

#[device]
fn a_changed_temporary_is_its_own(t: &mut Trace, (list, i, j): Sample) {
    let rows = [0, 1, 2].map(|_| Row { cells: list });
    let copy = || rows;
    for _ in 0..2 {
        t.put(copy()[i % 3].bump());
    }
    t.put(({ list })[..j].iter_mut().map(|item| std::mem::take(item)).sum::<i32>());
    t.put((rows[j % 3].cells[0], list[i % 6]));
}
