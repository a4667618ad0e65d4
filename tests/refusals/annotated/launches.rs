//! Launches that mix tags or kinds of kernel, and a `Thread` that leaves its thread.

use guanaco::prelude::*;

#[kernel]
fn add(to: &mut f32, from: &f32) {
    *to += *from;
}

#[kernel]
fn block(_: Thread) {}

fn buffers_of_two_tags(to: &mut Region<f32, CpuSerial>, from: &Region<f32, CpuRayon>) {
    let _ = add::bind(to, from);
    //~ E0308 | CpuSerial | CpuRayon
}

fn queue_of_another_tag(queue: &Queue<Cuda>, to: &mut Region<f32, SyclGpu>, from: &Region<f32, SyclGpu>) {
    let _ = queue.for_each(add::bind(to, from));
    //~! is not a kernel that is bound to arguments of | Cuda | Sycl | buffers of the queue's tag
}

fn plain_closure(queue: &Queue<AnyAcc>) {
    let _ = queue.for_each(|i: usize| drop(i));
    //~! a plain closure or function cannot run on a device | #[kernel] | inline_kernel!(
}

fn not_bound(queue: &Queue<AnyAcc>) {
    let _ = queue.for_each(add);
    //~! is not a kernel that is bound | name::bind(
}

fn value_of_each_device(list: &str) -> Result<usize> {
    for_each_device!(in list, |dev| Ok(dev.compute_units()))
    //~! `for_each_device!` gives no value | Device::select(list)
}

fn device_by_name(list: &str) {
    let _ = Device::from_name(list);
    //~! from_name | ::select
}

fn block_kernel_for_each(queue: &Queue<CpuSerial>) {
    let _ = queue.for_each(block::bind());
    //~ `block` is not an element kernel | runs with `launch`
}

fn sent(t: Thread) {
    std::thread::scope(|scope| _ = scope.spawn(move || t.thread_rank()));
    //~ E0277 | guanaco::Thread
}

fn main() {}
