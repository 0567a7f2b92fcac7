//! Pins the compile errors. `TRYBUILD=overwrite cargo test --test ui` rewrites them.

#[test]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
