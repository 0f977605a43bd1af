use asterix_ir::{Function, RunOptions, interpret, parse, verify};
use insta::assert_snapshot;

use super::{convert_ifs, reduce_strength, skip_idle_bits, unroll, unroll_bounded, unroll_fully};
use crate::scalar::clean;

/// Calls `@f` on scrambled memory for each `%n` from -1 to 11, and prints its results and a hash of the memory.
const DRIVER: &str = r#"
    data @line [8] "%ld\n"
    function @main() -> i32 {
      %p: ptr = local[4096, 8]; %q: ptr = offset[2048] %p
      for 0, 512 (%i: i64) { %at: ptr = index[8] %p, %i; %x: i64 = mul %i, 0x9e3779b97f4a7c15; store %at, %x }
      for -1, 12 (%n: i64) { %r: i64 = call @f(%p, %q, %n); call @printf(@line, ..., %r) }
      %hash: i64 = for 0, 512, 0 (%i: i64, %h: i64) {
        %at: ptr = index[8] %p, %i; %x: i64 = load %at; %h: i64 = mul %h, 31; %h: i64 = add %h, %x; yield %h
      }
      call @printf(@line, ..., %hash); return 0i32
    }"#;

/// The function with this body before and after the pass, which must not change what the program prints.
fn run(pass: fn(&mut Function), body: &str) -> [String; 2] {
    let mut module =
        parse(&format!("function @f(%p: ptr, %q: ptr, %n: i64) -> i64 {{ {body} }}{DRIVER}")).unwrap();
    verify(&module).unwrap();
    let (f, expected) = (module.find("f").unwrap(), interpret(&module, &RunOptions::default()).unwrap());
    [clean, pass].map(|pass| {
        for step in [pass, clean] {
            step(module.functions.get_mut(&f).unwrap());
            verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
            assert_eq!(interpret(&module, &RunOptions::default()).as_ref(), Ok(&expected), "{module}");
        }
        module.text().only(f).to_string()
    })
}

fn check(pass: fn(&mut Function), body: &str) -> String {
    let [before, after] = run(pass, body);
    assert_ne!(before, after);
    after
}

fn check_unchanged(pass: fn(&mut Function), bodies: &[&str]) {
    for body in bodies {
        let [before, after] = run(pass, &format!("{body}; return 0"));
        assert_eq!(before, after);
    }
}

