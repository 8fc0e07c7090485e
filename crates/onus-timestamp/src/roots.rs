//! The roots that an auditor trusts, and a token's verification against them.

use std::{
    fs, io,
    ops::RangeInclusive,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use rustls_pki_types::{CertificateDer, TrustAnchor, UnixTime, pem::PemObject};
use webpki::{ALL_VERIFICATION_ALGS, KeyUsage, anchor_from_trusted_cert};

use crate::{
    Flaw, Token,
    certificate::{Certificate, TIME_STAMPING},
    signer::Signer,
};

/// The files of a folder that are read.
const EXTENSIONS: [&str; 3] = ["pem", "crt", "cer"];

/// The certificates that an auditor trusts to vouch for time-stamping authorities.
#[derive(Clone, Debug)]
pub struct Roots(Vec<Root>);

#[derive(Clone, Debug)]
struct Root {
    anchor: TrustAnchor<'static>,
    name: String,
    validity: RangeInclusive<Duration>,
}

/// That a hash existed by a time, on the word of an authority whose signature and certificate were checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verified {
    time: Timestamp,
    accuracy: Duration,
    authority: String,
    root: String,
}

/// Why [`Roots::load`] failed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum RootsError {
    #[error("cannot read time-stamping roots from {}: {cause}", .path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} holds no certificate: expected -----BEGIN CERTIFICATE-----, or a folder of .pem, .crt or .cer files", .0.display())]
    NoCertificate(PathBuf),
    #[error("{}: certificate {number} cannot be read", .path.display())]
    Damaged { path: PathBuf, number: usize },
}

impl Roots {
    /// Reads PEM files, or folders of them. Each must hold a certificate.
    pub fn load(paths: &[PathBuf]) -> Result<Self, RootsError> {
        let mut roots = Vec::new();
        for path in paths {
            let files = files(path).map_err(|cause| RootsError::Read { path: path.clone(), cause })?;
            if files.is_empty() {
                return Err(RootsError::NoCertificate(path.clone()));
            }
            for file in files {
                roots.extend(Root::all_in(file)?);
            }
        }
        Ok(Self(roots))
    }

    /// Checks that `token` is of `hash`, and was signed by a time-stamping authority that these roots vouched for at
    /// the time that it states. A certificate may have expired since. Whether one was revoked is not checked.
    pub fn verify(&self, token: &Token<'_>, hash: &[u8; 32]) -> Result<Verified, Flaw> {
        if token.hash != *hash {
            return Err(Flaw::OtherHash);
        }
        if token.has_critical_extension {
            return Err(Flaw::CriticalExtension);
        }
        let signer = Signer::of(token).ok_or(Flaw::Malformed("signature"))?;
        let (author, certificate) = signer.author_of(token.content)?;
        if !certificate.is_for_time_stamps() {
            return Err(Flaw::Usage);
        }

        let time = Duration::from_secs(token.time.as_second().try_into().map_err(|_| Flaw::Validity)?);
        let anchors: Vec<_> = self.0.iter().map(|root| root.anchor.clone()).collect();
        // The library takes a root to be valid for ever.
        let current = |anchor: &TrustAnchor<'_>| {
            self.0.iter().find(|root| root.anchor == *anchor && root.validity.contains(&time))
        };
        let time = UnixTime::since_unix_epoch(time);
        let is_current = |path: &webpki::VerifiedPath<'_>| {
            current(path.anchor()).map(drop).ok_or(webpki::Error::CertExpired { time, not_after: time })
        };
        let usage = KeyUsage::required_if_present(TIME_STAMPING.as_bytes());
        let issuers = &signer.certificates;
        let path = author.verify_for_usage(
            ALL_VERIFICATION_ALGS,
            &anchors,
            issuers,
            time,
            usage,
            None,
            Some(&is_current),
        )?;
        let root = current(path.anchor()).ok_or(Flaw::Validity)?.name.clone();
        Ok(Verified { time: token.time, accuracy: token.accuracy, authority: certificate.name(), root })
    }
}

impl Root {
    fn all_in(path: PathBuf) -> Result<Vec<Self>, RootsError> {
        let text = fs::read(&path).map_err(|cause| RootsError::Read { path: path.clone(), cause })?;
        let roots = CertificateDer::pem_slice_iter(&text).zip(1..).map(|(der, number)| {
            der.ok()
                .and_then(|der| Self::of(&der))
                .ok_or_else(|| RootsError::Damaged { path: path.clone(), number })
        });
        let roots = roots.collect::<Result<Vec<_>, _>>()?;
        if roots.is_empty() { Err(RootsError::NoCertificate(path)) } else { Ok(roots) }
    }

    fn of(der: &CertificateDer<'_>) -> Option<Self> {
        let certificate = Certificate::read(der)?;
        let [from, until] = certificate.validity;
        let anchor = anchor_from_trusted_cert(der).ok()?.to_owned();
        Some(Self { anchor, name: certificate.name(), validity: from..=until })
    }
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known)));
    files.sort();
    Ok(files)
}

impl Verified {
    /// When the authority saw the hash.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// The whole seconds by which the authority says that its clock may be off.
    pub fn accuracy(&self) -> Duration {
        self.accuracy
    }

    /// The name in the authority's certificate.
    pub fn authority(&self) -> &str {
        &self.authority
    }

    /// The name of the root that vouched for it.
    pub fn root(&self) -> &str {
        &self.root
    }
}
