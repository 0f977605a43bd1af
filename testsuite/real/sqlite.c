// Runs an SQL script on a database in memory, and prints every row and error: sqlite SCRIPT SCALE.
// The script's parameter :scale is bound.
#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

static char script[1 << 16];

static void print_rows(sqlite3 *database, sqlite3_stmt *statement) {
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            const unsigned char *text = sqlite3_column_text(statement, i);
            printf("%s|", text ? (const char *)text : "NULL");
        }
        putchar('\n');
    }
    if (status != SQLITE_DONE) printf("error: %s\n", sqlite3_errmsg(database));
}

int main(int argc, char **argv) {
    FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(script, 1, sizeof script - 1, file)) return 2;
    sqlite3 *database;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK) return 1;
    for (const char *rest = script; *rest;) {
        sqlite3_stmt *statement;
        if (sqlite3_prepare_v2(database, rest, -1, &statement, &rest) != SQLITE_OK) {
            fprintf(stderr, "%s\n", sqlite3_errmsg(database));
            return 1;
        }
        if (!statement) continue;
        sqlite3_bind_int(statement, sqlite3_bind_parameter_index(statement, ":scale"), atoi(argv[2]));
        print_rows(database, statement);
        sqlite3_finalize(statement);
    }
    return sqlite3_close(database);
}
