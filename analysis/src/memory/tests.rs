//! C programs that state what the analysis must find, through calls of empty functions.

use asterix_ir::{Function, InstId, Module, Op};

use super::{BarrierKind, Effects, Memory, MemoryView};

/// `same` and `apart` say whether two addresses may overlap. `written` and `kept` say whether the call
/// before them may change the object.
const PRELUDE: &str = "#include <ctype.h>\n#include <errno.h>\n#include <math.h>\n#include <pthread.h>
    #include <stdarg.h>\n#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>
    static void same(const void *a, const void *b) {}
    static void apart(const void *a, const void *b) {}
    static void written(const void *a) {}
    static void kept(const void *a) {}
    void foreign(); void *fetch(void); static int x, y;\n";

fn analyse(declarations: &str, body: &str) -> (Module, Memory) {
    let source = format!("{PRELUDE}{declarations}\nint main(int argc, char **argv) {{ {body} }}");
    let module = asterix_frontend::compile_source(&source).unwrap_or_else(|error| panic!("{body}: {error}"));
    let memory = Memory::analyse(&module);
    (module, memory)
}

fn calls_of_main<'m>(module: &'m Module, memory: &'m Memory) -> (&'m Function, MemoryView<'m>, Vec<InstId>) {
    let main = module.find("main").unwrap();
    let func = &module.functions[&main];
    let calls = func.insts_in(func.body).into_iter().filter(|&inst| matches!(func[inst].op, Op::Call(_)));
    (func, memory.view(main), calls.collect())
}

fn check(cases: &[(&str, &str)]) {
    for (declarations, body) in cases {
        let (module, memory) = analyse(declarations, body);
        let (func, view, calls) = calls_of_main(&module, &memory);
        let (mut effects, mut claims) = (Effects::default(), 0);
        for call in calls {
            let args = &func[call].args;
            let holds = match func.callee(call).map_or("", |callee| module.symbols[callee].source_name()) {
                name @ ("same" | "apart") => {
                    view.may_overlap(func, (args[1], Some(4)), (args[2], Some(4))) == (name == "same")
                }
                name @ ("written" | "kept") => {
                    effects.may_write(&view.objects(func, args[1])) == (name == "written")
                }
                _ => {
                    effects = view.effects(func, call);
                    continue;
                }
            };
            claims += 1;
            assert!(holds, "claim {claims} fails in: {body}");
        }
        assert!(claims > 0, "no claim in: {body}");
    }
}

#[test]
fn pointers_survive_every_disguise() {
    let disguises = [
        "p = (int *)((((uintptr_t)q ^ 85) * 2 / 2) ^ 85);",
        "for (int i = 0; i < 8; i++) ((char *)&p)[i] = ((char *)&q)[i];",
        "double d; memcpy(&d, &q, 8); double e = d; memmove(&p, &e, 8);",
        "unsigned lo = (uintptr_t)q, hi = (uintptr_t)q >> 32; p = (int *)((uintptr_t)hi << 32 | lo);",
        "p = (int *)((char *)0 + (uintptr_t)q);",
        "p = last(1, q);",
        "int **a = malloc(8); *a = q; p = *(int **)realloc(a, 16);",
        "int *(*f)(int *) = identity; p = f(q);",
        "struct wide a = { .p = q }; p = pass(a).p;",
        "int *a[2] = { q, 0 }; qsort(a, 2, 8, compare); p = a[1];",
        "int *a[2] = { q, 0 }; qsort(a, 2, 8, compare); p = seen;",
        "char text[32]; sprintf(text, \"%p\", q); sscanf(text, \"%p\", &p);",
        "char text[32]; sprintf(text, argv[1], q); p = (int *)strtoul(strdup(text), 0, 16);",
        "FILE *f = tmpfile(); fwrite(&q, 8, 1, f); rewind(f); fread(&p, 8, 1, f);",
        "foreign(&q); p = fetch();",
        "pthread_t t; pthread_create(&t, 0, (void *(*)(void *))identity, q); pthread_join(t, (void **)&p);",
        "uintptr_t n = 0; for (int i = 0; i < 64; i++) if ((uintptr_t)q >> i & 1) n |= 1ul << i; p = (int *)n;",
    ];
    let declarations = "static int *seen; struct wide { long a, b; int *p; };
        static int *last(int n, ...) { va_list l; va_start(l, n); return va_arg(l, int *); }
        static int *identity(int *p) { return p; }
        static struct wide pass(struct wide w) { return w; }
        static int compare(const void *a, const void *b) { seen = *(int **)a; return 0; }";
    for disguise in disguises {
        check(&[(declarations, &format!("int *p, *q = &x; {disguise} same(p, &x); apart(p, &y);"))]);
    }
}

