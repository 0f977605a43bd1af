//! Scans that only the data stops, such as `while (a[i] < pivot) i++` in Hoare's partition.
//!
//! A path remembers what some elements hold, and which strict comparisons have come out false. An element for which
//! a test is false is a *sentinel*: one for which it is true lies elsewhere. Loops keep a sentinel as a variable of
//! their own, so the usual invariants place it ahead of the scan and within the range.

use asterix_ir::{Cmp, InstId, Type, Value};

use super::linear::Linear;
use super::paths::{Anchor, Explorer, Path, Symbolic};

const MAX_CELLS: usize = 8;

/// Contents are known by the unknown that stands for them.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Cells {
    /// The latest last.
    elements: Vec<Element>,
    failed: Vec<(Cmp, [Linear; 2])>,
}

#[derive(Clone, PartialEq, Eq)]
struct Element {
    anchor: Anchor,
    ty: Type,
    /// In elements from the anchor.
    index: Linear,
    content: Linear,
}

/// A strict comparison of the elements of an array with one value.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Scan {
    anchor: Anchor,
    ty: Type,
    cmp: Cmp,
    element_is_left: bool,
    pub pivot: Linear,
}

impl Scan {
    fn test_of(&self, content: &Linear) -> (Cmp, [Linear; 2]) {
        let (content, pivot) = (content.clone(), self.pivot.clone());
        (self.cmp, if self.element_is_left { [content, pivot] } else { [pivot, content] })
    }
}

impl Cells {
    pub fn forget(&mut self) {
        self.elements.clear();
    }

    /// The indices of the scan's sentinels, the latest first.
    pub fn sentinels(&self, scan: &Scan) -> Vec<Linear> {
        let stops = |element: &&Element| {
            (element.anchor, element.ty) == (scan.anchor, scan.ty)
                && (element.content == scan.pivot || self.failed.contains(&scan.test_of(&element.content)))
        };
        self.elements.iter().rev().filter(stops).map(|element| element.index.clone()).collect()
    }

    pub fn add_sentinel(&mut self, scan: &Scan, index: Linear, content: Linear) {
        self.failed.push(scan.test_of(&content));
        self.add(Element { anchor: scan.anchor, ty: scan.ty, index, content });
    }

    fn add(&mut self, element: Element) {
        if self.elements.len() == MAX_CELLS {
            self.elements.remove(0);
        }
        self.elements.push(element);
    }
}

impl Explorer<'_> {
    /// The element at an address, without its content. Different indices are different addresses, since `bounds` proves them small.
    fn element(&mut self, path: &mut Path, address: Value, ty: Type) -> Option<Element> {
        let Symbolic { anchor, form, .. } =
            path.values.get(&address).cloned().or_else(|| self.passed(path, address))?;
        let index = form.divided_exactly(ty.size().into()).filter(|_| matches!(anchor, Anchor::Shared(_)))?;
        Some(Element { anchor, ty, index, content: Linear::default() })
    }

    pub fn load_element(&mut self, load: InstId, path: &mut Path) {
        let (func, result) = (self.func(), self.func().result(load));
        let Some(place) = self.element(path, func[load].args[0], func.ty(result)) else { return };
        let is_here = |known: &&Element| {
            (known.anchor, known.ty, &known.index) == (place.anchor, place.ty, &place.index)
        };
        let content = path.cells.elements.iter().find(is_here).map(|known| known.content.clone());
        let content = content.unwrap_or_else(|| {
            let content = Linear::from(self.unknown());
            path.cells.add(Element { content: content.clone(), ..place });
            content
        });
        path.values.insert(result, Symbolic { anchor: Anchor::None, form: content, is_exact: false });
    }

    /// What a store leaves of the elements that are known. Only the one written last is worth a case of its own.
    pub fn store(&mut self, store: InstId, mut path: Path) -> Vec<Path> {
        let (func, args) = (self.func(), &self.func()[store].args);
        let Some(place) = self.element(&mut path, args[0], func.ty(args[1])) else {
            // Memory that the call has made for itself is in no shared array.
            if self.survey.touches[&self.id()].contains_key(&store) {
                path.cells.forget();
            }
            return vec![path];
        };
        let content = self.content(&mut path, args[1]);
        let latest =
            path.cells.elements.pop().filter(|known| (known.anchor, known.ty) == (place.anchor, place.ty));
        path.cells.forget();
        let mut paths = vec![path];
        if let Some(latest) = latest.filter(|latest| latest.index != place.index) {
            let gap = &latest.index - &place.index;
            let mut apart = self.apart(paths[0].clone(), &gap);
            apart.iter_mut().for_each(|path| path.cells.add(latest.clone()));
            let same =
                paths.pop().and_then(|path| self.given(path, -&gap)).and_then(|path| self.given(path, gap));
            paths = apart.into_iter().chain(same).collect();
        }
        paths
            .iter_mut()
            .for_each(|path| path.cells.add(Element { content: content.clone(), ..place.clone() }));
        paths
    }

    /// Equal forms of one type stand for equal bits.
    fn content(&mut self, path: &mut Path, value: Value) -> Linear {
        match self.value(path, value) {
            Symbolic { anchor: Anchor::None, form, .. } => form,
            _ => self.unknown().into(),
        }
    }

    pub fn compare_elements(
        &mut self,
        mut path: Path,
        cmp: Cmp,
        [a, b]: [Value; 2],
        truth: bool,
    ) -> Vec<Path> {
        let (cmp, operands, truth) = match cmp {
            Cmp::SLt | Cmp::ULt | Cmp::FLt => (cmp, [a, b], truth),
            Cmp::SLe => (Cmp::SLt, [b, a], !truth),
            Cmp::ULe => (Cmp::ULt, [b, a], !truth),
            _ => return vec![path],
        };
        let (ty, contents) = (self.func().ty(a), operands.map(|operand| self.content(&mut path, operand)));
        if !truth {
            path.cells.failed.push((cmp, contents));
            return vec![path];
        }
        let mut gaps = Vec::new();
        for (side, content) in contents.iter().enumerate() {
            for element in
                path.cells.elements.iter().filter(|element| element.ty == ty && element.content == *content)
            {
                let (anchor, pivot) = (element.anchor, contents[1 - side].clone());
                let scan = Scan { anchor, ty, cmp, element_is_left: side == 0, pivot };
                gaps.extend(path.cells.sentinels(&scan).iter().map(|sentinel| sentinel - &element.index));
                self.scans.push(scan);
            }
        }
        self.hints.extend(gaps.iter().cloned());
        // A gap of either sign would teach nothing, and double the paths.
        for gap in gaps.iter().flat_map(|gap| [gap.clone(), -gap]) {
            if self.proves(&path, &gap) {
                let Some(beyond) = self.given(path, &gap + -1) else { return Vec::new() };
                path = beyond;
            }
        }
        vec![path]
    }
}
