//! The two canonical forms. They differ in how members sort and how numbers are spelled.
//!
//! Both are written straight from a value's `Serialize`, with no tree between. `serde_json` already
//! escapes strings as both require; the rest is a [`Formatter`] that sorts each object once it is written.

use std::{borrow::Cow, cell::RefCell, cmp::Ordering, io, ops::Range};

use serde::Serialize;
use serde_json::{Number, Value, ser::Formatter};

use crate::{MAX_DEPTH, number};

/// Room for the package of a short answer.
const USUAL_BYTES: usize = 4096;

/// The RFC 8785 form, which the chain hashes.
///
/// An export line wraps a payload in one more object, so the depth allowed is one under [`MAX_DEPTH`].
pub fn chain_form(value: &impl Serialize) -> Result<String, Unrecordable> {
    Form::Chain.written(value)
}

/// The form that evidence packages are signed in: what Python's `json.dumps` gives with sorted keys,
/// no spaces and `ensure_ascii=False`, once every whole number has been made an integer.
pub fn package_form(value: &impl Serialize) -> Result<String, Unrecordable> {
    Form::Package.written(value)
}

/// `value` as JSON in which every whole number is an integer, as it would be once read back.
pub fn to_value(value: &impl Serialize) -> Result<Value, Unrecordable> {
    let mut value = serde_json::to_value(value)?;
    settle(&mut value);
    Ok(value)
}

/// A value that has no canonical form.
#[derive(Debug, thiserror::Error)]
pub enum Unrecordable {
    /// It holds a whole number outside the safe range.
    #[error("{0}: {out_of_range}", out_of_range = number::OUT_OF_RANGE)]
    Number(Number),
    /// It is nested too deeply.
    #[error("with the record around it, the JSON is nested deeper than the limit of {MAX_DEPTH}")]
    Depth,
    /// An object has two members of this name.
    #[error("the member {0} appears twice")]
    Duplicate(String),
    /// It is not JSON at all.
    #[error("not representable as JSON: {0}")]
    NotJson(#[from] serde_json::Error),
}

fn settle(value: &mut Value) {
    match value {
        Value::Number(float) if float.is_f64() => *value = float.as_f64().and_then(number::settled).into(),
        Value::Array(items) => items.iter_mut().for_each(settle),
        Value::Object(members) => members.values_mut().for_each(settle),
        _ => {}
    }
}

#[derive(Clone, Copy)]
enum Form {
    Chain,
    Package,
}

impl Form {
    fn written(self, value: &impl Serialize) -> Result<String, Unrecordable> {
        let text = RefCell::new(Vec::with_capacity(USUAL_BYTES));
        let (open, members, copy) =
            (Vec::with_capacity(16), Vec::with_capacity(64), Vec::with_capacity(USUAL_BYTES));
        let sorter = Sorter { form: self, text: &text, open, members, copy };
        match value.serialize(&mut serde_json::Serializer::with_formatter(Output(&text), sorter)) {
            Ok(()) => String::from_utf8(text.into_inner())
                .map_err(|error| Unrecordable::NotJson(serde::ser::Error::custom(error))),
            Err(error) if error.is_io() => Err(io::Error::from(error)
                .downcast()
                .unwrap_or_else(|other| serde_json::Error::io(other).into())),
            Err(error) => Err(error.into()),
        }
    }

    /// Orders two names, each a JSON string as it was written.
    fn order(self, a: &[u8], b: &[u8]) -> Ordering {
        // Past its closing quote, or in an escape, a name's bytes do not sort as its characters do.
        let is_itself = |byte: u8| byte.is_ascii() && !matches!(byte, b'"' | b'\\');
        for (&a, &b) in a.iter().zip(b).skip(1).take_while(|&(&a, &b)| is_itself(a) && is_itself(b)) {
            if a != b {
                return a.cmp(&b);
            }
        }
        let (a, b) = (unquoted(a), unquoted(b));
        match self {
            Self::Chain => a.encode_utf16().cmp(b.encode_utf16()),
            Self::Package => a.cmp(&b),
        }
    }

    fn write_double(self, double: f64, out: &mut (impl io::Write + ?Sized)) -> io::Result<()> {
        match self {
            _ if number::is_unsafe_integer(double) => Err(out_of_range(Number::from_f64(double))),
            Self::Package if double.abs() > number::MAX_SAFE_INTEGER => write!(out, "{double:.0}"),
            // Python turns to an exponent sooner than JavaScript, and pads it to two digits.
            Self::Package if double != 0.0 && double.abs() < 1e-4 => {
                // The digits are Ryu's, since Rust's own formatting breaks a tie otherwise than Python.
                let mut buffer = ryu_js::Buffer::new();
                let shortest = buffer.format_finite(double.abs());
                let (mantissa, exponent) = match shortest.split_once("e-") {
                    Some((mantissa, exponent)) => (mantissa.to_owned(), exponent.to_owned()),
                    None => {
                        let digits = shortest.trim_start_matches(['0', '.']);
                        let (first, rest) = digits.split_at(1);
                        let point = if rest.is_empty() { "" } else { "." };
                        (format!("{first}{point}{rest}"), (shortest.len() - digits.len() - 1).to_string())
                    }
                };
                let sign = if double < 0.0 { "-" } else { "" };
                write!(out, "{sign}{mantissa}e-{exponent:0>2}")
            }
            Self::Package | Self::Chain => {
                out.write_all(ryu_js::Buffer::new().format_finite(double).as_bytes())
            }
        }
    }
}

fn unquoted(name: &[u8]) -> Cow<'_, str> {
    let escaped = |_| serde_json::from_slice::<String>(name).unwrap_or_default().into();
    serde_json::from_slice::<&str>(name).map_or_else(escaped, Cow::from)
}

