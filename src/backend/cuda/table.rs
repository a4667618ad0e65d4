//! Tables of C functions that are looked up at run time.

/// What each function returns. It is no enum, since a newer library may have more values.
pub(super) type Status = std::ffi::c_uint;

/// Declares a struct of functions that return a [`Status`], and `load`, which finds all of them in
/// a library or gives the name of the first that is missing.
macro_rules! function_table {
    ($table:ident { $($name:ident($($parameter:ty),* $(,)?);)* }) => {
        #[expect(non_snake_case, reason = "the library's own names")]
        pub(super) struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
        }

        impl $table {
            /// # Safety
            /// Functions of these names have these signatures, and the library stays loaded.
            #[expect(non_snake_case, reason = "the library's own names")]
            unsafe fn load(library: &libloading::Library) -> std::result::Result<Self, &'static str> {
                type Untyped = unsafe extern "C" fn();
                // One type for all, so that the look-up is compiled once.
                let mut found = Vec::new();
                for name in [$(stringify!($name)),*] {
                    // SAFETY: the caller vouches that it is a function. It is not called as this type.
                    found.push(*unsafe { library.get::<Untyped>(name) }.map_err(|_| name)?);
                }
                let [$($name),*] = found[..] else { unreachable!("each name gave one") };
                Ok(Self {
                    // SAFETY: the caller vouches for the signature.
                    $($name: unsafe { std::mem::transmute::<Untyped, unsafe extern "C" fn($($parameter),*) -> Status>($name) },)*
                })
            }
        }
    };
}

pub(super) use function_table;
