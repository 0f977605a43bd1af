//! The memory that can be read without a fault, from the kernel's list of mappings.

use core::ops::Range;

/// Mappings past this much text count as unreadable.
pub const TEXT_BYTES: usize = 256 << 10;

pub struct Mappings<'t>(&'t [u8]);

struct Mapping<'t> {
    range: Range<usize>,
    is_readable: bool,
    inode: &'t [u8],
    name: &'t [u8],
}

impl<'t> Mappings<'t> {
    pub fn read(buffer: &'t mut [u8]) -> Option<Self> {
        super::read_file(c"/proc/self/maps", buffer).map(Mappings)
    }

    /// The readable range that holds the address, or an empty one.
    pub fn around(&self, address: usize) -> Range<usize> {
        around(self.0, address, (around as *const ()).addr())
    }
}

/// A mapped file may end before its mapping does, so only the one that holds `own_code` counts.
fn around(text: &[u8], address: usize, own_code: usize) -> Range<usize> {
    let all =
        || text.split_inclusive(|&byte| byte == b'\n').filter_map(|line| parse(line.strip_suffix(b"\n")?));
    let own = all().find(|mapping| mapping.range.contains(&own_code)).map(|own| (own.inode, own.name));
    let is_safe = |mapping: &Mapping| {
        let is_anonymous = mapping.inode == b"0" && !mapping.name.starts_with(b"[v");
        mapping.is_readable && (is_anonymous || own == Some((mapping.inode, mapping.name)))
    };
    let mut found = 0..0;
    for Mapping { range, .. } in all().filter(is_safe) {
        if range.start != found.end && found.end > address {
            break;
        }
        found = if range.start == found.end { found.start } else { range.start }..range.end;
    }
    if found.contains(&address) { found } else { 0..0 }
}

fn parse(line: &[u8]) -> Option<Mapping<'_>> {
    let mut fields = line.split(|&byte| byte == b' ').filter(|field| !field.is_empty());
    let (start, end) = core::str::from_utf8(fields.next()?).ok()?.split_once('-')?;
    let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
    let is_readable = fields.next()?.starts_with(b"r");
    Some(Mapping { range, is_readable, inode: fields.nth(2)?, name: fields.next().unwrap_or_default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_join_but_guards_and_foreign_files_do_not() {
        let text = b"1000-2000 r-xp 0 08:01 77 /bin/a b\n2000-3000 rw-p 0 08:01 77 /bin/a b\n3000-4000 rw-p 0 00:00 0 [heap]\n\
            4000-5000 ---p 0 00:00 0\n5000-6000 rw-p 0 00:00 0\n6000-7000 r--s 0 08:01 9 /data\n\
            8000-9000 r--p 0 00:00 0 [vvar]\na000-b000 rw-p 0 00:00 0";
        let found = [0x10, 0x2800, 0x4000, 0x5fff, 0x6000, 0x8000, 0xa000].map(|at| around(text, at, 0x1000));
        assert_eq!(found, [0..0, 0x1000..0x4000, 0..0, 0x5000..0x6000, 0..0, 0..0, 0..0]);
    }

    #[test]
    fn the_stack_and_the_heap_can_be_read() {
        let (boxed, mut text) = (Box::new(0), vec![0; TEXT_BYTES]);
        let mappings = Mappings::read(&mut text).unwrap();
        for address in [(&raw const mappings).addr(), (&raw const *boxed).addr()] {
            assert!(mappings.around(address).contains(&address));
        }
    }
}
