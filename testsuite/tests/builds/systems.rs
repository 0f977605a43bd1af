//! Projects, built by their own build systems.

use asterix_testsuite::{process, real};

use crate::{ANSWER, CC, Project, assert_says, is_parallel, lacks, two_files};

/// Gives a whole build more time than one command has.
fn build(project: &Project, line: &str) -> String {
    let outcome = process::succeed(project.shell(line).env_remove("ASTERIX_VERIFY")).unwrap();
    assert!(!outcome.stderr.contains("serial"), "{}", outcome.stderr);
    outcome.stdout_text()
}

#[test]
fn bzip2_builds_and_passes_its_own_test() {
    if lacks(&["make"]) {
        return;
    }
    let (project, sources) = (Project::new(&[]), real::Project::Bzip2.sources().unwrap());
    let log = build(&project, &format!("cp -r '{}'/. . && make -j2 CC='{CC}'", sources.display()));
    assert_says(log, "cmp sample3.tst sample3.ref");
    assert!(is_parallel(&project, "bzip2"));
}

const CMAKE_LISTS: &[u8] = b"\
cmake_minimum_required(VERSION 3.13)
project(mix C)
include(CheckCCompilerFlag)
include(CheckFunctionExists)
include(CheckTypeSize)
find_package(Threads REQUIRED)
check_c_compiler_flag(-Wall HAS_WALL)
check_function_exists(strnothing HAS_NOTHING)
check_type_size(\"long double\" WIDTH)
if(NOT HAS_WALL OR HAS_NOTHING OR NOT WIDTH EQUAL 16 OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR \"a probe got the wrong answer\")
endif()
add_library(fixed STATIC mix.c)
add_library(loaded SHARED mix.c)
foreach(library fixed loaded)
  add_executable(with_${library} main.c)
  target_link_libraries(with_${library} ${library} Threads::Threads)
endforeach()
";

#[test]
fn a_cmake_project_builds_and_rebuilds() {
    if lacks(&["make", "cmake"]) {
        return;
    }
    let project = two_files();
    project.write("CMakeLists.txt", CMAKE_LISTS);
    let settings = "-DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_EXPORT_COMPILE_COMMANDS=ON";
    build(
        &project,
        &format!("CC='{CC}' cmake -G 'Unix Makefiles' -B build {settings} && cmake --build build"),
    );
    assert_eq!(project.output("build/with_fixed && build/with_loaded"), ANSWER.repeat(2));
    assert!(is_parallel(&project, "build/with_fixed"));
    assert_says(project.output("asterix explain --parallel always -p build"), "main.c:5: in main: parallel");

    // Only the lists of dependencies tell that the header matters.
    build(&project, "sed -i 's/BIAS 1/BIAS 2/' mix.h && cmake --build build");
    assert_eq!(project.output("build/with_fixed"), "996006\n");
}