fn out_of_range(number: Option<Number>) -> io::Error {
    io::Error::other(Unrecordable::Number(number.unwrap_or_else(|| u64::MAX.into())))
}

/// A formatter is only lent its writer, so the two share the text.
struct Output<'t>(&'t RefCell<Vec<u8>>);

impl io::Write for Output<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.borrow_mut().extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Sorter<'t> {
    form: Form,
    text: &'t RefCell<Vec<u8>>,
    /// For each open array or object, where its own `members` begin.
    open: Vec<usize>,
    members: Vec<Member>,
    copy: Vec<u8>,
}

/// Where a member stands in the text.
struct Member {
    name: Range<usize>,
    end: usize,
}

impl Sorter<'_> {
    fn enter(&mut self, bracket: u8) -> io::Result<()> {
        if self.open.len() + 1 == MAX_DEPTH {
            return Err(io::Error::other(Unrecordable::Depth));
        }
        self.open.push(self.members.len());
        self.text.borrow_mut().push(bracket);
        Ok(())
    }

    #[expect(clippy::indexing_slicing, reason = "every position was the length of what it indexes")]
    fn close_object(&mut self) -> io::Result<()> {
        let (first, mut text) = (self.open.pop().unwrap_or_default(), self.text.borrow_mut());
        let members = &mut self.members[first..];
        let order = |a: &Member, b: &Member| self.form.order(&text[a.name.clone()], &text[b.name.clone()]);
        if !members.is_sorted_by(|a, b| order(a, b).is_lt()) {
            let start = members[0].name.start;
            members.sort_unstable_by(order);
            if let Some([_, again]) =
                members.array_windows().find(|[a, b]| text[a.name.clone()] == text[b.name.clone()])
            {
                let name = String::from_utf8_lossy(&text[again.name.clone()]).into_owned();
                return Err(io::Error::other(Unrecordable::Duplicate(name)));
            }
            self.copy.clear();
            for member in &*members {
                self.copy.extend_from_slice(&text[member.name.start..member.end]);
                self.copy.push(b',');
            }
            self.copy.pop();
            text[start..].copy_from_slice(&self.copy);
        }
        self.members.truncate(first);
        text.push(b'}');
        Ok(())
    }

    /// Gives the member that is being written the position that it has reached.
    #[inline]
    fn mark(&mut self, part: impl FnOnce(&mut Member) -> &mut usize) -> io::Result<()> {
        if let Some(member) = self.members.last_mut() {
            *part(member) = self.text.borrow().len();
        }
        Ok(())
    }
}

impl Formatter for Sorter<'_> {
    fn write_f64<W: ?Sized + io::Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        self.form.write_double(value, out)
    }

    fn write_f32<W: ?Sized + io::Write>(&mut self, out: &mut W, value: f32) -> io::Result<()> {
        self.write_f64(out, value.into())
    }

    fn write_i128<W: ?Sized + io::Write>(&mut self, out: &mut W, value: i128) -> io::Result<()> {
        if value.unsigned_abs() > number::MAX_SAFE_INTEGER as u128 {
            return Err(out_of_range(Number::from_i128(value)));
        }
        write!(out, "{}", value as i64)
    }

    fn write_u128<W: ?Sized + io::Write>(&mut self, out: &mut W, value: u128) -> io::Result<()> {
        self.write_i128(out, value.try_into().unwrap_or(i128::MAX))
    }

    fn write_i64<W: ?Sized + io::Write>(&mut self, out: &mut W, value: i64) -> io::Result<()> {
        self.write_i128(out, value.into())
    }

    fn write_u64<W: ?Sized + io::Write>(&mut self, out: &mut W, value: u64) -> io::Result<()> {
        self.write_i128(out, value.into())
    }

    fn write_raw_fragment<W: ?Sized + io::Write>(&mut self, _: &mut W, _: &str) -> io::Result<()> {
        Err(io::Error::other("raw JSON has no canonical form"))
    }

    fn begin_array<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.enter(b'[')
    }

    fn end_array<W: ?Sized + io::Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open.pop();
        out.write_all(b"]")
    }

    fn begin_object<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.enter(b'{')
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        if !first {
            out.write_all(b",")?;
        }
        self.members.push(Member { name: 0..0, end: 0 });
        self.mark(|member| &mut member.name.start)
    }

    fn end_object_key<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.mark(|member| &mut member.name.end)
    }

    fn end_object_value<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.mark(|member| &mut member.end)
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.close_object()
    }
}
