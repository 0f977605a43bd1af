//! The contents of string literals and character constants (C17 6.4.4.4, 6.4.5).

use crate::types::Int;

/// The code units of adjacent literals, without a terminator.
pub struct Units {
    pub element: Int,
    pub units: Vec<u32>,
}

impl Units {
    pub fn bytes(&self) -> Vec<u8> {
        let size = self.element.size() as usize;
        self.units.iter().flat_map(|unit| unit.to_le_bytes().into_iter().take(size)).collect()
    }
}

/// Decodes tokens, each with its prefix and quotes.
pub fn decode(tokens: &[&[u8]]) -> Result<Units, &'static str> {
    let mut element = Int::Char;
    for token in tokens {
        let own = match token {
            [b'u', b'8', ..] | [b'"' | b'\'', ..] => continue,
            [b'u', ..] => Int::UShort,
            [b'U', ..] => Int::UInt,
            _ => Int::Int,
        };
        if element != Int::Char && element != own {
            return Err("strings of different encodings cannot be joined");
        }
        element = own;
    }
    let mut decoded = Units { element, units: Vec::new() };
    for token in tokens {
        let open = token.iter().position(|byte| matches!(byte, b'"' | b'\'')).unwrap_or(0);
        decoded.append(&token[open + 1..token.len() - 1])?;
    }
    Ok(decoded)
}

/// An identifier with its universal character names spelled in UTF-8.
pub fn decode_identifier(text: &[u8]) -> String {
    let mut decoded = Units { element: Int::Char, units: Vec::new() };
    let bytes = if decoded.append(text).is_ok() { decoded.bytes() } else { text.to_vec() };
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Units {
    fn append(&mut self, mut rest: &[u8]) -> Result<(), &'static str> {
        while !rest.is_empty() {
            let (plain, escaped) = rest.split_at(rest.iter().position(|&b| b == b'\\').unwrap_or(rest.len()));
            if self.element == Int::Char {
                self.units.extend(plain.iter().map(|&byte| u32::from(byte)));
            } else {
                let text = str::from_utf8(plain).map_err(|_| "a wide literal must be valid UTF-8")?;
                text.chars().for_each(|character| self.push(character));
            }
            rest = if let [_, escape @ ..] = escaped { self.escape(escape)? } else { escaped };
        }
        Ok(())
    }

    /// Takes what follows a backslash, and gives what follows the escape.
    fn escape<'t>(&mut self, text: &'t [u8]) -> Result<&'t [u8], &'static str> {
        let (unit, rest) = match text {
            [b'0'..=b'7', ..] => digits(text, 8, 3),
            [b'x', rest @ ..] if rest.first().is_some_and(u8::is_ascii_hexdigit) => {
                digits(rest, 16, usize::MAX)
            }
            [b'x', ..] | [] => return Err("this escape sequence is incomplete"),
            [kind @ (b'u' | b'U'), name @ ..] => {
                let length = if *kind == b'u' { 4 } else { 8 };
                let (code, rest) = digits(name, 16, length);
                let character = char::from_u32(code).filter(|_| name.len() - rest.len() == length);
                self.push(character.ok_or("this universal character name is not valid")?);
                return Ok(rest);
            }
            [letter, rest @ ..] => {
                let byte = match letter {
                    b'a' => 7,
                    b'b' => 8,
                    b'e' | b'E' => 27,
                    b'f' => 12,
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    b'v' => 11,
                    other => *other,
                };
                (byte.into(), rest)
            }
        };
        self.units.push(unit & (u32::MAX >> (32 - self.element.bits())));
        Ok(rest)
    }

    fn push(&mut self, character: char) {
        match self.element {
            Int::Char => self.units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            Int::UShort => {
                self.units.extend(character.encode_utf16(&mut [0; 2]).iter().map(|&u| u32::from(u)))
            }
            _ => self.units.push(character.into()),
        }
    }
}

fn digits(text: &[u8], radix: u32, most: usize) -> (u32, &[u8]) {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, count) =
        digits.fold((0u32, 0), |(value, count), digit| (value.wrapping_mul(radix) | digit, count + 1));
    (value, &text[count..])
}
