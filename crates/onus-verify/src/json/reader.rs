//! The grammar of RFC 8259, read once from left to right while the canonical form is written.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::{Fault, Form, JsonError, Member, Value, number, slice};

type Result<T> = std::result::Result<T, JsonError>;

pub(super) struct Reader<'a> {
    source: &'a str,
    at: usize,
    form: Form,
    out: String,
}

impl<'a> Reader<'a> {
    pub(super) fn new(source: &'a str, form: Form) -> Self {
        Self { source, at: 0, form, out: String::with_capacity(source.len()) }
    }

    pub(super) fn document(mut self, max_depth: usize) -> Result<(Value<'a>, String)> {
        let root = self.value(max_depth)?;
        self.skip_space();
        match self.peek() {
            None => Ok((root, self.out)),
            Some(_) => Err(self.expected("nothing after the value")),
        }
    }

    fn value(&mut self, depth_left: usize) -> Result<Value<'a>> {
        self.skip_space();
        let start = self.at;
        let mut members = Vec::new();
        match self.peek() {
            Some(b'{' | b'[') if depth_left == 0 => return Err(self.error(Fault::TooDeep)),
            Some(b'{') => members = self.object(depth_left - 1)?,
            Some(b'[') => self.list(b']', |reader| reader.value(depth_left - 1).map(drop))?,
            Some(b'"') => drop(self.string()?),
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ => self.literal()?,
        }
        Ok(Value { span: start..self.at, members })
    }

    fn object(&mut self, depth_left: usize) -> Result<Vec<Member<'a>>> {
        let base = self.out.len();
        let mut members = Vec::new();
        self.list(b'}', |reader| {
            let start = reader.out.len() - base;
            reader.skip_space();
            let name = reader.string()?;
            if !reader.copy(b':') {
                return Err(reader.expected("a colon"));
            }
            let name_len = reader.out.len() - base - start;
            let value = reader.value(depth_left)?;
            members.push(Member { name, value, written: start..reader.out.len() - base, name_len });
            Ok(())
        })?;
        if !members.is_sorted_by(|a, b| self.order(&a.name, &b.name).is_lt()) {
            self.reorder(base, &mut members)?;
        }
        Ok(members)
    }

    /// Sorts the object that was written from `base` on. Only an unsorted object can repeat a name.
    fn reorder(&mut self, base: usize, members: &mut [Member<'a>]) -> Result<()> {
        members.sort_by(|a, b| self.order(&a.name, &b.name));
        if let Some([_, again]) = members.array_windows().find(|[a, b]| a.name == b.name) {
            let fault = Fault::Duplicate(again.name.to_string());
            return Err(JsonError { offset: again.value.span.start, fault });
        }
        let unsorted = self.out.split_off(base);
        for (n, member) in members.iter_mut().enumerate() {
            self.out.push(if n == 0 { '{' } else { ',' });
            let start = self.out.len() - base;
            self.out.push_str(slice(&unsorted, member.written.clone()));
            member.written = start..self.out.len() - base;
        }
        self.out.push('}');
        Ok(())
    }

    fn order(&self, a: &str, b: &str) -> Ordering {
        match self.form {
            Form::Rfc8785 => a.encode_utf16().cmp(b.encode_utf16()),
            Form::Python => a.cmp(b),
        }
    }

    /// Reads an opening bracket, items with commas between them, and `close`.
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.copy(if close == b']' { b'[' } else { b'{' });
        if self.copy(close) {
            return Ok(());
        }
        item(self)?;
        while self.copy(b',') {
            item(self)?;
        }
        if self.copy(close) { Ok(()) } else { Err(self.expected("a comma or a closing bracket")) }
    }

    pub(super) fn string(&mut self) -> Result<Cow<'a, str>> {
        let start = self.at;
        if !self.eat(b'"') {
            return Err(self.expected("a name in double quotes"));
        }
        let plain = self.plain_run();
        if self.eat(b'"') {
            self.out.push_str(slice(self.source, start..self.at));
            return Ok(Cow::Borrowed(plain));
        }
        let mut text = plain.to_owned();
        self.out.push_str(slice(self.source, start..self.at));
        while !self.eat(b'"') {
            let escaped = self.escape()?;
            let plain = self.plain_run();
            text.push(escaped);
            text.push_str(plain);
            write_char(escaped, &mut self.out);
            self.out.push_str(plain);
        }
        self.out.push('"');
        Ok(Cow::Owned(text))
    }

    /// Reads up to the next byte that a string cannot hold unescaped.
    fn plain_run(&mut self) -> &'a str {
        let start = self.at;
        self.skip_while(|byte| byte != b'"' && byte != b'\\' && byte >= 0x20);
        slice(self.source, start..self.at)
    }

    fn escape(&mut self) -> Result<char> {
        if !self.eat(b'\\') {
            return Err(self.expected("an escape in place of a control character"));
        }
        let escaped = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err(self.expected("an escape")),
        };
        self.at += 1;
        Ok(escaped)
    }

    fn unicode_escape(&mut self) -> Result<char> {
        let first = self.code_unit()?;
        let is_high = (0xd800..0xdc00).contains(&first);
        let second = if is_high && self.rest().starts_with(b"\\u") {
            self.at += 1;
            Some(self.code_unit()?)
        } else {
            None
        };
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next();
        decoded.and_then(|c| c.ok()).ok_or_else(|| self.error(Fault::LoneSurrogate))
    }

    /// Reads `u` and four hex digits.
    fn code_unit(&mut self) -> Result<u16> {
        let mut unit = [0; 2];
        let digits = self.rest().get(1..5).unwrap_or_default();
        hex::decode_to_slice(digits, &mut unit).map_err(|_| self.expected("four hex digits"))?;
        self.at += 5;
        Ok(u16::from_be_bytes(unit))
    }

    fn number(&mut self) -> Result<()> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        let integer_end = self.at;
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _signed = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        let write = if self.at == integer_end { number::write_integer } else { number::write_float };
        write(slice(self.source, start..self.at), self.form, &mut self.out)
            .map_err(|fault| JsonError { offset: start, fault })
    }

    fn digits(&mut self) -> Result<()> {
        let start = self.at;
        self.skip_while(|byte| byte.is_ascii_digit());
        if self.at == start { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn literal(&mut self) -> Result<()> {
        let word =
            ["null", "true", "false"].into_iter().find(|word| self.rest().starts_with(word.as_bytes()));
        let word = word.ok_or_else(|| self.expected("a value"))?;
        self.at += word.len();
        self.out.push_str(word);
        Ok(())
    }

    /// Copies a punctuation mark to the output, if it comes next.
    fn copy(&mut self, mark: u8) -> bool {
        self.skip_space();
        let found = self.eat(mark);
        if found {
            self.out.push(char::from(mark));
        }
        found
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn skip_space(&mut self) {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    fn skip_while(&mut self, skip: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| skip(byte)).count();
    }

    fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    fn rest(&self) -> &'a [u8] {
        self.source.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn expected(&self, what: &'static str) -> JsonError {
        self.error(if self.peek().is_some() { Fault::Expected(what) } else { Fault::CutShort })
    }

    fn error(&self, fault: Fault) -> JsonError {
        JsonError { offset: self.at, fault }
    }
}

fn write_char(c: char, out: &mut String) {
    match c {
        '"' => out.push_str("\\\""),
        '\\' => out.push_str("\\\\"),
        '\u{8}' => out.push_str("\\b"),
        '\u{c}' => out.push_str("\\f"),
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        ..' ' => out.push_str(&format!("\\u{:04x}", u32::from(c))),
        _ => out.push(c),
    }
}
