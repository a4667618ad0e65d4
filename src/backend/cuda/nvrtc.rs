//! NVRTC, which compiles CUDA C++ and needs neither a driver nor a GPU.
//!
//! cudarc looks only for the version that it was built for, so the library is opened here.

use super::table::function_table;
use crate::{
    compiler::Source,
    error::{Error, ErrorKind, Result},
};
use libloading::Library;
use std::{
    env,
    ffi::{CString, c_char, c_int, c_void},
    fmt,
    path::{Path, PathBuf},
    ptr,
    sync::OnceLock,
};

type Program = *mut c_void;

function_table! {
    Functions {
        nvrtcVersion(*mut c_int, *mut c_int);
        nvrtcGetNumSupportedArchs(*mut c_int);
        nvrtcGetSupportedArchs(*mut c_int);
        nvrtcCreateProgram(
            *mut Program, *const c_char, *const c_char, c_int,
            *const *const c_char, *const *const c_char,
        );
        nvrtcDestroyProgram(*mut Program);
        nvrtcCompileProgram(Program, c_int, *const *const c_char);
        nvrtcGetProgramLogSize(Program, *mut usize);
        nvrtcGetProgramLog(Program, *mut u8);
        nvrtcGetCUBINSize(Program, *mut usize);
        nvrtcGetCUBIN(Program, *mut u8);
        nvrtcGetPTXSize(Program, *mut usize);
        nvrtcGetPTX(Program, *mut u8);
    }
}

pub(super) struct Nvrtc {
    functions: Functions,
    version: [c_int; 2],
    architectures: Vec<c_int>,
    _libraries: (Library, Option<Library>),
}

/// Compiles for a compute capability, such as 90, with no driver or GPU.
#[cfg(test)]
pub(crate) fn compile_offline(source: &Source, sm: u32) -> Result<Vec<u8>> {
    Nvrtc::get(None)?.compile(source, sm)
}

/// Where to look, newest first. A driver cannot load what a newer major version compiled.
fn candidates(newest: c_int) -> Vec<PathBuf> {
    if let Some(path) = env::var_os("GUANACO_NVRTC").filter(|path| !path.is_empty()) {
        return vec![path.into()];
    }
    let toolkits =
        ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let toolkits = toolkits.chain(["/usr/local/cuda".into()]);
    let folders = toolkits.map(|root| root.join(if cfg!(windows) { "bin" } else { "lib64" }));
    let in_folder = |folder: PathBuf| {
        (12..=newest).rev().map(move |major| match cfg!(windows) {
            true => folder.join(format!("nvrtc64_{major}0_0.dll")),
            false => folder.join(format!("libnvrtc.so.{major}")),
        })
    };
    [PathBuf::new()].into_iter().chain(folders).flat_map(in_folder).collect()
}

