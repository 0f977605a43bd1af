//! One run of a statement: a copy of its instructions, with addresses computed from the model.

use asterix_analysis::affine::{Access, Source, Statement, StatementId, Storage};
use asterix_ir::{Builder, Copier, InstId, Op, RegionId, Type, Value};

use super::{Emitter, substituted};

/// An element that is in a register, by the position of a write of it among the statement's accesses.
pub(super) struct Held {
    pub access: usize,
    pub value: Value,
}

fn held_for<'h>(statement: &Statement, access: &Access, held: &'h mut [Held]) -> Option<&'h mut Value> {
    held.iter_mut()
        .find(|held| statement.accesses[held.access].is_same_element(access))
        .map(|held| &mut held.value)
}

fn access_of(statement: &Statement, inst: InstId) -> Option<&Access> {
    statement.accesses.iter().find(|access| access.source == Source::Inst(inst) && access.offset.is_some())
}

fn pairs(statement: &Statement, values: &[Value]) -> Vec<(Value, Value)> {
    statement.nesting.indices.iter().copied().zip(values.iter().copied()).collect()
}

impl Emitter<'_> {
    pub(super) fn statement(
        &mut self,
        b: &mut Builder,
        id: StatementId,
        values: &[Value],
        held: &mut [Held],
    ) {
        let (statement, mut copier) = (&self.region.statements[id], Copier::within());
        let indices = pairs(statement, values);
        copier.bind(&statement.nesting.indices, values);
        for access in &statement.accesses {
            if let Source::Input(input) = access.source {
                let value = held_for(statement, access, held).copied().unwrap_or_else(|| {
                    let address = self.address(b, access, &indices);
                    b.load(access.ty, address)
                });
                copier.bind(&[input], &[value]);
            }
        }
        for &inst in &statement.insts {
            match access_of(statement, inst).and_then(|access| held_for(statement, access, held)) {
                Some(value) if matches!(b.func[inst].op, Op::Load(_)) => {
                    copier.bind(&b.func[inst].results, &[*value])
                }
                Some(value) => *value = copier.value(b.func, b.func[inst].args[1]),
                None => {
                    let copy = copier.inst(b.func, inst);
                    self.place(b, statement, [inst, copy], &indices);
                }
            }
        }
        for access in &statement.accesses {
            if let Source::Output(output) = access.source {
                let value = copier.value(b.func, output);
                if let Some(held) = held_for(statement, access, held) {
                    *held = value;
                } else {
                    let address = self.address(b, access, &indices);
                    b.store(address, value);
                }
            }
        }
    }

    /// Appends the copy of an instruction. Its accesses get new addresses, and its regions lose what made the old ones.
    fn place(
        &mut self,
        b: &mut Builder,
        statement: &Statement,
        [inst, copy]: [InstId; 2],
        indices: &[(Value, Value)],
    ) {
        if let Some(access) = access_of(statement, inst) {
            b.func[copy].args[0] = self.address(b, access, indices);
        }
        let regions: Vec<(RegionId, RegionId)> =
            b.func[inst].regions.iter().copied().zip(b.func[copy].regions.clone()).collect();
        for (old, new) in regions {
            let outside = std::mem::take(&mut b.insts);
            for (inner, copied) in b.func[old].insts.clone().into_iter().zip(b.func[new].insts.clone()) {
                if statement.needed.contains(&inner) {
                    self.place(b, statement, [inner, copied], indices);
                }
            }
            b.func[new].insts = std::mem::replace(&mut b.insts, outside);
        }
        b.insts.push(copy);
    }

    /// The address of an access, and the value there.
    pub(super) fn fetch(
        &mut self,
        b: &mut Builder,
        id: StatementId,
        at: usize,
        values: &[Value],
    ) -> (Value, Value) {
        let statement = &self.region.statements[id];
        let address = self.address(b, &statement.accesses[at], &pairs(statement, values));
        (address, b.load(statement.accesses[at].ty, address))
    }

    /// The pointer that an array's offsets count from, or its table of such pointers.
    pub(super) fn base(&self, access: &Access) -> Value {
        match self.region.arrays[access.array].storage {
            Storage::Plain(base) | Storage::Rows(base) => base,
            _ => self.temporaries[&access.array],
        }
    }

    pub(super) fn address(&mut self, b: &mut Builder, access: &Access, indices: &[(Value, Value)]) -> Value {
        self.before.forget();
        let mut base = self.base(access);
        if let Some(row) = &access.row {
            let entry = self.before.address(b, base, &substituted(row, indices));
            base = b.load(Type::PTR, entry);
        }
        self.before.address(b, base, &substituted(&access.offset.clone().unwrap_or_default(), indices))
    }
}
