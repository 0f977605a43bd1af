//! What `printf` and `scanf` do with their arguments, going by the format.

use super::library::Role;
use super::stride::ONWARD;

/// The roles of the arguments after a `printf` format, or `None` if it is out of the ordinary.
pub(super) fn printed(mut format: &[u8]) -> Option<Vec<Role>> {
    let mut roles = Vec::new();
    while let Some((modifiers, conversion)) = next_conversion(&mut format) {
        roles.extend(modifiers.iter().filter(|&&byte| byte == b'*').map(|_| Role::Number));
        match conversion {
            b'%' => {}
            b's' => roles.push(Role::Read(ONWARD)),
            b'n' => roles.push(Role::Written(stored_size(modifiers, conversion))),
            _ if b"diouxXaAeEfFgGcp".contains(&conversion) => roles.push(Role::Number),
            _ => return None,
        }
    }
    Some(roles)
}

/// The roles of the arguments after a `scanf` format, or `None` if it is out of the ordinary.
pub(super) fn scanned(mut format: &[u8]) -> Option<Vec<Role>> {
    let mut roles = Vec::new();
    while let Some((modifiers, conversion)) = next_conversion(&mut format) {
        if conversion == b'[' {
            // The first member of the set may be a `]`.
            let members = format.strip_prefix(b"^").unwrap_or(format).get(1..)?;
            format = &members[members.iter().position(|&byte| byte == b']')? + 1..];
        }
        match conversion {
            b'%' => {}
            _ if !b"diouxXaAeEfFgGpncs[".contains(&conversion) => return None,
            _ if modifiers.contains(&b'*') => {}
            _ => roles.push(Role::Written(stored_size(modifiers, conversion))),
        }
    }
    Some(roles)
}

/// Moves past the next conversion, and gives its flags, width and length, and its letter.
fn next_conversion<'f>(format: &mut &'f [u8]) -> Option<(&'f [u8], u8)> {
    let rest = &format[format.iter().position(|&byte| byte == b'%')? + 1..];
    let length = rest.iter().position(|byte| !b"0123456789#-+ '.*hlLqjzt".contains(byte))?;
    *format = &rest[length + 1..];
    Some((&rest[..length], rest[length]))
}

/// The most bytes that a conversion stores.
fn stored_size(modifiers: &[u8], conversion: u8) -> u64 {
    let has = |letters: &[u8]| modifiers.iter().any(|byte| letters.contains(byte));
    match conversion {
        b'c' | b's' | b'[' => ONWARD,
        _ if has(b"Lq") || modifiers.ends_with(b"ll") => 16,
        _ if has(b"ljzt") || conversion == b'p' => 8,
        _ => 4,
    }
}
