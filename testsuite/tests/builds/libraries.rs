//! Shared libraries.

use crate::{CC, Project, assert_says, is_parallel};

const LIBRARY: &[u8] = b"\
int bias(void) { return 1; }
int biased(int x) { return x + bias(); }
void step(int *to, const int *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] + 1; }
";

/// The second call's arrays overlap, so its guard must choose the serial path.
const LOADER: &[u8] = b"\
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>
enum { N = 100000 };
static int a[N + 1], b[N];
static int threads(void) {
    DIR *tasks = opendir(\"/proc/self/task\");
    int count = -2;
    while (readdir(tasks)) count++;
    closedir(tasks);
    return count;
}
int main(void) {
    for (int round = 1; round < 5; round++) {
        void *library = dlopen(\"./libstep.so\", RTLD_NOW);
        void (*step)(int *, const int *, int) = dlsym(library, \"step\");
        a[0] = round;
        step(a + 1, a, N);
        step(b, a, N);
        for (int i = 0; i < N; i++) assert(a[i] == round + i && b[i] == a[i] + 1);
        assert(threads() > 1 && dlclose(library) == 0 && !dlopen(\"./libstep.so\", RTLD_NOW | RTLD_NOLOAD));
        while (threads() > 1) usleep(100);
    }
}
";

#[test]
fn an_exported_function_goes_parallel_behind_a_guard_and_survives_dlclose() {
    let project = Project::new(&[("step.c", LIBRARY), ("loader.c", LOADER)]);
    assert_says(project.output("asterix explain step.c"), "in step: guarded");
    project.output(&format!("{CC} -fPIC -c step.c && asterix-cc -shared step.o -o libstep.so"));
    assert!(is_parallel(&project, "libstep.so"));
    assert_eq!(project.output("nm -Dj --defined-only libstep.so"), "bias\nbiased\nstep\n");
    project.output("cc loader.c -ldl && ASTERIX_THREADS=3 ./a.out");
}

#[test]
fn a_program_may_replace_what_gcc_lets_it_replace() {
    let main = b"int biased(int); int bias(void) { return 5; } int main(void) { return biased(10); }";
    let project = Project::new(&[("step.c", LIBRARY), ("main.c", main)]);
    for (library, status) in [
        ("asterix-cc -fPIC -shared step.c", 15),
        ("asterix-cc -fPIC -c step.c && cc -shared step.o", 15),
        ("asterix-cc -fPIC -shared -Wl,-Bsymbolic step.c", 11),
    ] {
        project.output(&format!("{library} -o libstep.so && {CC} main.c -L. -lstep -Wl,-rpath,'$ORIGIN'"));
        assert_eq!(project.run("./a.out").status.code(), Some(status), "{library}");
    }
}

#[test]
fn visibility_and_version_scripts_choose_the_exports() {
    let project = Project::new(&[
        ("step.c", LIBRARY),
        (
            "open.c",
            b"int biased(int); __attribute__((visibility(\"default\"))) int two(void) { return biased(1); }",
        ),
        ("exports", b"{ global: biased; local: *; };"),
    ]);
    for (flags, exports) in [("-fvisibility=hidden", "two\n"), ("-Wl,--version-script=exports", "biased\n")] {
        project.output(&format!("{CC} -fPIC -shared {flags} step.c open.c -o libstep.so"));
        assert_eq!(project.output("nm -Dj --defined-only libstep.so"), exports);
    }
}

#[test]
fn a_plugin_reaches_a_program_that_exports_its_symbols() {
    let main = b"#include <dlfcn.h>
        int count = 2; int twice(int x) { return 2 * x; }
        int main(void) { int (*run)(void) = dlsym(dlopen(\"./plugin.so\", RTLD_NOW), \"run\"); return run() + count; }";
    let plugin = b"extern int count; int twice(int); __thread int own = 3; int run(void) { return twice(count += own); }";
    let project = Project::new(&[("main.c", main), ("plugin.c", plugin)]);
    project.output(&format!("{CC} -fPIC -shared plugin.c -o plugin.so && {CC} -rdynamic main.c -ldl"));
    assert_eq!(project.run("./a.out").status.code(), Some(15));
}
