// Scores each Connect Four opening move by full-width negamax search.
// Usage: connect_four [size]   (search depth in plies)
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define COLS 7
#define ROWS 6

typedef struct {
  signed char cell[COLS][ROWS];
  signed char height[COLS];
} Board;

typedef struct {
  int score;
  long nodes;
} Result;

static int runLength(const Board *b, int c, int r, int dc, int dr) {
  int who = b->cell[c][r], len = 0;
  for (c += dc, r += dr; c >= 0 && c < COLS && r >= 0 && r < ROWS; c += dc, r += dr) {
    if (b->cell[c][r] != who) break;
    len++;
  }
  return len;
}

static bool wins(const Board *b, int c, int r, int *links) {
  static const int dir[4][2] = {{1, 0}, {0, 1}, {1, 1}, {1, -1}};
  for (int d = 0; d < 4; d++) {
    int len = runLength(b, c, r, dir[d][0], dir[d][1]) +
              runLength(b, c, r, -dir[d][0], -dir[d][1]);
    if (len >= 3) return true;
    *links += len * len;
  }
  return false;
}

// Value, for the player making it, of dropping a disc into col.
static Result play(Board b, int col, int player, int depth) {
  int row = b.height[col]++, gain = 3 - abs(col - 3);
  b.cell[col][row] = (signed char)player;
  if (wins(&b, col, row, &gain)) return (Result){1000 + depth, 1};
  if (depth == 1) return (Result){gain, 1};

  int best = -100000;
  long nodes = 1;
  for (int c = 0; c < COLS; c++) {
    if (b.height[c] == ROWS) continue;
    Result reply = play(b, c, -player, depth - 1);
    nodes += reply.nodes;
    if (reply.score > best) best = reply.score;
  }
  return (Result){nodes == 1 ? 0 : gain - best, nodes};
}

int main(int argc, char **argv) {
  int depth = argc > 1 ? atoi(argv[1]) : 8;
  if (depth < 1) return 1;
  Board board = {0};
  Result results[3][COLS];
  for (int c = 0; c < COLS; c++) results[0][c] = play(board, c, 1, depth);
  board.cell[3][board.height[3]++] = 1;
  for (int c = 0; c < COLS; c++) results[1][c] = play(board, c, -1, depth);
  board.cell[3][board.height[3]++] = -1;
  for (int c = 0; c < COLS; c++) results[2][c] = play(board, c, 1, depth);

  const char *labels[] = {"first moves", "replies to centre", "third moves"};
  long checksum = 0;
  for (int p = 0; p < 3; p++) {
    printf("%s:", labels[p]);
    for (int c = 0; c < COLS; c++) {
      printf(" %d", results[p][c].score);
      checksum += results[p][c].nodes + (c + 1) * results[p][c].score;
    }
    putchar('\n');
  }
  printf("checksum %ld\n", checksum);
  return 0;
}
