//! Linker flags, which here reach the library alone and so rebuild no dependency, and the install
//! script for `cargo pgrx`.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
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

    if cfg!(feature = "install-script") {
        embed_install_script()?;
    }
    Ok(())
}

/// pgrx's macro takes only a literal path, so `src/lib.rs` includes a call that is written here.
fn embed_install_script() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=sql");
    println!("cargo::rerun-if-changed=scripts/generate-sql");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    if !Command::new("scripts/generate-sql").arg(&out).status()?.success() {
        return Err("scripts/generate-sql failed. It needs python3.".into());
    }
    let script = out.join(format!("extension/pg_shardid--{}.sql", env!("CARGO_PKG_VERSION")));
    let call = format!("pgrx::extension_sql_file!({script:?}, name = \"install\", bootstrap);");
    Ok(fs::write(out.join("install_script.rs"), call)?)
}
