//! How pointers flow through calls: of the module's functions, of the C library, and of unknown code.

use asterix_ir::{Function, InstId, Op, Param, SymbolId, Type};

use super::constraints::{Flows, Scope, product};
use super::library::{Callee, Entry, Returns, Role};
use super::objects::{Object, Origin, Place};
use super::solver::{Node, Range, Rule};
use super::stride::{ONWARD, Stride};

#[derive(Clone)]
pub(super) struct Site<'m> {
    /// `None` for a call that a library function makes.
    origin: Option<(Scope<'m>, InstId)>,
    args: Vec<(Node, Param)>,
    results: Vec<Node>,
}

impl<'m> Flows<'m> {
    pub fn call(&mut self, scope: Scope<'m>, inst: InstId, operands: &[Node], results: Vec<Node>) {
        let Op::Call(signature) = &scope.func[inst].op else { return };
        let args = operands[1..].iter().copied().zip(signature.params.iter().cloned()).collect();
        self.add_site(operands[0], Site { origin: Some((scope, inst)), args, results });
    }

    /// Connects a call with one function that it may reach.
    pub fn link(&mut self, site: usize, callee: Object) {
        if !self.linked.insert((site, callee)) {
            return;
        }
        let site = self.sites[site].clone();
        match (self.library.callee(self.solver.objects[callee].origin), site.origin) {
            (Callee::Defined(symbol), _) => self.call_defined(&site, symbol),
            (Callee::Library(_, entry), Some((scope, inst))) => self.call_library(&site, entry, scope, inst),
            _ => self.call_unknown(&site),
        }
    }

    pub fn call_from_outside(&mut self, symbol: SymbolId) {
        let Some(callee) = self.interfaces.get(&symbol) else { return };
        for (&node, param) in callee.params.iter().zip(&self.module.functions[&symbol].signature.params) {
            match param {
                Param::Record(_) => self.solver.rule(node, Rule::Store(Node::OUTSIDE, Range::WHOLE)),
                Param::Value(_) | Param::Result(_) => self.solver.flow(Node::OUTSIDE, node),
            }
        }
        self.solver.flow(Node::OUTSIDE, callee.unnamed);
        callee.results.iter().for_each(|&result| self.solver.flow(result, Node::OUTSIDE));
    }

    fn add_site(&mut self, callee: Node, site: Site<'m>) {
        self.sites.push(site);
        self.solver.rule(callee, Rule::Call(self.sites.len() - 1));
    }

    fn call_defined(&mut self, site: &Site<'m>, symbol: SymbolId) {
        let callee = self.interfaces[&symbol].clone();
        let params = &self.module.functions[&symbol].signature.params;
        for (position, (arg, passed)) in site.args.iter().enumerate() {
            let receiver = callee.params.get(position).copied().unwrap_or(callee.unnamed);
            match (passed, params.get(position)) {
                (Param::Record(layout), Some(Param::Record(_))) => self.copy(receiver, *arg, layout.size),
                (Param::Record(layout), _) => {
                    self.solver.rule(*arg, Rule::Load(receiver, Range::first(layout.size)))
                }
                (_, Some(Param::Record(_))) => self.store(receiver, *arg, Range::WHOLE),
                _ => self.solver.flow(*arg, receiver),
            }
        }
        for (&from, &to) in callee.results.iter().zip(&site.results) {
            self.solver.flow(from, to);
        }
    }

    fn call_unknown(&mut self, site: &Site<'m>) {
        site.args.iter().for_each(|&(arg, _)| self.solver.flow(arg, Node::OUTSIDE));
        site.results.iter().for_each(|&result| self.solver.flow(Node::OUTSIDE, result));
    }

    /// All that the function is given or reads goes into one node, from which all that it writes comes.
    fn call_library(&mut self, site: &Site<'m>, entry: Entry, scope: Scope<'m>, inst: InstId) {
        let roles = self.library.roles(entry, scope.func, inst);
        let args: Vec<Node> = site.args.iter().map(|&(arg, _)| arg).collect();
        let data = if entry.reaches_outside() { Node::OUTSIDE } else { self.solver.node() };
        let first = args.first().copied().unwrap_or(data);
        for (&arg, role) in args.iter().zip(roles) {
            if role.reads() {
                let contents = self.loaded(arg, Range::first(role.size()));
                self.mix(&[contents], data);
            }
            match role {
                Role::Number => self.mix(&[arg], data),
                Role::Written(size) => self.store(arg, data, Range::first(size)),
                Role::Updated => self.store(arg, data, Range::first(ONWARD)),
                Role::Unknown => {
                    self.mix(&[arg], data);
                    self.store(arg, data, Range::first(ONWARD));
                }
                Role::Kept => self.solver.flow(arg, Node::OUTSIDE),
                Role::End => {
                    let end = self.displaced(first, Stride::ANY);
                    self.store(arg, end, Range::first(Type::PTR.size()));
                }
                Role::Allocated => {
                    let fresh = self.solver.node();
                    self.allocate(fresh, Origin::Other, Stride::ANY);
                    self.store(arg, fresh, Range::first(Type::PTR.size()));
                }
                Role::Comparator => self.call_comparator(arg, &args[..2]),
                Role::Read(_) | Role::Freed | Role::Ignored => {}
            }
        }
        for &result in &site.results {
            // What the runtime lends is given back before the function returns.
            let origin = if entry.barrier.is_none() { Origin::Frame(scope.symbol) } else { Origin::Other };
            self.library_result((entry.returns, origin), (scope.func, inst), &args, data, result);
        }
    }

    /// `qsort` and `bsearch` pass pointers into their first two arguments.
    fn call_comparator(&mut self, comparator: Node, compared: &[Node]) {
        let element = self.solver.node();
        self.mix(compared, element);
        let args = vec![(element, Param::Value(Type::PTR)); 2];
        self.add_site(comparator, Site { origin: None, args, results: Vec::new() });
    }

    fn library_result(
        &mut self,
        (returns, origin): (Returns, Origin),
        (func, call): (&Function, InstId),
        args: &[Node],
        data: Node,
        result: Node,
    ) {
        let operands = &func[call].args[1..];
        match returns {
            Returns::Number => {}
            Returns::Data => self.solver.flow(data, result),
            Returns::DataOrForeign => self.mix(&[data, Node::OUTSIDE], result),
            Returns::Within(position) => self.mix(args.get(position..=position).unwrap_or_default(), result),
            Returns::Same => args.iter().take(1).for_each(|&first| self.solver.flow(first, result)),
            Returns::Fresh => {
                self.allocate(result, origin, Stride::ANY);
                self.store(result, data, Range::WHOLE);
            }
            Returns::Blank(skipped) => {
                let size = operands.get(skipped..).filter(|factors| !factors.is_empty());
                self.allocate(result, origin, size.map_or(Stride::ANY, |factors| product(func, factors)));
            }
            // Standing for the old block too gives the new one its contents, field by field.
            Returns::Resized => {
                self.allocate(result, Origin::Other, Stride::ANY);
                args.iter().take(1).for_each(|&old| self.solver.flow(old, result));
            }
            Returns::Foreign => self.solver.add(result, Place::WORLD),
            Returns::Errno => self.solver.add(result, Place::start(Object::ERRNO)),
        }
    }
}
