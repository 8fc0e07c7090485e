use std::{
    fs::{self, File},
    io::{self, Read},
};

use tar::{Archive, Builder, EntryType, Header};

use super::{fails_with, passes, run_audit};
use crate::support::Sandbox;

/// Two decisions and a replay of the first, in `all.tar.zst`.
fn exported() -> Sandbox {
    let sandbox = Sandbox::new();
    let package = sandbox.release("Treasury funds HHS.")["package_id"].take();
    sandbox.release("Treasury funds Brightwater Capital.");
    sandbox.run(&format!("replay {}", package.as_str().unwrap())).exits(0);
    sandbox.run("export --bundle all.tar.zst").exits(0);
    sandbox
}

fn opened(sandbox: &Sandbox) -> Archive<impl Read + use<>> {
    Archive::new(zstd::Decoder::new(File::open(sandbox.path("all.tar.zst")).unwrap()).unwrap())
}

/// The same archive with one more entry, as `other.tar.zst`.
fn with_entry(sandbox: &Sandbox, name: &str, kind: EntryType, length: u64) {
    let mut out =
        Builder::new(zstd::Encoder::new(File::create(sandbox.path("other.tar.zst")).unwrap(), 1).unwrap());
    for entry in opened(sandbox).entries().unwrap().map(Result::unwrap) {
        out.append(&entry.header().clone(), entry).unwrap();
    }
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(length);
    header.set_cksum();
    out.append(&header, io::repeat(0).take(length.min(1 << 20))).unwrap();
    out.into_inner().unwrap().finish().unwrap();
}

#[test]
fn an_archive_audits_as_it_is_and_unpacked_and_replaces_no_file() {
    let sandbox = exported();
    assert_eq!(passes(&sandbox, "all.tar.zst")["replayed"], 3);
    opened(&sandbox).unpack(sandbox.path("")).unwrap();
    assert_eq!(sandbox.read("bundle/chain.jsonl"), sandbox.run("export").stdout);
    assert_eq!(passes(&sandbox, "bundle")["replayed"], 3);
    sandbox.run("export --bundle all.tar.zst").fails_saying(&["already there"]);
}

#[test]
fn a_missing_package_or_a_cut_tail_fails() {
    let sandbox = exported();
    opened(&sandbox).unpack(sandbox.path("")).unwrap();
    for (file, kept, finding) in [("packages.jsonl", 1, "package_missing"), ("chain.jsonl", 5, "signed tree")]
    {
        let name = format!("bundle/{file}");
        let whole = sandbox.read(&name);
        sandbox.write(&name, whole.split_inclusive('\n').take(kept).collect::<String>());
        fails_with(&sandbox, "bundle", finding);
        sandbox.write(&name, whole);
    }
}

#[test]
fn an_entry_that_leaves_the_archive_repeats_or_swells_is_refused() {
    let sandbox = exported();
    let entries = [
        ("bundle/../../escaped", EntryType::Regular, 1, "leaves the archive"),
        ("/escaped", EntryType::Regular, 1, "leaves the archive"),
        ("bundle/link", EntryType::Symlink, 0, "not a plain file"),
        ("bundle/./chain.jsonl", EntryType::Regular, 1, "there twice"),
        ("other/chain.jsonl", EntryType::Regular, 1, "same folder"),
        ("bundle/zeros", EntryType::Regular, 1 << 40, "times its size"),
    ];
    for (name, kind, length, cause) in entries {
        with_entry(&sandbox, name, kind, length);
        run_audit(&sandbox, "other.tar.zst").fails_saying(&[name, cause]);
    }
    with_entry(&sandbox, "bundle/README", EntryType::Regular, 10);
    passes(&sandbox, "other.tar.zst");
}

#[test]
fn a_damaged_archive_is_an_error_that_names_it() {
    let sandbox = exported();
    let whole = fs::read(sandbox.path("all.tar.zst")).unwrap();
    let mut changed = whole.clone();
    changed[whole.len() * 3 / 4] ^= 1;
    for bytes in [&whole[..whole.len() / 2], &changed, &whole.repeat(2)] {
        sandbox.write("other.tar.zst", bytes);
        run_audit(&sandbox, "other.tar.zst").fails_saying(&["other.tar.zst"]);
    }
}
