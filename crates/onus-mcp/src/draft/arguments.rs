//! Guessing, from a tool's schema, which of its arguments are paths, URLs, addresses or amounts.

use serde_json::Value;

/// A schema can refer to itself, so only this many of its parts are visited, and only so deep.
const MAX_PARTS: usize = 2000;
const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Path,
    Url,
    Address,
    Amount,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Argument {
    pub(super) kind: Kind,
    /// Its place, as a computed fact names it.
    pub(super) input: String,
    /// Whether leaving it out does no harm. A server has a default for a path or an amount, which no policy sees.
    pub(super) is_optional: bool,
}

pub(super) struct Found {
    pub(super) arguments: Vec<Argument>,
    /// Whether the whole schema was read, and each such argument can be named.
    pub(super) is_whole: bool,
}

pub(super) fn find(tool: &str, schema: &Value) -> Found {
    let found = Found { arguments: Vec::new(), is_whole: true };
    let mut search = Search { tool: words(tool), root: schema, parts: 0, found };
    search.visit(schema, &Place { input: String::new(), name: "", is_required: true, can_be_named: true }, 0);
    search.found.arguments.sort();
    search.found.arguments.dedup();
    search.found
}

struct Search<'a> {
    tool: Vec<String>,
    root: &'a Value,
    parts: usize,
    found: Found,
}

struct Place<'a> {
    input: String,
    name: &'a str,
    is_required: bool,
    can_be_named: bool,
}

impl Search<'_> {
    fn visit(&mut self, schema: &Value, place: &Place<'_>, depth: usize) {
        self.parts += 1;
        if self.parts > MAX_PARTS || depth > MAX_DEPTH {
            self.found.is_whole = false;
            return;
        }
        if let Some(reference) = schema.get("$ref").and_then(Value::as_str) {
            match reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) {
                Some(target) => self.visit(target, place, depth + 1),
                None => self.found.is_whole = false,
            }
        }
        let list = |keyword| schema.get(keyword).and_then(Value::as_array).into_iter().flatten();
        for choice in ["anyOf", "oneOf", "allOf"].into_iter().flat_map(list) {
            self.visit(choice, place, depth + 1);
        }
        if let Some(items) = schema.get("items") {
            self.visit(items, &Place { input: format!("{}[*]", place.input), ..*place }, depth + 1);
        }
        for (name, property) in schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
            let inner = Place {
                input: if place.input.is_empty() { name.clone() } else { format!("{}.{name}", place.input) },
                name,
                is_required: place.is_required && list("required").any(|required| required == name),
                can_be_named: place.can_be_named && !name.is_empty() && !name.contains(['.', '[', ']']),
            };
            self.visit(property, &inner, depth + 1);
        }
        match self.kind(schema, place.name) {
            Some(kind) if place.can_be_named && !place.input.is_empty() => {
                let is_optional = kind == Kind::Address && !place.is_required;
                self.found.arguments.push(Argument { kind, input: place.input.clone(), is_optional });
            }
            Some(_) => self.found.is_whole = false,
            None => {}
        }
    }

    fn kind(&self, schema: &Value, name: &str) -> Option<Kind> {
        let is = |wanted: &str| match schema.get("type") {
            Some(Value::Array(types)) => types.iter().any(|it| it == wanted),
            other => other.is_some_and(|it| it == wanted),
        };
        let among = |word: &str, list: &str| {
            list.split(' ').any(|it| word == it || word.strip_suffix('s') == Some(it))
        };
        let words = words(name);
        let ends_in = |list| words.last().is_some_and(|last| among(last, list));
        let tool_has = |list| self.tool.iter().any(|word| among(word, list));
        if is("number") || is("integer") {
            return words.iter().any(|word| among(word, "amount price cost cent")).then_some(Kind::Amount);
        }
        if !is("string") || schema.get("enum").is_some() {
            return None;
        }
        let format = schema.get("format").and_then(Value::as_str).unwrap_or_default();
        if among(format, "uri url") || ends_in("url uri link href endpoint") {
            Some(Kind::Url)
        } else if format == "email"
            || ends_in("email cc bcc")
            || ends_in("to recipient address addresse")
                && (tool_has("mail email") || among(words.first()?, "email"))
        {
            Some(Kind::Address)
        } else {
            let is_path = among(format, "path file-path directory-path")
                || ends_in("path filepath file filename dir directory directorie folder cwd")
                || ends_in("source destination src dst dest target") && tool_has("file directory dir folder");
            is_path.then_some(Kind::Path)
        }
    }
}

/// The words of `repo_path`, `repoPath` or `repo-path`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().map(str::to_owned).collect()
}
