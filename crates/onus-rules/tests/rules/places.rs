//! Paths, URLs and addresses: what holds, what does not, and what cannot be read.

use serde_json::json;

use crate::computed_facts::check;

#[test]
fn a_path_is_inside_only_once_its_dots_are_resolved() {
    let inside = json!([
        "/srv/data",
        "/srv/data/",
        "/srv/data/2026/Q1 report (final).pdf",
        "//srv/./data//.env",
        "/srv/data/a/../b",
        "/../srv/data/a",
        "/srv/data/app/[...slug]/page.tsx",
        "/srv/data/10:30 100%.txt",
        "/srv/data/résumé~",
        "/srv/data/v1..v2.diff",
        ["/srv/data/a", "/tmp/b"]
    ]);
    let outside = json!([
        "/srv",
        "/",
        "/srv/data/..",
        "/srv/data/../secrets",
        "/srv/data/a/../../../etc/passwd",
        "/srv/data2/a",
        "/srv/data.bak",
        "/SRV/data/a",
        ["/srv/data/a", "/etc/passwd"],
        [7, "/etc/passwd"]
    ]);
    let unreadable = json!([
        "",
        "a.txt",
        "../etc/passwd",
        "~/a",
        "file:///srv/data/a",
        "C:/srv/data",
        "/srv/data/..\\..\\etc",
        "/srv/data/%2E%2e/a",
        "/srv/data/%252e",
        "/srv/data/a\u{0}",
        "/srv/data/a\n/etc/passwd",
        "/srv/data/$UP/a",
        "/srv/data/.. /a",
        "/srv/data/..;/a",
        "/srv/data/....//a",
        "/srv/data/．．/a",
        "/srv/data/a／..／..",
        "/srv/data/.\u{200b}./a",
        "/srv/data/..\u{a0}",
        "/srv/data/[masked:secret]",
        7,
        [],
        [["/srv/data"]]
    ]);
    check("path.inside", json!(["/srv/data/", ["/tmp"]]), inside, outside, unreadable);
}

#[test]
fn a_relative_path_is_held_against_relative_folders() {
    let (inside, outside) =
        (json!([".", "src/main.rs", "./a/../b", "a/~"]), json!(["..", "a/../../b", "/a"]));
    let unreadable =
        json!(["~", "./~/a", "a/../~root", "\u{a0}/etc", "\u{feff}/etc", "\"/etc/passwd\"", "C:a"]);
    check("path.inside", json!(["."]), inside, outside, unreadable);
    check("path.inside", json!(["../docs"]), json!(["../docs/a"]), json!(["docs", "../../docs"]), json!([]));
    check("path.inside", json!([".."]), json!(["../a"]), json!(["../../a"]), json!([]));
}

#[test]
fn a_url_is_on_the_list_only_if_every_reader_finds_the_same_host() {
    let listed = json!([
        "https://example.com",
        "HTTP://Example.COM.:8080/a?b=c#d",
        "https://a.b.docs.example/@dana",
        "https://example.com?to=[masked:email]",
        "https://example.com/é",
        ["https://example.com/a"]
    ]);
    let others = json!([
        "https://www.example.com",
        "https://docs.example",
        "https://notexample.com",
        "https://notdocs.example",
        "https://example.com.other.test",
        "https://example.com@other.test",
        "https://example.com:80@other.test",
        "https://dana@example.com",
        "https://example.com\\@other.test",
        "https://other.test\\.docs.example",
        "https://other.test#.docs.example",
        "https://other.test?.docs.example",
        "https://other.test/example.com",
        "https://other.test%2f.docs.example",
        "https://other.test／.docs.example",
        "https://exаmple.com",
        "https://example.com\t.other.test",
        "https://example.com/ https://other.test",
        "https://example.com/\u{2028}https://other.test",
        "https://[masked:secret].docs.example",
        "https://.docs.example",
        "https:///example.com",
        "https:example.com",
        "//example.com",
        "example.com",
        "file://example.com/etc/passwd",
        "javascript://example.com/%0aalert(1)",
        "",
        ["https://example.com", "https://other.test"]
    ]);
    check("url.host_in", json!([["example.com", "*.docs.example"]]), listed, others, json!([7, {}, []]));
}

#[test]
fn every_address_must_be_at_a_listed_domain() {
    let listed = json!([
        "dana@example.com",
        "o'neil+tag@EXAMPLE.com",
        "zoë@eu.corp.example",
        "[masked:email]@example.com",
        "Dana Reyes (Sales) <dana@example.com>",
        "\"Reyes, Dana\" <dana@example.com>, lee@example.com",
        "a@example.com; b@example.com;",
        ["a@example.com", "<b@example.com>"]
    ]);
    let others = json!([
        "a@other.test",
        "a@notexample.com",
        "a@example.com.other.test",
        "a@corp.example",
        "a@exаmple.com",
        "a@example.com, b@other.test",
        "b@other.test a@example.com",
        "a@other.test@example.com",
        "a@example.com <b@other.test>",
        "b@other.test <a@example.com>",
        "\"b@other.test,\" <a@example.com>",
        "\"b@other.test\"@example.com",
        "b%other.test@example.com",
        "other.test!b@example.com",
        "b＠other.test，a@example.com",
        "b＠other.test <a@example.com>",
        "=?utf-8?q?b=40other.test?= <a@example.com>",
        "a@example.com\r\nBcc: b@other.test",
        "a\u{2028}b@example.com",
        "\"a <a@example.com>",
        "a@example.com, root",
        "@example.com",
        "example.com",
        "",
        ",",
        ["a@example.com", "[masked:email]@other.test"]
    ]);
    let unreadable = json!(["[masked:email]", "[masked:secret]@example.com", [], 7]);
    check("email.domain_in", json!(["example.com", "*.corp.example"]), listed, others, unreadable);
}

#[test]
fn a_list_that_is_not_of_hosts_allows_nothing() {
    for listed in ["*", "https://example.com", "example.com:443", "*example.com", ".example.com", ""] {
        check("url.host_in", json!([listed]), json!([]), json!([]), json!(["https://example.com"]));
    }
}
