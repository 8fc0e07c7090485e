//! A domain's policy without its sources or its reader, which is all that a tool call is decided on.

use std::path::Path;

use onus_domain::{Basis, Origin, read_policy};
use onus_files::{Document, FileFault};

use crate::{Instance, InstanceError, error::invalid};

impl Instance {
    /// The policy in the folder `domain`, or else that of the stored domain of that name, with what is doubtful in it.
    pub fn policy_alone(&self, domain: &Path) -> Result<(Basis, Vec<FileFault>), InstanceError> {
        let masker = &self.settings.masker;
        if let Some(name) = domain.to_str().filter(|_| !domain.exists()) {
            let row = self.hosted_domain(name)?;
            let origin = Origin { domain: Some(row.id), ..Origin::default() };
            let mut basis = Basis::new(origin, row.policy(&*self.ledger.snapshot()?)?).map_err(invalid)?;
            basis.subject.domain_id = Some(row.id);
            basis.subject.domain_name = Some(masker.text(&row.name));
            basis.subject.policy_version = row.policy_version;
            return Ok((basis, Vec::new()));
        }
        let folder = domain.canonicalize().map_err(FileFault::of(domain))?;
        let document = Document::open(&domain.join("policy.json"))?;
        let policy = read_policy(&document, masker)?;
        let warnings = policy.warnings().iter().map(|fault| document.locate(fault)).collect();
        let version = self.version_in_folder(&folder, policy.hash())?;
        let name = folder.file_name().map(|name| masker.text(&name.to_string_lossy()));
        let mut basis =
            Basis::new(Origin { folder: Some(folder), ..Origin::default() }, policy).map_err(invalid)?;
        (basis.subject.domain_name, basis.subject.policy_version) = (name, Some(version));
        Ok((basis, warnings))
    }
}
