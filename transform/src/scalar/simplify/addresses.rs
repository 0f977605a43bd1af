//! Addresses take the form `Offset(Index(base, i))`, with every constant in the one `Offset`. Neighbours
//! such as `a[i - 1]` and `a[i + 1]` then share their `Index`.

use asterix_ir::{BinOp, Cast, Op, Type, Value, Wrap};

use super::Simplifier;

impl Simplifier<'_> {
    pub(super) fn rewrite_offset(&mut self, base: Value, bytes: i64) -> Option<Value> {
        if bytes == 0 {
            return Some(base);
        }
        let (inner, first) = self.as_offset(base)?;
        Some(self.offset(inner, first.checked_add(bytes)?))
    }

    pub(super) fn rewrite_index(&mut self, base: Value, index: Value, scale: i64) -> Option<Value> {
        if let Some(index) = self.func.const_int(index) {
            return Some(self.offset(base, index.checked_mul(scale)?));
        }
        let (base, index, bytes) = match self.as_offset(base) {
            Some((inner, bytes)) => (inner, index, bytes),
            None => {
                let (rest, constant) = self.split_subscript(index)?;
                let bytes = i32::try_from(constant.checked_mul(scale.into())?).ok()?;
                (base, self.cast(Cast::SignExtend, rest, Type::I64), bytes.into())
            }
        };
        let element = self.emit(Op::Index { scale }, &[base, index], Type::PTR);
        Some(self.offset(element, bytes))
    }

    /// A subscript as a value to sign-extend plus a constant. A narrow sum must not wrap.
    fn split_subscript(&self, index: Value) -> Option<(Value, i128)> {
        let sum = match self.as_cast(index) {
            Some((Cast::SignExtend, narrow)) => narrow,
            _ => index,
        };
        let (wrap, rest, bits) = self.as_binary_with(BinOp::Add, sum)?;
        (sum == index || wrap == Wrap::Never).then(|| (rest, self.func.ty(sum).signed(bits)))
    }

    fn offset(&mut self, base: Value, bytes: i64) -> Value {
        self.emit(Op::Offset { bytes }, &[base], Type::PTR)
    }

    fn as_offset(&self, address: Value) -> Option<(Value, i64)> {
        let inst = self.func.producer(address)?;
        let Op::Offset { bytes } = inst.op else { return None };
        Some((inst.args[0], bytes))
    }
}