#[test]
fn separate_memory_stays_apart() {
    let pair = "struct pair { int n; float *a, *b; };";
    check(&[
        (
            pair,
            "struct pair *s = malloc(24); s->a = malloc(8); s->b = malloc(8); apart(s->a, s->b); apart(s, s->a);",
        ),
        (pair, "struct pair s = { 0, malloc(8), malloc(8) }, t = s; apart(t.a, t.b); same(t.a, s.a);"),
        (pair, "struct pair s = { 0, malloc(8), malloc(8) }; scanf(\"%d\", &s.n); apart(s.a, s.b);"),
        (pair, "struct pair *s = calloc(argc, 24); apart(&s[argc].a, &s[1].b); same(&s[argc].a, &s[1].a);"),
        (
            "",
            "int **a = malloc(64); for (int i = 0; i < 8; i++) a[i] = malloc(8); apart(a, a[argc]); same(a[0], a[1]);",
        ),
        (
            "",
            "long *a = malloc(8), *b = malloc(8); *a = atol(argv[1]); printf(\"%ld\", *a); apart(a, fetch()); apart(a, b);",
        ),
        ("static int *table[] = { &x, &y };", "apart(table[0], &y); same(table[argc], &y);"),
        ("int open_to_all;", "same(fetch(), &open_to_all); apart(fetch(), &x);"),
    ]);
}

#[test]
fn calls_write_what_they_reach() {
    check(&[
        (
            "static void f(int *p, int n) { if (n) f(p, n - 1); else *p = y; }",
            "f(&x, 3); written(&x); kept(&y);",
        ),
        ("static void f(void) { x++; }", "foreign(f); written(&x); kept(&y);"),
        (
            "static void *f(void *p) { return (void *)(long)x; }",
            "foreign(f); pthread_mutex_lock(0); written(&x); kept(&y);",
        ),
        ("", "printf(\"%s%n\", (char *)&y, &x); written(&x); kept(&y);"),
        ("", "printf(argv[1], &x); written(&x); kept(&y);"),
        ("", "int *e = &errno; log(argc); written(e); kept(&x);"),
        ("", "lgamma(argc); written(&signgam); kept(&x);"),
        ("", "strtok((char *)&x, \",\"); strtok(0, \",\"); written(&x); kept(&y);"),
        ("", "setvbuf(stdout, (char *)&x, _IOFBF, 4); puts(\"\"); written(&x); kept(&y);"),
    ]);
}

#[test]
fn barriers_name_their_cause() {
    use BarrierKind::*;
    let cases = [
        ("int a[4]; memset(a, 0, 16); sqrt(isalpha(a[x]));", None),
        ("puts(\"\"); free(0);", Some((InputOutput, Some("puts")))),
        ("rand();", Some((LibraryState, Some("rand")))),
        ("free(0);", Some((Allocates, Some("free")))),
        ("exit(1);", Some((Exits, Some("exit")))),
        ("foreign();", Some((Unknown, Some("foreign")))),
        ("*(volatile int *)&x = 1;", Some((Volatile, None))),
        ("__sync_fetch_and_add(&x, 1);", Some((Atomic, None))),
        ("own++;", Some((ThreadLocal, Some("own")))),
    ];
    for (body, expected) in cases {
        let (module, memory) =
            analyse(&format!("static _Thread_local int own; static void f(void) {{ {body} }}"), "f();");
        let (func, view, calls) = calls_of_main(&module, &memory);
        let effects = view.effects(func, calls[0]);
        let found = effects
            .barrier
            .map(|barrier| (barrier.kind, barrier.culprit.map(|id| module.symbols[id].source_name())));
        assert_eq!(found, expected, "{body}");
        assert!(expected.is_some() || effects.writes.is_empty(), "{body}");
    }
}

#[test]
fn a_pointer_with_too_many_targets_lets_them_escape() {
    let calls: String = (0..300).map(|n| format!("int v{n}; p = identity(&v{n});")).collect();
    let body = format!("int *p; {calls} same(p, &v0); same(p, &v299); apart(p, &x);");
    check(&[("static int *identity(int *p) { return p; }", &body)]);
}
