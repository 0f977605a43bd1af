//! The text of a [`Shape`]: a scalar, `bits width`, `[size: element]` or `{size: bit member, ...}`.

use super::lexer::{Cursor, Parsed};
use super::names::Word;
use crate::{Scalar, Shape};

const MAX_NESTING: usize = 1000;

pub fn print(shape: &Shape) -> String {
    match shape {
        Shape::Scalar(scalar) => scalar.word().to_owned(),
        Shape::Bits(width) => format!("bits {width}"),
        Shape::Array(size, element) => format!("[{size}: {}]", print(element)),
        Shape::Record(size, members) => {
            let members: Vec<_> =
                members.iter().map(|(bit, member)| format!(" {bit} {}", print(member))).collect();
            format!("{{{size}:{}}}", members.join(","))
        }
    }
}

pub fn parse(cursor: &mut Cursor, depth: usize) -> Parsed<Shape> {
    if depth == MAX_NESTING {
        return cursor.error(format!("members nest more than {MAX_NESTING} deep"));
    }
    if cursor.eat("bits") {
        return Ok(Shape::Bits(cursor.number()?));
    }
    let is_array = cursor.eat("[");
    if !is_array && !cursor.eat("{") {
        return Ok(Shape::Scalar(cursor.expect_with("a type", Scalar::from_word)?));
    }
    let size = cursor.number()?;
    cursor.expect(":")?;
    if !is_array {
        return Ok(Shape::Record(size, cursor.list("}", |c| Ok((c.number()?, parse(c, depth + 1)?)))?));
    }
    let element = parse(cursor, depth + 1)?;
    cursor.expect("]")?;
    Ok(Shape::Array(size, element.into()))
}
