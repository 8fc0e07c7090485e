//! OSCAL exports against NIST's schema.

use crate::{publishing::exports::awkward_instance, support::Ran};

#[test]
#[ignore = "needs check-jsonschema and NIST's schema: run .ci/anchors"]
fn whole_partial_and_empty_exports_are_valid() {
    let (sandbox, schema) = (awkward_instance(), std::env::var("ONUS_TEST_OSCAL_SCHEMA").unwrap());
    let validate = |files: &[&str]| {
        Ran::from(
            sandbox.program("check-jsonschema").args(["--schemafile", &schema]).args(files).output().unwrap(),
        )
    };
    let exports = [("whole.json", ""), ("one.json", "--from 3 --to 3"), ("none.json", "--until 2001-01-01")];
    for (file, bounds) in exports {
        sandbox.write(file, sandbox.run(&format!("export --format oscal {bounds}")).exits(0).stdout);
    }
    validate(&exports.map(|(file, _)| file)).exits(0);

    sandbox.replace_in("one.json", "\"value\":\"verdict\"", "\"value\":\" verdict\"");
    validate(&["one.json"]).exits(1);
}
