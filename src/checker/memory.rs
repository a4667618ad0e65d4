//! The memory of a launch: its regions, and the shared memory of the present block.

use super::{Launch, code::Site, history::History};
use crate::compiler::{
    abi::{Axes, MAX_RANK},
    ir::{Sharing, Space},
    signature::Param,
    types::{Parameter, Type},
};

enum Bytes {
    Region(*mut u8),
    Own(Vec<u8>),
}

/// The memory of one [`Space`].
pub(super) struct Area {
    bytes: Bytes,
    /// Where the space starts in `bytes`, and how long it is.
    start: usize,
    len: usize,
    /// The bytes between neighbours along each axis.
    steps: Vec<usize>,
    /// The space is the one element at the index.
    is_element: bool,
    pub is_shared: bool,
    /// Only what several threads may write has one.
    pub history: Option<History>,
}

pub(super) struct Memory {
    /// One for each parameter, one for each fixed shared array, and those of a shaped kernel.
    areas: Vec<Area>,
    params: usize,
    shaped: usize,
    /// How many writes have changed a value.
    pub changes: u64,
}

impl Area {
    /// `strides` count elements of `size` bytes, and may lack a last one of 1.
    fn new(base: Option<*mut u8>, size: usize, extent: &[usize], strides: &[usize]) -> Self {
        let strides = strides.iter().chain(&[1]).take(extent.len());
        let steps: Vec<_> = strides.map(|stride| stride.wrapping_mul(size)).collect();
        let last = || extent.iter().zip(&steps).map(|(len, step)| (len - 1) * step).sum::<usize>();
        let len = if extent.contains(&0) { 0 } else { last() + size };
        let bytes = base.map_or_else(|| Bytes::Own(vec![0; len]), Bytes::Region);
        let is_shared = base.is_none();
        Self { bytes, start: 0, len, steps, is_element: false, is_shared, history: None }
    }

    /// `None` if the scalar is not inside the space.
    #[inline(always)]
    fn address(&mut self, offset: usize, size: usize) -> Option<*mut u8> {
        let base = match &mut self.bytes {
            Bytes::Region(base) => *base,
            Bytes::Own(bytes) => bytes.as_mut_ptr(),
        };
        (offset < self.len && size <= self.len - offset)
            .then_some(base.wrapping_add(self.start.wrapping_add(offset)))
    }

    pub fn read(&mut self, offset: usize, ty: Type) -> Option<u64> {
        let (mut bits, size) = (0_u64, ty.bytes());
        let from = self.address(offset, size)?;
        // SAFETY: `address` checked that the bytes are in the region, which `Memory::new`'s caller
        // lends, or in our own. The host is little-endian.
        unsafe { from.copy_to_nonoverlapping((&raw mut bits).cast(), size) };
        Some(bits)
    }

    pub fn write(&mut self, offset: usize, ty: Type, bits: u64) {
        if let Some(to) = self.address(offset, ty.bytes()) {
            // SAFETY: as in `read`. Rust's types let a kernel write only what is lent for writing.
            unsafe { to.copy_from_nonoverlapping((&raw const bits).cast(), ty.bytes()) };
        }
    }

    /// The index of the element that has this byte.
    pub fn index(&self, mut offset: usize) -> Vec<usize> {
        let along = |&step: &usize| {
            let index = offset.checked_div(step).unwrap_or(0);
            offset -= index * step;
            index
        };
        self.steps.iter().map(along).collect()
    }
}

