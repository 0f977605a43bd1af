/* Designators, elided braces, strings, compound literals and address constants. */
#include <string.h>
#include "check.h"

struct point { int x, y; };
struct shape { char name[4]; struct point corners[2]; union { int id; float weight; }; };
struct packet { int length; short data[]; };

#define SHAPES {"abcd", 1, 2, 3, 4, 5, [2].corners[1] = {.y = 7}, 8, [1] = {.weight = 1, .name = {"x"}}}
static struct shape shapes[] = SHAPES;
static int ranges[] = {[1 ... 3] = 9, 4, [2] = 0};
static struct packet packet = {2, {10, 20}};
static int *inside = &ranges[4] - 1, *literal = (int[]){5, 6} + 1;
static const int answer = 42;
static long derived = answer + (long)&((struct point *)0)->y;
static struct point copied = (struct point){.y = 3};
static const char *words[] = {"one", "two" + 1};
int tentative[];

int main(void) {
    struct shape local[] = SHAPES;
    CHECK(sizeof shapes == 3 * sizeof *shapes && memcmp(shapes, local, sizeof local) == 0);
    CHECK(shapes[0].name[3] == 'd' && shapes[0].id == 5 && shapes[1].weight == 1 && shapes[2].id == 8);
    CHECK(sizeof ranges == 20 && ranges[1] == 9 && ranges[2] == 0 && *inside == 9 && *literal == 6);
    CHECK(packet.data[1] == 20 && derived == 46 && copied.y == 3 && *words[1] == 'w' && tentative[0] == 0);

    struct point origin = {1, 2};
    struct shape partial = {.corners = {origin, origin}, .corners[1] = {9}};
    CHECK(partial.corners[0].y == 2 && partial.corners[1].x == 9 && partial.corners[1].y == 0);
    origin = (struct point){origin.y, origin.x};
    CHECK(origin.x == 2 && origin.y == 1 && (struct point){}.y == 0 && sizeof (int[]){1, 2, 3} == 12);

    for (int round = 0; round < 2; round++) {
        char text[8] = "ab";
        int *fresh = round ? (int[2]){round} : (int[2]){7, 7};
        CHECK(text[7] == 0 && fresh[1] == (round ? 0 : 7));
        text[7] = 1;
    }

    union Halves { int all; struct { char low, high; }; };
    union Halves turned = {.all = -1, .low = 1}, kept = {.high = 2, .low = 1};
    static union Halves back[] = {[0].high = 2, [0].all = -1, [0].low = 1};
    CHECK(turned.high == 0 && kept.high == 2 && back[0].high == 0 && back[0].low == 1);
    return finish();
}
