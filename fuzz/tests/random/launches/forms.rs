//! The kernels around a random function. Each visits every index of the extent once.

/// Makes the module `$name`, with `$item`s and the `Subject` that submits a kernel by `$submit`.
macro_rules! subject {
    (
        ($name:ident, $body:ident, $rank:literal, $input:ty, $output:ty)
        { $($item:item)* }
        $submit:expr
    ) => {
        mod $name {
            use super::*;

            $($item)*

            pub fn subject<A: Acc>(seed: u64) -> Subject<A> {
                let on_device = |dev: &Device<A>, case: &Case| {
                    device::run::<$input, $output, A, $rank>(dev, case, $submit)
                };
                let on_host = |case: &Case, is_wanted: &dyn Fn(&Fault) -> bool| {
                    let body: host::Body<$input, $output, $rank> =
                        |at, out, own, u, table, counts, tile, args| {
                            $body(at, out, own, u, table, counts, |slot| host::read(tile, slot), args)
                        };
                    host::run(case, body, is_wanted)
                };
                Subject { seed, rank: $rank, on_host, on_device }
            }
        }
    };
    (
        ($name:ident, $body:ident, $rank:literal, $input:ty, $output:ty)
        $kernel:item
        |$queue:ident, $args:ident, $bound:ident| $submit:expr $(, with $tile:expr)?
    ) => {
        subject! {
            ($name, $body, $rank, $input, $output)
            { $kernel }
            |$queue, given, $args| {
                let device::Regions { out, own, u, table, counts } = given;
                let $bound = random::bind(out, own, u, table, counts, $args $(, $tile)?);
                $submit
            }
        }
    };
}

/// The kernel `random`, with plain parameters.
macro_rules! plain_kernel {
    ($body:ident, $rank:literal, $input:ty, $output:ty) => {
        #[kernel]
        fn random(
            index: Idx<$rank>,
            out: &mut $output,
            own: &$input,
            u: View<$input, $rank>,
            table: &[u32],
            counts: Cells<u32>,
            args: Args<$rank>,
        ) -> u64 {
            $body(Position::of(index.0, args.threads), out, own, u, table, counts, tile_value, args)
        }
    };
}

macro_rules! element_kernel {
    (($name:ident, $body:ident, $rank:literal, $input:ty, $output:ty) $($submit:tt)*) => {
        subject! {
            ($name, $body, $rank, $input, $output)
            plain_kernel!($body, $rank, $input, $output);
            $($submit)*
        }
    };
}

/// `$walk` calls `$visit` with each position of the thread `$t`, and what reads the tile.
macro_rules! block_kernel {
    (
        ($name:ident, $body:ident, $rank:literal, $input:ty, $output:ty)
        |$t:ident, $tile:ident, $args:ident, $visit:ident| $walk:block in $work:expr
    ) => {
        subject! {
            ($name, $body, $rank, $input, $output)
            #[kernel]
            fn random(
                $t: Thread<$rank>, out: Cells<$output, $rank>, own: View<$input, $rank>,
                u: View<$input, $rank>, table: &[u32], counts: Cells<u32>, $args: Args<$rank>,
                $tile: Shared<u32>,
            ) {
                let $visit = |at: Position<$rank>| {
                    let (index, mut value) = (at.index, out[at.index].get());
                    $body(at, &mut value, &own[index], u, table, counts, |slot| $tile[slot].get(), $args);
                    out[index].set(value);
                };
                $walk
            }
            |queue, $args, bound| queue.launch($work, bound).map(|()| None), with $args.tile
        }
    };
}

macro_rules! each {
    ($($program:tt)*) => {
        element_kernel!(($($program)*) |queue, args, bound| queue.for_each(bound).map(|()| None));
    };
}

/// All arguments are one nested group, with `Option`s and an array.
macro_rules! grouped {
    ($name:ident, $body:ident, $rank:literal, $input:ty, $output:ty) => {
        subject! {
            ($name, $body, $rank, $input, $output)
            {
                #[derive(Group)]
                struct Read<'a, T, const D: usize>(&'a T, [Option<View<'a, T, D>>; 2], Args<D>);

                #[derive(Group)]
                struct All<'a> {
                    counts: Option<Cells<'a, u32>>,
                    read: Read<'a, $input, $rank>,
                    out: &'a mut $output,
                    table: &'a [u32],
                }

                #[kernel]
                fn random(index: Idx<$rank>, all: All) {
                    let All { counts, read: Read(own, [first, second], args), out, table } = all;
                    let (at, u) = (Position::of(index.0, args.threads), first.or(second).unwrap());
                    $body(at, out, own, u, table, counts.unwrap(), tile_value, args);
                }
            }
            |queue, device::Regions { out, own, u, table, counts }, args| {
                let read = ReadArgs(own, [args.signed.is_negative().then_some(u), Some(u)], args);
                let all = AllArgs { counts: Some(counts), read, out, table };
                queue.for_each(random::bind(all)).map(|()| None)
            }
        }
    };
}

