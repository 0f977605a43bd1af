#include <stdio.h>
static int left[2000], right[2000];
static void fill(int *to, int step) { for (int i = 0; i < 2000; i++) to[i] = i * step; }
int main(void) {
    fill(left, 3);
    fill(right, 5);
    for (int i = 1; i < 2000; i++) left[i] = (left[i - 1] + right[i]) % 1009;
    printf("%d\n", left[1999]);
}