impl Memory {
    /// # Safety
    /// As [`Launch::run`], for as long as the result lives.
    pub unsafe fn new(launch: Launch, bases: &[*mut u8], sites: &[Site]) -> Self {
        let (signature, mut bases) = (&launch.program.signature, bases.iter());
        let word = |number: usize| launch.words[number] as usize;
        let params = signature.params.iter().map(|Param { kind, slots, .. }| {
            let base =
                kind.region().and_then(|_| Some(bases.next()?.wrapping_add(word(slots.offset()))));
            match kind {
                Parameter::Element(layout, _) => {
                    let strides = [0, 1, 2, 3, 4, 5].map(|axis| word(slots.stride(axis)));
                    Area {
                        is_element: true,
                        ..Area::new(base, layout.size, &[1; MAX_RANK], &strides)
                    }
                }
                Parameter::Slice(layout)
                | Parameter::View(layout, _)
                | Parameter::Cells(layout, _)
                | Parameter::Shared(layout, _)
                | Parameter::Image(layout, _) => {
                    let extent =
                        Vec::from_iter((0..slots.rank()).map(|axis| word(slots.extent(axis))));
                    let strides =
                        Vec::from_iter((0..slots.rank() - 1).map(|axis| word(slots.stride(axis))));
                    Area::new(base, layout.size, &extent, &strides)
                }
                _ => Area { is_shared: false, ..Area::new(None, 0, &[0], &[]) },
            }
        });
        let fixed = signature.shared_arrays.iter().map(|array| {
            let stride =
                |axis| array.extent[axis..].iter().fold(1, |all, len| len.wrapping_mul(all));
            let strides: Vec<_> = (1..array.extent.len()).map(stride).collect();
            Area::new(None, array.element_bytes, &array.extent, &strides)
        });
        let mut memory = Self {
            areas: params.chain(fixed).collect(),
            params: signature.params.len(),
            shaped: signature.params.len() + signature.shared_arrays.len(),
            changes: 0,
        };
        for site in sites.iter().filter(|site| signature.sharing(site.space) == Sharing::Racy) {
            memory.area(site.space).history.get_or_insert_default().admit(site.ty);
        }
        memory
    }

    #[inline(always)]
    pub fn area(&mut self, space: Space) -> &mut Area {
        let areas = &mut *self.areas;
        match space {
            Space::Parameter(number) => &mut areas[number as usize],
            Space::Shared(number) => &mut areas[self.params + number as usize],
            Space::Workspace => &mut areas[self.shaped],
            Space::Partials => &mut areas[self.shaped + 1],
            Space::Total => &mut areas[self.shaped + 2],
            Space::FaultRecord | Space::Journal => &mut areas[self.shaped + 3],
        }
    }

    pub fn start_block(&mut self, [a, b, c, z, y, x]: Axes) {
        for area in &mut self.areas {
            match (&*area.steps, &mut area.history) {
                (&[first, second, third, plane, row, element], _) if area.is_element => {
                    let outer = a * first + b * second + c * third;
                    area.start = outer + z * plane + y * row + x * element;
                }
                (_, Some(history)) if area.is_shared => history.clear(),
                _ => {}
            }
        }
    }
}

#[cfg(feature = "testing")]
impl Area {
    pub fn bytes(&mut self) -> *mut [u8] {
        let start = self.address(0, 0).unwrap_or(std::ptr::dangling_mut());
        std::ptr::slice_from_raw_parts_mut(start, self.len)
    }
}

#[cfg(feature = "testing")]
impl Memory {
    /// Makes the space of each `&T` and `&mut T` its whole region, which has this `extent`.
    pub fn widen_elements(&mut self, extent: Axes) {
        for area in self.areas.iter_mut().filter(|area| area.is_element) {
            let last = || extent.iter().zip(&area.steps).map(|(len, step)| (len - 1) * step);
            area.len = if extent.contains(&0) { 0 } else { area.len + last().sum::<usize>() };
            area.is_element = false;
        }
    }

    /// Adds the spaces that only a shaped kernel has, in the order of [`Space`].
    ///
    /// # Safety
    /// Nothing else uses or frees their bytes while `self` lives.
    pub unsafe fn add_shaped(&mut self, spaces: [&mut [u8]; 4]) {
        self.areas
            .extend(spaces.map(|own| Area::new(Some(own.as_mut_ptr()), 1, &[own.len()], &[])));
    }
}
