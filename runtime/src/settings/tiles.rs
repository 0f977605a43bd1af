//! `ASTERIX_TILES`: a list such as `0=16x256,2=8x8x512,barriers`.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use super::{number, positive, variable};

const MAX_TILINGS: usize = 64;
const MAX_DIMENSIONS: usize = 6;
const MAX_SIZE: u64 = 1 << 30;

/// Zero where none is given.
static SIZES: [[AtomicU32; MAX_DIMENSIONS]; MAX_TILINGS] =
    [const { [const { AtomicU32::new(0) }; MAX_DIMENSIONS] }; MAX_TILINGS];
static BARRIERS: AtomicBool = AtomicBool::new(false);

pub(super) fn read() {
    variable(c"ASTERIX_TILES", "a list such as 0=16x256,1=8x8x512", |list| {
        let mut items = list.split(|&byte| byte == b',');
        items.clone().try_for_each(|item| read_item(item, false))?;
        items.try_for_each(|item| read_item(item, true))
    });
}

fn read_item(item: &[u8], stores: bool) -> Option<()> {
    if item == b"barriers" {
        BARRIERS.store(stores, Relaxed);
        return Some(());
    }
    let mut sides = item.splitn(2, |&byte| byte == b'=');
    let mut slots = SIZES.get(number(sides.next()?)? as usize)?.iter();
    sides.next()?.split(|&byte| byte == b'x').try_for_each(|size| {
        let (slot, size) = (slots.next()?, positive(size)?.min(MAX_SIZE));
        slot.store(if stores { size as u32 } else { 0 }, Relaxed);
        Some(())
    })
}

pub fn size(tiling: usize, dimension: usize) -> Option<u64> {
    Some(SIZES.get(tiling)?.get(dimension)?.load(Relaxed).into()).filter(|&size| size > 0)
}

pub fn has_barriers() -> bool {
    BARRIERS.load(Relaxed)
}
