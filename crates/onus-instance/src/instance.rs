//! Opening an instance, and what it holds in memory.

use std::{
    path::Path,
    sync::{Arc, PoisonError, RwLock},
};

use onus_domain::{Domain, Loader};
use onus_files::{Document, Progress, read_text};
use onus_json::{Digest, Node};
use onus_kernel::{Administration, Kernel, KernelError, Prepared};
use onus_ledger::{Ledger, LedgerError, Options, Recorder, Shelf};
use onus_records::{AdminAction, Caller, Principal};
use onus_routing::{Observation, Ranking, RouteRequest};

use crate::{InstanceError, Routes, Settings, error::invalid, in_memory::InMemory};

/// One instance: its settings, its chain and its kernel. Share it among threads.
#[derive(Debug)]
pub struct Instance {
    pub(crate) settings: Settings,
    pub(crate) kernel: Kernel,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) loader: Loader,
    pub(crate) in_memory: InMemory,
    warnings: Vec<String>,
    /// Those of the settings, until they are reloaded.
    routes: RwLock<Arc<Routes>>,
}

impl Instance {
    /// Opens the instance that `settings` describe, making it if there is none. It must have
    /// `instance_id`, where one is given.
    pub fn open(settings: Settings, instance_id: Option<&str>) -> Result<Self, InstanceError> {
        let options = Options {
            instance_id: instance_id.map(str::to_owned),
            database: settings.storage.database.clone(),
            checkpoints: settings.checkpoints,
            package_key: settings.package_key.clone(),
            root_key: settings.root_key.clone(),
            ..Options::default()
        };
        let recorder = Recorder::open(&settings.folder, options)?;
        Ok(Self {
            warnings: settings.anchors.guard_if_moved(&recorder)?,
            ledger: recorder.share(),
            kernel: Kernel::new(recorder, settings.masker.clone()),
            loader: settings.loader(),
            in_memory: InMemory::default(),
            routes: RwLock::new(Arc::clone(&settings.routes)),
            settings,
        })
    }

    /// The settings that it was opened with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// What opening it could not make sure of.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How far each publisher of anchors has come. None of them is called.
    pub fn anchor_status(&self) -> Result<onus_anchors::Status, LedgerError> {
        self.settings.anchors.status(&self.ledger)
    }

    /// The only way to a decision, or to the record of a change.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The chain, to read and to look after. It gives no way to record a decision:
    ///
    /// ```compile_fail,E0599
    /// fn forge(instance: &onus_instance::Instance, entry: onus_ledger::Entry) {
    ///     _ = instance.ledger().amend(move |books| books.append(&entry));
    /// }
    /// ```
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// [`Kernel::administer`], for a change that this crate may refuse.
    pub(crate) fn administer<T: Send + 'static>(
        &self,
        admin: Principal,
        change: impl FnOnce(&mut Administration<'_, '_, '_, '_>) -> Result<T, InstanceError> + Send + 'static,
    ) -> Result<T, InstanceError> {
        self.kernel.administer(admin, change)
    }

    /// The routes in force.
    pub fn routes(&self) -> Arc<Routes> {
        Arc::clone(&self.routes.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Ranks them for `request`, with nothing known of their health.
    pub fn route(
        &self,
        caller: impl Into<Caller>,
        request: RouteRequest,
    ) -> Result<Prepared<'_, Ranking>, KernelError> {
        self.kernel.route(caller, &Observation::none(Arc::clone(&self.routes().routing)), request)
    }

    /// Reads the providers, routes and profiles again, and records that `admin` did. After an error the old ones stay.
    pub fn reload_routes(&self, admin: Principal) -> Result<Arc<Routes>, InstanceError> {
        let Settings { folder, file, masker, .. } = &self.settings;
        // The whole file must be good, or the next start would fail; and masking is not reloaded.
        let read =
            |root: &Node<'_>| Settings::read(folder, file, root).and_then(|_| Routes::read(root, masker));
        let routes =
            read_text(file, Document::MAX_BYTES).and_then(|text| Document::toml(file, text)?.read(read));
        let routes = Arc::new(routes.map_err(|fault| invalid(fault.without_folder()))?);
        let action = AdminAction::RoutingReload {
            catalog: routes.routing.catalog().digest,
            envelope: routes.routing.envelope().0,
        };
        self.kernel.administer(admin, move |commit| commit.record(&action))?;
        *self.routes.write().unwrap_or_else(PoisonError::into_inner) = Arc::clone(&routes);
        Ok(routes)
    }

    /// Loads a domain as [`Loader::load`] does, and gives its policy a version in this instance.
    pub fn domain(
        &self,
        folder: Option<&Path>,
        reader: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Domain, InstanceError> {
        let mut domain = self.loader.load(folder, reader, progress)?;
        if let (None, Some(folder)) = (domain.basis.subject.policy_version, &domain.basis.origin.folder) {
            domain.basis.subject.policy_version =
                Some(self.version_in_folder(folder, domain.policy().hash())?);
        }
        Ok(domain)
    }

    /// The number of the policy that is now in `folder`: the last one seen there, or else the next.
    pub(crate) fn version_in_folder(&self, folder: &Path, hash: Digest) -> Result<u32, LedgerError> {
        const LAST_SEEN: Shelf<(u32, Digest)> = Shelf::new("folder policies");

        let key = folder.to_string_lossy().into_owned();
        if let Some((version, _)) =
            LAST_SEEN.get(&*self.ledger.snapshot()?, &key)?.filter(|last| last.1 == hash)
        {
            return Ok(version);
        }
        let number = self.ledger.amend(move |books| {
            let last = LAST_SEEN.get(books.view(), &key)?;
            let version = last.map_or(1, |(version, last)| version + u32::from(last != hash));
            LAST_SEEN.put(books, &key, &(version, hash)).map(|()| version)
        });
        number.wait()
    }
}
