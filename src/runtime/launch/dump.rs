//! Writes what is built to the folder that `GUANACO_DUMP` names.

use super::cache::exact_arithmetic;
use crate::{
    backend::check_file_size,
    compiler::{Language, Program, Variant},
    error::{Error, Result},
};
use std::path::Path;

const VARIABLE: &str = "GUANACO_DUMP";

pub(super) fn dump(program: &Program, variant: Variant) -> Result<()> {
    let Some(folder) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) else {
        return Ok(());
    };
    write(Path::new(&folder), program, variant)?;
    // CI has NVRTC and no GPU, so it compiles the CUDA form of every kernel that the tests build.
    #[cfg(feature = "testing")]
    {
        let mut cuda = variant;
        cuda.specialisation.target = crate::compiler::Target::standard(Language::Cuda);
        write(Path::new(&folder), program, cuda)?;
    }
    Ok(())
}

/// Writes the source, and beside it the IR at each stage.
fn write(folder: &Path, program: &Program, variant: Variant) -> Result<()> {
    let (source, shaped) = variant.compile(program, exact_arithmetic)?;
    let stem =
        format!("{}-{:016x}", source.entry, xxhash_rust::xxh3::xxh3_64(source.text.as_bytes()));
    let extension = match variant.specialisation.target.language {
        Language::Cuda => "cu",
        Language::OpenCl => "cl",
    };
    for (extension, text) in [(extension, source.text), ("ir", variant.describe(program, &shaped)?)]
    {
        let path = folder.join(format!("{stem}.{extension}"));
        let ready = check_file_size(text.len()).and_then(|()| std::fs::create_dir_all(folder));
        ready.and_then(|()| std::fs::write(&path, text)).map_err(|error| {
            let path = path.display();
            Error::invalid(format!(
                "cannot write {path}: {error}; set {VARIABLE} to a writable folder, or unset it"
            ))
        })?;
    }
    Ok(())
}
