//! Structs that are no group, and the wrong struct for one.

use guanaco::prelude::*;

#[device]
struct Marked<'a> {
    x: &'a [f64],
}

#[kernel]
//~ a kernel cannot take `Marked<'static>` | needs #[derive(Group)] | `NameArgs { .. }`
fn only_marked(_: &mut f64, _: Marked) {}
//~ a kernel cannot take `Marked<'static>`

#[derive(Group)]
//~ a kernel cannot take `String` | an `Element`
struct Named<'a> {
    x: &'a [f64],
    name: String,
}

#[derive(Group)]
struct Texts<'a> {
    lines: &'a [String],
    //~ `String` is not an `Element`
}

#[kernel]
fn text(_: &mut String) {}
//~ `String` is not an `Element`

#[derive(Group)]
struct Positions<'a> {
    x: &'a [f64],
}

#[kernel]
fn force(_: &mut f64, _: Positions) {}

fn kernels_struct(to: &mut Region<f64, CpuSerial>, positions: Positions) {
    let _ = force::bind(to, positions);
    //~ E0308 | PositionsArgs
}

fn two_tags(to: &mut Region<f64, CpuSerial>, x: &Region<f64, CpuRayon>) {
    let _ = force::bind(to, PositionsArgs { x });
    //~ E0308 | CpuSerial | CpuRayon
}

fn main() {}
