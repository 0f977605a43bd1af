//! Operations on vectors, in GNU C's vector types.
//!
//! gcc keeps a vector that is wider than a register in memory, so each value is cut into parts that fit. What has no
//! operator and no instruction goes lane by lane.

mod arithmetic;
mod convert;

use asterix_ir::{Op, Type};

use super::Dialect;
use super::expr::{Expr, Level, list};
use super::scalar;
use super::support::Support;
use super::types::CType;

#[derive(Clone, Copy)]
pub struct Vectors<'a> {
    support: &'a Support,
    register_bytes: u64,
    /// The built-in functions for x86 may be used, and those that came with gcc 12.
    is_host: bool,
}

/// What is known of an instruction's second operand.
#[derive(Clone, Copy)]
pub enum Second {
    Varying,
    Uniform,
    Constant(u128),
}

/// Puts an expression that will be used twice into a variable.
pub type Keep<'k> = &'k mut dyn FnMut(Expr) -> Expr;

impl<'a> Vectors<'a> {
    pub fn new(support: &'a Support, dialect: Dialect) -> Self {
        let register_bytes = if dialect == (Dialect::Host { is_wide: true }) { 32 } else { 16 };
        Vectors { support, register_bytes, is_host: dialect != Dialect::OpenMp }
    }

    /// The type of each part.
    pub fn types(&self, ty: Type) -> Vec<CType> {
        let count = (ty.size() / self.register_bytes).max(1);
        vec![self.support.vector(ty.with_lanes(ty.lanes / count as u8)); count as usize]
    }

    /// The parts of the result of a pure operation. Operands are variables, but for those of a `Pack`.
    pub fn compute(&self, op: &Op, args: &[Vec<Expr>], second: Second, ty: Type, keep: Keep) -> Vec<Expr> {
        match op {
            Op::Splat => self.pack(ty, vec![args[0][0].clone(); ty.lanes.into()]),
            Op::Pack => self.pack(ty, args.concat()),
            &Op::Extract { lane } => vec![lanes(&args[0]).swap_remove(lane.into())],
            Op::Shuffle(picks) => {
                self.shuffle(&args.concat(), &picks.iter().map(|&pick| pick.into()).collect::<Vec<_>>(), ty)
            }
            Op::Any => vec![self.any(&args[0], keep)],
            &Op::Cast(cast) if let Some(parts) = self.convert(cast, &args[0], ty, keep) => parts,
            Op::Cast(_) => self.by_lanes(op, args, ty),
            _ => {
                let part = |at: usize| {
                    let operands: Vec<Expr> =
                        args.iter().map(|parts| parts[at.min(parts.len() - 1)].clone()).collect();
                    self.arithmetic(op, &operands, second)
                };
                (0..self.types(ty).len())
                    .map(part)
                    .collect::<Option<_>>()
                    .unwrap_or_else(|| self.by_lanes(op, args, ty))
            }
        }
    }

    fn by_lanes(&self, op: &Op, args: &[Vec<Expr>], ty: Type) -> Vec<Expr> {
        let operands: Vec<Vec<Expr>> = args.iter().map(|parts| lanes(parts)).collect();
        let lane = |at: usize| {
            let scalars: Vec<Expr> = operands.iter().map(|lanes| lanes[at].clone()).collect();
            scalar::compute(self.support, op, &scalars, ty.lane())
        };
        self.pack(ty, (0..ty.lanes.into()).map(lane).collect())
    }

    fn pack(&self, ty: Type, scalars: Vec<Expr>) -> Vec<Expr> {
        let (part, lane) = (self.types(ty)[0], CType::signed(ty.lane()));
        let literal = |scalars: &[Expr]| {
            Expr::atom(
                format!("({part}){{{}}}", list(scalars.iter().map(|scalar| scalar.assigned(lane)))),
                part,
            )
        };
        scalars.chunks(part.ty().lanes.into()).map(literal).collect()
    }

    /// `picks` count through the lanes of all the sources, which have one type.
    fn shuffle(&self, sources: &[Expr], picks: &[usize], ty: Type) -> Vec<Expr> {
        if !self.is_host {
            let all = lanes(sources);
            return self.pack(ty, picks.iter().map(|&pick| all[pick].clone()).collect());
        }
        let part = self.types(ty)[0];
        picks.chunks(part.ty().lanes.into()).map(|picks| gather(sources, picks, part)).collect()
    }

    fn any(&self, parts: &[Expr], keep: Keep) -> Expr {
        let or = |a: Expr, b: Expr| a.infix("|", Level::BitOr, &b, a.ty);
        let all = parts.iter().cloned().reduce(or).expect("a vector has parts");
        let ty = all.ty.ty();
        let bits = if self.is_register(ty) {
            let floats = all.to(self.support.vector(Type::F32.with_lanes((ty.size() / 4) as u8)));
            let bytes = all.prefix(&format!("(char __attribute__((vector_size({}))))", ty.size()), all.ty);
            match ty.bits() {
                32.. => Expr::call(&intrinsic("movmskps", ty, ""), &[floats], CType::I32),
                _ => Expr::call(&intrinsic("pmovmskb", ty, "128"), &[bytes], CType::I32),
            }
        } else {
            lanes(&[keep(all)]).into_iter().reduce(or).expect("a vector has lanes")
        };
        bits.infix("!=", Level::Compare, &Expr::int(0, CType::I32), CType::BOOL)
    }

    /// Whether x86's instructions take the type as it is.
    fn is_register(&self, ty: Type) -> bool {
        self.is_host && ty.size() >= 16
    }
}

/// The name of an instruction of x86, whose 128-bit form has this suffix.
fn intrinsic(name: &str, ty: Type, narrow_suffix: &str) -> String {
    format!("__builtin_ia32_{name}{}", if ty.size() == 32 { "256" } else { narrow_suffix })
}

fn lanes(parts: &[Expr]) -> Vec<Expr> {
    parts.iter().flat_map(|part| (0..part.ty.ty().lanes.into()).map(|lane| part.lane(lane))).collect()
}

/// One register of picked lanes. A shuffle takes two sources, so further pairs are blended in.
fn gather(sources: &[Expr], picks: &[usize], ty: CType) -> Expr {
    let width = usize::from(sources[0].ty.ty().lanes);
    let mut used: Vec<usize> = picks.iter().map(|pick| pick / width).collect();
    used.sort_unstable();
    used.dedup();
    if used.len() == 1
        && picks.len() == width
        && picks.iter().enumerate().all(|(at, pick)| pick % width == at)
    {
        return sources[used[0]].clone();
    }
    let shuffle = |a: &Expr, b: &Expr, picks: Vec<i64>| {
        Expr::atom(format!("__builtin_shufflevector({a}, {b}, {})", list(picks)), ty)
    };
    let mut gathered: Option<Expr> = None;
    for pair in used.chunks(2) {
        let place = |pick: &usize| {
            Some(pair.iter().position(|&source| source == pick / width)? * width + pick % width)
        };
        let own = picks.iter().map(|pick| place(pick).map_or(-1, |place| place as i64));
        let next = shuffle(&sources[pair[0]], &sources[pair[pair.len() - 1]], own.collect());
        let blend =
            picks.iter().enumerate().map(|(at, pick)| (at + place(pick).map_or(0, |_| picks.len())) as i64);
        gathered = Some(gathered.map_or(next.clone(), |so_far| shuffle(&so_far, &next, blend.collect())));
    }
    gathered.expect("a vector has lanes")
}
