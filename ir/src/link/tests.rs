use insta::assert_snapshot;

use crate::{LinkError, Module, link, parse, verify};

fn linked(units: &[&str]) -> Result<Module, LinkError> {
    link(units.iter().map(|unit| parse(unit).unwrap()).collect()).inspect(|module| verify(module).unwrap())
}

#[test]
fn the_strongest_definition_wins() {
    assert_snapshot!(linked(&[
        r#"data @a weak [1] "w"; data @b common [4, 4]; data @c common [8]; data @d weak; data @e weak [1] "1"
           data @old alias @a; function @f inline_only () { trap }"#,
        r#"data @a [1] "s"; data @b common [16, 2]; data @c [1] "s"; data @d; data @e weak [1] "2"
           function @f () {}"#,
    ]).unwrap(), @r#"
    asif 1

    data @a [1, 1] "s"
    data @a.1 internal [1, 1] "w"
    data @b common [16, 4]
    data @c [1, 1] "s"
    data @d
    data @e weak [1, 1] "1"
    data @old alias @a.1

    function @f () { return }
    "#);
}

#[test]
fn ids_and_internal_names_are_renumbered() {
    assert_snapshot!(linked(&[
        r#"file 0 "a.c"; file 1 "h.h"; loop L0 "f" at 0:2:1
           data @x internal [8] [0: @x]; function @f () -> ptr { loop[L0] {}; return @x }"#,
        r#"file 0 "b.c"; file 1 "h.h"; loop L0 "g" at 1:3:1
           function @g () strict_float at 0:1:1 { loop[L0, inlined 0:9:9] { store @x, @f at 1:4:1 } }
           data @x [8]; constructor 1 @g"#,
    ]).unwrap(), @r#"
    asif 1
    file 0 "a.c"
    file 1 "h.h"
    file 2 "b.c"
    loop L0 "f" at 0:2:1
    loop L1 "g" at 1:3:1

    data @x.0 internal [8, 1] [0: @x.0]

    function @f () -> ptr strict_float {
      loop[L0] {}
      return @x.0
    }

    function @g () strict_float at 2:1:1 {
      loop[L1, inlined 2:9:9] {
        store @x, @f at 1:4:1
      }
      return
    }

    data @x [8, 1]
    constructor 1 @g
    "#);
}

#[test]
fn conflicts_name_both_places() {
    let error =
        |a, b| linked(&[&format!("file 0 \"a.c\"; {a}"), &format!("file 0 \"b.c\"; {b}")]).unwrap_err();
    assert_snapshot!(error("function @f() at 0:3:1 {}", "data @f [1]"), @"`f` is defined twice: in a.c:3 and in b.c");
    assert_snapshot!(error("data @t", "thread_local @t [1]"), @"`t` is thread-local in only one of a.c and b.c");
}

#[test]
fn internalizing_keeps_what_is_reached_from_outside() {
    let mut module =
        linked(&["data @x weak [8] [0: @y]; data @y weak alias @x; data @kept used [1]; data @shared [1]; data @undefined
         function @malloc() {}; function @abs inline_only () {}; function @main() { store @y, 0 }"])
        .unwrap();
    module.internalize(|name| name == "shared");
    assert_snapshot!(module, @r"
    asif 1

    data @x internal [8, 1] [0: @x]
    data @y internal alias @x
    data @kept used [1, 1]
    data @shared [1, 1]
    data @undefined

    function @malloc () { return }

    function @abs inline_only () { return }

    function @main () {
      store @x, 0
      return
    }
    ");
}
