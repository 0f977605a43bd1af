//! C to ASIF.

#[derive(Default)]
pub struct Options {
    pub preprocessor_args: Vec<std::ffi::OsString>,
}

pub fn compile(_: &std::path::Path, _: &Options) -> std::io::Result<asterix_ir::Module> {
    Err(std::io::Error::other("there is no front end yet"))
}
