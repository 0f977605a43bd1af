//! Finds room for what is private to an iteration, so that iterations may be interleaved.
//!
//! A scalar that ends up in an array's element lives in that element all along. Any other gets a temporary array,
//! with one copy for each iteration, and so does a scratch array that every iteration writes before it reads it.

use asterix_ir::Value;
use asterix_isl::GaveUp;

use super::notation::Notation;
use super::region::{Access, ArrayId, Region, Source, StatementId, Storage};
use crate::loops::Poly;

/// Moves scalars into the elements that they are stored in at last.
pub(super) fn find_homes(region: &mut Region, notation: &Notation) -> Result<(), GaveUp> {
    for cell in region.arrays.keys() {
        if let Some(home) = home(region, notation, cell)? {
            for access in accesses_mut(region, cell) {
                *access = Access { source: access.source, writes: access.writes, ..home.clone() };
            }
            region.arrays[cell].is_written = false;
        }
    }
    Ok(())
}

fn accesses_mut(region: &mut Region, array: ArrayId) -> impl Iterator<Item = &mut Access> {
    region.statements.values_mut().flat_map(|s| &mut s.accesses).filter(move |access| access.array == array)
}

fn accesses_of(region: &Region, array: ArrayId) -> Vec<(StatementId, &Access)> {
    region.accesses().filter(|(_, access)| access.array == array).collect()
}

/// A store in the cell's last statement whose element nothing else touches while the cell is in use.
fn home(region: &Region, notation: &Notation, cell: ArrayId) -> Result<Option<Access>, GaveUp> {
    let uses = accesses_of(region, cell);
    let (Storage::Private { depth, .. }, Some(&(first, sample)), Some(&(last, _))) =
        (&region.arrays[cell].storage, uses.first(), uses.last())
    else {
        return Ok(None);
    };
    let nesting = &region.statements[last].nesting;
    let is_scalar = !matches!(sample.source, Source::Inst(_));
    // A cell whose readers were dropped would be written after the store.
    if !is_scalar
        || first == last
        || *nesting != region.statements[first].nesting
        || nesting.indices.len() != *depth
    {
        return Ok(None);
    }
    let is_candidate = |store: &&Access| {
        let is_real = matches!(region.arrays[store.array].storage, Storage::Plain(_) | Storage::Rows(_));
        let is_store = store.writes && store.is_certain && matches!(store.source, Source::Inst(_));
        let moves = nesting.indices.last().is_some_and(|&index| store.mentions(index));
        is_real && is_store && moves && store.ty == sample.ty && store.subscripts.is_some()
    };
    for store in region.statements[last].accesses.iter().filter(is_candidate) {
        // The first statement writes the cell after all its other accesses, and the last reads it before them.
        let meanwhile = accesses_of(region, store.array).into_iter().filter(|&(id, access)| {
            first < id && id < last
                || id == first && matches!(access.source, Source::Output(_))
                || id == last && !access.writes
        });
        let elements = |(id, access)| notation.elements(region, id, access, &nesting.indices);
        let (others, own) = (notation.map(meanwhile.map(elements)), notation.map([elements((last, store))]));
        if others.then(&own.reverse()).is_empty()? {
            return Ok(Some(store.clone()));
        }
    }
    Ok(None)
}

/// Gives temporary arrays to all that is still private, and to scratch arrays. Says whether it could.
pub(super) fn expand_all(region: &mut Region, notation: &Notation) -> Result<bool, GaveUp> {
    let mut omits_last = false;
    for array in
        region.arrays.keys().filter(|&array| !accesses_of(region, array).is_empty()).collect::<Vec<_>>()
    {
        match region.arrays[array].storage {
            Storage::Private { bytes, depth } => {
                let indices = distinguishing(region, array, depth);
                let is_divided = !region.arrays[array].strides.is_empty();
                if !is_divided
                    || expand(region, array, &indices, &Poly::default(), i128::from(bytes).into()).is_none()
                {
                    return Ok(false);
                }
            }
            Storage::Plain(_) if region.arrays[array].is_written => {
                omits_last |= expand_scratch(region, notation, array)?
            }
            _ => {}
        }
    }
    if let Some(&index) =
        region.statements.values().next().and_then(|s| s.nesting.indices.first()).filter(|_| omits_last)
    {
        let before_last = &(&region.counters[&index].last - &index.into()) + -1;
        region.statements.values_mut().for_each(|s| s.nesting.constraints.push(before_last.clone()));
        region.omits_last = true;
    }
    Ok(true)
}

