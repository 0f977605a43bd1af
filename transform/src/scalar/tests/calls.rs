super::cases! {
    early_returns_become_branches:
        "static int clamp(int x, int top) { if (x < 0) return 0; if (x > top) return top; return x; }
         int f(int x) { return clamp(x, 255); }",
    records_are_copied_for_the_callee:
        "typedef struct { int a, b; } pair;
         static pair bump(pair p) { p.a++; return p; }
         int f(int x) { pair p = {x, 2}, q = bump(p); return p.a * q.a + q.b; }",
    tables_of_functions_are_seen_through:
        "static int twice(int x) { return 2 * x; }
         static struct ops { int (*run)(int); } table = {twice};
         struct context { const struct ops *ops; };
         static int apply(struct context *c, int x) { return c->ops->run(x); }
         int f(int x) { struct context c = {&table}; return apply(&c, x); }",
    written_and_exported_data_is_loaded:
        "static int written = 1, fixed = 2; int exported = 3;
         void set(int *p) { written = *p; }
         int f(void) { return written + fixed + exported; }",
    recursion_gets_scalars_and_constants:
        "typedef struct { long a, b; } pair;
         static pair walk(pair p, int n, int step) {
             if (n == 0) return p;
             pair q = walk(p, n - step, step);
             q.a += q.b;
             return q;
         }
         long f(int n) { return walk((pair){1, 2}, n, 1).a; }",
    tail_calls_become_loops:
        "unsigned gcd(unsigned a, unsigned b) { return b ? gcd(b, a % b) : a; }
         int keeps_frames(int *p, int n) { int mine = *p + 1; return n ? keeps_frames(&mine, n - 1) : *p; }",
    some_callees_stay_calls:
        "__attribute__((weak)) int replaceable(void) { return 1; }
         __attribute__((noinline)) static int refused(int x) { return x; }
         void g(void *);
         static void grows(int n) { g(__builtin_alloca(n)); }
         int f(int x) { grows(x); return replaceable() + refused(x); }",
    library_calls_become_instructions:
        "double sqrt(double); void exit(int); int abs(int);
         double any(double x) { return sqrt(x); }
         double norm(double x, double y) { return sqrt(x * x + y * y); }
         int checked(int x) { if (abs(x) > 9) { exit(1); x = 0; } return x; }",
    own_definitions_are_not_the_library:
        "static double fabs(double x) { return x + 1; } double f(double x) { return fabs(x); }",
}
