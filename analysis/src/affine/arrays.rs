//! Recovers the dimensions of arrays from byte offsets.
//!
//! The offsets are divided by the strides that occur in them, the largest first. Any such division is right if
//! each remainder stays within its stride, which becomes a requirement; guesses only decide whether that holds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::region::{Access, ArrayId, Region, Storage};
use crate::loops::{Poly, gcd};

/// What unknown values are taken for, against a stride that is unknown too, and against a constant one.
const LARGE: f64 = 1000.0;
const SMALL: f64 = 8.0;

/// Strides, and for each access one subscript for each stride.
type Shape = (Vec<Poly>, Vec<Vec<Poly>>);

pub(super) fn find_dimensions(region: &mut Region) {
    for array in region.arrays.keys() {
        if !divide(region, array, &Poly::default())
            && matches!(region.arrays[array].storage, Storage::Plain(_))
        {
            carve(region, array);
        }
    }
}

fn affine_accesses(region: &mut Region, array: ArrayId) -> impl Iterator<Item = &mut Access> {
    let accesses = region.statements.values_mut().flat_map(|statement| &mut statement.accesses);
    accesses.filter(move |access| access.array == array && access.offset.is_some())
}

/// One block may hold several arrays, each with its own start and strides. A guard has to tell them apart.
fn carve(region: &mut Region, block: ArrayId) {
    let mut parts: BTreeMap<(Poly, Vec<Poly>), Vec<Poly>> = BTreeMap::new();
    for (_, access) in region.accesses().filter(|(_, access)| access.array == block) {
        let Some(offset) = &access.offset else { return };
        let strides = strides_in(region, std::slice::from_ref(offset));
        let is_start = |atoms: &crate::loops::Monomial| {
            let term = Poly::from_terms([(atoms.clone(), 1)]);
            let is_stride = strides.iter().any(|stride| stride.terms().any(|(other, _)| other == atoms));
            atoms.len() > 1 && !region.has_index(&term) && !is_stride
        };
        parts.entry((offset.filter(is_start), strides)).or_default().push(offset.clone());
    }
    for ((start, _), offsets) in parts {
        let array = region.arrays.push(region.arrays[block].clone());
        let mut is_written = false;
        for access in
            affine_accesses(region, block).filter(|a| offsets.iter().any(|o| Some(o) == a.offset.as_ref()))
        {
            access.array = array;
            is_written |= access.writes;
        }
        region.arrays[array].is_written = is_written;
        divide(region, array, &start);
    }
    region.arrays[block].is_written = false;
}

/// Gives the array its strides and its accesses their subscripts, counted from `start`. Says whether it could.
fn divide(region: &mut Region, array: ArrayId, start: &Poly) -> bool {
    let (offsets, sizes): (Vec<Poly>, Vec<u64>) = affine_accesses(region, array)
        .filter_map(|a| Some((a.offset.as_ref()? - start, a.ty.size())))
        .unzip();
    let Some((mut strides, subscripts)) = shape(region, offsets, &sizes) else { return false };
    for (access, subscripts) in affine_accesses(region, array).zip(subscripts) {
        let row = access.row.iter().map(|row| row.divide(&Poly::from(8)).0);
        access.subscripts = Some(row.chain(subscripts).collect());
    }
    if matches!(region.arrays[array].storage, Storage::Rows(_)) {
        strides.insert(0, Poly::default());
    }
    region.arrays[array].strides = strides;
    true
}

fn shape(region: &Region, mut rests: Vec<Poly>, sizes: &[u64]) -> Option<Shape> {
    let coefficients = rests.iter().flat_map(|rest| rest.terms().map(|(_, coefficient)| coefficient));
    let unit = coefficients.chain(sizes.iter().map(|&size| size.into())).fold(0, gcd).max(1);
    let (mut strides, mut subscripts): Shape = (Vec::new(), vec![Vec::new(); rests.len()]);
    while let Some((stride, parts)) = next_stride(region, &rests, strides.last(), unit, sizes) {
        for ((subscripts, rest), (quotient, remainder)) in subscripts.iter_mut().zip(&mut rests).zip(parts) {
            subscripts.push(quotient);
            *rest = remainder;
        }
        strides.push(stride);
    }
    for (subscripts, rest) in subscripts.iter_mut().zip(&rests) {
        let has_foreign_start = !strides.is_empty() && rest.degree() > 1;
        subscripts.push(Some(rest.divide(&unit.into()).0).filter(|_| !has_foreign_start)?);
    }
    strides.push(unit.into());
    subscripts.iter().flatten().all(|subscript| region.is_linear(subscript)).then_some((strides, subscripts))
}