/// Of the first `depth` loops around an array's accesses, those that get a copy for each iteration: the ones that
/// one of the program's own arrays has a dimension for. So a temporary array is not much larger than that one.
fn distinguishing(region: &Region, array: ArrayId, depth: usize) -> Vec<Value> {
    let Some(&(id, _)) = accesses_of(region, array).first() else { return Vec::new() };
    let around = &region.statements[id].nesting.indices[..depth];
    let is_real =
        |array: ArrayId| matches!(region.arrays[array].storage, Storage::Plain(_) | Storage::Rows(_));
    let stores = region.accesses().filter(|(_, access)| access.writes && is_real(access.array));
    let mentioned =
        stores.map(|(_, store)| around.iter().copied().filter(|&index| store.mentions(index)).collect());
    mentioned.max_by_key(Vec::len).unwrap_or_default()
}

/// Makes one copy of the `bytes` from `start` for each value of the indices.
fn expand(
    region: &mut Region,
    array: ArrayId,
    indices: &[Value],
    start: &Poly,
    mut bytes: Poly,
) -> Option<()> {
    let (mut shift, mut strides) = (-start, region.arrays[array].strides.clone());
    for &index in indices.iter().rev() {
        let extent = region.extent(&index.into())?;
        shift = &shift + &(&(&Poly::from(index) - &extent.low) * &bytes);
        strides.insert(0, bytes.clone());
        bytes = &bytes * &(&(&extent.high - &extent.low) + 1);
    }
    (bytes.fits(48) && shift.fits(48)).then_some(())?;
    for access in accesses_mut(region, array) {
        access.offset = access.offset.as_ref().map(|offset| offset + &shift);
        access.subscripts.as_mut()?.splice(0..0, indices.iter().map(|&index| index.into()));
    }
    (region.arrays[array].storage, region.arrays[array].strides) = (Storage::Temporary(bytes), strides);
    Some(())
}

fn expand_scratch(region: &mut Region, notation: &Notation, array: ArrayId) -> Result<bool, GaveUp> {
    let accesses = accesses_of(region, array);
    let Some(&(first, sample)) = accesses.first() else { return Ok(false) };
    let around = region.statements[first].nesting.indices.clone();
    let is_outside = |&(at, &index): &(usize, &Value)| {
        accesses.iter().all(|&(id, a)| {
            region.statements[id].nesting.indices.get(at) == Some(&index) && !a.mentions(index)
        })
    };
    let prefix = &around[..around.iter().enumerate().take_while(is_outside).count()];
    let indices = distinguishing(region, array, prefix.len());
    let is_one_nest = region.statements.values().all(|s| s.nesting.indices.first() == around.first());
    let is_simple =
        |(_, access): &(StatementId, &Access)| access.subscripts.is_some() && access.ty == sample.ty;
    // The first write has to cover the rest, so its extent is the array's.
    let extent = sample.offset.as_ref().and_then(|offset| region.extent(offset));
    let Some(extent) = extent.filter(|extent| extent.provided.is_true() && sample.writes) else {
        return Ok(false);
    };
    if indices.is_empty() || !is_one_nest || !accesses.iter().all(is_simple) {
        return Ok(false);
    }
    let elements = |wanted: &dyn Fn(&Access) -> bool, prefix: &[Value]| {
        notation.map(
            accesses
                .iter()
                .filter(|(_, a)| wanted(a))
                .map(|&(id, a)| notation.elements(region, id, a, prefix)),
        )
    };
    let is_first = |access: &Access| std::ptr::eq(access, sample) && access.is_certain;
    let order = notation.source_order(region);
    let written_before = order.before(&order).reverse().then(&elements(&is_first, prefix));
    let last = notation.poly(&region.counters[&around[0]].last);
    let at_last = notation.map([notation.relation(region, first, "[]", &format!("{} = {last}", around[0]))]);
    let written_at_last = elements(&is_first, &[]).starting_in(&at_last.reverse().range()).range();
    if !elements(&|access| !access.writes, prefix).without(&written_before).is_empty()?
        || !elements(&|_| true, &[]).range().without(&written_at_last).is_empty()?
    {
        return Ok(false);
    }
    let bytes = &(&extent.high - &extent.low) + i128::from(sample.ty.size());
    Ok(expand(region, array, &indices, &extent.low, bytes).is_some())
}
