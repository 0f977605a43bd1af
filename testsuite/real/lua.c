// Runs a Lua script: lua SCRIPT SCALE. The script sees the global `scale`.
#include <stdio.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    lua_pushinteger(lua, atoi(argv[2]));
    lua_setglobal(lua, "scale");
    int failed = luaL_dofile(lua, argv[1]);
    if (failed) fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    lua_close(lua);
    return failed;
}
