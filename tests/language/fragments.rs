//! A marked function inside `macro_rules!` means what it would without the mark.

use crate::trace::Trace;
use guanaco::prelude::*;

agree! {
    every_kind_of_fragment, u32: [1, 2, 7];
    fragments_end_where_rustc_ends_them, u32: [1, 2, 7];
}

#[device]
#[derive(Clone, Copy, PartialEq)]
struct Pair<T> {
    low: T,
    high: T,
}

#[device]
fn halve(x: u32) -> u32 {
    x / 2
}

macro_rules! with_fragments {
    (
        $x:ident, $either:pat, $range:pat_param, $binding:pat, $name:ident, $declare:stmt, $change:stmt,
        $branch:stmt, $block:block, $pair:expr, $function:ty, $number:ty, $path:path, $record:path, $label:lifetime,
        $literal:literal, $item:item, $meta:meta, $vis:vis, $operator:tt
    ) => {
        #[device]
        #[$meta]
        $vis fn every_kind_of_fragment(t: &mut Trace, $x: u32) {
            $item
            t.put(match $x { n @ $either => n, _ => 0 });
            t.put((matches!(&$x, &$range), matches!($x, _n @ $either)));
            let &$binding = &$x;
            $declare
            $change
            $branch
            t.put($name);
            t.put(if $x > 1 $block else $block + $block);
            if $pair == $pair {
                t.put($pair.high);
            }
            let function: &$function = &$path;
            t.put((function($x), $path($x), <$number>::MAX, $x as $number));
            let $record { low, .. } = $pair;
            $label: loop {
                break $label;
            }
            t.put((low $operator 2, $literal.abs()));
        }
    };
}

with_fragments!(
    x, 1 | 7, 2..=7, mut y, z, let mut z = y + STEP, y += z, if y > 9 { z += y }, { x + 1 }, Pair { low: x, high: 3 },
    dyn Fn(u32) -> u32 + Sync, u8, self::halve, Pair<u32>, 'outer, -3_i32, const STEP: u32 = 3;, inline, pub(crate), *
);

macro_rules! without_separators {
    ($t:ident, $x:ident, $block:block, $branch:expr, $open:pat) => {
        #[device]
        fn fragments_end_where_rustc_ends_them($t: &mut Trace, $x: u32) {
            $block
            ($t).put(1);
            $branch
            [&mut *$t][0].put(2);
            match $x {
                $open => $block
                2 => $branch
                _ => {}
            }
        }
    };
}

without_separators!(
    t,
    x,
    { t.put(x) },
    if x > 1 {
        t.put(x + 1)
    },
    3..
);
