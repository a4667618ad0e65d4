//! A check of guanaco's own translation. After the interpreter has run a launch, the code that
//! rustc compiled runs on a copy of its memory, and must give the same result.

use super::{difference::other_bytes, latitude::is_fixed};
use crate::{
    compiler::{
        Program,
        abi::{Axes, MAX_RANK, dense_strides, header},
        signature::Param,
        types::{Layout, Parameter},
    },
    error::{Error, ErrorKind, Result},
    host::{Entry, Job, catch_fault, silently, with_globals},
    kernel::Idx,
};
use std::{alloc, sync::OnceLock};

/// A launch with its own copy of each region that it writes.
pub(crate) struct SecondRun<'a> {
    program: &'a Program,
    words: Vec<u64>,
    bases: Vec<*mut u8>,
    copies: Vec<Replica<'a>>,
}

/// The elements of a region, without the gaps between its rows.
struct Replica<'a> {
    original: Region<'a>,
    /// It starts at `start`, which is aligned for them.
    bytes: Vec<u8>,
    start: usize,
}

struct Region<'a> {
    /// Its number among the kernel's parameters, from 1.
    param: usize,
    element: &'a Layout,
    first: *const u8,
    extent: Axes,
    /// In elements.
    strides: Axes,
}

impl<'a> Region<'a> {
    fn of(number: usize, param: &'a Param, words: &[u64], base: *const u8) -> Option<Self> {
        let (Param { kind, slots, .. }, word) = (param, |number: usize| words[number] as usize);
        let (mut extent, mut strides) = ([1; MAX_RANK], [0; MAX_RANK]);
        if matches!(kind, Parameter::Element(..)) {
            extent = header::read_axes(words);
            strides = std::array::from_fn(|axis| word(slots.stride(axis)));
        }
        for axis in 0..slots.rank() {
            let own = MAX_RANK - slots.rank() + axis;
            (extent[own], strides[own]) = (word(slots.extent(axis)), word(slots.stride(axis)));
        }
        let first = base.wrapping_add(word(slots.offset()));
        Some(Self { param: number + 1, element: kind.region()?, first, extent, strides })
    }

    fn len(&self) -> usize {
        if self.extent.contains(&0) { 0 } else { self.extent.iter().product() }
    }

    /// How many elements at a time have no gaps.
    fn width(&self) -> usize {
        if self.strides[MAX_RANK - 1] == 1 { self.extent[MAX_RANK - 1].max(1) } else { 1 }
    }

    fn row_bytes(&self) -> usize {
        self.width().saturating_mul(self.element.size)
    }

    /// # Safety
    /// The region is lent, and nothing writes it while the rows are in use.
    unsafe fn rows(&self) -> impl Iterator<Item = &[u8]> {
        (0..if self.element.size == 0 { 0 } else { self.len() }).step_by(self.width()).map(|at| {
            let Idx(index) = Idx::unflatten(at, self.extent);
            let position: usize = (0..MAX_RANK).map(|axis| index[axis] * self.strides[axis]).sum();
            // SAFETY: the launch was validated, so the row lies in its allocation.
            unsafe {
                let first = self.first.add(position * self.element.size);
                std::slice::from_raw_parts(first, self.row_bytes())
            }
        })
    }
}

impl<'a> SecondRun<'a> {
    /// `None` if the launch may have several right results, or the host has no room for the copies.
    ///
    /// # Safety
    /// As [`Launch::run`](super::Launch::run), for as long as the result lives.
    pub unsafe fn prepare(program: &'a Program, words: &[u64], bases: &[*mut u8]) -> Option<Self> {
        // Only a panic tells of an overflow.
        if !cfg!(panic = "unwind") || !is_fixed(program) {
            return None;
        }
        let mut run =
            Self { program, words: words.to_vec(), bases: bases.to_vec(), copies: Vec::new() };
        for (position, (number, param)) in program.signature.regions().enumerate() {
            if !param.kind.is_writable() {
                continue;
            }
            let original = Region::of(number.into(), param, words, bases[position])?;
            let Layout { size, align, .. } = *original.element;
            let mut bytes = Vec::<u8>::new();
            bytes.try_reserve_exact(original.len() * size + align).ok()?;
            let start = bytes.as_ptr().align_offset(align);
            bytes.resize(start, 0);
            // SAFETY: the caller lends it, and the launch has not started.
            unsafe { original.rows() }.for_each(|row| bytes.extend_from_slice(row));
            param.slots.write(&mut run.words, 0, original.extent, dense_strides(original.extent));
            run.bases[position] = bytes.as_mut_ptr().wrapping_add(start);
            run.copies.push(Replica { original, bytes, start });
        }
        Some(run)
    }

    /// Runs the launch, which the interpreter has finished without a report or a doubt. `results`
    /// are the layout and the bytes of what that returned for each index, in a reduction.
    ///
    /// # Safety
    /// `entry` is this kernel's, and the others are this launch's. For a reduction it gives each
    /// result. The thread has the stack for it.
    pub unsafe fn compare(
        self,
        entry: Entry,
        (threads, shared): ([usize; 3], alloc::Layout),
        results: Option<(&Layout, &[u8])>,
    ) -> Result<()> {
        let (shortage, mut returned) = (&OnceLock::new(), Default::default());
        let job = Job {
            signature: &self.program.signature,
            words: &self.words,
            bases: &self.bases,
            threads,
            shared,
            shortage,
        };
        let count = header::read_extent(&self.words).iter().product();
        // SAFETY: the copies are this run's own, and have the extents that were validated.
        let run = || returned = unsafe { entry(&job, 0..count) };
        let run = || with_globals(self.program, job.bases, || catch_fault(&false.into(), run));
        let difference = match if count == 0 { None } else { silently(run) } {
            _ if shortage.get().is_some() => None,
            Some((_, why))
                if why.contains("overflow") || self.program.choices.may_add_a_fault() =>
            {
                None
            }
            Some((place, why)) => Some(format!("only that faults, at {place}: {why}")),
            None => self.copies.iter().find_map(Replica::difference).or_else(|| {
                let (layout, interpreted) = results?;
                let (index, why) = first_difference(layout, interpreted, &returned)?;
                Some(format!("in the result at position {index}, {why}"))
            }),
        };
        difference.map_or(Ok(()), |difference| {
            let text = format!(
                "the translation of kernel `{}` differs from what rustc compiled: {difference}. \
                 That is a defect in guanaco; please report it",
                self.program.name
            );
            Err(Error::new(ErrorKind::KernelFault, text))
        })
    }
}

impl Replica<'_> {
    fn difference(&self) -> Option<String> {
        let (Region { param, element, .. }, width) = (&self.original, self.original.width());
        let compiled = self.bytes[self.start..].chunks(self.original.row_bytes().max(1));
        // SAFETY: `prepare`'s caller still lends it, and the interpreter is done.
        unsafe { self.original.rows() }.zip(compiled).enumerate().find_map(
            |(row, (own, compiled))| {
                let (column, why) = first_difference(element, own, compiled)?;
                Some(format!("in parameter {param} at position {}, {why}", row * width + column))
            },
        )
    }
}

fn first_difference(layout: &Layout, own: &[u8], compiled: &[u8]) -> Option<(usize, String)> {
    let [own, compiled] = [own, compiled].map(|bytes| bytes.chunks(layout.size.max(1)));
    let mut pairs = own.zip(compiled).enumerate();
    pairs.find_map(|(index, (own, compiled))| Some((index, other_bytes(layout, own, compiled)?)))
}
