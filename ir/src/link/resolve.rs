//! Choosing the one symbol that each name stands for.

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::LinkError;
use crate::{Linkage, Module, Name, Purity, Symbol, SymbolId, SymbolKind, Visibility};

type Symbols = PrimaryMap<SymbolId, Symbol>;

/// Where one unit's symbols go.
#[derive(Default)]
pub struct Placement {
    /// What the unit's uses of each symbol refer to.
    pub references: PrimaryMap<SymbolId, SymbolId>,
    /// The symbols that its definitions define. One that another unit replaces is absent.
    pub definitions: FxHashMap<SymbolId, SymbolId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    WeakReference,
    Reference,
    InlineOnly,
    Weak,
    Common,
    Strong,
}

/// One unit's declaration or definition of a name.
#[derive(Clone, Copy)]
struct Claim<'m> {
    unit: &'m Module,
    id: SymbolId,
}

pub fn resolve(units: &[Module]) -> Result<(Symbols, Vec<Placement>), LinkError> {
    let winners = choose_winners(units)?;
    let taken = winners.keys().map(|&name| name.clone()).collect();
    let mut table = Table { symbols: Symbols::new(), globals: FxHashMap::default(), winners, taken };
    let placements = units.iter().map(|unit| table.place(unit)).collect();
    Ok((table.symbols, placements))
}

/// The first of the strongest claims to each global name.
fn choose_winners(units: &[Module]) -> Result<FxHashMap<&Name, Claim<'_>>, LinkError> {
    let mut winners: FxHashMap<&Name, Claim> = FxHashMap::default();
    let claims = units.iter().flat_map(|unit| unit.symbols.keys().map(move |id| Claim { unit, id }));
    for claim in claims.filter(|claim| claim.symbol().linkage != Linkage::Internal) {
        let name = &claim.symbol().name;
        let Some(&rival) = winners.get(name) else {
            winners.insert(name, claim);
            continue;
        };
        if claim.is_thread_local() != rival.is_thread_local() {
            let (name, first, second) = (name.clone(), rival.place(), claim.place());
            return Err(LinkError::ThreadLocal { name, first, second });
        }
        if claim.strength().min(rival.strength()) == Strength::Strong {
            let (name, first, second) = (name.clone(), rival.place(), claim.place());
            return Err(LinkError::Duplicate { name, first, second });
        }
        if claim.strength() > rival.strength() {
            winners.insert(name, claim);
        }
    }
    Ok(winners)
}

impl<'m> Claim<'m> {
    fn symbol(self) -> &'m Symbol {
        &self.unit.symbols[self.id]
    }

    fn is_thread_local(self) -> bool {
        self.symbol().kind == SymbolKind::ThreadLocal
    }

    fn strength(self) -> Strength {
        match (self.symbol().linkage, self.unit.is_defined(self.id)) {
            (Linkage::Weak, false) => Strength::WeakReference,
            (_, false) => Strength::Reference,
            (Linkage::InlineOnly, true) => Strength::InlineOnly,
            (Linkage::Weak, true) => Strength::Weak,
            (Linkage::Common, true) => Strength::Common,
            (Linkage::External | Linkage::Internal, true) => Strength::Strong,
        }
    }

    /// Only a function has a line. A unit's first file is the one that was compiled.
    fn place(self) -> String {
        match (self.unit.functions.get(&self.id), self.unit.files.values().next()) {
            (Some(func), _) if func.span.is_known() => self.unit.locate(func.span),
            (_, Some(file)) => file.to_string(),
            _ => "an unnamed file".to_owned(),
        }
    }
}

struct Table<'m> {
    symbols: Symbols,
    globals: FxHashMap<&'m Name, SymbolId>,
    winners: FxHashMap<&'m Name, Claim<'m>>,
    taken: FxHashSet<Name>,
}

impl<'m> Table<'m> {
    fn place(&mut self, unit: &'m Module) -> Placement {
        let aliased: FxHashSet<SymbolId> =
            unit.symbols.values().filter_map(|symbol| symbol.alias_of).collect();
        let mut placement = Placement::default();
        for (old, symbol) in &unit.symbols {
            let claim = Claim { unit, id: old };
            let internal = symbol.linkage == Linkage::Internal;
            let new = if internal { self.add_internal(symbol) } else { self.add_global(symbol) };
            placement.references.push(new);
            if internal || self.prevails(claim) {
                placement.definitions.insert(old, new);
            } else if aliased.contains(&old) {
                // An alias keeps to its own unit's definition, even one that has lost its name.
                placement.definitions.insert(old, self.add_internal(symbol));
            }
        }
        for (&old, &new) in &placement.definitions {
            self.symbols[new].alias_of = unit.symbols[old].alias_of.map(|to| placement.definitions[&to]);
        }
        placement
    }

    /// All common definitions prevail together, unless a strong one replaces them.
    fn prevails(&self, claim: Claim) -> bool {
        let winner = self.winners[&claim.symbol().name];
        std::ptr::eq(claim.unit, winner.unit) || [claim, winner].map(Claim::strength) == [Strength::Common; 2]
    }

    fn add_internal(&mut self, symbol: &Symbol) -> SymbolId {
        let mut name = symbol.name.clone();
        while !self.taken.insert(name.clone()) {
            name = format!("{name}.{}", self.symbols.len()).into();
        }
        self.symbols.push(Symbol { name, linkage: Linkage::Internal, ..symbol.clone() })
    }

    /// The winner's symbol, with what any other unit adds to it.
    fn add_global(&mut self, symbol: &'m Symbol) -> SymbolId {
        let winner = self.winners[&symbol.name].symbol();
        let id = *self.globals.entry(&symbol.name).or_insert_with(|| self.symbols.push(winner.clone()));
        let merged = &mut self.symbols[id];
        merged.used |= symbol.used;
        if symbol.visibility == Visibility::Hidden {
            merged.visibility = Visibility::Hidden;
        }
        // A promise that one unit makes of a function must not change the calls in another.
        if symbol.purity != merged.purity {
            merged.purity = Purity::Unknown;
        }
        id
    }
}
