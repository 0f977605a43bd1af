//! Bytes that several ranks may write. Each tells rank 0 which it changed, in groups of a mask and eight bytes.
//!
//! Iterations are independent, so two ranks that change one byte give it the same value.

use alloc::vec::Vec;

const GROUP: usize = u8::BITS as usize;

pub fn report_length(bytes: usize) -> usize {
    bytes + bytes.div_ceil(GROUP)
}

pub fn report(before: &[u8], after: &[u8], into: &mut Vec<u8>) {
    for (before, after) in before.chunks(GROUP).zip(after.chunks(GROUP)) {
        into.push(
            before.iter().zip(after).rev().fold(0, |mask, (old, new)| mask << 1 | u8::from(old != new)),
        );
        into.extend(after);
    }
}

pub fn merge(report: &[u8], into: &mut [u8]) {
    for (group, into) in report.chunks(GROUP + 1).zip(into.chunks_mut(GROUP)) {
        match group[0] {
            0 => {}
            u8::MAX => into.copy_from_slice(&group[1..]),
            mask => (0..into.len()).filter(|at| mask >> at & 1 == 1).for_each(|at| into[at] = group[at + 1]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changes_are_merged() {
        let (before, mut home) = (b"the quick brown fox", *b"the quick brown cat");
        for after in [b"THE_QUICk brown fox", b"Tne quick crown fox"] {
            let mut changes = Vec::new();
            report(before, after, &mut changes);
            assert_eq!(changes.len(), report_length(before.len()));
            merge(&changes, &mut home);
        }
        assert_eq!(&home, b"TnE_QUICk crown cat");
    }
}
