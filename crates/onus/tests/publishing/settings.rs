//! Mistakes under `[anchors]`.

use crate::{
    publishing::scene::{ARCHIVE, authority, bucket},
    support::Sandbox,
};

#[test]
fn a_mistake_is_refused_with_its_line_and_without_its_secret() {
    let (sandbox, bucket) = (Sandbox::new(), bucket("http://127.0.0.1:1/anchors"));
    for (settings, line, cause) in [
        (ARCHIVE.replace("folder", "foldr"), 2, "did you mean \"folder\""),
        (ARCHIVE.replace("path", "paht"), 3, "did you mean \"path\""),
        (format!("{ARCHIVE}{}", ARCHIVE.replace("anchors.archive", "anchors.again")), 1, "the same place"),
        (authority("http://me:hunter2@127.0.0.1:1"), 3, "no user, password"),
        (authority("http://127.0.0.1:1/?key=hunter2"), 3, "no user, password"),
        (authority("s3://anchors"), 3, "starts with https://"),
        (bucket.replace("/anchors", "/anchors/onus"), 3, "give the rest as `prefix`"),
        (bucket.replace("lock_days = 1", "lock_days = 0"), 5, "1 to 36500 whole days"),
        (bucket.replace("lock_days = 1", ""), 1, "missing key \"lock_days\""),
        (bucket.replace("TEST_S3_SECRET_KEY", "hunter2/x"), 7, "not its value"),
        (format!("{bucket}secret_key = 'hunter2'"), 8, "secret_key_env"),
    ] {
        sandbox.configure(&settings);
        let line = format!("line {line}:");
        assert!(!sandbox.run("checkpoint").fails_saying(&[&line, cause]).stderr.contains("hunter2"));
    }
}