/// The strides of the indices, made positive, the largest first.
fn strides_in(region: &Region, offsets: &[Poly]) -> Vec<Poly> {
    let slopes = offsets.iter().flat_map(|offset| {
        let indices = offset.values().filter(|value| region.counters.contains_key(value));
        indices.filter_map(|index| Some(offset.linear_in(index)?.0))
    });
    let mut strides: Vec<Poly> =
        slopes.map(|slope| if region.is_positive(&slope) { slope } else { -&slope }).collect();
    strides
        .sort_by_key(|stride| (Reverse(stride.leading().map(|(atoms, c)| (atoms.len(), c))), stride.clone()));
    strides.dedup();
    strides
}

/// The stride of the next dimension, with the quotient and remainder of each offset.
fn next_stride(
    region: &Region,
    offsets: &[Poly],
    outer: Option<&Poly>,
    unit: i128,
    sizes: &[u64],
) -> Option<(Poly, Vec<(Poly, Poly)>)> {
    let mut strides = strides_in(region, offsets);
    let degree = strides.first()?.degree();
    strides.retain(|stride| {
        let fits_outer = outer.is_none_or(|outer| outer != stride && outer.divide(stride).1.is_zero());
        stride.degree() == degree && fits_outer && stride.as_constant() != Some(unit)
    });
    let parameter = if degree == 0 { SMALL } else { LARGE };
    let tried = strides.into_iter().map(|stride| {
        let parts: Vec<_> = offsets.iter().map(|offset| split(region, offset, &stride, parameter)).collect();
        let ranges = parts.iter().zip(sizes).map(|((_, rest), &size)| {
            let [low, high] = region.typical_range(rest, parameter);
            [low, high + size as f64]
        });
        let [low, high] = ranges.fold([0.0; 2], |[a, b], [c, d]| [c.min(a), d.max(b)]);
        ((high - low) / region.typical_range(&stride, parameter)[0].max(1.0), stride, parts)
    });
    // A constant stride can stay a coefficient, but an unknown one has to become a dimension.
    let mut tried = tried.filter(|(fill, ..)| degree > 0 || *fill <= 1.0);
    let best = if degree == 0 { tried.next() } else { tried.min_by(|a, b| a.0.total_cmp(&b.0)) };
    best.map(|(_, stride, parts)| (stride, parts))
}

/// Divides so that the remainder typically lies between zero and the stride.
fn split(region: &Region, offset: &Poly, stride: &Poly, parameter: f64) -> (Poly, Poly) {
    let nearest =
        |size: i128| offset.terms().map(move |(atoms, c)| (atoms.clone(), (c + size / 2).div_euclid(size)));
    let quotient =
        stride.as_constant().map_or_else(|| offset.divide(stride).0, |size| Poly::from_terms(nearest(size)));
    let [low, high] = region.typical_range(&(offset - &(&quotient * stride)), parameter);
    let rows = (low.midpoint(high) / region.typical_range(stride, parameter)[0].max(1.0)).floor() as i128;
    let quotient = &quotient + if stride.degree() == 0 { rows } else { rows.clamp(-1, 0) };
    let remainder = offset - &(&quotient * stride);
    (quotient, remainder)
}

/// Requires of each written array that no subscript but the first leaves its dimension.
pub(super) fn require_dimensions(region: &mut Region) {
    let mut requirements = Vec::new();
    for (id, access) in region.accesses() {
        let array = &region.arrays[access.array];
        let Some(subscripts) = access.subscripts.as_ref().filter(|_| array.is_written) else { continue };
        let mut nesting = region.statements[id].nesting.clone();
        nesting.constraints.extend(access.conditions.iter().cloned());
        for at in (1..subscripts.len()).filter(|&at| !array.strides[at - 1].is_zero()) {
            let length = array.strides[at - 1].divide(&array.strides[at]).0;
            let width = if at + 1 == subscripts.len() { region.width(access) } else { 1 };
            for poly in [subscripts[at].clone(), &(&length - &subscripts[at]) + -width] {
                if !requirements.contains(&(nesting.clone(), poly.clone())) {
                    requirements.push((nesting.clone(), poly));
                }
            }
        }
    }
    region.requirements.extend(requirements);
}

impl Region {
    /// How many values of the last subscript an access covers.
    pub(super) fn width(&self, access: &Access) -> i128 {
        let unit = self.arrays[access.array].strides.last().and_then(Poly::as_constant);
        i128::from(access.ty.size()) / unit.unwrap_or(1)
    }
}
