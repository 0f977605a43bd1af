//! What rank 0 tells a server. A server carries out commands in the order of their arrival.
//!
//! **No deadlock.** Rank 0 posts the command of every rank that a transfer involves before it waits for anything, and a
//! rank posts all its transfers before it waits for any. It sends the next commands only after the answers.

use alloc::vec::Vec;
use core::ops::Range;

use asterix_exchange::Order;

use super::task::Task;
use crate::os::fenv::FloatState;

const STOP: u64 = 0;
const ECHO: u64 = 1;
const WORK: u64 = 2;

/// An answer starts with the raised floating-point flags and the last `errno`. The partial results of each stripe
/// follow, and then a report on each contested range.
pub const ANSWER_HEAD: usize = 16;

pub enum Command<T = Task> {
    Stop,
    /// Answer with one byte. The message has this many more words, for timing.
    Echo(usize),
    /// It is answered if it has a share.
    Work(Order, Option<Share<T>>),
}

pub struct Share<T> {
    pub stripes: Vec<Range<i64>>,
    pub float_state: FloatState,
    pub task: T,
}

impl Command<&Task> {
    pub fn words(&self) -> Vec<u64> {
        let mut words = Vec::new();
        match self {
            Command::Stop => words.push(STOP),
            Command::Echo(length) => words.resize(length + 1, ECHO),
            Command::Work(order, share) => {
                words.push(WORK);
                order.write(&mut words);
                if let Some(Share { stripes, float_state, task }) = share {
                    words.extend([float_state.bits(), stripes.len() as u64]);
                    words.extend(stripes.iter().flat_map(|stripe| [stripe.start as u64, stripe.end as u64]));
                    task.write(&mut words);
                }
            }
        }
        words
    }
}

impl Command {
    /// # Safety
    ///
    /// The same program has written these words on rank 0.
    pub unsafe fn read(mut words: &[u64]) -> Option<Command> {
        match *words.split_off_first()? {
            STOP => return Some(Command::Stop),
            ECHO => return Some(Command::Echo(words.len())),
            _ => {}
        }
        let order = Order::read(&mut words)?;
        let Some((&[float_state, count], words)) = words.split_first_chunk() else {
            return Some(Command::Work(order, None));
        };
        let (stripes, words) = words.split_at_checked(2 * count as usize)?;
        let stripes = stripes.as_chunks().0.iter().map(|&[start, end]| start as i64..end as i64).collect();
        // SAFETY: the caller's promise.
        let task = unsafe { Task::read(words) }?;
        Some(Command::Work(
            order,
            Some(Share { stripes, float_state: FloatState::from_bits(float_state), task }),
        ))
    }
}
