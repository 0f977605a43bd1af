/* Atomic objects and thread-locals, under real threads. */
#include <pthread.h>
#include <stdatomic.h>
#include "check.h"

static atomic_int counter;
static _Atomic double total;
static long legacy;
static __thread int own = 5;

static void *work(void *unused) {
    for (int i = 0; i < 1000; i++) {
        counter++;
        atomic_fetch_add(&counter, 2);
        total += 0.5;
        __sync_fetch_and_sub(&legacy, 1);
        own++;
    }
    return unused;
}

int main(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, 0);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    CHECK(counter == 9000 && atomic_load(&total) == 1500 && legacy == -3000 && own == 5);

    int expected = 1;
    CHECK(!atomic_compare_exchange_strong(&counter, &expected, 2) && expected == 9000);
    CHECK(atomic_compare_exchange_strong(&counter, &expected, 2) && atomic_exchange(&counter, 3) == 2);
    CHECK(__sync_val_compare_and_swap(&legacy, -3000, 6) == -3000 && !__sync_bool_compare_and_swap(&legacy, 0, 1));
    CHECK(__atomic_nand_fetch(&legacy, 3, __ATOMIC_RELAXED) == ~2);
    atomic_flag flag = ATOMIC_FLAG_INIT;
    CHECK(!atomic_flag_test_and_set(&flag) && atomic_flag_test_and_set(&flag));
    atomic_flag_clear(&flag);
    CHECK(!atomic_flag_test_and_set(&flag));
    return finish();
}
