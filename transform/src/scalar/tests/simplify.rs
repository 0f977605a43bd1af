super::cases! {
    constants_gather_and_keep_their_promise:
        "int f(int x) { return 3 + (x - 5) + 0 * x; }
         int too_large(int x) { return x + 2000000000 + 2000000000; }",
    neighbours_share_an_address:
        "double f(double *a, int i) { return a[i - 1] + a[i + 1]; }
         double may_wrap(double *a, unsigned i) { return a[i + 1]; }",
    rotations_and_unsigned_division:
        "unsigned fixed(unsigned x) { return x << 5 | x >> 27; }
         unsigned long variable(unsigned long x, int n) { return x << n | x >> (64 - n); }
         unsigned not_a_rotation(unsigned x) { return x << 5 | x >> 26; }
         int divide(unsigned u, int s) { return u / 8 + u % 8 + s / 8; }",
    arithmetic_is_narrowed:
        "void f(unsigned char *p) { p[0] = p[1] * 3 + p[2]; p[3] = (p[1] + p[2]) >> 1; }",
    passed_tests_are_remembered:
        "void g(int); void f(int a, int b) { if (a >= b) return; g(a < b); g(a == b); g(a < 7); }",
    floats_stay_exact:
        "double halve(double x) { return x / 4; }
         double stays(double x) { return (x / 3 + 0.0) * 0.0 + 1 + 2; }
         float single(float x) { return x * 0.5; }
         float needs_double(float x) { return x * 0.1; }
         int unordered(double x) { return !(x < x); }",
    strict_floats_are_effects:
        "int fesetround(int); double f(double x) { double one = 1; x * 2; fesetround(0); return one / 3; }",
    dead_code_goes_but_loops_stay:
        "int square(int) __attribute__((const));
         void f(int *p, int n) { int t[9], dead = *p; for (int i = 0; i != n; i++) t[i] = dead++; square(n); }",
}
