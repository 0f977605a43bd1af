/* A failed check prints its line, and makes the program fail. */
int printf(const char *, ...);

static int checks, failures;

static void check(int holds, int line) {
    checks++;
    if (!holds) {
        failures++;
        printf("line %d failed\n", line);
    }
}

static int finish(void) {
    printf("%d checks, %d failed\n", checks, failures);
    return failures != 0;
}

#define CHECK(...) check(!!(__VA_ARGS__), __LINE__)
#define HAS_TYPE(value, type) _Generic((value), type: 1, default: 0)
