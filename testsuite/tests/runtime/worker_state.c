/* Workers have the caller's floating-point modes and the main thread's stack size, pass their flags on, and
 * take no signals. */
#include "support.h"

#include <fenv.h>
#include <signal.h>
#include <sys/resource.h>

static volatile double one = 1, three = 3, quotient;
static volatile long double long_one = 1, long_zero = 0, long_quotient;
static pthread_t caller;

static void divide(void) { quotient = one / three, long_quotient = long_one / three; }
static void divide_by_zero(void) { long_quotient = long_one / long_zero; }
static void make_nan(void) { quotient = (one - one) / (one - one); }

static void use_stack(void) {
    volatile char block[40 << 20];
    for (long i = sizeof block - 1; i >= 0; i -= 4096) block[i] = 1;
}

static void check_blocked(void) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, 0, &mask);
    assert(sigismember(&mask, SIGINT) && sigismember(&mask, SIGALRM));
}

static void check_in_order(void *next, int64_t index) {
    assert(pthread_equal(pthread_self(), caller) && (*(int *)next)++ == index);
}

int main(int argc, char **argv) {
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = argc > 1 ? stack.rlim_max : 48 << 20;
    assert(setrlimit(RLIMIT_STACK, &stack) == 0);
    on_worker(use_stack);

    sigset_t mask;
    on_worker(check_blocked);
    pthread_sigmask(SIG_BLOCK, 0, &mask);
    assert(!sigismember(&mask, SIGALRM));

    int modes[] = { FE_UPWARD, FE_DOWNWARD, FE_TONEAREST };
    for (int i = 0; i < 3; i++) {
        fesetround(modes[i]);
        on_worker(divide);
        assert(quotient == one / three && long_quotient == long_one / three);
    }

    struct { void (*action)(void); int flags; } cases[] = {
        { divide_by_zero, FE_DIVBYZERO }, { make_nan, FE_INVALID }, { divide, FE_INEXACT }, { 0, 0 },
    };
    for (int i = 0; i < 4; i++) {
        feclearexcept(FE_ALL_EXCEPT);
        on_worker(cases[i].action);
        assert(fetestexcept(FE_ALL_EXCEPT) == cases[i].flags);
    }

    caller = pthread_self();
    feenableexcept(FE_DIVBYZERO);
    run(check_in_order, &(int){ 0 }, 1024);
}
