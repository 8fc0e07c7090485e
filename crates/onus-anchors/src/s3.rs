//! Anchors as locked objects in an S3 bucket.
//!
//! A lock protects a version, not a key: anyone who may write can put a new version or a delete marker
//! over it. So every read here is of versions.

use std::iter;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{Method, Response, Uri};
use jiff::{SignedDuration, Timestamp};
use onus_credentials::Aws;
use onus_json::Digest;
use onus_records::{MAX_LINE_BYTES, Seq};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use roxmltree::{Document, Node};
use serde_json::{Value, json};

use crate::{
    archive::{Archive, Visitor},
    error::Failure,
    http::send,
    name::Name,
};

const LOCK_MODE: &str = "x-amz-object-lock-mode";
const RETAIN_UNTIL: &str = "x-amz-object-lock-retain-until-date";
/// What S3 expects to be escaped in a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Debug)]
pub(crate) struct Bucket {
    /// With the bucket in its host or as its path.
    pub(crate) url: Uri,
    /// Empty, or ending with a slash.
    pub(crate) prefix: String,
    pub(crate) region: String,
    pub(crate) credentials: Aws,
    pub(crate) lock_mode: &'static str,
    pub(crate) lock_for: SignedDuration,
}

struct Version {
    key: String,
    id: String,
    is_too_large: bool,
}

/// The key and the version that a listing goes on after. Either may be empty.
type Marker = (String, String);

impl Archive for Bucket {
    fn put(&self, folder: &str, name: Name, line: &[u8]) -> Result<Value, Failure> {
        let key = format!("{}{folder}{name}", self.prefix);
        let until = Timestamp::now().checked_add(self.lock_for).map_err(Failure::unsent)?;
        let until = format!("{until:.0}");
        let headers = [
            (LOCK_MODE, self.lock_mode),
            (RETAIN_UNTIL, &until),
            // S3 locks nothing that comes without a checksum.
            ("x-amz-checksum-sha256", &BASE64_STANDARD.encode(Digest::of(line).as_bytes())),
        ];
        let stored = self.call(Method::PUT, &key, &[], &headers, line)?;
        let version = header(&stored, "x-amz-version-id").filter(|id| id.len() <= 1024);
        let version = version.ok_or(Failure::NoVersions)?;

        // A store may take the lock's headers and ignore them.
        let found = self.call(Method::HEAD, &key, &[("versionId", version)], &[], &[])?;
        let locked_until = header(&found, RETAIN_UNTIL).and_then(|date| date.parse::<Timestamp>().ok());
        if header(&found, LOCK_MODE) != Some(self.lock_mode) || locked_until < until.parse().ok() {
            return Err(Failure::NoLock);
        }
        Ok(json!({"key": key, "version_id": version, "lock_mode": self.lock_mode, "retain_until": until}))
    }

    fn list(&self, folder: &str, after: Option<Name>, head: Seq) -> Result<Vec<Name>, Failure> {
        let (prefix, mut names) = (format!("{}{folder}", self.prefix), Vec::<Name>::new());
        let start = after.map(|name| format!("{prefix}{name}")).unwrap_or_default();
        for page in self.pages(&prefix, start) {
            let page = page?;
            let files = page.iter().filter_map(|version| version.key.strip_prefix(&prefix));
            names.extend(
                files.clone().filter_map(|file| file.parse().ok()).filter(|name| Some(*name) > after),
            );
            // Names start with a digit, so they come before those of any branch.
            if names.last().is_some_and(|last| last.seq > head) || files.max() >= Some("fork-") {
                break;
            }
        }
        Ok(names)
    }

    fn each_file(&self, folder: &str, visit: &mut Visitor<'_>) -> Result<(), Failure> {
        let prefix = format!("{}{folder}", self.prefix);
        for page in self.pages(&prefix, String::new()) {
            for Version { key, id, is_too_large } in &page? {
                let get =
                    || self.call(Method::GET, key, &[("versionId", id)], &[], &[]).map(Response::into_body);
                visit(key.strip_prefix(&prefix).unwrap_or(key), &|| {
                    if *is_too_large { Ok(Vec::new()) } else { get() }
                })?;
            }
        }
        Ok(())
    }
}

