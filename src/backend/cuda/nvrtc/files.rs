//! Where NVRTC's files are, and what they are called.

use std::{
    env,
    ffi::c_int,
    path::{Path, PathBuf},
};

#[derive(Clone, Copy)]
pub(super) enum System {
    Unix,
    Windows,
}

impl System {
    pub const THIS: Self = if cfg!(windows) { Self::Windows } else { Self::Unix };

    /// The variable that has the libraries' search path.
    pub fn search_path(self) -> &'static str {
        match self {
            Self::Unix => "LD_LIBRARY_PATH",
            Self::Windows => "PATH",
        }
    }

    fn library(self, major: c_int) -> String {
        match self {
            Self::Unix => format!("libnvrtc.so.{major}"),
            Self::Windows => format!("nvrtc64_{major}0_0.dll"),
        }
    }

    /// The path of NVRTC's library of builtins, which lies beside `library`.
    pub fn builtins(self, library: &Path, [major, minor]: [c_int; 2]) -> PathBuf {
        library.with_file_name(match self {
            Self::Unix => format!("libnvrtc-builtins.so.{major}.{minor}"),
            Self::Windows => format!("nvrtc-builtins64_{major}{minor}.dll"),
        })
    }

    /// The files to try, in order, of versions up to `newest`. A name alone is for the search path.
    pub fn candidates(self, newest: c_int) -> Vec<PathBuf> {
        if let Some(path) = env::var_os("GUANACO_NVRTC").filter(|path| !path.is_empty()) {
            return vec![path.into()];
        }
        let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os);
        self.among(named.map(PathBuf::from).collect(), newest)
    }

    fn among(self, mut toolkits: Vec<PathBuf>, newest: c_int) -> Vec<PathBuf> {
        let mut folders = vec![PathBuf::new()];
        if let Self::Unix = self {
            toolkits.push("/usr/local/cuda".into());
        }
        for root in toolkits {
            match self {
                // conda uses `lib`.
                Self::Unix => folders.extend([root.join("lib64"), root.join("lib")]),
                // CUDA 12 uses plain `bin`.
                Self::Windows => folders.extend([root.join("bin").join("x64"), root.join("bin")]),
            }
        }
        let mut files = Vec::new();
        for folder in folders {
            (12..=newest).rev().for_each(|major| files.push(folder.join(self.library(major))));
        }
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_has_its_own_folders_names_and_search_path() {
        let files = System::Windows.among(vec!["toolkit".into()], 13);
        let (newer, older) = ("toolkit/bin/x64/nvrtc64_130_0.dll", "toolkit/bin/nvrtc64_120_0.dll");
        assert_eq!(files[..3], ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", newer].map(Path::new));
        assert_eq!(files.last().unwrap(), Path::new(older));
        let builtins = System::Windows.builtins(newer.as_ref(), [13, 1]);
        assert_eq!(builtins, Path::new("toolkit/bin/x64/nvrtc-builtins64_131.dll"));
        assert_eq!(System::Windows.search_path(), "PATH");
    }
}
