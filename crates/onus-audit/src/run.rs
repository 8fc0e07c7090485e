//! One audit: the verifier, the proof and the replay, over one reading of the records.

use std::{
    io::{self, BufReader, Read},
    path::Path,
};

use onus_files::Progress;
use onus_json::Digest;
use onus_reader::{Model, ModelFiles};
use onus_records::{Link, Seq};
use onus_verify::{Code, Lone, Problem, Record, verify_chain_with};

use crate::{
    AuditError, AuditOptions, AuditReport, Bundle, Extent, Proof, Witnessed,
    engine::Engines,
    material::Material,
    pass::Pass,
    proof::{Proving, hash_of, time_of},
    stamps::StampCheck,
};

/// Audits the bundle or the receipt at `path`.
///
/// It fails only if that, a reader or an engine cannot be used at all. Every finding is in the report.
pub fn audit(
    path: &Path,
    options: &AuditOptions,
    progress: &dyn Progress,
) -> Result<AuditReport, AuditError> {
    let bundle = Bundle::open(path)?;
    let is_asked_for = options.witnesses.is_some() || options.from.is_some() || options.to.is_some();
    let proof = (bundle.needs_proof || is_asked_for).then(|| bundle.proof()).transpose()?;
    let mut proving = proof.as_ref().map(|proof| Proving::begin(proof, options, bundle.is_receipt()));
    let kind = match &proof {
        _ if bundle.is_receipt() => Extent::Receipt,
        Some(Proof { before: Some(_), .. } | Proof { after: Some(_), .. }) => Extent::Period,
        _ => Extent::Chain,
    };
    let readers = options.readers.iter().map(|model| Model::load(&ModelFiles::locate(model, None)?));
    let readers = readers.collect::<Result<_, _>>().map_err(AuditError::Model)?;
    let mut material = Material::new(&bundle, &options.keys, readers);
    material.are_inputs_withheld =
        kind == Extent::Receipt && proof.as_ref().is_some_and(|it| it.beside.is_empty());
    material.is_for_later_release = options.is_engine;
    let mut pass = Pass::new(material, options, Engines::new(options, path)?)?;

    let (length, records) = bundle.stream(Bundle::CHAIN).map_err(bundle.fault_in(Bundle::CHAIN))?;
    let trust = onus_verify::Options {
        instance_id: Some(options.instance_id.clone()),
        anchors: options.anchors.clone(),
        range: None,
        excerpt_with: proving.as_ref().filter(|_| kind != Extent::Chain).map(|it| it.beside.clone()),
    };
    let request = options.is_engine.then(|| "this was a later release's request, and no audit".to_owned());
    let (mut problems, mut last) = (Vec::from_iter(request), None);
    let mut retired = options.after.as_ref().map(|after| after.retired.clone()).unwrap_or_default();
    proving.iter().flat_map(|it| &it.beside).for_each(|lone| retired.note(&lone.record()));
    let mut stamps = StampCheck::new(options.tsa_roots.as_ref());
    progress.begin("auditing", length);
    let input = BufReader::with_capacity(1 << 18, Counted(records, progress));
    let keys = proving.as_ref().map_or(&options.keys, |it| &it.keys).clone();
    let chain = verify_chain_with(input, &keys, &trust, |record| {
        if last.replace(Link { seq: Seq(record.seq), hash: hash_of(&record) }).is_none() {
            problems.extend(gap(&record, options));
            let (before, beside) =
                proving.as_ref().map(|it| (it.before.as_ref(), &it.beside[..])).unwrap_or_default();
            pass.begin(&record, before.map(|it| time_of(&it.record())), beside);
        }
        proving.iter_mut().for_each(|proving| proving.push(&record));
        retired.note(&record);
        stamps.visit(&record);
        pass.visit(&record);
    });
    let mut report = pass.finish(last, proving.as_ref().map_or(&[], |it| &it.beside))?;
    progress.end();

    report.chain = chain.map_err(bundle.fault_in(Bundle::CHAIN))?;
    (report.scope.kind, report.scope.continues) = (kind, options.after.as_ref().map(|after| after.last));
    if let Some((proving, proof)) = proving.as_mut().zip(proof.as_ref()) {
        problems.extend(proving.finish());
        let first = report.chain.first_seq.unwrap_or_default();
        problems.extend(retired.lapses(&report.chain.keys_used, first, proving.signer.as_ref()));
        problems.extend(unanchored(&report, proof, options).filter(|_| kind != Extent::Chain));
        note_proof(&mut report, proving, proof, options);
        if problems.is_empty() {
            report.chain.genesis_bound_to = Some(options.instance_id.clone());
        }
    }
    if let Some(head) = &mut report.head {
        head.retired = retired;
    }
    for detail in problems {
        (report.chain.ok, report.chain.complete) = (false, false);
        report.chain.problems.push(Problem { seq: None, code: Code::ProofMismatch, detail });
    }
    report.time_stamps = stamps.conclusion(report.chain.ok);
    Ok(report.concluded(&options.allow, &options.expect))
}

