//! Objects and archives carry their ASIF to our link, and serve any other.

use crate::{ANSWER, CC, Project, assert_says, is_parallel, notes, two_files};

#[test]
fn our_link_parallelizes_across_files_and_any_other_works() {
    let project = two_files();
    project.output(&format!("{CC} -c main.c mix.c && cc -c mix.c -o host.o"));
    for (link, parallel) in [
        ("asterix-cc main.o mix.o", true),
        ("asterix-cc main.o mix.c", true),
        ("asterix-cc -static main.o mix.o", true),
        ("asterix-cc -no-pie -pthread -Wl,--gc-sections,-z,now main.o mix.o -lm", true),
        ("asterix build main.o mix.o", true),
        ("asterix-cc main.o host.o", false),
        ("asterix-cc --serial main.c mix.c", false),
        ("cc main.o mix.o", false),
        ("cc -static main.o mix.o", false),
    ] {
        project.output(&format!("{link} -o program"));
        assert_eq!(project.output("ASTERIX_THREADS=3 ./program"), ANSWER, "{link}");
        assert_eq!(is_parallel(&project, "program"), parallel, "{link}");
        assert!(!project.output("readelf -SW program").contains(".asterix"), "{link}");
    }
}

#[test]
fn an_archive_gives_only_the_members_that_are_needed() {
    let project = two_files();
    project.write("unused.c", b"int absent(void); int main(void) { return absent(); }");
    project
        .output(&format!("{CC} -c *.c && ar rcs libmix.a unused.o mix.o && ar rcsT thin.a unused.o mix.o"));
    for (link, parallel) in [
        ("asterix-cc main.o libmix.a", true),
        ("asterix-cc main.o -L. -lmix", true),
        ("asterix-cc main.o -Wl,--start-group libmix.a libmix.a -Wl,--end-group", true),
        ("cc main.o -L. -lmix", false),
    ] {
        assert_eq!(project.output(&format!("{link} && ./a.out")), ANSWER, "{link}");
        assert_eq!(is_parallel(&project, "a.out"), parallel, "{link}");
    }
    assert_eq!(project.output("asterix-cc main.o thin.a && ./a.out"), ANSWER);
    project.fails("asterix-cc main.o -Wl,--whole-archive libmix.a -Wl,--no-whole-archive", 1, "main");
}

#[test]
fn a_common_symbol_meets_its_definition_without_a_warning() {
    let project = two_files();
    project.write("common.c", b"int shared; int main(void) { return shared - 9; }");
    project.write("defined.c", b"int shared = 9;");
    project.output(&format!("{CC} -fcommon -c common.c && cc -c defined.c"));
    for link in ["cc common.o", "asterix-cc common.o", "asterix-cc -fcommon common.c"] {
        project.output(&format!("{link} defined.o -Wl,--fatal-warnings && ./a.out"));
    }
}

#[test]
fn members_of_the_same_name_are_told_apart() {
    let project = two_files();
    project.write("other/mix.c", b"long other(void) { return 5; }");
    project.output(&format!("{CC} -c main.c mix.c && {CC} -c other/mix.c -o other/mix.o"));
    assert_eq!(
        project.output("ar qcs both.a other/mix.o mix.o && asterix-cc main.o both.a && ./a.out"),
        ANSWER
    );
}

#[test]
fn assembly_leads_to_the_same_program() {
    let project = two_files();
    project.output(&format!("{CC} -g -S main.c mix.c && cc -c main.s && asterix-cc -c mix.s"));
    assert_eq!(project.output("cc main.o mix.o && ./a.out"), ANSWER);
    assert_eq!(project.output("asterix-cc main.o mix.o && ./a.out"), ANSWER);
    assert!(is_parallel(&project, "a.out"));
}

#[test]
fn a_changed_object_counts_by_its_machine_code() {
    let project = two_files();
    project.write("other.c", b"long other(long x) { return -x; }");
    project.output(&format!("{CC} -c *.c && objcopy --redefine-sym other=mix other.o"));
    assert_says(notes(&project, "asterix-cc main.o other.o"), "other.o stays serial: it was changed");
    assert_eq!(project.output("./a.out"), "-998\n");
    assert_eq!(project.output("ld -r main.o mix.o -o both.o && asterix-cc both.o && ./a.out"), ANSWER);
    assert_eq!(
        project.output("asterix-cc -r main.o mix.o -o both.o && asterix-cc both.o && ./a.out"),
        ANSWER
    );
}

#[test]
fn a_wrapped_symbol_is_wrapped() {
    let project = two_files();
    project.write("wrap.c", b"long __real_mix(long); long __wrap_mix(long x) { return -__real_mix(x); }");
    assert_says(notes(&project, &format!("{CC} *.c -Wl,--wrap=mix")), "stay serial, because of `--wrap=mix`");
    assert_eq!(project.output("./a.out"), format!("-{ANSWER}"));
}

/// `asterix-cc --parallel always -S` made it when the format was new. A new version gets a sample of its own.
const VERSION_1: &str = include_str!("samples/version-1.s");

fn with_sample(text: &str) -> Project {
    let project = two_files();
    project.write("sample.s", text.as_bytes());
    project.output("cc -c sample.s");
    project
}

#[test]
fn the_stored_object_of_version_1_still_goes_parallel() {
    let project = with_sample(VERSION_1);
    assert_eq!(notes(&project, "asterix-cc sample.o mix.c"), "");
    assert_eq!(project.output("./a.out"), ANSWER);
    assert!(is_parallel(&project, "a.out"));
}

#[test]
fn an_object_of_another_version_links_as_machine_code() {
    let project = with_sample(&VERSION_1.replace("asterix-object 1", "asterix-object 99"));
    assert_says(notes(&project, "asterix-cc sample.o mix.c"), "sample.o stays serial: another version");
    assert_eq!(project.output("./a.out"), ANSWER);
}

#[test]
fn damage_is_an_error() {
    for (part, damage) in [("fingerprint", "finger"), ("call @mix", "call mix")] {
        with_sample(&VERSION_1.replace(part, damage)).fails("asterix-cc sample.o mix.c", 1, "is damaged");
    }
    let project = with_sample(VERSION_1);
    project.fails("head -c 300 sample.o > short.o && asterix-cc short.o mix.c", 1, "short.o");
}

#[test]
fn static_data_may_exceed_2_gb() {
    let project = Project::new(&[
        ("data.c", b"char wide[3000000000]; int after; int get(void) { return after + wide[2999999999]; }"),
        (
            "main.c",
            b"extern char wide[]; extern int after; static char own[2500000000]; int get(void);
            int main(int argc, char **argv) {
                for (long i = 2499999000; i < 2500000000; i++) own[i] = wide[i + 500000000] = argc + 6;
                after = 30;
                return get() + own[2499999998 + argc] != 44;
            }",
        ),
    ]);
    project.output(&format!("{CC} -c data.c && {CC} -mcmodel=medium -c main.c"));
    for link in ["asterix-cc main.o data.o", "cc main.o data.o", "asterix build main.c data.c"] {
        project.output(&format!("{link} -o program && ./program"));
    }
}
