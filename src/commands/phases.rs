//! `asterix phases`

use anyhow::Result;
use clap::Args;

use crate::output;
use crate::profiles::{self, Profiles};

#[derive(Args)]
pub struct Phases {
    #[command(flatten)]
    profiles: Profiles,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Phases {
    pub fn run(self) -> Result<()> {
        let phases = self.profiles.read()?.phases();
        if self.json { output::print_json(&phases) } else { output::print(profiles::phases_text(&phases)) }
    }
}
