//! A key in a PKCS #11 token, such as an HSM.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use cryptoki::{
    context::{CInitializeArgs, CInitializeFlags, Pkcs11},
    error::{Error, RvError},
    mechanism::{
        Mechanism,
        eddsa::{EddsaParams, EddsaSignatureScheme},
    },
    object::{Attribute, AttributeType, KeyType, ObjectClass, ObjectHandle},
    session::{Session, UserType},
    types::AuthPin,
};
use onus_credentials::Variable;
use onus_json::{Fault, Node};
use onus_ledger::Vault;

use crate::COMMON_KEYS;

#[derive(Debug)]
struct Token {
    module: PathBuf,
    label: String,
    key: String,
    pin: Variable,
    /// A token locks after a few wrong PINs, so one that it has refused is not tried again.
    is_pin_refused: Mutex<bool>,
}

pub(crate) fn read(table: &Node<'_>, _: &Path) -> Result<Arc<dyn Vault>, Fault> {
    table.only_keys(&[&COMMON_KEYS[..], &["module", "token", "pin_env"]].concat())?;
    let text = |key| table.required(key)?.string().map(str::to_owned);
    Ok(Arc::new(Token {
        module: text("module")?.into(),
        label: text("token")?,
        key: text("key")?,
        pin: Variable::required(table, "pin_env")?,
        is_pin_refused: Mutex::default(),
    }))
}

impl Vault for Token {
    fn public_key(&self) -> Result<[u8; 32], String> {
        let found = self.with_key(ObjectClass::PUBLIC_KEY, |session, key| {
            session.get_attributes(key, &[AttributeType::EcPoint])
        });
        // Tokens differ in whether they wrap the point in an OCTET STRING.
        let point = match found?.as_slice() {
            [Attribute::EcPoint(point)] if point.len() == 34 => {
                point.strip_prefix(b"\x04\x20").map(<[u8]>::to_vec)
            }
            [Attribute::EcPoint(point)] => Some(point.clone()),
            _ => None,
        };
        point.and_then(|it| it.try_into().ok()).ok_or_else(|| format!("{:?} is not an Ed25519 key", self.key))
    }

    fn sign(&self, message: &[u8]) -> Result<[u8; 64], String> {
        let mechanism = Mechanism::Eddsa(EddsaParams::new(EddsaSignatureScheme::Pure));
        let signed =
            self.with_key(ObjectClass::PRIVATE_KEY, |session, key| session.sign(&mechanism, key, message));
        signed?.try_into().map_err(|_| "the token's signature is not Ed25519's".to_owned())
    }
}

impl Token {
    /// Each use starts the module afresh, so that a token which was away is found again. Uses are minutes apart.
    fn with_key<T>(
        &self,
        class: ObjectClass,
        work: impl FnOnce(&Session, ObjectHandle) -> Result<T, Error>,
    ) -> Result<T, String> {
        let mut is_pin_refused = self.is_pin_refused.lock().unwrap_or_else(PoisonError::into_inner);
        let failed = |error: Error| format!("{}: {error}", self.module.display());
        let module = Pkcs11::new(&self.module).map_err(failed)?;
        module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)).map_err(failed)?;
        let done = self.log_in(&module, &mut is_pin_refused).and_then(|session| {
            let label = Attribute::Label(self.key.clone().into_bytes());
            let wanted = [Attribute::Class(class), Attribute::KeyType(KeyType::EC_EDWARDS), label];
            match session.find_objects(&wanted).map_err(failed)?.as_slice() {
                [key] => work(&session, *key).map_err(failed),
                all => Err(format!("the token has {} Ed25519 keys with the label {:?}", all.len(), self.key)),
            }
        });
        _ = module.finalize();
        done
    }

    fn log_in(&self, module: &Pkcs11, is_pin_refused: &mut bool) -> Result<Session, String> {
        let refused = "the token refused the PIN, which this process will not try again";
        if *is_pin_refused {
            return Err(refused.to_owned());
        }
        let pin = AuthPin::from(self.pin.value().map_err(|error| error.to_string())?.as_str());
        let slots = module.get_slots_with_initialized_token().map_err(|error| error.to_string())?;
        let is_ours = |slot: &_| module.get_token_info(*slot).is_ok_and(|token| token.label() == self.label);
        let slot =
            slots.into_iter().find(is_ours).ok_or_else(|| format!("there is no token {:?}", self.label))?;
        let session = module.open_ro_session(slot).map_err(|error| error.to_string())?;
        match session.login(UserType::User, Some(&pin)) {
            Ok(()) => Ok(session),
            Err(Error::Pkcs11(RvError::PinIncorrect, _)) => {
                *is_pin_refused = true;
                Err(refused.to_owned())
            }
            Err(error) => Err(error.to_string()),
        }
    }
}
