//! Tells what kind of program ran, from the words in the names of its functions.

mod words;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Profile;
use crate::phases::Tree;

const VERSION: u64 = 1;

/// How much each word counts, from 0 to 1.
pub type Weights = BTreeMap<String, f64>;

/// For each class, the words that its programs share.
#[derive(Debug, Serialize, Deserialize)]
pub struct Dictionary {
    version: u64,
    classes: BTreeMap<String, Weights>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Score {
    pub class: String,
    pub score: f64,
    /// Those that add most.
    pub words: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("it is damaged, or not a dictionary")]
    Damaged(#[source] Option<serde_json::Error>),
    #[error("it has version {0}, from a newer Asterix; this one reads version {VERSION}")]
    Newer(u64),
}

impl Profile {
    /// In how many groups of functions each word occurs, over the most that any does.
    pub fn names(&self) -> Weights {
        let tree = Tree::of(self);
        let words = tree.nodes.iter().flat_map(|node| {
            words::words(&self.program.functions[node.function].name)
                .into_iter()
                .map(|word| (word, node.group))
        });
        let mut weights = Weights::new();
        words
            .collect::<BTreeSet<_>>()
            .into_iter()
            .for_each(|(word, _)| *weights.entry(word).or_default() += 1.0);
        let most = weights.values().copied().fold(1.0, f64::max);
        weights.values_mut().for_each(|weight| *weight /= most);
        weights
    }
}

/// The sum of the geometric means of the word's weights, over all pairs.
fn agreement<'a>(all: impl IntoIterator<Item = &'a Weights>, word: &str) -> f64 {
    let roots = all.into_iter().filter_map(|weights| weights.get(word)).map(|weight| weight.sqrt());
    roots.fold((0.0, 0.0), |(sum, before), root| (sum + before * root, before + root)).0
}

impl Dictionary {
    /// A class of one program learns no word.
    pub fn learn<'a>(examples: impl IntoIterator<Item = (&'a str, &'a Weights)>) -> Dictionary {
        let mut members = BTreeMap::<&str, Vec<&Weights>>::new();
        examples.into_iter().for_each(|(class, names)| members.entry(class).or_default().push(names));
        let classes = members.into_iter().map(|(class, programs)| {
            let pairs = (programs.len() * (programs.len() - 1) / 2).max(1) as f64;
            let words: BTreeSet<&String> = programs.iter().flat_map(|names| names.keys()).collect();
            let weights = words
                .into_iter()
                .map(|word| (word.clone(), agreement(programs.iter().copied(), word) / pairs));
            (class.to_owned(), weights.filter(|&(_, weight)| weight > 0.0).collect())
        });
        Dictionary { version: VERSION, classes: classes.collect() }
    }

    pub fn parse(text: &str) -> Result<Dictionary, Error> {
        /// All that every version has in common.
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let (text, damaged) = (text.trim_start_matches('\u{feff}'), |error| Error::Damaged(Some(error)));
        if let version @ 2.. = serde_json::from_str::<Header>(text).map_err(damaged)?.version {
            return Err(Error::Newer(version));
        }
        let dictionary: Dictionary = serde_json::from_str(text).map_err(damaged)?;
        let is_sound =
            dictionary.classes.values().flat_map(Weights::values).all(|weight| (0.0..=1.0).contains(weight));
        if is_sound && dictionary.version == VERSION { Ok(dictionary) } else { Err(Error::Damaged(None)) }
    }

    pub fn classes(&self) -> &BTreeMap<String, Weights> {
        &self.classes
    }

    /// High for a word that many classes have.
    pub fn punishment(&self, word: &str) -> f64 {
        agreement(self.classes.values(), word)
    }

    /// The best first.
    pub fn scores(&self, names: &Weights) -> Vec<Score> {
        const TELLING_WORDS: usize = 5;
        let score = |(class, weights): (&String, &Weights)| {
            let shared = weights.iter().filter_map(|(word, weight)| Some((word, weight * names.get(word)?)));
            let mut terms: Vec<_> =
                shared.map(|(word, term)| (word, term / self.punishment(word).exp())).collect();
            terms.sort_by(|a, b| b.1.total_cmp(&a.1));
            let words = terms.iter().take(TELLING_WORDS).map(|(word, _)| word.to_string()).collect();
            Score { class: class.clone(), score: terms.iter().fold(0.0, |sum, term| sum + term.1), words }
        };
        let mut scores: Vec<Score> = self.classes.iter().map(score).collect();
        scores.sort_by(|a, b| b.score.total_cmp(&a.score));
        scores
    }
}

/// The class that scores higher than all others, if any does.
pub fn winner(scores: &[Score]) -> Option<&str> {
    let best = scores.first()?;
    (best.score > scores.get(1).map_or(0.0, |second| second.score)).then_some(&best.class)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solvers(weights: [f64; 3]) -> [Weights; 3] {
        weights.map(|weight| Weights::from([("solver".to_owned(), weight)]))
    }

    #[test]
    fn a_word_weighs_the_mean_over_pairs_of_programs() {
        let mut programs = solvers([0.9, 0.8, 0.75]);
        programs[0].insert("haifa".into(), 1.0);
        let dictionary = Dictionary::learn(programs.iter().map(|names| ("sat", names)));
        assert_eq!(format!("{:.4?}", dictionary.classes["sat"]), r#"{"solver": 0.8149}"#);
    }

    #[test]
    fn a_word_of_several_classes_is_punished() {
        let classes =
            ["a", "b", "c"].map(String::from).into_iter().zip(solvers([0.9, 0.01, 0.005])).collect();
        let dictionary = Dictionary { version: VERSION, classes };
        assert_eq!(format!("{:.3}", dictionary.punishment("solver")), "0.169");
        let scores = dictionary.scores(&solvers([0.5; 3])[0]);
        assert_eq!((winner(&scores), format!("{:.3}", scores[0].score)), (Some("a"), "0.380".into()));
        assert_eq!(winner(&dictionary.scores(&Weights::new())), None);
    }
}
