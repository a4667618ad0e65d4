//! Writes what is built to the folder that `GUANACO_DUMP` names.

use super::cache::exact_arithmetic;
use crate::{
    backend::check_file_size,
    compiler::{
        Language, Program, Variant,
        lanes::{Functions, Plan, Task},
    },
    error::{Error, Result},
    host::Executable,
};
use std::{
    fs::File,
    io::{self, Write},
    ops::Range,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh3::xxh3_64;

const VARIABLE: &str = "GUANACO_DUMP";

pub(super) static IS_DUMPING: std::sync::LazyLock<bool> =
    std::sync::LazyLock::new(|| folder().is_some());

fn folder() -> Option<PathBuf> {
    std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Writes a CPU's code, and tells `perf` its name.
pub(super) fn observe(
    program: &Program,
    task: &Task,
    plan: Plan,
    functions: &Functions,
    code: &Executable,
) -> Result<()> {
    let folder = folder();
    // `perf record` sets that for the program that it starts.
    if cfg!(target_os = "linux")
        && (folder.is_some() || std::env::var_os("PERF_BUILDID_DIR").is_some())
    {
        let line = |(part, span): &(&str, Range<usize>)| {
            format!("{:x} {:x} {} ({plan} {part})\n", span.start, span.len(), program.name)
        };
        // A profile without names is no reason to fail a launch.
        append(
            &format!("/tmp/perf-{}.map", std::process::id()),
            &String::from_iter(code.symbols.iter().map(line)),
        )
        .ok();
    }
    let Some(folder) = folder else { return Ok(()) };
    let stem = format!(
        "{}-{plan}-{:016x}",
        program.name.replace(|own: char| !own.is_alphanumeric(), "_"),
        xxh3_64(&functions.main.bytes)
    );
    for (part, code) in functions.named() {
        save(&folder, &format!("{stem}.{part}.bin"), &code.bytes[..code.instruction_bytes])?;
    }
    save(
        &folder,
        &format!("{stem}.ir"),
        task.proved.describe(program, &functions.kernels)?.as_bytes(),
    )
}

fn append(path: &str, text: &str) -> io::Result<()> {
    let mut options = File::options();
    // Anybody may have put a link there.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NOFOLLOW | libc::O_NONBLOCK,
    );
    let mut file = options.append(true).create(true).open(path)?;
    check_file_size(file.metadata()?.len() as usize + text.len())?;
    file.write_all(text.as_bytes())
}

pub(super) fn dump(program: &Program, variant: Variant) -> Result<()> {
    #[cfg(all(feature = "testing", feature = "sycl"))]
    if let Some(root) = std::env::var_os("GUANACO_DUMP_FOREIGN") {
        let gpus = crate::backend::opencl::foreign::gpus(variant.specialisation.target.warp_size);
        let cuda = ("sm_60", crate::compiler::Target::standard(Language::Cuda));
        for (gpu, target) in gpus.into_iter().chain([cuda]) {
            let mut foreign = variant;
            foreign.specialisation.target = target;
            write(&Path::new(&root).join(gpu), program, foreign)?;
        }
    }
    let Some(folder) = folder() else { return Ok(()) };
    write(&folder, program, variant)?;
    // CI has NVRTC and no GPU, so it compiles the CUDA form of every kernel that the tests build.
    #[cfg(feature = "testing")]
    {
        let mut cuda = variant;
        cuda.specialisation.target = crate::compiler::Target::standard(Language::Cuda);
        write(&folder, program, cuda)?;
    }
    Ok(())
}

/// Writes the source, and beside it the IR at each stage.
fn write(folder: &Path, program: &Program, variant: Variant) -> Result<()> {
    let (source, shaped) = variant.compile(program, exact_arithmetic)?;
    let stem = format!("{}-{:016x}", source.entry, xxh3_64(source.text.as_bytes()));
    let extension = match variant.specialisation.target.language {
        Language::Cuda => "cu",
        Language::OpenCl => "cl",
    };
    save(folder, &format!("{stem}.{extension}"), source.text.as_bytes())?;
    save(folder, &format!("{stem}.ir"), variant.describe(program, &shaped)?.as_bytes())
}

fn save(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let path = folder.join(name);
    let ready = check_file_size(bytes.len()).and_then(|()| std::fs::create_dir_all(folder));
    ready.and_then(|()| std::fs::write(&path, bytes)).map_err(|error| {
        let path = path.display();
        Error::invalid(format!(
            "cannot write {path}: {error}; set {VARIABLE} to a writable folder, or unset it"
        ))
    })
}
