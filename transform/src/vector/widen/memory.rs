//! Loads and stores: whole vectors where the lanes are neighbours in memory, and lane by lane elsewhere.

use asterix_ir::{Exit, InstId, Op, Type, Value};

use super::{Wide, Widener};
use crate::vector::groups::{self, Group};
use crate::vector::shape::Shape;

/// How the lanes of one access lie in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    Forward,
    Backward,
    /// Every other element. Only loads use it, since the gaps are not ours to write.
    Alternate,
}

impl Widener<'_, '_> {
    pub(super) fn groups_in(&self, run: &[InstId]) -> Vec<Group> {
        if self.active.is_some() { Vec::new() } else { groups::find(self.source, &self.kernel.shapes, run) }
    }

    /// Emits a load or store that is part of `run`, whose groups are given.
    pub(super) fn access(&mut self, id: InstId, run: &[InstId], groups: &[Group]) {
        let inst = &self.source[id];
        let is_load = matches!(inst.op, Op::Load(_));
        let Some(group) = groups.iter().find(|group| group.contains(&id)) else {
            if is_load {
                let loaded = self.load(id);
                self.values.insert(inst.results[0], loaded);
            } else {
                self.store(inst.args[0], inst.args[1]);
            }
            return;
        };
        let mut members = run.iter().filter(|member| group.contains(member));
        if is_load && members.next() == Some(&id) {
            self.load_group(group, id);
        } else if !is_load && members.next_back() == Some(&id) {
            self.store_group(group);
        }
    }

    fn pattern(&self, address: Value, ty: Type) -> Option<Pattern> {
        let size = ty.size() as i64;
        match self.shape(address) {
            _ if ty == Type::PTR => None,
            Shape::Linear { stride: Some(stride), .. } if stride == size => Some(Pattern::Forward),
            Shape::Linear { stride: Some(stride), .. } if stride == -size => Some(Pattern::Backward),
            Shape::Linear { stride: Some(stride), .. } if stride == 2 * size => Some(Pattern::Alternate),
            _ => None,
        }
    }

    fn load(&mut self, id: InstId) -> Wide {
        let (address, ty) = (self.source[id].args[0], self.source.ty(self.source.result(id)));
        if self.shape(address) == Shape::Uniform {
            return Wide::Uniform(self.in_lane(id, 0));
        }
        let gather = |w: &mut Self| {
            w.each_lane(|w, lane| {
                let address = w.safe_address(address, lane);
                w.b.load(ty, address)
            })
        };
        let Some(pattern) = self.pattern(address, ty) else { return gather(self) };
        let loaded = self.whole_or_partial(
            |w| vec![w.load_whole(address, ty, pattern)],
            |w| {
                let scalars = gather(w);
                vec![w.vector_of(&scalars, ty)]
            },
        );
        Wide::Vector(loaded[0])
    }

    fn load_whole(&mut self, address: Value, ty: Type, pattern: Pattern) -> Value {
        let lanes = self.lanes;
        let lowest = self.lane(address, if pattern == Pattern::Backward { lanes - 1 } else { 0 });
        let low = self.b.load(ty.with_lanes(lanes), lowest);
        match pattern {
            Pattern::Forward => low,
            Pattern::Backward => self.shuffle(low, low, (0..lanes).rev()),
            Pattern::Alternate => {
                // The second load starts one element early, so that it ends with the last lane's element.
                let rest = self.b.offset(lowest, (i64::from(lanes) - 1) * ty.size() as i64);
                let high = self.b.load(ty.with_lanes(lanes), rest);
                self.shuffle(low, high, (0..lanes).map(|lane| 2 * lane + u8::from(lane >= lanes / 2)))
            }
        }
    }

    fn store(&mut self, address: Value, value: Value) {
        let scatter = |w: &mut Self| {
            for lane in 0..w.lanes {
                let (address, value) = (w.safe_address(address, lane), w.lane(value, lane));
                w.b.store(address, value);
            }
            Vec::new()
        };
        match self.pattern(address, self.source.ty(value)) {
            Some(pattern @ (Pattern::Forward | Pattern::Backward)) => {
                self.whole_or_partial(|w| w.store_whole(address, value, pattern), scatter)
            }
            _ => scatter(self),
        };
    }

    fn store_whole(&mut self, address: Value, value: Value, pattern: Pattern) -> Vec<Value> {
        let mut vector = self.vector(value);
        let mut lowest = 0;
        if pattern == Pattern::Backward {
            vector = self.shuffle(vector, vector, (0..self.lanes).rev());
            lowest = self.lanes - 1;
        }
        let address = self.lane(address, lowest);
        self.b.store(address, vector);
        Vec::new()
    }

