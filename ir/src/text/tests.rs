use insta::assert_snapshot;

use crate::{parse, verify};

const VERSION_1: &str = include_str!("version_1.asif");

#[test]
fn version_1_reads_and_prints_unchanged() {
    let module = parse(VERSION_1).unwrap();
    verify(&module).unwrap();
    assert_eq!(module.to_string(), VERSION_1);
    assert_eq!(
        parse(&format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))).unwrap().to_string(),
        VERSION_1
    );
}

#[test]
fn written_text_may_be_brief() {
    let source = "function @f(%n: i64) { // no version, no exits\n\
                  for 0, %n (%i: i64) { %i: i32 = narrow %i; call @g(%i, 255i8, 0x10) at 0:1:1 } }";
    let module = parse(source).unwrap();
    assert_snapshot!(module.text().only(module.find("f").unwrap()).without_spans(), @r"
    function @f (%0: i64) {
      for 0, %0 (%1: i64) {
        %2: i32 = narrow %1
        call @g(%2, -1i8, 16)
      }
      return
    }
    ");
}

#[test]
fn errors_give_line_and_cause() {
    let deep = format!("function @f() {{{}", "block {".repeat(5000));
    let errors = [
        "asif 2",
        "data @x\n\ndata @x",
        "function @f() {\n  store %p, 1\n}",
        "function @f() {\n  return 256i8\n}",
        "function @f() {\n  frobnicate\n}",
        "function @f() { goto ^a }",
        "function @f() { loop[L0] {} }",
        "function @f() {\n",
        "data @x [1] \"\\q\"",
        "\n?",
        &deep,
    ]
    .map(|source| parse(source).unwrap_err().to_string());
    assert_snapshot!(errors.join("\n"), @r#"
    line 1: this is ASIF 2, and only 1 can be read
    line 3: `@x` is declared twice
    line 2: expected a value defined earlier, found `%p`
    line 2: expected a value, or a constant that fits its type, found `256i8`
    line 2: there is no instruction `frobnicate`
    line 1: no region has the label `^a`
    line 1: expected a declared loop or a loop's attribute, found `L0`
    line 2: expected an instruction, found the end of the text
    line 1: expected a string, found `"\q"`
    line 2: unexpected "?"
    line 1: regions nest more than 1000 deep
    "#);
}
