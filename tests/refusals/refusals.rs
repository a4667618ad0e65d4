//! What must not compile, with the messages that users get. `TRYBUILD=overwrite` records them anew.
//!
//! rustc stops after the first phase that has errors, so each file has those of one phase.

#[test]
fn each_is_refused_with_its_message() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}