/// The digest of a bundle's `chain.jsonl`.
pub(crate) fn chain_digest(path: &Path) -> Result<Digest, AuditError> {
    let bundle = Bundle::open(path)?;
    let digest =
        bundle.stream(Bundle::CHAIN).and_then(|(_, records)| Digest::of_stream(BufReader::new(records)));
    Ok(digest.map_err(bundle.fault_in(Bundle::CHAIN))?)
}

/// Why the `first` record does not continue the earlier audit, if there is one.
fn gap(first: &Record<'_>, options: &AuditOptions) -> Option<String> {
    let after = options.after.as_ref()?;
    let Link { seq: Seq(last), hash } = after.last;
    if after.instance_id != options.instance_id {
        Some("the earlier audit was of another instance".to_owned())
    } else if first.seq != last + 1 {
        Some(format!(
            "it starts with record {}, and the earlier audit ended with {last}; export it --from {}",
            first.seq,
            last + 1
        ))
    } else {
        (first.prev_hash.map(|it| Digest::from(it.to_bytes())) != Some(hash)).then(|| {
            format!(
                "it follows another record {last} than the earlier audit ended with: these are two chains"
            )
        })
    }
}

/// An anchor vouches only for the records that are chained to it, so one outside a stretch shows nothing of it.
fn unanchored(report: &AuditReport, proof: &Proof, options: &AuditOptions) -> Option<String> {
    let latest = options.anchors.last_seq()?;
    if report.chain.anchored_to.is_none() {
        return Some(
            "none of the anchors is among its records; ask for it up to an anchor, or use --witness"
                .to_owned(),
        );
    }
    let is_cut =
        report.scope.kind == Extent::Period && proof.after.is_none() && Some(latest) > report.chain.last_seq;
    is_cut.then(|| format!("it claims to reach the chain's end, and lacks the anchor at record {latest}"))
}

fn note_proof(report: &mut AuditReport, proving: &Proving<'_>, proof: &Proof, options: &AuditOptions) {
    let (scope, time) =
        (&mut report.scope, |lone: &Option<Lone>| lone.as_ref().map(|it| time_of(&it.record())));
    (scope.after_time, scope.before_time) = (time(&proving.before), time(&proving.after));
    scope.tree_size = proving.head.map(|head| head.size);
    // The end of a live chain is always newer than its last cosignature.
    let is_closed = scope.kind == Extent::Receipt || proof.after.is_some();
    let own = if is_closed { report.chain.last_seq } else { report.chain.first_seq };
    // The record that closes a period, and the purges after it, could else be those of a fork.
    let needed = proving.after.iter().chain(&proving.beside).map(|lone| lone.record().seq).chain(own).max();
    scope.witnessed = options.witnesses.as_ref().map(|witnesses| {
        Witnessed::new(
            witnesses,
            &proof.cosigned,
            proving.head,
            &options.instance_id,
            needed.unwrap_or_default(),
        )
    });
}

struct Counted<'a, R>(R, &'a dyn Progress);

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.advance(bytes as u64))
    }
}
