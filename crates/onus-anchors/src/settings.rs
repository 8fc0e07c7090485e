//! The `[anchors]` table of `onus.toml`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use jiff::SignedDuration;
use onus_credentials::{Aws, Variable};
use onus_json::{Fault, Node};
use onus_tlog::WitnessKey;

use crate::{
    error::AnchorError,
    folder::Folder,
    http::read_url,
    publisher::{Place, Publisher},
    s3::Bucket,
    time_stamp::Authority,
    witness::Witness,
};

/// The longest that S3 locks an object for.
const MAX_LOCK_DAYS: i64 = 36_500;

/// Gives a publisher's target and place, from its table and the instance's folder.
type Reader = fn(&Node<'_>, &Path) -> Result<(String, Place), Fault>;

const KINDS: [(&str, Reader); 4] =
    [("folder", folder), ("s3", bucket), ("rfc3161", authority), ("witness", witness)];

/// Where an instance publishes its checkpoints.
#[derive(Clone, Debug)]
pub struct Anchors {
    /// The instance's folder.
    pub(crate) folder: PathBuf,
    pub(crate) publishers: Vec<Publisher>,
}

impl Anchors {
    /// Reads the publishers of the instance in `folder`, which relative paths start from.
    pub fn read(folder: &Path, table: Option<&Node<'_>>) -> Result<Self, Fault> {
        let mut publishers = Vec::<Publisher>::new();
        for (name, table) in table.map(Node::members).transpose()?.into_iter().flatten() {
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                return Err(table.fault("a publisher's name is letters, digits, - and _"));
            }
            let (target, place) = table.required("kind")?.choice("kind", &KINDS)?(&table, folder)?;
            if let Some(other) = publishers.iter().find(|other| other.target == target) {
                return Err(table.fault(format!("this is the same place as {:?}", other.name)));
            }
            publishers.push(Publisher { name: name.to_owned(), target, place: Arc::new(place) });
        }
        Ok(Self { folder: folder.to_owned(), publishers })
    }

    /// The publishers' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.publishers.iter().map(|publisher| publisher.name.as_str())
    }

    pub(crate) fn named(&self, name: &str) -> Result<&Publisher, AnchorError> {
        let found = self.publishers.iter().find(|publisher| publisher.name == name);
        found.ok_or_else(|| AnchorError::Unknown(name.to_owned(), self.names().map(str::to_owned).collect()))
    }
}

fn folder(table: &Node<'_>, instance: &Path) -> Result<(String, Place), Fault> {
    table.only_keys(&["kind", "path"])?;
    let path = filled(&table.required("path")?)?;
    Ok((path.to_owned(), Place::Folder(Folder(instance.join(path)))))
}

fn bucket(table: &Node<'_>, _: &Path) -> Result<(String, Place), Fault> {
    table.only_keys(&[
        "kind",
        "url",
        "prefix",
        "region",
        "access_key_env",
        "secret_key_env",
        "session_token_env",
        "profile",
        "lock_days",
        "lock_mode",
    ])?;
    let (url_node, days) = (table.required("url")?, table.required("lock_days")?);
    let url = read_url(&url_node)?;
    if url.path().trim_matches('/').contains('/') {
        return Err(url_node.fault("the URL ends with the bucket; give the rest as `prefix`"));
    }
    let prefix = table.optional("prefix").map(|prefix| prefix.string()).transpose()?.unwrap_or_default();
    // A URL drops these, so the object would not have the key that its receipt says.
    if prefix.split('/').any(|part| matches!(part, "." | "..")) {
        return Err(table.required("prefix")?.fault("no part of a prefix may be . or .."));
    }
    let prefix = prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
    let lock_days = days.value().as_i64().filter(|days| (1..=MAX_LOCK_DAYS).contains(days));
    let lock_days =
        lock_days.ok_or_else(|| days.fault(format!("expected 1 to {MAX_LOCK_DAYS} whole days")))?;
    let modes = [("compliance", "COMPLIANCE"), ("governance", "GOVERNANCE")];
    let lock_mode = table.optional("lock_mode").map(|mode| mode.choice("mode", &modes)).transpose()?;
    let bucket = Bucket {
        url,
        prefix,
        region: filled(&table.required("region")?)?.to_owned(),
        credentials: credentials(table)?,
        lock_mode: lock_mode.unwrap_or("COMPLIANCE"),
        lock_for: SignedDuration::from_hours(24 * lock_days),
    };
    Ok((format!("{}/{}", bucket.url.to_string().trim_end_matches('/'), bucket.prefix), Place::Bucket(bucket)))
}

fn credentials(table: &Node<'_>) -> Result<Aws, Fault> {
    let profile = table.optional("profile");
    if ["access_key_env", "secret_key_env", "session_token_env"]
        .iter()
        .all(|key| table.optional(key).is_none())
    {
        return Ok(Aws::chain(profile.as_ref().map(filled).transpose()?));
    }
    if let Some(profile) = profile {
        return Err(profile.fault("give a profile, or the variables that hold the keys, and not both"));
    }
    let (id, secret) =
        (Variable::required(table, "access_key_env")?, Variable::required(table, "secret_key_env")?);
    Ok(Aws::variables(id, secret, Variable::optional(table, "session_token_env")?))
}

fn authority(table: &Node<'_>, _: &Path) -> Result<(String, Place), Fault> {
    table.only_keys(&["kind", "url", "authorization_env"])?;
    let url = read_url(&table.required("url")?)?;
    let authorization = Variable::optional(table, "authorization_env")?;
    Ok((url.to_string(), Place::Authority(Authority { url, authorization })))
}

fn witness(table: &Node<'_>, _: &Path) -> Result<(String, Place), Fault> {
    table.only_keys(&["kind", "url", "key"])?;
    let url = read_url(&table.required("url")?)?.to_string().trim_end_matches('/').to_owned();
    let node = table.required("key")?;
    let key = node.string()?.parse::<WitnessKey>().map_err(|error| node.fault(error.to_string()))?;
    // A new key at the same URL is a new witness, which has cosigned nothing.
    Ok((format!("{url}#{}", key.id()), Place::Witness(Witness { url, key })))
}

fn filled<'a>(node: &Node<'a>) -> Result<&'a str, Fault> {
    Some(node.string()?).filter(|text| !text.is_empty()).ok_or_else(|| node.fault("this is empty"))
}
