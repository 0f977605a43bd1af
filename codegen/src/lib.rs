//! ASIF to machine code.

#[derive(Default)]
pub struct Options {
    pub verify: bool,
}

pub fn emit_object(_: &asterix_ir::Module, _: &Options) -> std::io::Result<Vec<u8>> {
    Err(std::io::Error::other("there is no back end yet"))
}
