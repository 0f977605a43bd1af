//! The last write and read of each location. A page has cells as small as the smallest access to it.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use super::Stamp;

pub const MAX_CELL: u64 = 8;
const PAGE_BITS: u32 = 12;
const PAGE: u64 = 1 << PAGE_BITS;
const TABLE_BITS: u32 = 18;
const TABLES: usize = 1 << (47 - PAGE_BITS - TABLE_BITS);
/// Cells of four bytes take three times their page. Smaller ones must fit into what larger ones save, and this.
const ALLOWANCE: isize = 56 << 20;
const USUAL_SHIFT: u32 = 2;

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub written: Stamp,
    pub read: Stamp,
    pub writer: u16,
    pub reader: u16,
}

struct Page {
    cells: Box<[Cell]>,
    /// A cell stands for two to this power bytes.
    shift: u32,
}

pub struct Shadow {
    /// For each page, its position in `pages`. Zero is a page without cells.
    tables: Box<[Option<Box<[u32; 1 << TABLE_BITS]>>; TABLES]>,
    pages: Vec<Page>,
    /// The bytes that small cells may still take.
    credit: isize,
}

pub fn is_in_one_page(address: u64, bytes: u64) -> bool {
    address % PAGE + bytes <= PAGE
}

/// The start and size of each part of a range, cut at multiples of `size`.
pub fn pieces(address: u64, bytes: u64, size: u64) -> impl Iterator<Item = (u64, u64)> {
    let end = address.saturating_add(bytes);
    let starts = core::iter::successors(Some(address), move |start| (start / size + 1).checked_mul(size));
    starts
        .take_while(move |&start| start < end)
        .map(move |start| (start, (size - start % size).min(end - start)))
}

fn zeroed<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
    let Ok(array) = vec![T::default(); N].try_into() else { unreachable!("the lengths are equal") };
    array
}

fn place(address: u64) -> (usize, usize) {
    let page = (address >> PAGE_BITS) as usize;
    ((page >> TABLE_BITS) % TABLES, page % (1 << TABLE_BITS))
}

impl Shadow {
    pub fn new() -> Shadow {
        Shadow { tables: zeroed(), pages: vec![Page { cells: Box::default(), shift: 63 }], credit: ALLOWANCE }
    }

    #[inline(always)]
    fn find(&self, address: u64) -> usize {
        let (table, entry) = place(address);
        self.tables[table].as_ref().map_or(0, |table| table[entry] as usize)
    }

    /// The cells of a range within one page, and whether they stand for no other bytes.
    #[inline(always)]
    pub fn cells(&mut self, address: u64, bytes: u64) -> (&mut [Cell], bool) {
        let (mut at, needed) = (self.find(address), (address | bytes | MAX_CELL).trailing_zeros());
        if self.pages[at].shift > needed {
            at = self.refine(address, needed);
        }
        let (Page { cells, shift }, start) = (&mut self.pages[at], address % PAGE);
        (&mut cells[(start >> *shift) as usize..=((start + bytes - 1) >> *shift) as usize], *shift <= needed)
    }

    #[cold]
    fn refine(&mut self, address: u64, needed: u32) -> usize {
        let size = |shift: u32| ((PAGE >> shift) as usize * size_of::<Cell>()) as isize;
        let mut at = self.find(address);
        if at == 0 {
            let (table, entry) = place(address);
            at = self.pages.len();
            self.tables[table].get_or_insert_with(zeroed)[entry] = at as u32;
            self.pages.push(Page { cells: Box::default(), shift: 63 });
            self.credit += size(USUAL_SHIFT);
        }
        let page = &mut self.pages[at];
        let can_afford = size(needed) - size(page.shift) <= self.credit;
        let shift = if can_afford { needed } else { needed.max(USUAL_SHIFT) };
        if shift < page.shift {
            self.credit -= size(shift) - size(page.shift);
            let old = |cell: usize| page.cells.get(cell >> (page.shift - shift)).copied().unwrap_or_default();
            *page = Page { cells: (0..(PAGE >> shift) as usize).map(old).collect(), shift };
        }
        at
    }

    pub fn clear(&mut self, address: u64, bytes: u64) {
        for (start, bytes) in pieces(address, bytes, PAGE) {
            if self.find(start) != 0 {
                self.cells(start, bytes).0.fill(Cell::default());
            }
        }
    }

    pub fn copy(&mut self, to: u64, from: u64, bytes: u64) {
        self.clear(to, bytes);
        for (start, bytes) in pieces(from, bytes, PAGE) {
            let at = self.find(start);
            for (source, bytes) in pieces(start, if at == 0 { 0 } else { bytes }, 1 << self.pages[at].shift) {
                let cell = self.pages[at].cells[(source % PAGE >> self.pages[at].shift) as usize];
                pieces(to + (source - from), bytes, PAGE)
                    .for_each(|(start, bytes)| self.cells(start, bytes).0.fill(cell));
            }
        }
    }

    pub fn each_stamp(&mut self, visit: &mut impl FnMut(&mut Stamp)) {
        for page in &mut self.pages {
            page.cells.iter_mut().for_each(|cell| visit(&mut cell.written));
            page.cells.iter_mut().for_each(|cell| visit(&mut cell.read));
        }
    }
}
