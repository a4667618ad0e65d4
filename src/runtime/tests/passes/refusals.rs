//! Whom the compiler blames. `defect.rs` has the other side.

use crate::{compiler::Purpose, kernel::lower, prelude::*};

#[device]
struct Unready(u32);

impl Default for Unready {
    fn default() -> Self {
        panic!("not ready")
    }
}

/// The host computes a derived `default` for a kernel, as a constant.
#[device]
#[derive(Default)]
struct Settings(Unready);

#[kernel]
fn names_it(x: &mut u32) {
    *x = Settings::default().0.0;
}

#[test]
fn a_constant_that_panics_is_the_users_and_no_defect() {
    let error = lower::<names_it>(Purpose::Device, Default::default()).unwrap_err();
    let text = error.to_string();
    assert!(error.kind() == ErrorKind::Compile && text.contains("`names_it`"), "{text}");
    assert!(text.contains("one of its constants panicked") && !text.contains("defect"), "{text}");
}
