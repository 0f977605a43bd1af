//! Effects that do nothing, and copies and fills of the size of one integer.

use asterix_ir::{BinOp, Builder, Cast, InstId, Op, Type, Wrap};

use super::Simplifier;

impl Simplifier<'_> {
    /// Keeps, drops or replaces an instruction that is not pure and holds no regions.
    pub(super) fn effect(&mut self, inst: InstId) {
        let args = &self.func[inst].args;
        match self.func[inst].op {
            Op::SetErrno { .. } if self.func.const_bits(args[0]) == Some(0) => {}
            Op::Copy if args[0] == args[1] => {}
            Op::Copy | Op::Fill => match self.func.const_bits(args[2]) {
                Some(0) => {}
                Some(1) => self.store_once(inst, Type::I8),
                Some(2) => self.store_once(inst, Type::I16),
                Some(4) => self.store_once(inst, Type::I32),
                Some(8) => self.store_once(inst, Type::I64),
                _ => return self.out.push(inst),
            },
            _ => return self.out.push(inst),
        }
        self.changed = true;
    }

    fn store_once(&mut self, inst: InstId, ty: Type) {
        let (to, source) = (self.func[inst].args[0], self.func[inst].args[1]);
        let repeated = (self.func[inst].op == Op::Fill).then(|| {
            let byte = self.cast(Cast::ZeroExtend, source, ty);
            self.binary_with(BinOp::Mul, Wrap::Wraps, byte, u128::MAX / 0xff)
        });
        let mut b = Builder::new(self.func, self.span);
        let value = repeated.unwrap_or_else(|| b.load(ty, source));
        b.store(to, value);
        for new in b.finish() {
            self.func[new].text = self.func[inst].text.clone();
            self.out.push(new);
        }
    }
}
