//! Sets `cfg(optimised)`. Without optimisation, forced inlining would give the interpreter a stack
//! frame of megabytes, and overflow a thread's stack.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(optimised)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        println!("cargo::rustc-cfg=optimised");
    }
}
