//! Enums and cells in places that they do not suit.

use guanaco::{DeviceGlobal, device_global, prelude::*};

#[device]
#[derive(Clone, Copy)]
enum Marked {
    Flat,
}

fn marked_only(dev: &Device<CpuSerial>) {
    _ = dev.allocator().copy_of(1, &[Marked::Flat]);
    //~ `Marked` is not an `Element` | #[derive(Element)]
}

#[derive(Clone, Copy)]
enum Unmarked {
    Flat,
}

#[kernel]
//~ a kernel cannot take `Unmarked` | #[device] above #[derive(Clone, Copy)]
fn unmarked(_: Idx, _: Unmarked) {}
//~ a kernel cannot take `Unmarked`

#[kernel]
//~ a kernel cannot take `[Marked; 2]` | an array or tuple needs elements
fn several(_: Idx, _: [Marked; 2]) {}

#[derive(Clone, Copy, Element)]
#[repr(align(4))]
//~ has no padding | `#[repr(u32)]`
enum Padded {
    Flat,
}

#[derive(Clone, Copy, Element)]
//~ at most 64 bits
#[repr(u128)]
enum Huge {
    Flat,
}

#[derive(Clone, Copy, Element)]
enum Spin {
    Down = -1,
    Up = 1,
}

device_global! {
//~ no variant with the discriminant 0 | a value after `=`
    static FIELD: DeviceGlobal<Spin, 1>;
}

mod tiles {
    #[derive(Clone, Copy, guanaco::Element)]
    pub struct Tile {
        pub mark: u8,
        size: u32,
    }
}

fn private(tiles: Cells<tiles::Tile>) {
    tiles[0].size.fetch_add(1);
    //~ field `size` | is private
}

fn main() {}
