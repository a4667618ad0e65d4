//! The manual's tables of memory say what the library does.

use crate::globals::{LINES, TABLE};
use guanaco::{Image, VirtualRange, prelude::*};

const MANUAL: &str =
    concat!(include_str!("../../docs/memory.md"), include_str!("../../docs/porting.md"));

/// The rows of the table under a heading, the header first.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let lines = MANUAL.split_once(heading).expect("the heading").1.lines();
    let rows =
        lines.skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    let cells = |row: &'static str| row.trim_matches('|').split('|').map(str::trim).collect();
    rows.filter(|row| !row.starts_with("|---")).map(cells).collect()
}

/// Whether a call works. It may fail only as unsupported.
fn works<T>(outcome: Result<T>) -> bool {
    outcome.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Unsupported)).is_ok()
}

/// Whether a device has the feature of a row, and the aspect that tells, if there is one.
fn probe<A: Acc>(dev: &Device<A>, feature: &str) -> Result<(bool, Option<Aspect>)> {
    let of = |kind| dev.allocator().kind(kind);
    let adopts = |kind| {
        let host = vec![0_u8; 1 << 20];
        let address = host.as_ptr().addr();
        of(kind).adopt(host.len(), host).map(|x| x.address() == Some(address))
    };
    Ok(match feature {
        "Device memory" => (works(of(MemoryKind::Device).zeros::<u8, 1>(1)), None),
        "Pinned host memory" => {
            (works(of(MemoryKind::Host).zeros::<u8, 1>(1)), Some(Aspect::HostMemory))
        }
        "Managed memory" => {
            (works(of(MemoryKind::Managed).zeros::<u8, 1>(1)), Some(Aspect::ManagedMemory))
        }
        "Allocation in queue order" => {
            (works(Queue::blocking(dev)?.allocator().zeros::<u8, 1>(1)), None)
        }
        "Adopt or lend in place" => (adopts(MemoryKind::Device)?, None),
        "Adopt or lend in place, pinned" => (adopts(MemoryKind::Host)?, None),
        "Virtual memory" => {
            (works(VirtualRange::reserve(dev, 1 << 21)), Some(Aspect::VirtualMemory))
        }
        "Images" => (works(Image::<[u8; 4], A>::zeros(dev, 1)), Some(Aspect::Images)),
        "Device globals, constant memory" => (works(TABLE.on(dev)) && works(LINES.on(dev)), None),
        "FPGA buffer location" => (dev.has(Aspect::BufferLocation), Some(Aspect::BufferLocation)),
        "FPGA memory channel" => (dev.has(Aspect::MemoryChannel), Some(Aspect::MemoryChannel)),
        _ => panic!("no test checks the row \"{feature}\""),
    })
}

conformance! {
    fn the_feature_table_is_true<A: Acc>(dev: &Device<A>) -> Result<()> {
        let table = table("## Features by tag");
        let family = format!("`{}", A::NAME.split('-').next().unwrap());
        let column = table[0].iter().position(|title| title.starts_with(&family)).unwrap();
        for row in &table[1..] {
            let (is_there, aspect) = probe(dev, row[0])?;
            assert!(aspect.is_none_or(|aspect| dev.has(aspect) == is_there), "{row:?}");
            let expected = match row[column].split([':', ',']).next().unwrap() {
                "yes" => true,
                "no" => false,
                "by aspect" => dev.has(aspect.unwrap()),
                other => panic!("\"{other}\" is no answer"),
            };
            assert_eq!(is_there, expected, "{row:?}");
        }
        Ok(())
    }
}

/// The sources that define the functions in the table of SYCL's names.
const SOURCES: &[&str] = &[
    include_str!("../../src/kernel/image.rs"),
    include_str!("../../src/mem/global.rs"),
    include_str!("../../src/mem/image.rs"),
    include_str!("../../src/mem/allocator.rs"),
    include_str!("../../src/mem/buffer.rs"),
    include_str!("../../src/mem/host.rs"),
    include_str!("../../src/mem/loan.rs"),
    include_str!("../../src/mem/map.rs"),
    include_str!("../../src/mem/region.rs"),
    include_str!("../../src/mem/slice.rs"),
    include_str!("../../src/mem/virtual_range.rs"),
    include_str!("../../src/native/cuda.rs"),
    include_str!("../../src/native/opencl.rs"),
    include_str!("../../src/platform/context.rs"),
    include_str!("../../src/queue/commands.rs"),
    include_str!("../../src/queue/handle.rs"),
];

#[test]
fn each_sycl_name_maps_to_a_function_that_exists() {
    let table = table("## SYCL's names");
    assert!(table.len() > 20);
    for row in &table[1..] {
        let paths = row[1].split('`').skip(1).step_by(2);
        for name in paths.filter_map(|path| path.rsplit("::").next()) {
            let defines = |source: &&str| {
                ["(", "<"].iter().any(|next| source.contains(&format!("fn {name}{next}")))
            };
            assert!(name.starts_with(char::is_uppercase) || SOURCES.iter().any(defines), "{row:?}");
        }
    }
}
