/* These keep every result as the source has it, under any flags but -ffast-math. */
#ifdef __clang__
#pragma clang fp contract(off)
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wincompatible-library-redeclaration"
/* Its own expansion of a task loop has such a comparison. */
#pragma clang diagnostic ignored "-Wsign-compare"
#else
#pragma GCC optimize("fp-contract=off", "wrapv", "wrapv-pointer", "no-aggressive-loop-optimizations")
#pragma GCC optimize("no-delete-null-pointer-checks")
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
/* Guards are written for any operands, and some always hold. */
#pragma GCC diagnostic ignored "-Wtype-limits"
#pragma GCC diagnostic ignored "-Waddress"
@FUSION@
#endif

#define NULL ((void *)0)
#define UNUSED __attribute__((__unused__))
/* Memory has no type and no alignment here. */
#define ANYWHERE __attribute__((__may_alias__, __aligned__(1)))
