//! The macros of guanaco. Use them through the `guanaco` crate, which documents them.