#[test]
fn a_merge_step_loses_its_branch() {
    assert_snapshot!(check(convert_ifs, "
        %at: ptr = index[8] %p, 7; %a: i64 = load %at; %b: i64 = load %q; %c: bool = slt %b, %a
        %r: i64 = if %c { %x: i64 = load %q; %to: ptr = index[8] %q, %n; store %to, %x; %m: i64 = add %n, 1; yield %m } else {
          %x: i64 = load %at; %to: ptr = index[8] %q, %n; store %to, %x; yield %n }
        return %r"), @r"
    function @f (%0: ptr, %1: ptr, %2: i64) -> i64 {
      %3: ptr = offset[56] %0
      %4: i64 = load %3
      %5: i64 = load %1
      %6: bool = slt %5, %4
      %7: i64 = load %1
      %8: ptr = index[8] %1, %2
      %9: i64 = add %2, 1
      %10: i64 = load %3
      %11: i64 = select %6, %7, %10
      store %8, %11
      %12: i64 = select %6, %9, %2
      return %12
    }
    ");
}

#[test]
fn branches_that_guard_something_stay() {
    check_unchanged(convert_ifs, &[
        "%c: bool = slt %n, 5; if %c { store %p, %n }",
        "%c: bool = slt %n, 5; if %c { store %p, %n } else { store %q, %n }",
        "%c: bool = slt %n, 5; if %c { store %p, %n } else { store %p, 1i8 }",
        "%c: bool = ne %n, 0; %r: i64 = if %c { %d: i64 = sdiv 9, %n; yield %d } else { yield 0 }; store %p, %r",
        "store %p, 1i8; %c: bool = slt %n, 5
         %r: i64 = if %c { %x: i64 = load %p; yield %x } else { yield 0 }; store %q, %r",
        "%m: ptr = call @malloc(8); store %m, %n; call @free(%m); %c: bool = slt 99, %n
         %r: i64 = if %c { %x: i64 = load %m; yield %x } else { yield 0 }; store %q, %r",
        "store %p, 3; %c: bool = slt %n, 5
         %r: i64 = if %c { store %p, %n; %x: i64 = load %p; yield %x } else { store %p, 0; yield 0 }; store %q, %r",
    ]);
}

#[test]
fn a_small_nest_becomes_straight_code() {
    assert_snapshot!(check(unroll_fully, "
        %r: i64 = for 0, 2, %n (%i: i64, %s: i64) {
          %t: i64 = for[step 2] 1, 4, %s (%j: i64, %s: i64) {
            %row: ptr = index[64] %p, %i; %at: ptr = index[8] %row, %j; %x: i64 = load %at
            %c: bool = eq %s, 3; if %c { return %j }
            %s: i64 = add %s, %x; yield %s
          }
          yield %t
        }
        return %r"), @r"
    function @f (%0: ptr, %1: ptr, %2: i64) -> i64 {
      %3: ptr = offset[8] %0
      %4: i64 = load %3
      %5: bool = eq %2, 3
      if %5 { return 1 }
      %6: i64 = add %2, %4
      %7: ptr = offset[24] %0
      %8: i64 = load %7
      %9: bool = eq %6, 3
      if %9 { return 3 }
      %10: i64 = add %6, %8
      %11: ptr = offset[72] %0
      %12: i64 = load %11
      %13: bool = eq %10, 3
      if %13 { return 1 }
      %14: i64 = add %10, %12
      %15: ptr = offset[88] %0
      %16: i64 = load %15
      %17: bool = eq %14, 3
      if %17 { return 3 }
      %18: i64 = add %14, %16
      return %18
    }
    ");
}

#[test]
fn long_unknown_and_heavy_loops_stay_loops() {
    check_unchanged(
        unroll_fully,
        &[
            "for 0, 100 (%i: i64) { store %p, %i }",
            "for 0, %n (%i: i64) { store %p, %i }",
            "for 0, 3 (%i: i64) { call @putchar(65i32) }",
            "for 0, 3 (%i: i64) { for 0, %n (%j: i64) { store %p, %i } }",
        ],
    );
}

#[test]
fn partial_unrolling_leaves_a_remainder() {
    assert_snapshot!(check(unroll, "
        %r: i64 = for[step 2] 0, %n, 1 (%i: i64, %s: i64) {
          %at: ptr = index[8] %p, %i; %x: i64x2 = load %at; store %q, %x; %s: i64 = xor %s, %i; yield %s
        }
        return %r"), @r"
    function @f (%0: ptr, %1: ptr, %2: i64) -> i64 {
      %3: i64 = smax %2, 0
      %4: i64 = add %3, 1
      %5: i64 = ushr %4, 3
      %6: i64 = mul %5, 8
      %7: i64 = for[step 8] 0, %6, 1 (%8: i64, %9: i64) {
        %10: ptr = index[8] %0, %8
        %11: i64x2 = load %10
        store %1, %11
        %12: i64 = xor %9, %8
        %13: i64 = add.nsw %8, 2
        %14: ptr = offset[16] %10
        %15: i64x2 = load %14
        store %1, %15
        %16: i64 = xor %12, %13
        %17: i64 = add.nsw %8, 4
        %18: ptr = offset[32] %10
        %19: i64x2 = load %18
        store %1, %19
        %20: i64 = xor %16, %17
        %21: i64 = add.nsw %8, 6
        %22: ptr = offset[48] %10
        %23: i64x2 = load %22
        store %1, %23
        %24: i64 = xor %20, %21
        yield %24
      }
      %25: i64 = for[step 2] %6, %2, %7 (%26: i64, %27: i64) {
        %28: ptr = index[8] %0, %26
        %29: i64x2 = load %28
        store %1, %29
        %30: i64 = xor %27, %26
        yield %30
      }
      return %25
    }
    ");
    check_unchanged(
        unroll,
        &["for 0, 12 (%i: i64) { store %p, %i }", "for 0, 99 (%i: i64) { call @putchar(65i32) }"],
    );
}

#[test]
fn rows_use_the_index_and_columns_a_running_pointer() {
    assert_snapshot!(check(reduce_strength, "
        %w: i32 = narrow %n
        for 0, %n (%i: i64) { for 1, %n (%k: i64) {
          %i: i32 = narrow %i; %k: i32 = narrow %k
          %a: i32 = mul.nsw %i, %w; %a: i32 = add.nsw %a, %k; %left: i32 = sub.nsw %a, 1i32
          %b: i32 = mul.nsw %k, %w; %b: i32 = add.nsw %b, %i
          %a: i64 = sext %a; %left: i64 = sext %left; %b: i64 = sext %b
          %a: ptr = index[8] %p, %a; %left: ptr = index[8] %p, %left; %b: ptr = index[8] %q, %b
          %x: i64 = load %left; %y: i64 = load %b; %x: i64 = add %x, %y; store %a, %x
        } }
        return 0"), @r"
    function @f (%0: ptr, %1: ptr, %2: i64) -> i64 {
      for 0, %2 (%3: i64) {
        %4: i64 = mul %2, %3
        %5: ptr = index[8] %0, %4
        %6: ptr = index[8] %1, %3
        %7: i64 = mul %2, 8
        %8: ptr = index[1] %6, %7
        %9: ptr = for 1, %2, %8 (%10: i64, %11: ptr) {
          %12: ptr = index[8] %5, %10
          %13: ptr = offset[-8] %12
          %14: i64 = load %13
          %15: i64 = load %11
          %16: i64 = add %14, %15
          store %12, %16
          %17: ptr = index[1] %11, %7
          yield %17
        }
      }
      return 0
    }
    ");
}

#[test]
fn an_address_keeps_its_own_base() {
    assert_snapshot!(check(reduce_strength, "
        %a: i64 = bits %p; %b: i64 = bits %q; %gap: i64 = sub %a, %b
        for 0, %n (%k: i64) { %j: i64 = add %gap, %k; %at: ptr = index[1] %q, %j; store %at, 1i8 }
        return 0"), @r"
    function @f (%0: ptr, %1: ptr, %2: i64) -> i64 {
      %3: i64 = bits %0
      %4: i64 = bits %1
      %5: ptr = index[1] %1, %3
      %6: ptr = index[-1] %5, %4
      for 0, %2 (%7: i64) {
        %8: ptr = index[1] %6, %7
        store %8, 1i8
      }
      return 0
    }
    ");
}

#[test]
fn products_and_counters_are_carried() {
    assert_snapshot!(check(reduce_strength, "
        %w: i32 = trunc %n
        for[step 3] 2, %n (%k: i64) { %k: i32 = narrow %k; %x: i32 = mul %k, %w; store.volatile %q, %x }
        %r: i32 = loop ^search %w (%j: i32) {
          %wide: i64 = sext %j; %at: ptr = index[8] %q, %wide; %x: i8 = load %at
          %c: bool = slt %x, -90i8; if %c { break ^search %j }
          %j: i32 = sub.nsw %j, 1i32; yield %j
        }
        %r: i64 = sext %r; return %r"), @r"
    function @f (%0: ptr, %1: ptr, %2: i64) -> i64 {
      %3: i32 = trunc %2
      %4: i64 = mul %2, 2
      %5: i32 = trunc %4
      %6: i64 = mul %2, 3
      %7: i32 = trunc %6
      %8: i32 = for[step 3] 2, %2, %5 (%9: i64, %10: i32) {
        store.volatile %1, %10
        %11: i32 = add %10, %7
        yield %11
      }
      %12: i64 = sext %3
      %13: i32 = loop ^0 %12 (%14: i64) {
        %15: i32 = narrow %14
        %16: ptr = index[8] %1, %14
        %17: i8 = load %16
        %18: bool = sle -90i8, %17
        if %18 {} else { break ^0 %15 }
        %19: i64 = add.nsw %14, -1
        yield %19
      }
      %20: i64 = sext %13
      return %20
    }
    ");
}

#[test]
fn subscripts_that_may_wrap_are_left_alone() {
    check_unchanged(
        reduce_strength,
        &[
            "for 0, %n (%k: i64) { %k: i8 = trunc %k; %k: i8 = add %k, 120i8; %k: i64 = sext %k
           %at: ptr = index[1] %q, %k; store %at, 1i8 }",
            "loop ^l 2147483646i32 (%j: i32) { %w: i64 = sext %j; store %p, %w
           %c: bool = slt %j, 0i32; if %c { break ^l }; %j: i32 = add %j, 1i32; yield %j }",
        ],
    );
}

/// A loop to `20 * %n` that hashes the indices at which `%c` holds.
fn over_bits(mask: &str, test: &str, idle: &str) -> String {
    format!(
        "%m: {mask} = load %q; %end: i64 = mul %n, 20
        %r: i64 = for 0, %end, 0 (%i: i64, %h: i64) {{
          {test}
          %g: i64 = if %c {{ %x: i64 = mul %h, 31; %x: i64 = add %x, %i; yield %x }} else {{ {idle} }}
          yield %g
        }}
        store %q, %r"
    )
}

#[test]
fn a_loop_over_bits_skips_the_idle_ones() {
    let set = "%s: i64 = ushr %m, %i; %b: i64 = and %s, 1; %c: bool = ne %b, 0";
    let clear = "%k: i32 = narrow %i; %s: i32 = shl 1i32, %k; %b: i32 = and %m, %s; %c: bool = eq %b, 0i32";
    check(skip_idle_bits, &(over_bits("i64", set, "yield %h") + "; return %r"));
    assert_snapshot!(check(skip_idle_bits, &(over_bits("i32", clear, "yield %h") + "; return %r")));
    check_unchanged(
        skip_idle_bits,
        &[
            &over_bits("i64", set, "yield %i"),
            &over_bits("i64", set, "store %p, %i; yield %h"),
            &over_bits("i64", &set.replace("%m", "%h"), "yield %h"),
            &over_bits("i64", &set.replace("%s, 1", "%s, 3"), "yield %h"),
        ],
    );
}

#[test]
fn a_loop_with_a_small_bound_gets_a_test_for_each_iteration() {
    let body = |most: u32| {
        format!(
            "%end: i64 = and %n, {most}
            %r: i64 = for 1, %end, 5 (%i: i64, %h: i64) {{ %at: ptr = index[8] %p, %i; store %at, %h; %x: i64 = mul %h, 3; yield %x }}"
        )
    };
    assert_snapshot!(check(unroll_bounded, &(body(3) + "; return %r")));
    check_unchanged(unroll_bounded, &[&body(15)]);
}
