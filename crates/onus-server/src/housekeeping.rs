//! What falls due although no request came: checkpoints, keys, anchors, indexes, purges, reviews and deployments' children.
//!
//! Each runs on its own, so a publisher that hangs delays nothing else. A failure is logged, and the
//! work is tried again at its next turn.

use std::{ops::ControlFlow, sync::Arc, time::Duration};

use onus_instance::{Instance, InstanceError, Webhook};
use onus_ledger::{LedgerError, Term};
use tokio::{task::JoinSet, time::sleep};

use crate::service::Service;

const TICK: Duration = Duration::from_secs(1);

/// Compares the chain with its anchors, and starts the work. Dropping the result ends it.
pub(crate) fn start(service: &Arc<Service>) -> Result<JoinSet<()>, InstanceError> {
    let (settings, mut tasks) = (service.instance.settings(), JoinSet::new());
    let ledger = service.instance.ledger();
    settings.webhook.iter().try_for_each(Webhook::check)?;
    settings.sign_on.iter().try_for_each(|sign_on| service.instance.check_groups(sign_on))?;
    if settings.root_key.is_some() {
        // A wrong PIN or key is better found now than by the first caller.
        tokio::task::block_in_place(|| ledger.amend(|_| Ok(())).wait())?;
    }
    let warnings = match ledger.doubt() {
        Some(doubt) => vec![doubt],
        None => tokio::task::block_in_place(|| settings.anchors.guard(ledger))?,
    };
    warnings.iter().for_each(|warning| tracing::warn!(warning));

    let mut every = |period, work| tasks.spawn(repeat(Arc::clone(service), period, work));
    every(settings.checkpoints.interval.min(5 * TICK), Work::Checkpoint);
    settings.root_key.iter().for_each(|root| _ = every((root.term / 8).min(60 * TICK), Work::Key));
    every(TICK, Work::Reviews);
    every(TICK, Work::Index);
    every(Duration::from_secs(3600), Work::Tree);
    if ledger.doubt().is_some() {
        every(TICK, Work::Compare);
    }
    for name in settings.anchors.names() {
        every(TICK, Work::Publish(name.to_owned()));
    }
    if !settings.storage.retention.is_empty() {
        every(settings.storage.purge_interval, Work::Purge);
    }
    tasks.spawn(supervise(Arc::clone(service)));
    Ok(tasks)
}

#[derive(Clone)]
enum Work {
    Checkpoint,
    Compare,
    Index,
    Key,
    Publish(String),
    Purge,
    Reviews,
    Tree,
}

async fn repeat(service: Arc<Service>, period: Duration, work: Work) {
    loop {
        let (work, metrics) = (work.clone(), Arc::clone(&service.metrics));
        let done = service.slow(move |instance| {
            let (ledger, settings) = (instance.ledger(), instance.settings());
            match work {
                Work::Checkpoint => _ = ledger.checkpoint_if_due()?,
                Work::Key => {
                    ledger.keep_key_fresh()?;
                    if let Some(Term { ends, failure: Some(error) }) = ledger.term() {
                        let ends = ends.map(|time| time.to_string());
                        tracing::warn!(%error, ends, "the signing key could not be renewed");
                    }
                }
                Work::Index => while onus_history::index_next(ledger)? {},
                Work::Tree => while ledger.extend_tree()? {},
                Work::Compare => settings.anchors.dispel_doubt(ledger)?,
                Work::Publish(name) => {
                    if let Err(error) = settings.anchors.publish_if_due(ledger, &name) {
                        tracing::warn!(publisher = name, %error, "anchors could not be published");
                    }
                }
                Work::Reviews => instance.tend_reviews()?.iter().for_each(|warning| tracing::warn!(warning)),
                Work::Purge => {
                    instance.purge(None, |payloads| {
                        metrics.purged.inc_by(payloads);
                        ControlFlow::Continue(())
                    })?;
                }
            }
            Ok::<_, LedgerError>(())
        });
        _ = done.await;
        sleep(period).await;
    }
}

async fn supervise(service: Arc<Service>) {
    loop {
        sleep(5 * TICK).await;
        if let Ok(deployments) = service.quick(Instance::deployments).await {
            service.supervisor.keep_running(&deployments);
        }
    }
}
