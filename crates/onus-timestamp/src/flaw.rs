//! Why a reply is not evidence of a time.

/// Why a reply is not evidence of a time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Flaw {
    #[error("the reply is not an RFC 3161 time-stamp of a SHA-256 digest")]
    NoTimeStamp,
    #[error("the authority refused, with status {0}")]
    Refused(u8),
    #[error("it is a time-stamp of another hash")]
    OtherHash,
    #[error("its {0} cannot be read")]
    Malformed(&'static str),
    #[error("it has a critical extension, and none is understood")]
    CriticalExtension,
    #[error(
        "it uses {0}; only RSA with SHA-256, -384 or -512, and ECDSA with SHA-256 or -384, can be checked"
    )]
    Algorithm(String),
    #[error("its content is not what the authority signed")]
    OtherContent,
    #[error("it does not hold the certificate that it names as its signer's")]
    NoCertificate,
    #[error("its signature does not verify under its certificate's key")]
    Signature,
    #[error(
        "its certificate is not for time-stamps: it needs timeStamping as its only extended key usage, marked critical"
    )]
    Usage,
    #[error("a certificate on its path had expired, or was not yet valid, at the time that it states")]
    Validity,
    #[error("its certificate has no path to any of the given roots")]
    UnknownRoot,
    #[error("its certificate's path is refused: {0:.200}")]
    Path(String),
}

impl From<webpki::Error> for Flaw {
    fn from(error: webpki::Error) -> Self {
        use webpki::Error::{
            CertExpired, CertNotValidYet, InvalidSignatureForPublicKey, RequiredEkuNotFoundContext,
            UnknownIssuer, UnsupportedSignatureAlgorithmContext,
            UnsupportedSignatureAlgorithmForPublicKeyContext,
        };

        match error {
            CertExpired { .. } | CertNotValidYet { .. } => Self::Validity,
            // The second is a root of the same name, with another key.
            UnknownIssuer | InvalidSignatureForPublicKey => Self::UnknownRoot,
            RequiredEkuNotFoundContext(_) => Self::Path("an issuer on it is not for time-stamps".to_owned()),
            UnsupportedSignatureAlgorithmContext(_) => {
                Self::Algorithm("a certificate that is signed in another way".to_owned())
            }
            UnsupportedSignatureAlgorithmForPublicKeyContext(_) => Self::Path(
                "an issuer's key is not of the kind that signed, or not RSA, P-256 or P-384".to_owned(),
            ),
            other => Self::Path(other.to_string()),
        }
    }
}
