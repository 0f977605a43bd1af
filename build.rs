//! Compiles `runtime/` and `recorder/` into the object files that the compiler embeds and links into programs.

use std::env;
use std::process::Command;

fn main() {
    ["runtime", "recorder"].into_iter().for_each(compile);
}

fn compile(folder: &str) {
    println!("cargo::rerun-if-changed={folder}/src");
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"));

    // RUSTFLAGS and the profile are left out: they describe the compiler, not the programs that it builds.
    let status = Command::new(variable("RUSTC"))
        .args([format!("{folder}/src/lib.rs"), format!("--crate-name=asterix_{folder}")])
        .args(["--edition=2024", "--cfg=embedded"])
        // Link-time optimization of a static library folds what is used of `core` into the object.
        .args(["--crate-type=staticlib", "--emit=obj,link", "-Clto", "-Ccodegen-units=1"])
        .args(["-Copt-level=2", "-Cpanic=abort", "-Crelocation-model=pic", "-Cdebuginfo=0"])
        .arg("--target")
        .arg(variable("TARGET"))
        .arg("--out-dir")
        .arg(variable("OUT_DIR"))
        .status()
        .expect("rustc starts");
    assert!(status.success(), "the {folder} does not compile");
}
