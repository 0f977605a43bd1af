//! Compiles `runtime/` and `recorder/` into the object files that the compiler embeds and links into programs.
//! The runtime comes in two forms, with and without its part for `--distributed`.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

fn main() {
    let libraries = ["machine", "exchange"].map(|folder| {
        compile(folder, folder, &["--crate-type=rlib".into()]);
        let mut flag = OsString::from(format!("--extern=asterix_{folder}="));
        flag.push(Path::new(&variable("OUT_DIR")).join(format!("libasterix_{folder}.rlib")));
        flag
    });
    // Link-time optimization of a static library folds what is used of other crates into the object.
    let flags = [&["--crate-type=staticlib", "--emit=obj,link", "-Clto"].map(OsString::from)[..], &libraries]
        .concat();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            compile("runtime", "distributed", &[&flags[..], &["--cfg=distributed".into()]].concat())
        });
        ["runtime", "recorder"].into_iter().for_each(|folder| compile(folder, folder, &flags));
    });
}

fn variable(name: &str) -> OsString {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"))
}

fn compile(folder: &str, name: &str, flags: &[OsString]) {
    println!("cargo::rerun-if-changed={folder}/src");

    // RUSTFLAGS and the profile are left out: they describe the compiler, not the programs that it builds.
    let status = Command::new(variable("RUSTC"))
        .args([format!("{folder}/src/lib.rs"), format!("--crate-name=asterix_{name}")])
        .args(["--edition=2024", "--cfg=embedded", "-Ccodegen-units=1"])
        .args(["-Copt-level=2", "-Cpanic=abort", "-Crelocation-model=pic", "-Cdebuginfo=0"])
        .args(flags)
        .arg("--target")
        .arg(variable("TARGET"))
        .arg("--out-dir")
        .arg(variable("OUT_DIR"))
        .status()
        .expect("rustc starts");
    assert!(status.success(), "the {folder} does not compile");
}
