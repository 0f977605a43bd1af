use crate::{Fault, Outcome, PieceOrder, RunOptions, interpret, parse, verify};

/// Runs the items with a `main` of this body.
fn run(items: &str, body: &str, pieces: PieceOrder) -> Result<Outcome, Fault> {
    let module = parse(&format!("{items}\nfunction @main() -> i32 {{ {body} }}")).unwrap();
    verify(&module).unwrap();
    interpret(&module, &RunOptions { pieces, max_steps: 100_000, ..RunOptions::default() })
}

fn status(items: &str, body: &str) -> Result<u8, Fault> {
    run(items, body, PieceOrder::Forward).map(|outcome| outcome.status)
}

#[test]
fn printf_converts_as_c_does() {
    for (pattern, args, expected) in [
        ("%d|%5u|%-4hhd|%+.3ld|%%", "-1i32, 7i32, 255i32, 5", "-1|    7|-1  |+005|%"),
        ("%#x|%08lX|%#o|%.0d|%*d", "255i32, 48879, 8i32, 0i32, -3i32, 1i32", "0xff|0000BEEF|010||1  "),
        ("%c%.2s", "65i32, @pattern", "A%c"),
        (
            "%.1f|%07.2f|%e|%5F",
            "0.25, -1.5, 12345.678, 0x7ff0000000000000_f64",
            "0.2|-001.50|1.234568e+04|  INF",
        ),
        ("%g|%g|%g|%.17g|%g", "100000.0, 1e6, 0.00001, 0.1, 0.0", "100000|1e+06|1e-05|0.10000000000000001|0"),
        ("%a|%a|%a", "1.0, -0.75, 0.0", "0x1p+0|-0x1.8p-1|0x0p+0"),
    ] {
        let body = format!("call @printf(@pattern, ..., {args}); return 0i32");
        let outcome = run(&format!("data @pattern [99] \"{pattern}\""), &body, PieceOrder::Whole);
        assert_eq!(outcome.unwrap().output, expected);
    }
}

#[test]
fn misbehaviour_is_caught() {
    let items = "data @fixed [4] read_only; function @again() { call @again() }";
    for (body, fault) in [
        ("%p: ptr = local[4]; store %p, 0", Fault::BadAccess),
        ("%p: ptr = block { %q: ptr = local[8]; yield %q }; store %p, 0", Fault::BadAccess),
        ("%p: ptr = call @malloc(8); call @free(%p); call @free(%p)", Fault::BadFree),
        ("%p: ptr = local[8]; %q: ptr = offset[1] %p; copy %p, %q, 2", Fault::Overlap),
        ("store @fixed, 1i8", Fault::ReadOnly),
        ("%q: i64 = sdiv 1, 0", Fault::Trap),
        ("call null()", Fault::BadCall),
        ("call @fork()", Fault::Unsupported("fork".into())),
        ("loop {}", Fault::StepLimit),
        ("call @again()", Fault::StackLimit),
        ("%p: ptr = alloca -1", Fault::MemoryLimit),
    ] {
        assert_eq!(status(items, &format!("{body}; return 0i32")), Err(fault), "{body}");
    }
}

#[test]
fn pieces_run_in_the_chosen_order_and_combine_in_their_own() {
    let body = "%r: i64 = prune[granule 2] 1, 6, 0, 0 (%low: i64, %high: i64) {
          for %low, %high (%i: i64) { %digit: i64 = add %i, 48; call @putchar(%digit) }
          yield %low
        } (%all: i64, %part: i64) { %a: i64 = mul %all, 10; %b: i64 = add %a, %part; yield %b }
        %s: i32 = trunc %r; return %s";
    for (order, output, status) in [
        (PieceOrder::Whole, "12345", 1),
        (PieceOrder::Forward, "12345", 135),
        (PieceOrder::Backward, "53412", 135),
    ] {
        assert_eq!(run("", body, order), Ok(Outcome { output: output.to_owned(), status }));
    }
}

#[test]
fn vectors_work_lane_by_lane() {
    let body = "%a: i8x4 = pack 1i8, 9i8, 3i8, 7i8; %five: i8x4 = splat 5i8; %less: i8x4 = slt %a, %five
        %b: i8x4 = select %less, %a, %five; %c: i8x4 = shuffle[2, 4, 0, 0] %b, %less; %bits: i32 = bits %c
        %ok: bool = eq %bits, 0x0101ff03_i32; %s: i32 = zext %ok; return %s";
    assert_eq!(status("", body), Ok(1));
}

#[test]
fn gotos_variadics_records_and_exit() {
    let items = "function @sum(record<4, 4> %r: ptr, ...) {
          %list: ptr = local[24]; va_start %list
          graph { goto ^next } ^next {
            %n: i32 = va_arg %list; %old: i32 = atomic.add %r, %n
            switch[0: 1] %n { goto ^next } { %now: i32 = load @total; %all: i32 = add %now, %old; call @exit(%all) }
          }
        }
        data @total [4] \"\\x64\"";
    assert_eq!(status(items, "call @sum(record<4, 4> @total, ..., 3i32, 4i32, 0i32); unreachable"), Ok(207));
}
