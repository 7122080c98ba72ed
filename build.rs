//! Linker flags, which here reach the library alone and so rebuild no dependency.

use std::env;

fn main() {
    // PostgreSQL's symbols are found when the server loads the library.
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("macos") {
        println!("cargo::rustc-link-arg=-Wl,-undefined,dynamic_lookup");
    }

    // `make package` names an old glibc to link against.
    println!("cargo::rerun-if-env-changed=SHARDID_SYSROOT");
    if let Ok(sysroot) = env::var("SHARDID_SYSROOT") {
        println!("cargo::rustc-link-arg=--sysroot={sysroot}");
        println!("cargo::rustc-link-search=native={sysroot}/usr/lib64");
    }
}
