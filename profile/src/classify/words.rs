//! The words in the name of a function.

/// In lower case. Anything but a letter parts words, and so does a capital after a small letter or ahead of one.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in name.split(|c: char| !c.is_alphabetic()).filter(|part| !part.is_empty()) {
        let letters: Vec<char> = part.chars().collect();
        let is_small = |at: usize| letters.get(at).is_some_and(|c| c.is_lowercase());
        let starts = (1..letters.len())
            .filter(|&at| letters[at].is_uppercase() && (is_small(at - 1) || is_small(at + 1)));
        let mut start = 0;
        for end in starts.chain([letters.len()]) {
            words.push(letters[start..end].iter().collect::<String>().to_lowercase());
            start = end;
        }
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_part_at_capitals_and_other_signs() {
        let names = ["This_is_MyFunction", "CSolver", "BCP", "add_clause3", "sendMTFValues", "__x86"];
        assert_eq!(
            names.map(|name| super::words(name).join(" ")),
            ["this is my function", "c solver", "bcp", "add clause", "send mtf values", "x"]
        );
    }
}