impl Bucket {
    /// The versions under `prefix` whose keys follow `start`. A failure ends them.
    fn pages(&self, prefix: &str, start: String) -> impl Iterator<Item = Result<Vec<Version>, Failure>> {
        let mut next = Some((start, String::new()));
        iter::from_fn(move || {
            let marker = next.take()?;
            Some(self.page(prefix, &marker).and_then(|(versions, following)| {
                if following.as_ref() == Some(&marker) {
                    return Err(Failure::EndlessListing);
                }
                next = following;
                Ok(versions)
            }))
        })
    }

    fn page(&self, prefix: &str, (key, version): &Marker) -> Result<(Vec<Version>, Option<Marker>), Failure> {
        let mut query = vec![("versions", ""), ("prefix", prefix), ("max-keys", "250")];
        let markers = [("key-marker", key.as_str()), ("version-id-marker", version)];
        query.extend(markers.into_iter().filter(|(_, marker)| !marker.is_empty()));
        let reply = self.call(Method::GET, "", &query, &[], &[])?;
        let listing = xml(&reply).filter(|xml| xml.root_element().has_tag_name("ListVersionsResult"));
        let listing = listing.ok_or(Failure::NoListing)?;
        let root = listing.root_element();
        let versions = root.children().filter(|node| node.has_tag_name("Version")).map(|node| Version {
            key: text(node, "Key"),
            id: text(node, "VersionId"),
            is_too_large: text(node, "Size").parse().is_ok_and(|size: usize| size > MAX_LINE_BYTES),
        });
        let next = (text(root, "NextKeyMarker"), text(root, "NextVersionIdMarker"));
        Ok((versions.collect(), (text(root, "IsTruncated") == "true").then_some(next)))
    }

    fn call(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
        headers: &[(&'static str, &str)],
        body: &[u8],
    ) -> Result<Response<Vec<u8>>, Failure> {
        let escaped = |text| utf8_percent_encode(text, RESERVED).to_string();
        let path = format!("{}/{key}", self.url.path().trim_end_matches('/'));
        let query: Vec<_> = query.iter().map(|(name, value)| format!("{name}={}", escaped(value))).collect();
        // What is signed must be the URL as the client sends it, with no default port.
        let mut url = Url::parse(&self.url.to_string()).map_err(Failure::unsent)?;
        url.set_path(&path.split('/').map(escaped).collect::<Vec<_>>().join("/"));
        url.set_query(Some(&*query.join("&")).filter(|query| !query.is_empty()));

        // The signature goes in headers, so that no URL holds a credential.
        let (keys, lines) = (self.credentials.keys_blocking()?, headers.iter().copied());
        let signature = keys.sign(("s3", &self.region), (&method, url.as_str()), lines.clone(), body)?;
        let signature =
            signature.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default()));
        let reply = send(method.clone(), url.as_str(), lines.chain(signature), body, MAX_LINE_BYTES)?;
        if reply.status().is_success() { Ok(reply) } else { Err(refusal(method, &reply)) }
    }
}

/// Only the error's code is repeated: the rest of S3's answer can quote the access key and the token.
fn refusal(method: Method, reply: &Response<Vec<u8>>) -> Failure {
    let code = xml(reply).map(|error| text(error.root_element(), "Code")).unwrap_or_default();
    let is_word = code.len() <= 64 && code.chars().all(|c| c.is_ascii_alphabetic());
    let hint = match (method.as_str(), code.as_str()) {
        ("PUT", "InvalidRequest") => "; the bucket needs Object Lock",
        (_, "PermanentRedirect" | "AuthorizationHeaderMalformed") => "; check the region",
        _ => "",
    };
    let code = if is_word { code } else { String::new() };
    Failure::Status { method, status: reply.status().as_u16(), code, hint }
}

fn header<'r>(reply: &'r Response<Vec<u8>>, name: &str) -> Option<&'r str> {
    reply.headers().get(name)?.to_str().ok()
}

fn xml(reply: &Response<Vec<u8>>) -> Option<Document<'_>> {
    Document::parse(str::from_utf8(reply.body()).ok()?).ok()
}

fn text(parent: Node<'_, '_>, name: &str) -> String {
    let child = parent.children().find(|node| node.has_tag_name(name));
    child.and_then(|node| node.text()).unwrap_or_default().to_owned()
}
