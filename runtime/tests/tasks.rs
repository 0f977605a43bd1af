//! The protocol of nested forks, under loom.

#[allow(dead_code)]
#[path = "../src/board.rs"]
mod board;
#[path = "../src/tasks/forks.rs"]
mod forks;
mod machine;

use std::sync::Arc;

use forks::{Forks, Place};
use loom::cell::Cell;
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use machine::os::futex::Patience;
use machine::{explore, os};

const PATIENCE: Patience = Patience { spin: 0, yielding: 0 };
const THREADS: usize = 2;

/// A binary tree in the layout of a heap, in which each node counts its leaves. A fork is known by its address.
#[derive(Default)]
struct Tree {
    forks: Forks<u8, THREADS, 2>,
    nodes: [u8; 8],
    inner: &'static [usize],
    /// One from when the parent has made the task, and one more for each leaf once it has run.
    counts: [Cell<u32>; 8],
    is_over: AtomicBool,
}

impl Tree {
    fn visit(&self, node: usize, thread: u32) {
        assert_eq!(self.counts[node].get(), 1, "a task ran twice, or too early");
        if !self.inner.contains(&node) {
            // A leaf takes time, so the other thread gets its turn without a preemption.
            loom::thread::yield_now();
            return self.counts[node].set(2);
        }
        let (at, children) = (Place { thread, level: node.ilog2() }, &self.counts[2 * node..][..2]);
        children.iter().for_each(|child| child.set(1));
        self.forks.open(at, &self.nodes[node], 2);
        let (mut own, mut next) = (0, Some(0));
        while let Some(position) = next {
            self.visit(2 * node + position as usize, thread);
            (own, next) = (own + 1, self.forks.claim(at));
        }
        self.help_until(at, || self.forks.is_joined(at, own));
        self.counts[node].set(children[0].get() + children[1].get() - 1);
    }

    fn help_until(&self, at: Place, is_done: impl Fn() -> bool) {
        let victims = || (0..THREADS as u32).filter(move |&thread| thread != at.thread);
        self.forks.help_until(at, victims, PATIENCE, is_done, |fork, position| {
            let node = self.nodes.iter().position(|node| std::ptr::eq(node, fork)).unwrap();
            assert!(node.ilog2() >= at.level, "a shallower task would let the stack grow without bound");
            self.visit(2 * node + position as usize, at.thread);
        });
    }
}

fn check(preemptions: usize, inner: &'static [usize]) {
    explore(preemptions, move || {
        #[expect(clippy::arc_with_non_send_sync, reason = "loom checks the accesses to the cells")]
        let tree = Arc::new(Tree { inner, ..Tree::default() });
        let shared = tree.clone();
        let thief = loom::thread::spawn(move || {
            shared.help_until(Place { thread: 1, level: 0 }, || shared.is_over.load(Relaxed))
        });
        loom::thread::yield_now();
        tree.counts[1].set(1);
        tree.visit(1, 0);
        assert_eq!(tree.counts[1].get() as usize, inner.len() + 2);
        tree.is_over.store(true, Relaxed);
        tree.forks.ring();
        thief.join().unwrap();
    });
}

#[test]
fn each_task_runs_once_and_no_sleeper_is_forgotten() {
    check(2, &[1]);
}

#[test]
fn an_owner_steals_back_from_its_thief() {
    check(1, &[1, 3]);
}

#[test]
fn a_slot_is_used_again_while_a_thief_looks_at_it() {
    check(0, &[1, 2, 3]);
}
