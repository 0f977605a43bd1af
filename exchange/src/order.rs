//! What one rank has to do about memory, around its part of a loop.

use alloc::vec::Vec;

use crate::{Bytes, Rank};

/// Bytes of one allocation. Both ends list the transfers between them in the same order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub peer: Rank,
    pub bytes: Bytes,
}

/// The fields are in the order of doing. Sends and receives concern different bytes, and may overlap in time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Order {
    /// The starts of allocations that are gone.
    pub released: Vec<u64>,
    /// Allocations of which it has to make a copy, full of zeros.
    pub mirrored: Vec<Bytes>,
    pub sends: Vec<Transfer>,
    pub receives: Vec<Transfer>,
    /// Of these it tells rank 0, after the loop, which it has changed and to what.
    pub contested: Vec<Bytes>,
}

impl Order {
    pub fn is_empty(&self) -> bool {
        *self == Order::default()
    }

    pub fn write(&self, words: &mut Vec<u64>) {
        fn list<T, const N: usize>(words: &mut Vec<u64>, items: &[T], each: impl Fn(&T) -> [u64; N]) {
            words.push(items.len() as u64);
            words.extend(items.iter().flat_map(each));
        }
        let transfer = |Transfer { peer, bytes }: &Transfer| [*peer as u64, bytes.start, bytes.end];
        list(words, &self.released, |&start| [start]);
        list(words, &self.mirrored, |bytes| [bytes.start, bytes.end]);
        list(words, &self.sends, transfer);
        list(words, &self.receives, transfer);
        list(words, &self.contested, |bytes| [bytes.start, bytes.end]);
    }

    /// Takes what [`Order::write`] wrote off the front of the words.
    pub fn read(words: &mut &[u64]) -> Option<Order> {
        fn list<T, const N: usize>(words: &mut &[u64], each: impl Fn(&[u64; N]) -> T) -> Option<Vec<T>> {
            let count = *words.split_off_first()? as usize;
            Some(words.split_off(..count * N)?.as_chunks().0.iter().map(each).collect())
        }
        let transfer = |&[peer, start, end]: &[u64; 3]| Transfer { peer: peer as Rank, bytes: start..end };
        Some(Order {
            released: list(words, |&[start]| start)?,
            mirrored: list(words, |&[start, end]| start..end)?,
            sends: list(words, transfer)?,
            receives: list(words, transfer)?,
            contested: list(words, |&[start, end]| start..end)?,
        })
    }
}
