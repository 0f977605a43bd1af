super::cases! {
    variables_pass_through_branches_and_loops:
        "int f(int n) { int sum = 0; for (int i = 0; i < n; i++) if (i & 1) sum += i; return sum; }",
    structs_and_small_arrays_are_split:
        "struct p { double x; int k[2]; };
         double f(struct p *in) { struct p a = *in, b; b = a; b.k[1]++; return b.x + b.k[1]; }",
    pointers_to_locals_are_followed:
        "int f(int a) { int x = a, *p = &x, **q = &p; **q += 2; return x; }",
    punning_becomes_bit_casts:
        "void *memcpy(void *, const void *, unsigned long);
         long whole(double x) { long bits; memcpy(&bits, &x, sizeof bits); return bits; }
         unsigned half(double x) { union { double d; unsigned w[2]; } u; u.d = x; return u.w[1]; }",
    bit_fields_are_read_back:
        "unsigned f(unsigned a, unsigned b) { struct { unsigned x : 3, y : 5; } s = {a, b}; return s.y; }",
    escaping_volatile_and_indexed_locals_stay:
        "void g(int *);
         int f(int i) { int a = 1, t[2] = {3, 4}; volatile int v = 2; g(&a); return a + v + t[i]; }",
    functions_that_return_twice_stay:
        "int _setjmp(void *); int f(void *env) { int x = 1; _setjmp(env); return x; }",
}
