/* These keep every result as the source has it, under any flags but -ffast-math. */
#ifdef __clang__
#pragma clang fp contract(off)
#else
/* Without rounding-math, gcc 12 turns 0.0 - fabs(x) into -fabs(x). */
#pragma GCC optimize("fp-contract=off", "rounding-math", "wrapv", "wrapv-pointer")
#pragma GCC optimize("no-aggressive-loop-optimizations", "no-delete-null-pointer-checks")
@FUSION@
#endif

/* Some guards always hold, and constants have reached code that never runs. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wincompatible-library-redeclaration"
#pragma clang diagnostic ignored "-Wnull-dereference"
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wsign-compare"
#pragma clang diagnostic ignored "-Wunused-function"
#else
#pragma GCC diagnostic ignored "-Warray-compare"
#pragma GCC diagnostic ignored "-Wbool-compare"
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#pragma GCC diagnostic ignored "-Waddress"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wbool-operation"
#pragma GCC diagnostic ignored "-Wdiv-by-zero"
#pragma GCC diagnostic ignored "-Wnonnull"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Wunknown-pragmas"

#define NULL ((void *)0)
#define UNUSED __attribute__((__unused__))
/* Memory has no type and no alignment here. */
#define ANYWHERE __attribute__((__may_alias__, __aligned__(1)))
