//! Loops and the statements in them.

use super::generator::{Class, Counter, Generator};

/// By depth: the counter, the pointer that may stand in for it, and what bounds it.
const LEVELS: [(&str, &str, &str); 3] = [("i", "p", "n"), ("j", "q", "m"), ("k", "r", "4")];

impl Generator {
    /// A loop whose counter stays below the bound of its depth, or just reaches it by a hazard.
    pub fn counted_loop(&mut self) {
        let (head, counter) = self.loop_head();
        self.block(&head, |this| {
            this.counters.push(counter);
            let count = this.rng.u32(1..4);
            let may_nest =
                this.counters.len() < LEVELS.len() && this.percent(60 / this.counters.len() as u32);
            let inner_position = may_nest.then(|| this.rng.u32(..count));
            for position in 0..count {
                if inner_position == Some(position) { this.inner_loop() } else { this.statement(true) }
            }
            if this.counters.len() == 1 || this.percent(50) {
                this.store();
            }
            this.counters.pop();
        });
    }

    fn loop_head(&mut self) -> (String, Counter) {
        let (name, pointer, bound) = LEVELS[self.counters.len()];
        let (start, step) = (self.pick(&[0, 0, 0, 1, 2]), self.pick(&[1, 1, 1, 1, 2, 3]));
        if self.percent(15) {
            let test = if start == 0 && step == 1 { self.pick(&["<", "!="]) } else { "<" };
            let head = format!(
                "for (First *{pointer} = a + {start}; {pointer} {test} a + {bound}; {pointer} += {step})"
            );
            let (natural, signed) = (format!("({pointer} - a)"), format!("(int)({pointer} - a)"));
            return (head, Counter { natural, signed, pointer: Some(pointer) });
        }
        let c_type = self.pick(&["int", "int", "int", "long", "unsigned", "size_t"]);
        let is_signed = matches!(c_type, "int" | "long");
        let signed = if is_signed { name.to_owned() } else { format!("(int){name}") };
        let test = if self.hazard() { "<=" } else { "<" };
        let head = match self.rng.u32(..10) {
            0 if is_signed => {
                format!("for ({c_type} {name} = {bound} - 1; {name} >= {start}; {name} -= {step})")
            }
            0 => format!("for ({c_type} {name} = {bound}; {name}-- > 0;)"),
            1 => format!("for ({c_type} {name} = 0; {name} != {bound}; ++{name})"),
            2 if let Some(outer) = self.counters.last() => {
                format!(
                    "for ({c_type} {name} = 0; {name} < {bound} && {signed} <= {}; {name}++)",
                    outer.signed
                )
            }
            3 if let Some(outer) = self.counters.last() => {
                format!("for ({c_type} {name} = {}; {name} < {bound}; {name}++)", outer.signed)
            }
            _ => format!("for ({c_type} {name} = {start}; {name} {test} {bound}; {name} += {step})"),
        };
        (head, Counter { natural: name.into(), signed, pointer: None })
    }

    /// Often with a variable before it for the loop to accumulate into.
    fn inner_loop(&mut self) {
        if self.percent(60) {
            self.declare_local();
        }
        self.counted_loop();
    }

    fn statement(&mut self, may_branch: bool) {
        if self.hazard() {
            return self.carried_statement();
        }
        match self.rng.u32(..20) {
            0..3 => self.declare_local(),
            3..9 if !self.locals.is_empty() => self.update_local(),
            9..12 if may_branch => self.conditional(),
            12..15 => self.reduction(),
            15 => self.last_value(),
            16 => self.data_dependent_loop(),
            17 if self.percent(50) => self.leave("continue"),
            17 if self.counters.len() > 1 => self.leave("break"),
            _ => self.store(),
        }
    }

    fn store(&mut self) {
        let (element, class) = self.destination();
        let operator = self.assignment(class);
        let value = self.expression(class, 2);
        self.line(format!("{element} {operator} {value};"));
    }

