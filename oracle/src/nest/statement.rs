//! The time of one run of a statement, given the loops around it, when its data is in the nearest cache.

use asterix_analysis::affine::{Access, ArrayId, Basis, Region, Source, Statement, StatementId};
use asterix_analysis::loops::Poly;
use asterix_ir::{Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::vector::{self, FAR_LINE, FORWARDING, LINE_BYTES, Work};

/// What an unknown size is taken for, beside arrays of up to two dimensions and of more.
const SIZES: [f64; 2] = [1000.0, 200.0];
/// Entering and leaving an innermost loop.
const ENTRY: f64 = 25.0;
/// The vectorizer keeps about this many registers busy with different iterations.
const INTERLEAVED: f64 = 4.0;
const FEW_LANES: f64 = 8.0;
const CALL: f64 = 40.0;

pub(super) struct Profile {
    pub indices: Vec<Value>,
    pub extents: Vec<f64>,
    pub runs: f64,
    /// Bytes in the widest element.
    pub element: f64,
    /// Sorted by array.
    pub streams: Vec<Stream>,
    /// All but the streams.
    arithmetic: Work,
    /// From reading an array to writing the same one, if it does.
    recurrence: Option<f64>,
    has_vector_form: bool,
    constraints: Vec<Vec<f64>>,
}

/// Accesses whose subscripts differ by constants.
pub(super) struct Stream {
    pub array: ArrayId,
    pub dimensions: Vec<Dimension>,
    pub size: f64,
    work: Work,
}

pub(super) struct Dimension {
    pub coefficients: Vec<f64>,
    pub stride: f64,
    /// How far the subscript moves in the whole nest, and how far the accesses are apart.
    pub reach: f64,
    pub spread: f64,
}

/// A loop in which a statement runs more than once.
pub(super) struct Counted {
    pub depth: usize,
    /// How the statement's indices move from one iteration to the next.
    pub step: Vec<f64>,
    /// Its iterations if there were no tiles, and as it is.
    pub whole: f64,
    pub trips: f64,
    pub is_independent: bool,
}

impl Profile {
    pub fn of(func: &Function, region: &Region, id: StatementId, is_large: bool) -> Profile {
        let (statement, indices) = (&region.statements[id], &region.statements[id].nesting.indices);
        let unknown = |array: &&asterix_analysis::affine::Array| array.strides.iter().any(|s| s.degree() > 1);
        let size =
            SIZES[usize::from(region.arrays.values().any(|array| array.is_written && unknown(&array)))];
        let middle = |poly: &Poly| region.typical_value(poly, size);
        let extent = |at: usize| {
            let own = statement
                .nesting
                .constraints
                .iter()
                .filter(|poly| !indices[at + 1..].iter().any(|&i| poly.mentions(i)));
            let side = |sign: i128| {
                own.clone().filter(move |poly| {
                    poly.linear_in(indices[at]).is_some_and(|(slope, _)| slope == sign.into())
                })
            };
            let lengths = side(1).flat_map(|low| side(-1).map(move |high| &(low + high) + 1));
            let guess = |length: Poly| match middle(&length) {
                known if length.degree() == 0 && (!is_large || known <= 1.0) => known.max(1.0),
                guess if guess < size / 8.0 && !region.has_index(&length) || is_large => size,
                guess => guess.max(1.0),
            };
            lengths.map(guess).reduce(f64::min).unwrap_or(size)
        };
        let extents: Vec<f64> = (0..indices.len()).map(extent).collect();
        let mut profile = Profile {
            indices: indices.clone(),
            runs: extents.iter().product(),
            extents,
            element: statement.accesses.iter().map(|access| access.ty.size() as f64).fold(1.0, f64::max),
            streams: Vec::new(),
            arithmetic: Work::NONE,
            recurrence: recurrence(func, statement),
            has_vector_form: true,
            constraints: statement
                .nesting
                .constraints
                .iter()
                .map(|poly| Basis::coefficients(poly, indices))
                .collect(),
        };
        let mut needed = Vec::from_iter(&statement.needed);
        needed.sort_unstable();
        for inst in needed.into_iter().map(|&inst| &func[inst]) {
            match inst.op {
                Op::Load(_) | Op::Store(_) => {}
                Op::Call(_) | Op::Loop(_) | Op::For { .. } => {
                    (profile.arithmetic, profile.has_vector_form) =
                        (profile.arithmetic + Work::STALL * CALL, false);
                }
                _ => profile.arithmetic += vector::price(func, inst).0,
            }
        }
        profile.add_streams(region, statement, size, is_large);
        profile
    }

    fn add_streams(&mut self, region: &Region, statement: &Statement, size: f64, is_large: bool) {
        let mut groups: Vec<Vec<(&Access, &Vec<Poly>)>> = Vec::new();
        for access in statement.accesses.iter().filter(|access| access.source != Source::Implied) {
            let Some(subscripts) = &access.subscripts else {
                self.arithmetic += (Work::LOAD + Work::INTEGER) * 2.0;
                continue;
            };
            let is_near = |(other, theirs): (&Access, &Vec<Poly>)| {
                other.array == access.array
                    && theirs.iter().zip(subscripts).all(|(a, b)| (a - b).degree() == 0)
            };
            match groups.iter_mut().find(|group| is_near(group[0])) {
                Some(group) => group.push((access, subscripts)),
                None => groups.push(vec![(access, subscripts)]),
            }
        }
        groups.sort_by_key(|group| group[0].0.array);
        for group in groups {
            let (first, element) = (group[0].0, group[0].0.ty.size() as f64);
            let strides = &region.arrays[first.array].strides;
            let dimension = |(at, stride): (usize, &Poly)| {
                let coefficients = Basis::coefficients(&group[0].1[at], &self.indices);
                let constants = || group.iter().map(|(_, subscripts)| subscripts[at].constant_term());
                let stride = region.typical_value(stride, size);
                let is_row = stride == 0.0 || is_large && stride > 2.0 * element;
                Dimension {
                    stride: if is_row { element * size * size } else { stride },
                    reach: coefficients.iter().zip(&self.extents).map(|(c, extent)| c.abs() * extent).sum(),
                    spread: (constants().max().unwrap_or(0) - constants().min().unwrap_or(0)).min(8) as f64,
                    coefficients,
                }
            };
            let work = group
                .iter()
                .fold(Work::NONE, |sum, (a, _)| sum + if a.writes { Work::STORE } else { Work::LOAD });
            let dimensions = strides.iter().enumerate().map(dimension).collect();
            self.streams.push(Stream { array: first.array, dimensions, size: element, work });
        }
    }

    /// The least of the scalar time and of those with vectors across each independent loop.
    pub fn cycles(&self, loops: &[Counted]) -> f64 {
        let Some(inner) = loops.last() else { return self.arithmetic.cycles(0.0) };
        let lanes = (16.0 / self.element).max(1.0);
        let moving = || self.streams.iter().filter(|stream| stream.pace(&inner.step) != 0.0);
        let through_memory = if moving().any(|stream| stream.work.stores > 0.0) { FORWARDING } else { 0.0 };
        let latency =
            self.recurrence.filter(|_| !inner.is_independent).map_or(0.0, |chain| chain + through_memory);
        let work = moving().fold(self.arithmetic + Work::INTEGER, |sum, stream| sum + stream.work);
        // No prefetcher follows a stream that jumps, and its lines tend to share sets of the cache.
        let far = moving().filter(|stream| stream.pace(&inner.step) > LINE_BYTES as f64).count() as f64;
        let scalar = work.cycles(latency) + far * FAR_LINE / (lanes * INTERLEAVED) + ENTRY / inner.trips;

        let across = loops.iter().enumerate().filter(|&(at, lane)| {
            let is_ragged = |constraint: &Vec<f64>| {
                let moves = |counted: &Counted| Basis::change(constraint, &counted.step) != 0.0;
                moves(lane) && loops[at + 1..].iter().any(moves)
            };
            self.has_vector_form
                && lane.is_independent
                && lane.trips >= FEW_LANES
                && !self.constraints.iter().any(is_ragged)
        });
        let vectors = across.map(|(at, lane)| {
            let at_once = lanes * INTERLEAVED;
            let work =
                moving().fold(self.arithmetic * (1.0 / lanes), |sum, stream| match stream.pace(&lane.step) {
                    0.0 => sum + stream.work * (1.0 / at_once),
                    pace if pace == stream.size => sum + stream.work * (1.0 / lanes),
                    pace if pace <= 16.0 => sum + (stream.work + Work::VECTOR) * (2.0 / lanes),
                    _ => sum + stream.work + Work::VECTOR * (stream.work.loads + stream.work.stores),
                });
            let (entries, far) = if at + 1 == loops.len() { (2.0, 0.0) } else { (1.0 / at_once, far) };
            let left_over = (lanes / lane.trips).min(1.0);
            work.cycles(latency / at_once)
                + far * FAR_LINE / at_once
                + ENTRY * entries / inner.trips
                + scalar * left_over
        });
        vectors.fold(scalar, f64::min)
    }
}

impl Stream {
    /// The bytes that it moves over a step of the indices.
    fn pace(&self, step: &[f64]) -> f64 {
        self.dimensions.iter().map(|d| d.stride * Basis::change(&d.coefficients, step)).sum::<f64>().abs()
    }
}

fn recurrence(func: &Function, statement: &Statement) -> Option<f64> {
    let value = |access: &Access| match access.source {
        Source::Inst(inst) => Some(if access.writes { func[inst].args[1] } else { func.result(inst) }),
        Source::Input(value) | Source::Output(value) => Some(value),
        Source::Implied => None,
    };
    let chain = |write: &Access| {
        let reads = statement.accesses.iter().filter(|read| !read.writes && read.array == write.array);
        // A sum waits only for itself.
        let stays = statement.nesting.indices.last().is_some_and(|&index| !write.mentions(index));
        let own = reads.clone().filter(|read| stays && read.is_same_element(write));
        let starts: Vec<&Access> = if own.clone().next().is_some() { own.collect() } else { reads.collect() };
        let mut ready: FxHashMap<Value, f64> =
            starts.into_iter().filter_map(|read| Some((value(read)?, 0.0))).collect();
        for inst in
            statement.insts.iter().map(|&inst| &func[inst]).filter(|inst| !matches!(inst.op, Op::Load(_)))
        {
            let captured = inst.regions.iter().flat_map(|&region| func.captures(region));
            let operands = inst.args.iter().copied().chain(captured);
            if let Some(start) = operands.filter_map(|operand| ready.get(&operand).copied()).reduce(f64::max)
            {
                ready.extend(
                    inst.results.iter().map(|&result| (result, start + vector::price(func, inst).1.max(1.0))),
                );
            }
        }
        ready.get(&value(write)?).copied()
    };
    statement.accesses.iter().filter(|access| access.writes).filter_map(chain).reduce(f64::max)
}
