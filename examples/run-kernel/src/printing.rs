//! Formats the records that a kernel's `printf` left in its buffer.

use std::ffi::CString;

use anyhow::{Context as _, Result, bail};
use serde_json::Value;

use crate::json::Members;

const WORD: usize = 4;

/// The text of all records. `strings` are the reflection's.
pub(crate) fn text(strings: &[Value], mut buffer: &[u8]) -> Result<Vec<u8>> {
    let words = number(take(&mut buffer, WORD)?) as usize;
    let mut records = take(&mut buffer, words * WORD)?;
    let mut text = Vec::new();
    while !records.is_empty() {
        let format = string(strings, take(&mut records, WORD)?)?;
        let sizes = format.numbers("argument_sizes").into_iter();
        let arguments = sizes.map(|size| take(&mut records, size as usize));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let mut record = Record { strings, arguments: arguments.into_iter() };
        let format = format.text("text")?;
        record.print(format, &mut text).with_context(|| format!("cannot print {format:?}"))?;
    }
    Ok(text)
}

fn take<'a>(bytes: &mut &'a [u8], size: usize) -> Result<&'a [u8]> {
    bytes.split_off(..size).context("a record of `printf` is cut short")
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn string<'a>(strings: &'a [Value], id: &[u8]) -> Result<&'a Value> {
    strings.get(number(id) as usize).context("a record of `printf` names no string")
}

/// The start of `text` that is made of these characters, which it loses.
fn take_any<'a>(text: &mut &'a str, characters: &str) -> &'a str {
    let rest = text.trim_start_matches(|it| characters.contains(it));
    let taken = &text[..text.len() - rest.len()];
    *text = rest;
    taken
}

struct Record<'a> {
    strings: &'a [Value],
    arguments: std::vec::IntoIter<&'a [u8]>,
}

/// One of a format's `%...`, for one lane.
struct Specification {
    /// The flags, the width and the precision.
    layout: String,
    /// The bytes that the length modifier gives, if there is one.
    size: Option<usize>,
    conversion: char,
}

impl<'a> Record<'a> {
    fn argument(&mut self) -> Result<&'a [u8]> {
        self.arguments.next().context("an argument is missing")
    }

    fn print(&mut self, mut format: &str, text: &mut Vec<u8>) -> Result<()> {
        while let Some((plain, rest)) = format.split_once('%') {
            text.extend(plain.bytes());
            format = rest;
            let layout = self.layout(take_any(&mut format, "-+ #'.*0123456789"))?;
            let lanes: Option<usize> = match take_any(&mut format, "v") {
                "" => None,
                _ => Some(take_any(&mut format, "123468").parse()?),
            };
            let size = match take_any(&mut format, "hlLjzt") {
                "" => None,
                "hh" => Some(1),
                "h" => Some(2),
                "hl" => Some(4),
                _ => Some(8),
            };
            let mut rest = format.chars();
            let conversion = rest.next().context("a conversion is missing")?;
            format = rest.as_str();
            if conversion == '%' {
                text.push(b'%');
                continue;
            }

            let specification = Specification { layout, size, conversion };
            let mut argument = self.argument()?;
            let lane_size = lanes.map_or(argument.len(), |lanes| {
                size.unwrap_or(argument.len() / lanes.next_power_of_two())
            });
            for lane in 0..lanes.unwrap_or(1) {
                text.extend((lane > 0).then_some(b','));
                text.extend(specification.show(self.strings, take(&mut argument, lane_size)?)?);
            }
        }
        text.extend(format.bytes());
        Ok(())
    }

    /// `given`, with an argument in place of each `*`.
    fn layout(&mut self, given: &str) -> Result<String> {
        let mut layout = String::new();
        for character in given.chars() {
            if character != '*' {
                layout.push(character);
                continue;
            }
            match number(self.argument()?) as i32 {
                // A negative precision counts as none.
                ..0 if layout.ends_with('.') => drop(layout.pop()),
                value => layout += &value.to_string(),
            }
        }
        Ok(layout)
    }
}

/// What C's `snprintf` makes of one argument.
macro_rules! c_format {
    ($format:expr, $argument:expr) => {{
        let format = CString::new($format)?;
        // SAFETY: the format has one conversion, which takes the argument's type.
        let print = |text: &mut [u8]| unsafe {
            libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), $argument)
        };
        let length = usize::try_from(print(&mut [])).context("C's library refuses it")?;
        let mut text = vec![0; length + 1];
        print(&mut text);
        text.pop();
        text
    }};
}

impl Specification {
    fn show(&self, strings: &[Value], bytes: &[u8]) -> Result<Vec<u8>> {
        let Self { layout, size, conversion } = self;
        let bits = number(bytes);
        let spare_bits = 64 - 8 * size.unwrap_or(8).min(bytes.len()).max(1);
        let unsigned = bits << spare_bits >> spare_bits;
        let signed = (bits as i64) << spare_bits >> spare_bits;
        Ok(match conversion {
            'd' | 'i' => c_format!(format!("%{layout}lld"), signed),
            'o' | 'u' | 'x' | 'X' => c_format!(format!("%{layout}ll{conversion}"), unsigned),
            'p' => c_format!(format!("%#{layout}llx"), bits),
            'c' => c_format!(format!("%{layout}c"), bits as i32),
            's' => {
                let string = CString::new(string(strings, bytes)?.text("text")?)?;
                c_format!(format!("%{layout}s"), string.as_ptr())
            }
            'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
                let value = match bytes.len() {
                    2 => half::f16::from_bits(bits as u16).into(),
                    4 => f32::from_bits(bits as u32).into(),
                    _ => f64::from_bits(bits),
                };
                c_format!(format!("%{layout}{conversion}"), value)
            }
            _ => bail!("`{conversion}` is no conversion"),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn printed(format: &str, sizes: &[u32], words: &[u32]) -> Result<String> {
        let strings = [json!({ "text": format, "argument_sizes": sizes })];
        let buffer: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Ok(String::from_utf8(text(&strings, &buffer)?)?)
    }

    #[test]
    fn widths_come_from_arguments() {
        let text = printed("%*d|%.1v2hf", &[4, 4, 4], &[4, 0, -4i32 as u32, 7, 0xC000_3C00]);
        assert_eq!(text.unwrap(), "7   |1.0,-2.0");
    }

    #[test]
    fn broken_records_are_refused() {
        assert!(printed("%d", &[4], &[1, 0]).is_err());
        assert!(printed("%d", &[4], &[2, 1, 0]).is_err());
        assert!(printed("%n", &[4], &[2, 0, 0]).is_err());
    }
}
