#ifdef OURS
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

char beyond[1L << 28], huge[3L << 30], farthest[1L << 28];
static int after_huge;
static const char *const names[] = {"zero", "one" + 1};
static _Thread_local int own = 5, own_zero;
extern _Thread_local int theirs;
static _Atomic long shared;
static _Atomic char small;

extern int missing(void) __attribute__((weak));
__attribute__((weak)) int replaced(void) { return 1; }
__attribute__((weak)) int replaced_data = 1;
__attribute__((visibility("hidden"))) int hidden = 3;
int original(void) { return 4; }
int second_name(void) __attribute__((alias("original")));
inline int elsewhere(void) { return 6; }

__attribute__((section("entries"), used)) static const int first = 10, second = 20;
extern const int __start_entries[], __stop_entries[];

__attribute__((constructor)) static void late(void) { puts("late"); }
__attribute__((constructor(200))) static void early(void) { puts("early"); }
__attribute__((destructor(200))) static void last(void) { puts("last"); }
__attribute__((destructor)) static void sooner(void) { puts("sooner"); }

static void *work(void *unused) {
    own++, own_zero++, theirs++;
    for (int i = 0; i < 1000; i++) shared += own + own_zero + theirs, small ^= i;
    return unused;
}

int main(int argc, char **argv) {
    huge[sizeof huge - argc] = after_huge = 9;
    printf("%d\n", ++beyond[argc] + ++farthest[argc]);
    printf("%d %d %s\n", huge[sizeof huge - 1], after_huge, names[argc]);
    printf("%d %d %d %d\n", missing ? missing() : -1, replaced(), replaced_data, hidden);
    int (*volatile outside)(void) = elsewhere;
    printf("%d %d %d\n", second_name(), outside(), (int)(__stop_entries - __start_entries));
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    printf("%ld %d %d %d\n", shared, small, own, theirs);
}
#else
_Thread_local int theirs = 7;
int replaced_data = 2;
int replaced(void) { return 2; }
int elsewhere(void) { return 6; }
#endif
