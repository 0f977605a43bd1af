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
        let mut profile = self.profiles.read()?;
        if self.json {
            return output::print_json(&profile.phases());
        }
        profile.program.shorten_paths();
        output::print(profiles::phases_text(&profile.phases()))
    }
}
