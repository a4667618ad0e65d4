//! Makes a doctest of each Rust snippet in the README and under `docs/`.

macro_rules! pages {
    ($($page:ident)*) => { $(
        #[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))]
        mod $page {}
    )* };
}

#[doc = include_str!("../README.md")]
mod readme {}

pages! {
    architecture
    blocks
    debugging
    cli
    devices
    memory
    queues
}
