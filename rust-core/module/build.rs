//! Has the linker keep its inputs, from which scripts/browser-wasm.mjs links the browser's module.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
        let profile = out.ancestors().nth(3).expect("OUT_DIR is PROFILE/build/CRATE/out");
        println!("cargo::rustc-link-arg-cdylib=--reproduce={}", profile.join("keymoot-link.tar").display());
    }
}
