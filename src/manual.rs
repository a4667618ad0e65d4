//! Makes a doctest of each Rust snippet in the README and under `docs/`.

macro_rules! pages {
    ($($(#[$needs:meta])? $page:ident)*) => { $(
        $(#[$needs])?
        #[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))]
        mod $page {}
    )* };
}

#[doc = include_str!("../README.md")]
mod readme {}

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
