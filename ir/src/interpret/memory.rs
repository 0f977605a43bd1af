//! Memory as separate objects. The high half of an address numbers the object, and no number is used twice,
//! so that an access past an object's end or after its life is always seen.

use rustc_hash::FxHashMap;

use super::{Fault, Lanes};
use crate::{SymbolId, Type};

const MAX_LIVE_BYTES: u64 = 1 << 30;

/// What fresh memory holds: not zero, so that a pass that loses an initialization is found out.
const GARBAGE: u8 = 0xa5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Static,
    ReadOnly,
    Stack,
    Heap,
    /// A function, or an object of the library: it has an address but no bytes.
    Symbol(SymbolId),
}

#[derive(Default)]
pub struct Memory {
    objects: FxHashMap<u32, (Storage, Vec<u8>)>,
    last_object: u32,
    live_bytes: u64,
}

fn split(address: u64) -> (u32, usize) {
    ((address >> 32) as u32, address as u32 as usize)
}

impl Memory {
    pub fn allocate(&mut self, size: u64, storage: Storage) -> Result<u64, Fault> {
        if size > MAX_LIVE_BYTES - self.live_bytes {
            return Err(Fault::MemoryLimit);
        }
        self.live_bytes += size;
        self.last_object = self.last_object.checked_add(1).ok_or(Fault::MemoryLimit)?;
        self.objects.insert(self.last_object, (storage, vec![GARBAGE; size as usize]));
        Ok(u64::from(self.last_object) << 32)
    }

    /// An object that starts with these bytes and goes on with zeros.
    pub fn allocate_with(&mut self, size: u64, bytes: &[u8], storage: Storage) -> Result<u64, Fault> {
        let address = self.allocate(size, storage)?;
        self.bytes_mut(address, size)?.fill(0);
        self.write(address, bytes)?;
        Ok(address)
    }

    pub fn protect(&mut self, address: u64) {
        self.objects.entry(split(address).0).and_modify(|object| object.0 = Storage::ReadOnly);
    }

    /// The storage of the object that starts here.
    pub fn storage(&self, address: u64) -> Option<Storage> {
        let (object, offset) = split(address);
        self.objects.get(&object).filter(|_| offset == 0).map(|object| object.0)
    }

    /// Ends an object's life, and gives what it held.
    pub fn release(&mut self, address: u64, storage: Storage) -> Result<Vec<u8>, Fault> {
        let owned = self.storage(address) == Some(storage);
        let (_, bytes) = self.objects.remove(&split(address).0).filter(|_| owned).ok_or(Fault::BadFree)?;
        self.live_bytes -= bytes.len() as u64;
        Ok(bytes)
    }

    /// From the address to the end of its object.
    fn tail(&self, address: u64) -> Result<&[u8], Fault> {
        let (object, offset) = split(address);
        self.objects.get(&object).and_then(|(_, bytes)| bytes.get(offset..)).ok_or(Fault::BadAccess)
    }

    pub fn bytes(&self, address: u64, size: u64) -> Result<&[u8], Fault> {
        if size == 0 { Ok(&[]) } else { self.tail(address)?.get(..size as usize).ok_or(Fault::BadAccess) }
    }

    pub fn bytes_mut(&mut self, address: u64, size: u64) -> Result<&mut [u8], Fault> {
        let (object, offset) = split(address);
        match self.objects.get_mut(&object) {
            _ if size == 0 => Ok(&mut []),
            Some((Storage::ReadOnly, _)) => Err(Fault::ReadOnly),
            object => object
                .and_then(|(_, bytes)| bytes.get_mut(offset..)?.get_mut(..size as usize))
                .ok_or(Fault::BadAccess),
        }
    }

    /// The bytes before the first zero, but no more than `limit`.
    pub fn string(&self, address: u64, limit: u64) -> Result<&[u8], Fault> {
        let zero = self.tail(address)?.iter().position(|&byte| byte == 0);
        self.bytes(address, zero.map_or(limit, |length| limit.min(length as u64)))
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.bytes_mut(address, bytes.len() as u64)?.copy_from_slice(bytes);
        Ok(())
    }

    /// The ranges may overlap.
    pub fn copy(&mut self, to: u64, from: u64, size: u64) -> Result<(), Fault> {
        let bytes = self.bytes(from, size)?.to_vec();
        self.write(to, &bytes)
    }

    pub fn load(&self, address: u64, ty: Type) -> Result<Lanes, Fault> {
        Ok(from_bytes(self.bytes(address, ty.size())?, ty))
    }

    pub fn store(&mut self, address: u64, ty: Type, lanes: &[u128]) -> Result<(), Fault> {
        self.write(address, &to_bytes(lanes, ty))
    }
}

pub fn to_bytes(lanes: &[u128], ty: Type) -> Vec<u8> {
    lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.lane().size() as usize)).collect()
}

pub fn from_bytes(bytes: &[u8], ty: Type) -> Lanes {
    let lane = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
    bytes.chunks(ty.lane().size() as usize).map(lane).collect()
}
