//! `asterix classify`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use asterix_profile::classify::{Dictionary, Score, Weights, winner};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::driver::{Destination, Scratch};
use crate::output;
use crate::profiles::{self, table};

/// The text shows so many words of a program, and of a class.
const PROGRAM_WORDS: usize = 20;
const CLASS_WORDS: usize = 8;

#[derive(Args)]
pub struct Classify {
    #[command(subcommand)]
    action: Action,

    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Print the words in the names of the functions that ran, with their weights
    Names { profile: PathBuf },
    /// Make a dictionary of the words that the programs of each class share
    Learn {
        #[command(flatten)]
        examples: Examples,

        /// The file to write
        #[arg(short, long, value_name = "DICTIONARY")]
        output: PathBuf,
    },
    /// Score a program against each class of a dictionary
    Score {
        profile: PathBuf,

        /// A file of `asterix classify learn`
        #[arg(short, long)]
        dictionary: PathBuf,
    },
    /// Classify each program by what is learned from all the others
    Evaluate(Examples),
}

#[derive(Args)]
struct Examples {
    /// Profiles with their classes, such as codec=zip.profile
    #[arg(value_name = "CLASS=PROFILE", required = true, value_parser = example)]
    examples: Vec<(String, PathBuf)>,
}

fn example(text: &str) -> Result<(String, PathBuf)> {
    let parts = text.split_once('=').filter(|(class, path)| !class.is_empty() && !path.is_empty());
    parts
        .map(|(class, path)| (class.into(), path.into()))
        .context("expected a class and a profile, such as codec=zip.profile")
}

impl Examples {
    fn read(&self) -> Result<Vec<(&str, Weights)>> {
        let mut sizes = BTreeMap::<&str, usize>::new();
        self.examples.iter().for_each(|(class, _)| *sizes.entry(class).or_default() += 1);
        if let Some((class, _)) = sizes.iter().find(|(_, size)| **size < 2) {
            bail!("the class `{class}` has one program, but only words that two share are learned");
        }
        self.examples
            .iter()
            .map(|(class, path)| Ok((class.as_str(), profiles::read(path)?.names())))
            .collect()
    }
}

impl Classify {
    pub fn run(self) -> Result<()> {
        let (json, text) = match &self.action {
            Action::Names { profile } => {
                let names = profiles::read(profile)?.names();
                let rows = heaviest(&names)
                    .take(PROGRAM_WORDS)
                    .map(|(word, weight)| vec![format!("{weight:.3}"), word.clone()]);
                (json!({ "names": names }), table(&["weight", "word"], 1, rows))
            }
            Action::Learn { examples, output } => learn(examples, output)?,
            Action::Score { profile, dictionary } => {
                let text = fs::read_to_string(dictionary).map_err(anyhow::Error::from);
                let parsed = text.and_then(|text| Ok(Dictionary::parse(&text)?));
                let parsed =
                    parsed.with_context(|| format!("cannot use the dictionary {}", dictionary.display()))?;
                let scores = parsed.scores(&profiles::read(profile)?.names());
                let rows = scores.iter().map(|Score { class, score, words, .. }| {
                    vec![format!("{score:.4}"), class.clone(), words.join(", ")]
                });
                let verdict = winner(&scores)
                    .map_or("no class stands out\n".to_owned(), |class| format!("class: {class}\n"));
                (
                    json!({ "class": winner(&scores), "scores": scores }),
                    table(&["score", "class", "by the words"], 1, rows) + &verdict,
                )
            }
            Action::Evaluate(examples) => evaluate(examples)?,
        };
        if self.json { output::print_json(&json) } else { output::print(text) }
    }
}

fn heaviest(weights: &Weights) -> impl Iterator<Item = (&String, &f64)> {
    let mut all: Vec<_> = weights.iter().collect();
    all.sort_by(|a, b| b.1.total_cmp(a.1));
    all.into_iter()
}

fn learn(examples: &Examples, output: &Path) -> Result<(serde_json::Value, String)> {
    ensure!(output != Path::new("-"), "name a file for the dictionary");
    let destination = Destination::for_code(output, examples.examples.iter().map(|(_, path)| path))?;
    let dictionary = Dictionary::learn(examples.read()?.iter().map(|(class, names)| (*class, names)));
    let text = serde_json::to_string_pretty(&dictionary)? + "\n";
    destination.install(&Scratch::new()?.write("dictionary", text.as_bytes())?)?;
    let rows = dictionary.classes().iter().map(|(class, weights)| {
        let punished = weights
            .iter()
            .map(|(word, weight)| (word.clone(), weight / dictionary.punishment(word).exp()))
            .collect();
        let words: Vec<&str> = heaviest(&punished).take(CLASS_WORDS).map(|(word, _)| word.as_str()).collect();
        vec![weights.len().to_string(), class.clone(), words.join(", ")]
    });
    let text =
        table(&["words", "class", "the most telling"], 1, rows) + &format!("wrote {}\n", output.display());
    Ok((json!({ "output": output.to_string_lossy(), "classes": dictionary.classes() }), text))
}

fn evaluate(examples: &Examples) -> Result<(serde_json::Value, String)> {
    let (all, mut programs, mut rows, mut right) = (examples.read()?, Vec::new(), Vec::new(), 0);
    for (at, ((class, names), (_, path))) in all.iter().zip(&examples.examples).enumerate() {
        let others = all
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != at)
            .map(|(_, (class, names))| (*class, names));
        let scores = Dictionary::learn(others).scores(names);
        let found = winner(&scores);
        right += usize::from(found == Some(class));
        programs.push(json!({ "profile": path.to_string_lossy(), "class": class, "found": found }));
        rows.push(vec![path.display().to_string(), class.to_string(), found.unwrap_or("-").to_owned()]);
    }
    if let Some((class, _)) = all.iter().find(|own| all.iter().filter(|other| other.0 == own.0).count() < 3) {
        output::note(format_args!(
            "warning: the class `{class}` has under three programs, so it is never found"
        ));
    }
    let accuracy = right as f64 / all.len() as f64;
    let text = table(&["profile", "class", "found"], 0, rows)
        + &format!("{right} of {} are right ({:.0}%)\n", all.len(), 100.0 * accuracy);
    Ok((json!({ "programs": programs, "accuracy": accuracy }), text))
}
