/* What written C may need. `support.rs` takes the parts by name; a heading lists all that its part depends on. */

//@ errno
extern int *ax_errno(void) __asm__("__errno_location") __attribute__((__const__));
#define errno (*ax_errno())

//@ SETS_ERRNO
#ifdef __NO_MATH_ERRNO__
#define SETS_ERRNO 0
#else
#define SETS_ERRNO 1
#endif

//@ IN_ORDER
/* The compiler neither folds nor moves an operation whose operands and result pass through this. */
#define IN_ORDER(x) ((volatile __typeof__(x)[]){x}[0])

//@ AS_WRITTEN
#ifdef __clang__
#define AS_WRITTEN __attribute__((__optnone__, __noinline__))
#else
#define AS_WRITTEN __attribute__((__optimize__("O0"), __noinline__))
#endif

//@ ax_opaque
/* Hides a function from the compiler, for a call with other types than it has. */
static inline void *ax_opaque(void *function) {
    __asm__("" : "+r"(function));
    return function;
}

//@ ax_threads
#ifdef _OPENMP
extern int ax_max_threads(void) __asm__("omp_get_max_threads");
extern int ax_in_parallel(void) __asm__("omp_in_parallel");
#endif
/* How many threads a loop that starts here would get. */
UNUSED static i64 ax_threads(void) {
#ifdef _OPENMP
    return ax_in_parallel() ? 1 : ax_max_threads();
#else
    return 1;
#endif
}

//@ ax_chunk ax_threads
/* Several chunks for each thread even out their loads. */
UNUSED static i64 ax_chunk(i64 start, i64 end) { return (end - start) / (16 * ax_threads()) + 1; }

//@ ax_tile_size ax_threads
/* The size of tiles along a dimension of this length. Any positive size gives the same results. */
static i64 ax_tile_size(UNUSED i64 tiling, UNUSED i64 dimension, i64 proposed, i64 flags, i64 length) {
    const i64 is_shared = 2, is_tuned = 4;
    i64 even = length / (3 * ax_threads()) + 4;
    return (flags & (is_shared | is_tuned)) == is_shared && even < proposed ? even : proposed;
}

//@ ax_copies ax_threads
/* Into how many pieces, each with its own copy of `bytes`, to cut a loop. One stands for the serial path. */
static i64 ax_copies(i64 work, i64 extra, i64 bytes, i64 trips) {
    i64 count = ax_threads() < trips ? ax_threads() : trips;
    if (count < 2 || (u64)bytes > 64 << 20 || work < 50000 || work / count < 2 * bytes)
        return 1;
    return work / count + extra / count < work - work / 5 ? count : 1;
}

//@ ax_borrow errno
/* Temporary memory, or null. */
static void *ax_borrow(i64 bytes) {
    int saved = errno;
    void *block = __builtin_malloc(bytes);
    errno = saved;
    return block;
}

//@ ax_return errno
static void ax_return(void *block) {
    int saved = errno;
    __builtin_free(block);
    errno = saved;
}

//@ ax_apart ax_borrow ax_return errno
/* The bytes from `start` up to `end`, counted from `base`, or else from each of the `rows` pointers there. */
struct ax_span { ptr base; i64 rows, start, end, is_written; } __attribute__((__may_alias__));
struct ax_range { u64 start, end, is_written; };
extern void ax_sort(void *, unsigned long, unsigned long, int (*)(const void *, const void *)) __asm__("qsort");

static int ax_by_start(const void *a, const void *b) {
    const struct ax_range *x = a, *y = b;
    return (x->start > y->start) - (x->start < y->start);
}

/* Whether no written span overlaps another, nor itself in another row. In doubt, zero. */
static i64 ax_apart(void *table, i64 count) {
    const struct ax_span *spans = table;
    i64 total = 0, filled = 0, is_apart = 1;
    for (i64 i = 0; i < count; i++) {
        if ((u64)spans[i].rows > 1 << 30)
            return 0;
        total += spans[i].rows ? spans[i].rows : 1;
    }
    struct ax_range *ranges = ax_borrow(total * sizeof *ranges);
    if (!ranges)
        return 0;
    for (const struct ax_span *span = spans; span < spans + count; span++) {
        for (i64 row = 0; row == 0 || row < span->rows; row++) {
            u64 base = span->rows ? ((u64 *)span->base)[row] : (u64)span->base, start, end;
            is_apart &= !__builtin_add_overflow(base, span->start, &start);
            is_apart &= !__builtin_add_overflow(base, span->end, &end) && start <= end;
            ranges[filled++] = (struct ax_range){start, end, span->is_written};
        }
    }
    int saved = errno;
    ax_sort(ranges, total, sizeof *ranges, ax_by_start);
    errno = saved;
    u64 touched = 0, written = 0;
    for (const struct ax_range *range = ranges; range < ranges + total && is_apart; range++) {
        if (range->start == range->end)
            continue;
        is_apart = range->start >= (range->is_written ? touched : written);
        touched = range->end > touched ? range->end : touched;
        written = range->is_written ? range->end : written;
    }
    ax_return(ranges);
    return is_apart;
}

//@ ax_task_budget ax_threads
/* Into about how many tasks a recursion is cut. */
static i64 ax_task_budget(void) { return ax_threads() > 1 ? 256 * ax_threads() : 0; }

//@ ax_clock
#ifdef _OPENMP
extern double ax_clock(void) __asm__("omp_get_wtime");
#else
static double ax_clock(void) { return 0; }
#endif

//@ ax_forked ax_clock
/* After a recursion that was too short for threads, the next ones do without. */
static void ax_forked(void *countdown, f64 began) { *(i64 *)countdown = ax_clock() - began < 1e-4 ? 1000 : 0; }