/// The kernel is a closure, which captures the values and another closure.
macro_rules! captured {
    ($name:ident, $body:ident, $rank:literal, $input:ty, $output:ty) => {
        subject! {
            ($name, $body, $rank, $input, $output)
            {}
            |queue, device::Regions { out, own, u, table, counts }, args| {
                let place = inline_kernel!(move |index: [usize; $rank]| Position::of(index, args.threads));
                let random = inline_kernel!(move |
                    index: Idx<$rank>, out: &mut $output, own: &$input, u: View<$input, $rank>,
                    table: &[u32], counts: Cells<u32>
                | $body(place(index.0), out, own, u, table, counts, tile_value, args));
                queue.for_each(random.bind(out, own, u, table, counts)).map(|()| None)
            }
        }
    };
}

/// Three launches over ranges of one axis: its first index, the odd ones and the other even ones.
macro_rules! ranged {
    ($name:ident, $body:ident, $rank:literal, $input:ty, $output:ty) => {
        subject! {
            ($name, $body, $rank, $input, $output)
            { plain_kernel!($body, $rank, $input, $output); }
            |queue, device::Regions { out, own, u, table, counts }, args| {
                let axis = args.rounds % $rank;
                let len = args.extent[axis];
                for part in [0..1, 1..len, len.min(2)..len] {
                    let mut ranges = args.extent.map(|len| (0..len).step_by(1));
                    ranges[axis] = part.step_by(2);
                    queue.for_each(random::bind(&mut *out, own, u, table, &mut *counts, args).over(ranges))?;
                    queue.wait()?;
                }
                Ok(None)
            }
        }
    };
}

/// The elements are the rows of a structure of arrays, and the values come in an enum.
macro_rules! rows {
    ($name:ident, $body:ident, $rank:literal, $input:ty, $output:ty) => {
        subject! {
            ($name, $body, $rank, $input, $output)
            {
                #[derive(Clone, Copy, Element, Soa)]
                struct Row {
                    own: $input,
                    unused: u16,
                    out: $output,
                }

                #[device]
                #[derive(Clone, Copy)]
                enum Given {
                    Bare(Args<$rank>),
                    Wrapped { flag: bool, args: Option<Args<$rank>> },
                }

                #[kernel]
                fn random(
                    index: Idx<$rank>, row: RowMut, u: View<$input, $rank>, table: &[u32],
                    counts: Cells<u32>, given: Given,
                ) {
                    let args = match given {
                        Given::Bare(args) => args,
                        Given::Wrapped { flag, args } => args.filter(|_| flag).unwrap(),
                    };
                    $body(Position::of(index.0, args.threads), row.out, row.own, u, table, counts, tile_value, args);
                }
            }
            |queue, device::Regions { out, own, u, table, counts }, args| {
                let mut rows = RowBuffers::zeros(&queue.device(), args.extent)?;
                queue.copy(&mut rows.own, own)?;
                queue.copy(&mut rows.out, &*out)?;
                let given = match args.signed.is_negative() {
                    true => Given::Bare(args),
                    false => Given::Wrapped { flag: true, args: Some(args) },
                };
                queue.for_each(random::bind(&mut rows, u, table, counts, given))?;
                queue.wait()?;
                queue.copy(out, &rows.out).map(|()| None)
            }
        }
    };
}

macro_rules! reduce {
    ($($program:tt)*) => {
        element_kernel!(($($program)*) |queue, args, bound| queue.reduce(op::Sum, bound).map(Some));
    };
}

/// A thread for each index, and the only form that has a tile.
macro_rules! covering {
    ($($program:tt)*) => {
        block_kernel!(($($program)*) |t, tile, args, visit| {
            for slot in (t.thread_rank()..tile.len()).step_by(t.block_len()) {
                tile[slot].set(tile_value(slot));
            }
            t.sync();
            if is_inside(t.global_idx(), args.extent) {
                visit(Position { index: t.global_idx(), thread: t.thread_idx(), block: t.block_idx() });
            }
        } in WorkDiv::new(device::blocks(args), args.threads));
    };
}

macro_rules! striding {
    ($($program:tt)*) => {
        block_kernel!(($($program)*) |t, tile, args, visit| {
            for index in t.grid_elements(args.extent) {
                visit(Position::of(index, args.threads));
            }
        } in WorkDiv::new(device::blocks(args).map(|blocks| blocks * 7 / 8 + 1), args.threads));
    };
}

macro_rules! tiled {
    ($($program:tt)*) => {
        block_kernel!(($($program)*) |t, tile, args, visit| {
            let block = t.block_idx();
            for thread in t.block_elements(args.threads) {
                let index = std::array::from_fn(|axis| block[axis] * args.threads[axis] + thread[axis]);
                if is_inside(index, args.extent) {
                    visit(Position { index, thread, block });
                }
            }
        } in WorkDiv::blocks(device::blocks(args)));
    };
}
