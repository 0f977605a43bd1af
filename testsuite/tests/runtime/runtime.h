/* The runtime's interface, as compiled code uses it. */
#include <stdint.h>

typedef struct { int64_t words[8]; } Site;
typedef void Piece(void *context, int64_t index);

int64_t __asterix_pieces(Site *site, int64_t work, int64_t max_pieces);
void __asterix_run(Site *site, Piece *piece, void *context, int64_t pieces);

typedef void Task(void *context, int64_t index, uintptr_t handle);

void __asterix_fork(uintptr_t parent, Task *task, void *context, int64_t count);
