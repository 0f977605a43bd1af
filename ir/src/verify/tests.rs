use insta::assert_snapshot;

use crate::{Function, parse, verify};

fn faults<const N: usize>(sources: [impl AsRef<str>; N]) -> String {
    sources.map(|source| verify(&parse(source.as_ref()).unwrap()).unwrap_err().to_string()).join("\n")
}

fn in_function(body: &str) -> String {
    format!("function @f(%p: ptr, %n: i64) {{ {body} }}")
}

#[test]
fn symbols() {
    assert_snapshot!(faults([
        "function @f internal",
        "data @a alias @b; data @b alias @a",
        "data @x [1, 3]",
        "data @x [1] \"ab\"",
        "data @x [8] [1: @x]",
        "data @x [1]; constructor 1 @x",
        "function @f() at 0:1:1 {}",
    ]), @r"
    in @f: internal, but never defined
    in @a: an alias does not lead to a definition
    in @x: the alignment is not a power of two
    in @x: there are more bytes than the size allows
    in @x: a relocation lies outside the object
    in the module: a constructor or destructor is not a function
    in @f at an unknown line: a position is in an undeclared file
    ");
}

#[test]
fn types() {
    assert_snapshot!(faults([
        "%a: i64 = add %n, 1i32",
        "%a: i64 = and.nsw %n, %n",
        "%a: bool = load %p",
        "%a: i32x3 = load %p",
        "%a: i64x2 = splat %n; %b: bool = eq %a, %a",
        "%a: i64x2 = splat %n; %b: i64x2 = shuffle[0, 4] %a, %a",
        "%a: i32 = sext true",
        "call @g(true)",
        "switch[2: 0, 1: 0] %n {}",
        "for 0, %n (%i: i32) {}",
        "block",
    ].map(in_function)), @r"
    in @f: `add`: cannot be (i64, i32) -> (i64)
    in @f: `and.nsw`: it has no overflow
    in @f: `load`: cannot be (ptr) -> (bool)
    in @f: i32x3 is not a legal vector
    in @f: `eq`: cannot be (i64x2, i64x2) -> (bool)
    in @f: `shuffle`: cannot be (i64x2, i64x2) -> (i64x2)
    in @f: `sext`: cannot be (bool) -> (i32)
    in @f: `call`: a parameter is a bool or a vector
    in @f: `switch`: the cases are not sorted and disjoint
    in @f: `for`: cannot be (i64, i64) -> () (i32) {..}
    in @f: `block`: cannot be () -> ()
    ");
}

#[test]
fn scope_and_exits() {
    assert_snapshot!(faults([
        "block { %a: i64 = add %n, 1 }; store %p, %a",
        "graph { %a: i64 = add %n, 1; goto ^b } ^b { store %p, %a }",
        "yield",
        "return %n",
        "%a: i64 = if true { yield %n }",
        "block ^b {}; break ^b",
        "for ^f 0, %n (%i: i64) { break ^f }",
        "graph ^g ^entry { goto ^entry }",
        "prune 0, %n, 1 (%low: i64, %high: i64) { return } {}",
        "prune 0, %n, 1 (%low: i64, %high: i64) { yield %low } {}",
    ].map(in_function)), @r"
    in @f: `store`: operand 2 is not in scope
    in @f: `store`: operand 2 is not in scope
    in @f: `yield`: nothing around it takes it
    in @f: `return`: gives (i64) for ()
    in @f: `yield`: gives () for (i64)
    in @f: `break`: nothing around it takes it
    in @f: `break`: nothing around it takes it
    in @f: `goto`: nothing around it takes it
    in @f: `return`: it leaves a prune
    in @f: `yield`: gives (i64) for ()
    ");
}

#[test]
fn ownership() {
    let damages: [fn(&mut Function); 3] = [
        |func| {
            let (body, fence) = (func.body, func[func.body].insts[0]);
            func[body].insts.push(fence);
        },
        |func| {
            let branch = func[func.body].insts[1];
            func[branch].regions[1] = func[branch].regions[0];
        },
        |func| {
            let load = func[func.body].insts[2];
            func[load].results[0] = func[func.body].params[1];
        },
    ];
    let errors = damages.map(|damage| {
        let mut module = parse(&in_function("fence; if true {}; %a: i64 = load %p")).unwrap();
        module.functions.values_mut().for_each(damage);
        verify(&module).unwrap_err().to_string()
    });
    assert_snapshot!(errors.join("\n"), @r"
    in @f: `fence`: held twice
    in @f: a region is held twice
    in @f: a value is not defined where it says that it is
    ");
}
