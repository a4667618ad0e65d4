//! The manual. It is no module of the library, but the pages of the folder `docs`, shown here too.
//!
//! Start with the [`tutorial`], or with [`porting`] if you know CUDA, SYCL or alpaka.

// Only rustdoc compiles this file. `cargo test` runs each Rust snippet of the pages as a doctest.

/// A page that needs a feature is always shown, but tested only if the feature is on.
macro_rules! pages {
    ($($(#[cfg($needs:meta)])? $page:ident)*) => { $(
        $(#[cfg(any(not(doctest), $needs))])?
        #[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))]
        #[cfg_attr(not(doctest), doc = include_str!("manual.html"))]
        pub mod $page {}
    )* };
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../tests/standalone_doctest.md")]
mod standalone_doctest {}

pages! {
    algorithms
    architecture
    blocks
    debugging
    #[cfg(all(feature = "glam", feature = "ndarray"))]
    ecosystem
    #[cfg(feature = "linear")]
    fft
    #[cfg(feature = "linear")]
    linear
    #[cfg(feature = "mpi")]
    mpi
    performance
    porting
    profiling
    #[cfg(feature = "linear")]
    sparse
    tutorial
    cli
    devices
    images
    kernels
    memory
    queues
    refusals
}
