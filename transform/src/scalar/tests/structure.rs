super::cases! {
    continue_becomes_an_else:
        "void f(int *a, int n) {
             for (int i = 0; i < n; i++) { if (a[i] < 0) continue; if (a[i] > 9) continue; a[i] = 0; }
         }",
    exit_tests_stay_flat:
        "int f(int *a, int n) { int i = 0; for (;;) { if (i >= n) break; else a[i++] = 1; } return i; }",
    returns_from_endless_loops_become_their_breaks:
        "static int length(char *s) { for (int i = 0;; i++) if (!s[i]) return i; }
         int f(char *s) { return length(s) + 1; }",
    conjunctions_are_threaded:
        "void g(void); void f(int *p, int n) { if (p && n > 0 && *p) g(); }",
    constant_branches_are_decided:
        "int f(int x) { int k = 2; switch (k) { case 1: return 7; case 2: x++; } do x *= 3; while (0); return x; }",
    gotos_become_blocks_and_loops:
        "void g(int);
         int f(int n) { int i = 0; top: if (i >= n) goto done; g(i++); goto top; done: return i; }",
    cycles_with_two_entries_stay_graphs:
        "void g(int);
         void f(int n) { if (n & 1) goto odd; even: g(n--); odd: g(-n); if (n > 0) goto even; }",
    variable_length_arrays_keep_their_scope:
        "void g(int *); void f(int n) { if (1) { int a[n]; g(a); } g(0); }",
}
