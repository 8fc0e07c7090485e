//! Where a path, a URL or an address leads, by its text alone.
//!
//! Programs disagree on how to read the odd ones, so these readings are narrow on purpose: what is not plainly on a
//! list is not on it. They use no library, since a library's next release could change a recorded result.

use onus_json::{Fault, Node};

use crate::{holds_mask, likeness};

/// What masking leaves of an address's local part.
const MASKED_MAILBOX: &str = "[masked:email]";

/// A path with every `.` and `..` resolved.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    is_absolute: bool,
    names: Vec<String>,
}

/// A host on a list: `example.com` alone, or with `*.example.com` every host under it.
#[derive(Clone, Debug)]
pub(crate) struct Host(String);

impl Folder {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Fault> {
        let path = node.string()?;
        if holds_mask(path) {
            return Err(node.fault("the value was masked"));
        }
        let (is_absolute, mut names) = (path.starts_with('/'), Vec::<String>::new());
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            match (name, names.last().map(String::as_str)) {
                ("..", None) if is_absolute => {}
                ("..", Some(last)) if last != ".." => _ = names.pop(),
                _ => names.push(name.to_owned()),
            }
        }
        let is_home = !is_absolute && names.first().is_some_and(|it| likeness::bare(it).starts_with('~'));
        if is_home || !is_plain_path(path) {
            return Err(node.fault("programs read this path in different ways"));
        }
        Ok(Self { is_absolute, names })
    }

    /// Whether `path` is one of `folders`, or lies under one.
    pub(crate) fn any_holds(folders: &[Self], path: &Node<'_>) -> Result<bool, Fault> {
        let Self { is_absolute, names } = Self::read(path)?;
        let mut alike = folders.iter().filter(|folder| folder.is_absolute == is_absolute).peekable();
        if !is_absolute && !folders.is_empty() && alike.peek().is_none() {
            return Err(path.fault("the path is relative, and no listed folder is"));
        }
        Ok(alike.any(|folder| {
            names.strip_prefix(&*folder.names).is_some_and(|rest| !rest.iter().any(|it| it == ".."))
        }))
    }
}

impl Host {
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Fault> {
        let listed = node.string()?;
        let (mark, host) = listed.strip_prefix("*.").map_or(("", listed), |under| (".", under));
        let fault = || node.fault("expected a host in ASCII, such as example.com or *.example.com");
        Ok(Self(format!("{mark}{}", plain_host(host).ok_or_else(fault)?)))
    }

    /// Whether `url` is an HTTP URL, with no user's name, whose host is one of `hosts`.
    pub(crate) fn any_serves(hosts: &[Self], url: &Node<'_>) -> Result<bool, Fault> {
        let Some((scheme, rest)) = url.string()?.split_once("://") else { return Ok(false) };
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
        Ok(matches!(&*scheme.to_ascii_lowercase(), "http" | "https")
            && port.bytes().all(|it| it.is_ascii_digit())
            && !rest.contains(|it: char| is_break(it) || it == ' ')
            && Self::any_is(hosts, host))
    }

    /// Whether each of `addresses`, which commas or semicolons separate, is at one of `hosts`.
    pub(crate) fn any_receives(hosts: &[Self], addresses: &Node<'_>) -> Result<bool, Fault> {
        let text = addresses.string()?.replace(&format!("{MASKED_MAILBOX}@"), "someone@");
        if holds_mask(&text) {
            return Err(addresses.fault("the value was masked"));
        }
        let is_listed = |mailbox: &str| {
            let mailbox = mailbox.trim_matches(' ');
            let named = mailbox.strip_suffix('>').and_then(|it| it.split_once('<'));
            let (name, address) = named.unwrap_or(("", mailbox));
            let is_local = |it: char| !it.is_ascii() || it.is_ascii_alphanumeric() || "._+'=-".contains(it);
            !likeness::bare(name).contains(['@', '<', '>', ':', '=', '\\'])
                && address.split_once('@').is_some_and(|(local, host)| {
                    let is_plain = !local.is_empty()
                        && !local.contains(' ')
                        && likeness::bare(local).chars().all(is_local);
                    is_plain && Self::any_is(hosts, host)
                })
        };
        // A name in quotes may hold a comma. It holds no `@`, so a program that splits it anyway finds no other domain.
        let mut is_quoted = false;
        let separates = |it: char| {
            is_quoted ^= it == '"';
            !is_quoted && matches!(it, ',' | ';')
        };
        let are_listed = text.trim_end_matches([',', ';', ' ']).split(separates).all(is_listed);
        Ok(are_listed && !is_quoted && !text.contains(is_break))
    }

    fn any_is(hosts: &[Self], host: &str) -> bool {
        let is_it = |host: &str, Self(listed): &Self| {
            host == listed || listed.starts_with('.') && host.ends_with(listed)
        };
        plain_host(host).is_some_and(|host| hosts.iter().any(|listed| is_it(&host, listed)))
    }
}

/// Whether no program would take it for a URL or a drive, or find another path by expanding, decoding or tidying it.
fn is_plain_path(path: &str) -> bool {
    let is_plain_name = |name: &str| {
        let bare = likeness::bare(name);
        let is_like_a_step = matches!(&*bare, "" | ".") || bare.starts_with("..");
        let separates = ["/", "\\", "$", "%2e", "%2f", "%5c", "%25"].iter().any(|it| bare.contains(it));
        matches!(name, "" | "." | "..") || !(is_like_a_step || separates)
    };
    let first = likeness::bare(path.split('/').next().unwrap_or_default());
    !path.is_empty()
        && !first.contains(':')
        && !first.starts_with(['~', '"', '\''])
        && path.trim() == path
        && !path.contains(|it: char| it.is_ascii_control())
        && path.split('/').all(is_plain_name)
}

/// Whether a program might end a line, or an item of a list, at this character.
fn is_break(character: char) -> bool {
    character != ' ' && (character.is_control() || character.is_whitespace())
}

/// In lower case, with no dot at its end.
fn plain_host(host: &str) -> Option<String> {
    let host = host.strip_suffix('.').unwrap_or(host);
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|it| it.is_ascii_alphanumeric() || matches!(it, b'-' | b'_'))
    };
    host.split('.').all(is_label).then(|| host.to_ascii_lowercase())
}
