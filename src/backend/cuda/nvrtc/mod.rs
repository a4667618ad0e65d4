//! NVRTC, which compiles CUDA C++ and needs neither a driver nor a GPU.
//!
//! cudarc looks only for the version that it was built for, and a machine's GPUs may need two. So the
//! libraries are opened here.

mod files;

use super::table::{Status, function_table};
use crate::{
    compiler::Source,
    error::{Error, ErrorKind, Result},
};
use files::System;
use libloading::Library;
use parking_lot::Mutex;
use std::{
    ffi::{CString, c_char, c_int, c_void},
    fmt,
    path::{Path, PathBuf},
    ptr,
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
    path: PathBuf,
    functions: Functions,
    version: [c_int; 2],
    architectures: Vec<c_int>,
    _libraries: (Library, Option<Library>),
}

/// Compiles for a compute capability, such as 90, with no driver or GPU.
#[cfg(test)]
pub(crate) fn compile_offline(source: &Source, sm: u32) -> Result<Vec<u8>> {
    Nvrtc::find(14, sm)?.compile(source, sm)
}

impl Nvrtc {
    /// The first NVRTC that compiles for the compute capability `sm`. `driver` is the major CUDA
    /// version of the driver, which cannot load what a newer one compiled.
    pub fn find(driver: c_int, sm: u32) -> Result<&'static Self> {
        let (newest, mut unfit) = (driver.max(12), None);
        let paths = System::THIS.candidates(newest);
        for path in &paths {
            match Self::loaded(path) {
                Ok(None) => {}
                Ok(Some(nvrtc)) if nvrtc.nearest(sm).is_some() => return Ok(nvrtc),
                Ok(Some(nvrtc)) => {
                    let oldest = nvrtc.architectures.iter().min().unwrap_or(&0);
                    unfit.get_or_insert(format!(
                        "the GPU is sm_{sm}, and {nvrtc} starts at sm_{oldest}; install an older \
                         one, such as PyPI's nvidia-cuda-nvrtc-cu12"
                    ));
                }
                Err(name) => {
                    let path = path.display();
                    unfit
                        .get_or_insert(format!("{path} lacks `{name}`; install NVRTC 12 or later"));
                }
            }
        }
        let why = unfit.unwrap_or_else(|| {
            format!(
                "NVRTC was not found as {} or in a CUDA toolkit; install the toolkit or PyPI's \
                 nvidia-cuda-nvrtc (version 12 to {newest})",
                paths[0].display()
            )
        });
        let variable = System::THIS.search_path();
        let message =
            format!("{why}, and put its folder on {variable} or its file in GUANACO_NVRTC");
        Err(Error::new(ErrorKind::Unavailable, message))
    }

    /// Opens a file once, and for good. The error is the name of a function that it lacks.
    fn loaded(path: &Path) -> Result<Option<&'static Self>, &'static str> {
        static LOADED: Mutex<Vec<&Nvrtc>> = Mutex::new(Vec::new());
        let mut loaded = LOADED.lock();
        if let Some(known) = loaded.iter().find(|known| known.path == path) {
            return Ok(Some(known));
        }
        Ok(Self::open(path)?.map(|new| *loaded.push_mut(Box::leak(Box::new(new)))))
    }

    fn open(path: &Path) -> Result<Option<Self>, &'static str> {
        // SAFETY: a library of this name is NVRTC, `Self` keeps it loaded, and the list has room
        // for as many architectures as NVRTC says it has.
        unsafe {
            let Ok(library) = Library::new(path) else { return Ok(None) };
            let functions = Functions::load(&library)?;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            (functions.nvrtcVersion)(&raw mut major, &raw mut minor);
            (functions.nvrtcGetNumSupportedArchs)(&raw mut count);
            let (version, mut architectures) = ([major, minor], vec![0; count as usize]);
            (functions.nvrtcGetSupportedArchs)(architectures.as_mut_ptr());
            // NVRTC opens its builtins by name alone. Outside the search path, that works only if
            // the library is already open.
            let _libraries = (library, Library::new(System::THIS.builtins(path, version)).ok());
            Ok(Some(Self { path: path.into(), functions, version, architectures, _libraries }))
        }
    }

    /// The newest architecture that it knows and that runs on `sm`.
    fn nearest(&self, sm: u32) -> Option<c_int> {
        self.architectures.iter().copied().filter(|known| *known <= sm as c_int).max()
    }

    /// For a GPU that NVRTC does not know, the architecture whose PTX the driver can finish.
    fn stand_in(&self, sm: u32) -> Option<c_int> {
        self.nearest(sm).filter(|nearest| *nearest != sm as c_int)
    }

    pub fn options(&self, source: &Source, sm: u32) -> Vec<String> {
        // The suffix `a` allows the instructions that only this architecture has.
        let own = format!("sm_{sm}{}", if sm == 90 { "a" } else { "" });
        let target = self.stand_in(sm).map_or(own, |older| format!("compute_{older}"));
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
                let _: Status = size_of(program, &raw mut size);
                let mut bytes = vec![0_u8; size];
                let status: Option<Status> = (size > 0).then(|| get(program, bytes.as_mut_ptr()));
                (status == Some(0)).then_some(bytes)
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
    use std::{env, fs, thread};

    /// CI has no GPU, and this is how it checks the CUDA of every kernel that its tests build.
    #[test]
    #[ignore = "run it after the other tests, with the same GUANACO_DUMP"]
    fn nvrtc_compiles_every_dumped_kernel() {
        let folder = fs::read_dir(env::var_os("GUANACO_DUMP").unwrap()).unwrap();
        let mut files = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
        files.retain(|file| file.extension().is_some_and(|extension| extension == "cu"));
        assert!(!files.is_empty());
        let files = Mutex::new(files);
        let sm = env::var("GUANACO_DUMP_SM").map_or(90, |sm| sm.parse().unwrap());
        let work = || {
            while let Some(file) = { files.lock().pop() } {
                let (text, entry) =
                    (fs::read_to_string(&file).unwrap(), file.display().to_string());
                let source = Source { text, entry, ..Source::default() };
                let compiled = compile_offline(&source, sm);
                compiled.unwrap_or_else(|error| panic!("{error}"));
            }
        };
        thread::scope(|scope| {
            (0..thread::available_parallelism().unwrap().get()).for_each(|_| _ = scope.spawn(work));
        });
    }
}