    /// A narrow element is computed as an `int` and cut, and a signed one meets an unsigned operand.
    fn assignment(&mut self, class: Class) -> &'static str {
        if class.is_real() { self.pick(&["=", "=", "+=", "-="]) } else { self.pick(&["=", "=", "+=", "^="]) }
    }

    fn declare_local(&mut self) {
        let (name, class) = (self.fresh("t"), self.pick(&Class::ALL));
        let value = self.expression(class, 1);
        self.line(format!("{} {name} = {value};", class.c_type()));
        self.locals.push((name, class));
    }

    fn update_local(&mut self) {
        let (name, class) = self.pick(&self.locals.clone());
        let operator = if class == Class::Small { "=" } else { self.pick(&["+=", "+=", "-=", "="]) };
        let value = self.expression(class, 2);
        self.line(format!("{name} {operator} {value};"));
    }

    fn conditional(&mut self) {
        let head = format!("if ({})", self.condition());
        self.block(&head, |this| this.statement(false));
        if self.percent(40) {
            self.block("else", |this| this.statement(false));
        }
    }

    fn leave(&mut self, keyword: &str) {
        let condition = self.condition();
        self.line(format!(
            "if ({condition} && {} > 1) {keyword};",
            self.counters[self.counters.len() - 1].natural
        ));
    }

    fn data_dependent_loop(&mut self) {
        let (steps, rest) = (self.fresh("steps"), self.fresh("rest"));
        let start = self.expression(Class::Unsigned, 1);
        self.line(format!("int {steps} = 0;"));
        self.line(format!("unsigned {rest} = {start} & 63;"));
        self.block(&format!("while ({rest} > 1 && {steps} < 20)"), |this| {
            this.line(format!("{rest} = {rest} & 1 ? 3 * {rest} + 1 : {rest} / 2;"));
            this.line(format!("{steps}++;"));
        });
        self.locals.push((steps, Class::Small));
    }

    /// Declares a variable that outlives the nest.
    fn result(&mut self, stem: &str, class: Class) -> String {
        let name = self.fresh(stem);
        let start = self.pick(&[0, 0, 5, 60]);
        self.results.push((name.clone(), format!("{} {name} = {start};", class.c_type())));
        name
    }

    /// The reductions that come out the same in any grouping. A nest has too few iterations to overflow a sum.
    fn reduction(&mut self) {
        let is_extreme = self.percent(50);
        let class = self.pick(&Class::ALL[..if is_extreme { 5 } else { 3 }]);
        let (total, value) = (self.result("total", class), self.expression(class, 1));
        let relation = self.pick(&["<", ">", "<=", ">="]);
        let line = match self.rng.u32(..3) {
            0 if is_extreme => format!("if ({value} {relation} {total}) {total} = {value};"),
            1 if is_extreme => format!("{total} = {value} {relation} {total} ? {value} : {total};"),
            _ if is_extreme => {
                let (place, counter) = (self.result("place", Class::Small), self.counter().signed);
                format!("if ({value} {relation} {total}) {{ {total} = {value}; {place} = {counter}; }}")
            }
            0 => format!("if ({}) {total}++;", self.condition()),
            1 if class != Class::Small => format!("{total} {} {value} | 1;", self.pick(&["*=", "&="])),
            _ => format!("{total} {} {value};", self.pick(&["+=", "+=", "-=", "^=", "|="])),
        };
        self.line(line);
    }

    fn last_value(&mut self) {
        let class = self.pick(&Class::ALL);
        let (last, value) = (self.result("last", class), self.expression(class, 1));
        self.line(format!("{last} = {value};"));
    }

    /// A statement that makes an iteration depend on earlier ones, or looks as if it did.
    fn carried_statement(&mut self) {
        let class = self.pick(&Class::ALL[1..]);
        let value = self.expression(class, 1);
        let kind = self.rng.u32(..6);
        if kind == 0 {
            return self.leave("break");
        }
        let carried = self.result("carried", class);
        match kind {
            1 => self.line(format!("{carried} += {value};")),
            2 => self.line(format!("{carried} = {carried} / 2 + {value};")),
            3 => {
                let condition = self.condition();
                self.line(format!("if ({condition}) {carried} = {value};"));
            }
            4 => self.line(format!("{carried} += 3;")),
            _ => {
                let next = self.result("next", Class::Small);
                self.line(format!(
                    "if ({value} > {carried}) b[{next}++ % 1000] = {};",
                    self.counters[0].signed
                ));
            }
        }
        // Reading a running value is what spoils a reduction.
        if self.percent(60) {
            self.locals.push((carried, class));
        }
    }
}
