//! Values side by side in memory.

use asterix_ir::{Builder, Cast, Cmp, Type, Value};

pub(crate) struct Record {
    pub types: Vec<Type>,
    offsets: Vec<i64>,
    pub size: i64,
}

impl Record {
    pub fn of(types: Vec<Type>) -> Record {
        let (mut offsets, mut size) = (Vec::new(), 0);
        for ty in &types {
            offsets.push(size);
            size += ty.size().next_multiple_of(8) as i64;
        }
        Record { types, offsets, size }
    }

    pub fn store(&self, b: &mut Builder, base: Value, values: &[Value]) {
        for (&offset, &value) in self.offsets.iter().zip(values) {
            let value = if b.func.ty(value) == Type::BOOL {
                b.cast(Cast::ZeroExtend, value, Type::I64)
            } else {
                value
            };
            let address = b.offset(base, offset);
            b.store(address, value);
        }
    }

    pub fn load(&self, b: &mut Builder, base: Value) -> Vec<Value> {
        let load = |(&offset, &ty): (&i64, &Type)| {
            let address = b.offset(base, offset);
            if ty != Type::BOOL {
                return b.load(ty, address);
            }
            let (word, zero) = (b.load(Type::I64, address), b.i64(0));
            b.compare(Cmp::Ne, word, zero)
        };
        self.offsets.iter().zip(&self.types).map(load).collect()
    }
}
