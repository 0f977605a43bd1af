//! `asterix manual`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use crate::{Cli, output};

#[derive(Args)]
pub struct Manual {
    /// Write asterix.1 and a page for each command into this folder, instead of printing the first
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Manual {
    pub fn run(self) -> Result<()> {
        let command = Cli::command().disable_help_subcommand(true);
        let Some(folder) = self.output else {
            let mut page = Vec::new();
            clap_mangen::Man::new(command).render(&mut page)?;
            return output::print(String::from_utf8(page)?);
        };
        fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(command, &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))
    }
}
