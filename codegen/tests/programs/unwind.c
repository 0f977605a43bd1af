/* The host compiler's half unwinds through ours, and must get its own registers back. */
struct wide { _Alignas(64) long number; };
long descend(long depth, void (*bottom)(void));

#ifdef OURS
static long by_value(struct wide wide, void (*bottom)(void)) { return descend(wide.number, bottom) + 1; }
static long (*volatile pass)(struct wide, void (*)(void)) = by_value;

long descend(long depth, void (*bottom)(void)) {
    if (depth == 0) {
        bottom();
        return 0;
    }
    volatile long values[depth];
    values[0] = depth;
    long a = values[0] * 3, b = values[0] * 5, c = values[0] * 7, d = values[0] * 11, e = values[0] * 13;
    long below = pass((struct wide){depth - 1}, bottom);
    return ((((below ^ a) + b) ^ c) + d) ^ e;
}
#else
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <unwind.h>

static void *outermost;

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *unused) {
    if ((void *)_Unwind_GetIP(frame) != outermost) return _URC_NO_REASON;
    static const int saved[] = {3, 12, 13, 14, 15};
    for (int i = 0; i < 5; i++) printf("%ld ", (long)_Unwind_GetGR(frame, saved[i]));
    return _URC_END_OF_STACK;
}

static void trace(void) {
    void *frames[64];
    int count = backtrace(frames, 64), found = 0;
    for (int i = 0; i < count; i++) found += frames[i] == outermost;
    printf("found %d\n", found);
    _Unwind_Backtrace(visit, 0);
}

static void start(void) {
    outermost = __builtin_return_address(0);
    printf("%ld\n", descend(3, trace));
}

static void with_known_registers(void) {
    register long b asm("rbx") = 1, c asm("r12") = 2, d asm("r13") = 3, e asm("r14") = 4, f asm("r15") = 5;
    asm volatile("" : "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
    start();
    asm volatile("" : "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
}

static void leave(void) { pthread_exit("exited"); }
static void wait_forever(void) { for (;;) pause(); }
static void say(void *text) { puts(text); }

static void *thread(void *bottom) {
    pthread_cleanup_push(say, "cleaned up");
    descend(3, bottom);
    pthread_cleanup_pop(0);
    return "returned";
}

int main(void) {
    with_known_registers();
    pthread_t id;
    void *result;
    pthread_create(&id, 0, thread, leave);
    pthread_join(id, &result);
    puts(result);
    pthread_create(&id, 0, thread, wait_forever);
    pthread_cancel(id);
    pthread_join(id, &result);
    printf("cancelled %d\n", result == PTHREAD_CANCELED);
}
#endif
