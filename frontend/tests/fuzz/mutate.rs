//! Random damage to a text, mostly by whole words, so that much of it still parses.

use fastrand::Rng;

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "-1",
    "3",
    "64",
    "128",
    "65536",
    "2147483647",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    "340282366920938463463374607431768211456",
    "1e999",
    "0x1p-1080",
    "0x",
];
const MAX_MUTATIONS: u32 = 4;
const MAX_SPAN: usize = 12;

pub struct Corpus {
    /// Each text, in words. A word includes the space that follows it.
    texts: Vec<Vec<Vec<u8>>>,
    /// Phrases of the language that the texts may lack.
    phrases: &'static [&'static str],
}

impl Corpus {
    pub fn new(texts: impl IntoIterator<Item = Vec<u8>>, phrases: &'static [&'static str]) -> Corpus {
        let joins = |a: &u8, b: &u8| is_letter(*a) && is_letter(*b) || b.is_ascii_whitespace();
        let texts =
            texts.into_iter().map(|text| text.chunk_by(joins).map(<[u8]>::to_vec).collect()).collect();
        Corpus { texts, phrases }
    }

    pub fn mutant(&self, seed: u64) -> Vec<u8> {
        let random = &mut Rng::with_seed(seed);
        let mut words: Vec<&[u8]> = pick(&self.texts, random).iter().map(Vec::as_slice).collect();
        let noise: Vec<u8> = (0..3).map(|_| random.u8(..)).collect();
        for _ in 0..random.u32(1..=MAX_MUTATIONS).min(random.u32(1..=MAX_MUTATIONS)) {
            let at = random.usize(..=words.len());
            let (one, span) =
                (at..words.len().min(at + 1), at..words.len().min(at + random.usize(1..MAX_SPAN)));
            let (range, new): (_, Vec<&[u8]>) = match random.u32(0..20) {
                0 => (at..words.len(), Vec::new()),
                1 => (one, vec![&noise]),
                2 => (span, Vec::new()),
                3 => (one, Vec::new()),
                4 => (at..at, words[span].repeat(random.usize(1..200))),
                5 => {
                    let other = pick(&self.texts, random);
                    (
                        span,
                        other[random.usize(..other.len())..]
                            .iter()
                            .take(MAX_SPAN)
                            .map(Vec::as_slice)
                            .collect(),
                    )
                }
                6..=9 => (at..at, vec![b" ", pick(self.phrases, random).as_bytes(), b" "]),
                10..=12 => match (at..words.len()).find(|&index| words[index][0].is_ascii_digit()) {
                    Some(number) => (number..number + 1, vec![pick(NUMBERS, random).as_bytes(), b" "]),
                    None => continue,
                },
                _ => {
                    let is_alike = |word: &&[u8]| {
                        words.get(at).is_some_and(|old| is_letter(old[0]) == is_letter(word[0]))
                    };
                    let nearby = words.iter().skip(at.saturating_sub(random.usize(..200))).copied();
                    (one, nearby.filter(is_alike).take(1).collect())
                }
            };
            words.splice(range, new);
        }
        words.concat()
    }
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'%' | b'@' | b'^')
}

fn pick<'a, T>(all: &'a [T], random: &mut Rng) -> &'a T {
    &all[random.usize(..all.len())]
}
