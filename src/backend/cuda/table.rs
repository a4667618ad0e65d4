//! Tables of C functions that are looked up at run time.

/// Declares a struct of functions that return a status, and `load`, which finds all of them in a
/// library or gives the name of the first that is missing.
macro_rules! function_table {
    ($(#[$doc:meta])* $table:ident { $($name:ident($($parameter:ty),* $(,)?);)* }) => {
        $(#[$doc])*
        #[expect(non_snake_case, reason = "the library's own names")]
        pub(super) struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> std::ffi::c_int,)*
        }

        impl $table {
            /// # Safety
            /// Functions of these names have these signatures, and the library stays loaded.
            unsafe fn load(library: &libloading::Library) -> std::result::Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: the caller vouches for the signature.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| stringify!($name))?,)*
                })
            }
        }
    };
}

pub(super) use function_table;
