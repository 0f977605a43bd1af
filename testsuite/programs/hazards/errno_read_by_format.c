/* Only `%m` reads errno. The pure work is the last to set it, so it may not run ahead of the sum, which sets it too. */
#include <math.h>
#include <stdio.h>

int main(void) {
    volatile int size = 2000;
    double sum = 0;
    for (int i = 0, n = size; i < n; i++) {
        double x = i * 1e-5;
        for (int k = 0; k < 40; k++) x = x * x * 0.25 + 0.3 / (1 + x * x);
        sum += x + (sqrt(i == n - 1 ? -1 : 1) > 0);
        sum += exp(i == n - 2 ? 1e4 + sum : sum * 1e-9) > 1;
    }
    printf("%a %m\n", sum);
}
