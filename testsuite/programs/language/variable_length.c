/* Arrays of variable length, pointers to them, and alloca. */
#include <alloca.h>
#include "check.h"

static long corner(int rows, int columns, long cube[rows][columns][2]) {
    return cube[rows - 1][columns - 1][1] + sizeof *cube;
}

int main(void) {
    int n = 3;
    typedef long row[n++][2];
    row cube[n];
    CHECK(n == 4 && sizeof(row) == 48 && sizeof cube == 192 && sizeof(char[n][n]) == 16);
    cube[3][2][1] = 1000;
    row *last = cube + 3;
    CHECK(corner(4, 3, cube) == 1048 && last - cube == 3 && (char *)--last - (char *)cube == 96);
    CHECK(((long (*)[n + 2])cube)[3][5] == 1000);
    CHECK(sizeof *(int (*)[n]){0} == 16);

    /* Each round frees its array, or the stack would overflow. */
    int rounds = 0;
repeat: {
        char big[n << 14];
        big[rounds] = 1;
        rounds += big[rounds];
        if (rounds < 1000) goto repeat;
    }
    char *kept[2];
    for (int i = 0; i < 2; i++) *(kept[i] = alloca(n)) = i;
    CHECK(rounds == 1000 && *kept[0] == 0 && *kept[1] == 1);
    return finish();
}