impl Nvrtc {
    /// Loads the library, once. `driver` is the major CUDA version of the driver, if one is loaded.
    pub fn get(driver: Option<c_int>) -> Result<&'static Self> {
        static NVRTC: OnceLock<Result<Nvrtc>> = OnceLock::new();
        let find = || {
            let newest = driver.unwrap_or(14).max(12);
            let paths = candidates(newest);
            paths.iter().find_map(|path| Self::open(path).transpose()).unwrap_or_else(|| {
                Err(Error::new(
                    ErrorKind::Unavailable,
                    format!(
                        "NVRTC was not found as {} or in a CUDA toolkit; install the toolkit or \
                         PyPI's nvidia-cuda-nvrtc (version 12 to {newest}), and put its folder on \
                         LD_LIBRARY_PATH or its file in GUANACO_NVRTC",
                        paths[0].display()
                    ),
                ))
            })
        };
        NVRTC.get_or_init(find).as_ref().map_err(Error::clone)
    }

    fn open(path: &Path) -> Result<Option<Self>> {
        // SAFETY: a library of this name is NVRTC, `Self` keeps it loaded, and the list has room
        // for as many architectures as NVRTC says it has.
        unsafe {
            let Ok(library) = Library::new(path) else { return Ok(None) };
            let functions = Functions::load(&library).map_err(|name| {
                let message =
                    format!("{} lacks `{name}`; install NVRTC 12 or later", path.display());
                Error::new(ErrorKind::Unavailable, message)
            })?;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            (functions.nvrtcVersion)(&raw mut major, &raw mut minor);
            (functions.nvrtcGetNumSupportedArchs)(&raw mut count);
            let mut architectures = vec![0; count as usize];
            (functions.nvrtcGetSupportedArchs)(architectures.as_mut_ptr());
            // NVRTC opens this by name alone, which fails off the search path unless it is open.
            let builtins = path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"));
            let _libraries = (library, Library::new(builtins).ok());
            Ok(Some(Self { functions, version: [major, minor], architectures, _libraries }))
        }
    }

    /// For a GPU that NVRTC does not know, the architecture whose PTX the driver can finish.
    fn stand_in(&self, sm: u32) -> Option<c_int> {
        let nearest =
            self.architectures.iter().copied().filter(|known| *known <= sm as c_int).max();
        nearest.filter(|nearest| *nearest != sm as c_int)
    }

    pub fn options(&self, source: &Source, sm: u32) -> Vec<String> {
        let target =
            self.stand_in(sm).map_or(format!("sm_{sm}"), |older| format!("compute_{older}"));
        vec![
            format!("--gpu-architecture={target}"),
            "--std=c++17".into(),
            format!("--fmad={}", source.fast_math),
            format!("--prec-div={}", !source.fast_math),
            format!("--prec-sqrt={}", !source.fast_math),
        ]
    }

    /// A cubin, or PTX if the GPU is newer than NVRTC.
    pub fn compile(&self, source: &Source, sm: u32) -> Result<Vec<u8>> {
        let failure = |log: &str| {
            let message = format!("{self} cannot compile `{}` for sm_{sm}:\n{log}", source.entry);
            Error::new(ErrorKind::Compile, message)
        };
        let c_string = |text: &str| CString::new(text).map_err(|_| failure("it holds a zero byte"));
        let (text, name) = (c_string(&source.text)?, c_string(&format!("{}.cu", source.entry))?);
        let options: Vec<_> = self
            .options(source, sm)
            .iter()
            .map(|option| c_string(option))
            .collect::<Result<_>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (f, none) = (&self.functions, ptr::null());
        let (size_of_image, image) = match self.stand_in(sm) {
            Some(_) => (f.nvrtcGetPTXSize, f.nvrtcGetPTX),
            None => (f.nvrtcGetCUBINSize, f.nvrtcGetCUBIN),
        };
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the program, which is destroyed last, and each output has
        // the size that NVRTC gave for it.
        unsafe {
            if (f.nvrtcCreateProgram)(&raw mut program, text.as_ptr(), name.as_ptr(), 0, none, none)
                != 0
            {
                return Err(failure("it cannot create a program"));
            }
            let read = |size_of: unsafe extern "C" fn(_, _) -> _,
                        get: unsafe extern "C" fn(_, _) -> _| {
                let mut size = 0;
                let _: c_int = size_of(program, &raw mut size);
                let mut bytes = vec![0_u8; size];
                let status: c_int = if size > 0 { get(program, bytes.as_mut_ptr()) } else { -1 };
                (status == 0).then_some(bytes)
            };
            let status = (f.nvrtcCompileProgram)(program, options.len() as c_int, options.as_ptr());
            let outcome =
                (status == 0).then(|| read(size_of_image, image)).flatten().ok_or_else(|| {
                    let log =
                        read(f.nvrtcGetProgramLogSize, f.nvrtcGetProgramLog).unwrap_or_default();
                    failure(String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']))
                });
            (f.nvrtcDestroyProgram)(&raw mut program);
            outcome
        }
    }
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NVRTC {}.{}", self.version[0], self.version[1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use parking_lot::Mutex;
    use std::{fs, thread};

    /// CI has no GPU, and this is how it checks the CUDA of every kernel that its tests build.
    #[test]
    #[ignore = "run it after the other tests, with the same GUANACO_DUMP"]
    fn nvrtc_compiles_every_dumped_kernel() {
        let folder = fs::read_dir(env::var_os("GUANACO_DUMP").unwrap()).unwrap();
        let mut files = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
        files.retain(|file| file.extension().is_some_and(|extension| extension == "cu"));
        assert!(!files.is_empty());
        let files = Mutex::new(files);
        let work = || {
            while let Some(file) = { files.lock().pop() } {
                let (text, entry) =
                    (fs::read_to_string(&file).unwrap(), file.display().to_string());
                let source =
                    Source { text, entry, fast_math: false, array_bytes: 0, kept_bytes: 0 };
                let compiled = compile_offline(&source, 90);
                compiled.unwrap_or_else(|error| panic!("{error}"));
            }
        };
        thread::scope(|scope| {
            (0..thread::available_parallelism().unwrap().get()).for_each(|_| _ = scope.spawn(work));
        });
    }
}
