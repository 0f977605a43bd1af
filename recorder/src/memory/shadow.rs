//! The last write and read of each location. A page has cells as small as the smallest access to it.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use super::Stamp;

const MAX_CELL: u64 = 8;
const PAGE_BITS: u32 = 12;
const PAGE: u64 = 1 << PAGE_BITS;
const TABLE_BITS: u32 = 18;
const TABLES: usize = 1 << (47 - PAGE_BITS - TABLE_BITS);
/// Cells of four bytes take three times their page. Smaller ones must fit into what larger ones save, and this.
const ALLOWANCE: isize = 56 << 20;
const USUAL_SHIFT: u32 = 2;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Cell {
    pub written: Stamp,
    pub read: Stamp,
    pub writer: u16,
    pub reader: u16,
}

impl Cell {
    /// Both in one number, for a quick comparison.
    #[inline(always)]
    fn stamps(&self) -> u64 {
        u64::from(self.read) << 32 | u64::from(self.written)
    }
}

/// How many cells a page has tells how large each is.
type Page = Option<Box<[Cell]>>;

pub struct Shadow {
    tables: Box<[Option<Box<[Page; 1 << TABLE_BITS]>>; TABLES]>,
    /// The bytes that small cells may still take.
    credit: isize,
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

/// A cell of this page stands for two to this power bytes.
fn shift_of(cells: &[Cell]) -> u32 {
    PAGE_BITS - cells.len().trailing_zeros()
}

impl Shadow {
    pub fn new() -> Shadow {
        // Not `zeroed`, where the code that could clone a table would take megabytes of stack.
        let Ok(tables) = Vec::from_iter((0..TABLES).map(|_| None)).try_into() else {
            unreachable!("the lengths are equal")
        };
        Shadow { tables, credit: ALLOWANCE }
    }

    #[inline(always)]
    fn find(&mut self, address: u64) -> Option<&mut [Cell]> {
        let (table, entry) = place(address);
        self.tables[table].as_mut()?[entry].as_deref_mut()
    }

    /// How many cells stand for so many bytes there.
    #[inline(always)]
    pub fn cells_for(&mut self, address: u64, bytes: u64) -> u64 {
        self.find(address).map_or(0, |cells| cells.len() as u64 * bytes / PAGE)
    }

    /// The cells of an aligned scalar, if it has just so many and all have had the same accesses.
    #[inline(always)]
    pub fn equal_cells<const COUNT: usize>(
        &mut self,
        address: u64,
        bytes: u64,
    ) -> Option<&mut [Cell; COUNT]> {
        let cells = self.find(address).filter(|cells| cells.len() == (PAGE / bytes) as usize * COUNT)?;
        let own = &mut cells.as_chunks_mut().0[(address % PAGE / bytes) as usize];
        let is_equal = own[1..].iter().all(|cell| cell.stamps() == own[0].stamps());
        (address.is_multiple_of(bytes) && is_equal).then_some(own)
    }

    /// Of [`Self::cells`], the first that have had the same accesses, and how many of the bytes they cover.
    #[inline(always)]
    pub fn run(&mut self, address: u64, bytes: u64) -> (&mut [Cell], u64, bool) {
        let (cells, shift, is_exact) = self.cells(address, bytes);
        let same = cells.iter().take_while(|cell| cell.stamps() == cells[0].stamps());
        let count = same.count();
        (&mut cells[..count], bytes.min(((count as u64) << shift) - address % (1 << shift)), is_exact)
    }

    /// The cells of a range within one page, their shift, and whether they stand for no other bytes.
    #[inline(always)]
    fn cells(&mut self, address: u64, bytes: u64) -> (&mut [Cell], u32, bool) {
        let needed = (address | bytes | MAX_CELL).trailing_zeros();
        if self.find(address).is_none_or(|cells| shift_of(cells) > needed) {
            self.refine(address, needed);
        }
        let Some(cells) = self.find(address) else { unreachable!("refining makes the page") };
        let (shift, start) = (shift_of(cells), address % PAGE);
        (
            &mut cells[(start >> shift) as usize..((start + bytes - 1) >> shift) as usize + 1],
            shift,
            shift <= needed,
        )
    }

    #[cold]
    fn refine(&mut self, address: u64, needed: u32) {
        let (size, (table, entry)) =
            (|cells: u64| (cells as usize * size_of::<Cell>()) as isize, place(address));
        let page = &mut self.tables[table].get_or_insert_with(zeroed)[entry];
        let old = page.as_deref().unwrap_or_default();
        let had = old.len() as u64;
        self.credit += if had == 0 { size(PAGE >> USUAL_SHIFT) } else { 0 };
        let can_afford = size(PAGE >> needed) - size(had) <= self.credit;
        let count = PAGE >> if can_afford { needed } else { needed.max(USUAL_SHIFT) };
        if count > had {
            self.credit -= size(count) - size(had);
            let before = |cell: u64| old.get(((cell * had) >> count.ilog2()) as usize).copied();
            *page = Some((0..count).map(|cell| before(cell).unwrap_or_default()).collect());
        }
    }

    pub fn clear(&mut self, address: u64, bytes: u64) {
        for (start, bytes) in pieces(address, bytes, PAGE) {
            if self.find(start).is_some() {
                self.cells(start, bytes).0.fill(Cell::default());
            }
        }
    }

    pub fn copy(&mut self, to: u64, from: u64, bytes: u64) {
        self.clear(to, bytes);
        for (start, bytes) in pieces(from, bytes, PAGE) {
            let Some(shift) = self.find(start).map(|cells| shift_of(cells)) else { continue };
            for (source, bytes) in pieces(start, bytes, 1 << shift) {
                let cell = self.cells(source, bytes).0[0];
                pieces(to + (source - from), bytes, PAGE)
                    .for_each(|(start, bytes)| self.cells(start, bytes).0.fill(cell));
            }
        }
    }

    pub fn each_stamp(&mut self, visit: &mut impl FnMut(&mut Stamp)) {
        for cells in self.tables.iter_mut().flatten().flat_map(|table| table.iter_mut()).flatten() {
            cells.iter_mut().for_each(|cell| visit(&mut cell.written));
            cells.iter_mut().for_each(|cell| visit(&mut cell.read));
        }
    }
}
