//! Repeats the test of a loop at its bottom, so that an iteration takes one jump rather than passing two.
//!
//! ```text
//! head: test; jcc exit          head: test; jcc exit
//! body: ...                     body: ...
//!       jmp head                      test; jncc body; jmp exit
//! ```
//!
//! Legal because a jump may always be replaced by the instructions that it leads to. Rotating before
//! register allocation would instead put moves on the back edge, and keep loads from fusing with their users.

use super::{Flow, Item, Kind, Listing};

const MAX_TEST_INSTS: usize = 12;

pub fn loops(listing: Listing) -> Listing {
    let positions = listing.positions();
    let items = listing.replace_each(|index, item| match item.kind {
        Kind::Jump { condition: None, target } if positions[&target] < index => {
            let body = positions[&target]..index + 1;
            bottom_test(&listing.items[body.clone()], |exit| !body.contains(&positions[&exit]))
        }
        _ => None,
    });
    Listing { items, ..listing }
}

fn bottom_test(body: &[Item], is_outside: impl Fn(usize) -> bool) -> Option<Vec<Kind>> {
    let is_straight = |item: &&Item| matches!(item.kind, Kind::Plain { flow: Flow::Next, .. });
    let test = body.iter().take(MAX_TEST_INSTS).take_while(is_straight);
    let mut copy: Vec<Kind> = test.map(|item| item.kind.clone()).collect();
    let [branch, after, ..] = &body[copy.len()..] else { return None };
    let Kind::Jump { condition: Some(condition), target: exit } = branch.kind else { return None };
    // The lowest bit of a condition negates it.
    copy.push(Kind::Jump { condition: Some(condition ^ 1), target: after.label? });
    copy.push(Kind::Jump { condition: None, target: exit });
    is_outside(exit).then_some(copy)
}