    /// Runs `whole` when all lanes are active, and `partial` otherwise.
    fn whole_or_partial(
        &mut self,
        whole: impl FnOnce(&mut Self) -> Vec<Value>,
        partial: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let Some(active) = self.active else { return whole(self) };
        let inactive = self.invert(active);
        let some_inactive = self.any(inactive);
        let partial = self.region(&[], |w, _| Exit::yields(&partial(w)));
        let whole = self.region(&[], |w, _| Exit::yields(&whole(w)));
        let types = self.b.func.types(&self.b.func[whole].exit.args);
        self.b.nest(Op::If, &[some_inactive], &[partial, whole], &types).to_vec()
    }

    /// A lane's address if the lane is active, and the sink if not. A branch would be mispredicted.
    fn safe_address(&mut self, address: Value, lane: u8) -> Value {
        let address = self.lane(address, lane);
        let Some(active) = self.active else { return address };
        let (func, span) = (&mut *self.b.func, self.b.span);
        let local = Op::Local { size: Type::I64.size(), align: 8 };
        let sink = *self.sink.get_or_insert_with(|| func.add_inst(local, &[], &[Type::PTR], span));
        let is_active = self.is_set(active, lane);
        self.b.select(is_active, address, self.b.func.result(sink))
    }

    /// Defines the sink here, if it was used.
    pub(super) fn place_sink(&mut self) {
        if let Some(sink) = self.sink.take() {
            self.b.insts.push(sink);
            let zero = self.b.i64(0);
            self.b.store(self.b.func.result(sink), zero);
        }
    }

    /// Loads the records at `leader`, the only member whose address is sure to be computed, and splits them.
    fn load_group(&mut self, group: &Group, leader: InstId) {
        let source = self.source;
        let ty = source.ty(source.result(leader));
        let (address, size, slots) = (source[leader].args[0], ty.size() as i64, group.len() as u8);
        let before = group.iter().take_while(|&&member| member != leader).count() as i64 * size;
        let load = |w: &mut Self, lane: u8, skip: i64, lanes: u8| {
            let address = w.lane(address, lane);
            let address = w.b.offset(address, skip * size - before);
            w.b.load(ty.with_lanes(lanes), address)
        };
        let mut pieces: Vec<Value> = match self.shape(address) {
            Shape::Linear { stride: Some(stride), .. } if stride == i64::from(slots) * size => (0..slots)
                .map(|piece| load(self, 0, i64::from(piece) * i64::from(self.lanes), self.lanes))
                .collect(),
            _ => (0..self.lanes).map(|lane| load(self, lane, 0, slots)).collect(),
        };
        while pieces.len() > group.len() {
            let lanes = 2 * self.b.func.ty(pieces[0]).lanes;
            pieces = pieces.chunks(2).map(|pair| self.shuffle(pair[0], pair[1], 0..lanes)).collect();
        }
        for (slot, &member) in group.iter().enumerate() {
            let field = self.permute(&pieces, |lane| lane * group.len() + slot);
            self.values.insert(source.result(member), Wide::Vector(field));
        }
    }

    fn store_group(&mut self, group: &Group) {
        let (source, lanes) = (self.source, usize::from(self.lanes));
        let fields: Vec<Value> = group.iter().map(|&member| self.vector(source[member].args[1])).collect();
        let size = self.b.func.ty(fields[0]).size() as i64;
        let address = self.lane(source[group[0]].args[0], 0);
        for piece in 0..group.len() {
            let vector = self.permute(&fields, |lane| {
                let element = piece * lanes + lane;
                element % group.len() * lanes + element / group.len()
            });
            let address = self.b.offset(address, piece as i64 * size);
            self.b.store(address, vector);
        }
    }

    /// The vector whose each lane is element `pick(lane)` of two or more vectors laid end to end.
    fn permute(&mut self, vectors: &[Value], pick: impl Fn(usize) -> usize) -> Value {
        let lanes = usize::from(self.lanes);
        let mut merged = vectors[0];
        for (at, &next) in vectors.iter().enumerate().skip(1) {
            let picks = (0..lanes).map(|lane| match (pick(lane) / lanes, pick(lane) % lanes) {
                (vector, element) if vector == at => lanes + element,
                (0, element) if at == 1 => element,
                _ => lane,
            });
            merged = self.shuffle(merged, next, picks.map(|pick| pick as u8));
        }
        merged
    }
}
