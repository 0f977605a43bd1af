#include <stddef.h>

void touch(void *memory, size_t size, size_t align);

#ifdef OURS
#include <alloca.h>
#include <setjmp.h>
#include <stdio.h>

static jmp_buf back;

static int dynamic(int n, int way) {
    for (int round = 0; round < 3; round++) {
        char outer[n];
        touch(outer, n, 1);
        {
            _Alignas(64) char inner[n + round];
            touch(inner, n + round, 64);
            if (way == 0) continue;
            if (way == 1) break;
            if (way == 2) goto out;
            if (way == 3) return inner[0] + outer[n - 1];
        }
        touch(alloca(n), n, 16);
    }
out:
    return way;
}

static void scopes(int depth) {
    int kept[4] = {1, 2, 3, depth};
    if (depth != 7) { char first[1 << 20]; touch(first, sizeof first, 1); }
    if (depth != 8) { char second[1 << 20]; touch(second, sizeof second, 1); }
    if (depth != 9) { _Alignas(4096) char third[1 << 20]; touch(third, sizeof third, 4096); }
    /* The stack holds this recursion only if the three share their space. */
    if (depth < 4) scopes(depth + 1);
    printf("%d ", kept[depth % 4]);
}

static void jump(int value) { longjmp(back, value); }

static void jumps(int n) {
    volatile int count = 0;
    char text[n];
    double fixed = n * 1.5;
    text[0] = 'a';
    int value = setjmp(back);
    printf("%d/%d/%g/%c ", value, count, fixed, text[0]);
    if (++count < 4) jump(count * 10);
}

__attribute__((noinline)) static void abandon(int n) {
    char text[n];
    touch(text, n, 1);
    touch(alloca(n), n, 16);
    jump(1);
}

/* The stack overflows unless the end of a scope and a longjmp both give memory back. */
static void repeated(int n) {
    char *kept;
    {
        char before[n];
        touch(before, n, 1);
        *(kept = alloca(1)) = 'k';
    }
    for (volatile int round = 0; round < 40; round++) {
        if (!setjmp(back)) abandon(n);
        char text[n];
        touch(text, n, 1);
    }
    printf("%c\n", *kept);
}

/* Spills, fixed locals and arguments on the stack all lie around the arrays. */
static void crowded(int n, long a) {
    long b = a * a, c = b * a, d = c * a, e = d * a, f = e * a, g = f * a, h = g * a, fixed[3] = {a, b, c};
    double x = a * 0.5;
    for (int round = 1; round < 3; round++) {
        long values[n * round], *from_one = fixed - 1;
        for (int i = 0; i < n * round; i++) values[i] = i * h;
        printf("%ld %ld %ld %ld %ld %ld %ld %ld %g %Lg ", a, b, c, d, e, f, g, h, x, x * 3.0L);
        printf("%ld %ld %ld\n", values[0], values[n * round - 1], from_one[round]);
    }
}

int main(void) {
    printf("start\n");
    int sum = 0;
    for (int i = 0; i < 100; i++) sum += dynamic(i % 2 ? 10 : 5000, i % 5);
    printf("%d\n", sum);
    repeated(1 << 20);
    crowded(40, 3);
    scopes(sum < 0);
    jumps(3);
}
#else
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void touch(void *memory, size_t size, size_t align) {
    if ((uintptr_t)memory % align) abort();
    memset(memory, 7, size);
}
#endif
