//! What is masked, and what is not.
#![cfg(test)]

use onus_json::Node;
use onus_masking::{Addresses, Masker, PersonalData};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

fn masked(text: &str) -> String {
    Masker::default().text(text).into_inner()
}

#[test]
fn an_address_is_numbered_by_its_place_in_the_sources_and_by_nothing_in_it() {
    let numbered = |first: &str, second: &str| {
        let (masker, mut addresses) = (Masker::default(), Addresses::default());
        let source = masker.source(&format!("{first}, {second}, {first}"), &mut addresses).into_inner();
        let claim = format!("{} and ops@else.example", second.to_uppercase());
        [source, masker.claim(&claim, &addresses).into_inner()]
    };
    let expected =
        ["[masked:email:1], [masked:email:2], [masked:email:1]", "[masked:email:2] and [masked:email]"];
    assert_eq!(numbered("ada@a.example", "bo@b.example"), expected);
    assert_eq!(numbered("cy@c.example", "di@d.example"), expected);
}

#[test]
fn a_secret_is_masked_by_its_name_or_place() {
    let places = [
        "SMTP_PASSWORD=§",
        "export api_key='§' # live",
        r#"{"password": "§", "user": "ops"}"#,
        r#""{\"client_secret\":\"§\"}""#,
        "The passphrase: §.",
        "Authorization: Bearer §",
        "curl -H 'authorization: basic §' host",
        "mysql://root:§@localhost/shop",
        "redis://:§@cache:6379",
    ];
    for place in places {
        assert_eq!(masked(&place.replace('§', "tr0ub4dor")), place.replace('§', "[masked:secret]"));
    }
    assert_eq!(masked("password = \"two words\""), "password = \"[masked:secret]\"");
    assert_eq!(masked("password=[masked:secret]tail"), "password=[masked:secret]");
}

#[test]
fn a_secret_is_masked_by_its_shape() {
    let tail = "Zq7".repeat(12);
    let keys = ["sk-", "sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "hf_", "sk_live_"]
        .map(|prefix| format!("{prefix}{tail}"));
    let others =
        [format!("AKIA{}", "Q7".repeat(8)), format!("AIza{tail:.35}"), format!("eyJ{tail}.eyJ{tail}.{tail}")];
    for key in keys.into_iter().chain(others) {
        assert_eq!(masked(&format!("Use {key} now.")), "Use [masked:secret] now.");
    }
}

#[test]
fn a_private_key_is_masked_and_later_lines_keep_their_numbers() {
    let pem = ["a", "-----BEGIN EC PRIVATE KEY-----", "AAAA", "-----END EC PRIVATE KEY-----", "b"];
    assert_eq!(masked(&pem.join("\n")), "a\n[masked:secret]\n\n\nb");
    assert_eq!(masked(&pem[..3].join("\n")), "a\n[masked:secret]\n");
}

#[test]
fn personal_data_is_masked_when_it_passes_its_checksum() {
    let data = [
        ("o'neil+tag@mail.example.org", "email"),
        ("jürgen@bücher.example", "email"),
        ("GB82 WEST 1234 5698 7654 32", "iban"),
        ("de89370400440532013000", "iban"),
        ("4111111111111111", "card"),
        ("5555-5555-5555-4444", "card"),
        ("3782 822463 10005", "card"),
    ];
    for (value, kind) in data {
        assert_eq!(masked(&format!("In 2024 {value} 12/28.")), format!("In 2024 [masked:{kind}] 12/28."));
    }
}

#[test]
fn what_only_resembles_either_is_left_alone() {
    let texts = [
        "left-pad@1.3.0 git@example.com:team/repo.git https://example.com:8443/a@b",
        "INV20310004821 10.20.3000 1700000000004 0.4111111111111111",
        "4111111111111112 GB82WEST12345698765433 ab4111111111111111cd",
        "41111111-1111-4111-4111-111111111111 01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "max_tokens=200, token: USDC. Reset the password today; a risk-adjusted-return-on-capital.",
    ];
    for text in texts {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn kept_kinds_stay_and_secrets_go_regardless() {
    let masker = Masker::default().keeping(&[PersonalData::Email]);
    assert_eq!(
        *masker.text("a@example.org token=x1 4111111111111111"),
        "a@example.org token=[masked:secret] [masked:card]"
    );
}

#[test]
fn json_is_masked_in_strings_and_names_but_never_in_numbers() {
    let value = json!({"db": {"Password": ["x"]}, "card": 4_111_111_111_111_111_i64, "a@example.org": "b@example.org"});
    let expected = json!({"db": {"Password": ["[masked:secret]"]}, "card": value["card"], "[masked:email]": "[masked:email]"});
    assert_eq!(*Masker::default().json(&value).unwrap(), expected);
    assert!(Masker::default().json(&json!({"a@example.org": 1, "b@example.org": 2})).is_err());
}

#[test]
fn a_document_that_would_change_is_refused_without_repeating_the_value() {
    let refusal =
        |document| Masker::default().refuse_if_masked(&Node::root(&document)).unwrap_err().to_string();
    let message = refusal(json!({"actors": ["ops", "a@example.org"]}));
    assert!(
        message.starts_with("actors[1]: ") && message.contains("\"email\"") && !message.contains("example")
    );
    assert!(refusal(json!({"data": {"API_KEY": "x"}})).starts_with("data.API_KEY: "));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn masking_is_idempotent(
        pieces in prop::collection::vec(
            r#"password|token|[=: "'\\\n.,@é-]|x1|://|u:p@|a@b\.co|4111111111111111|4111 |NO9386011117947|\[masked:card\]|Authorization: Bearer |sk-[a-z]{20}"#,
            0..14,
        ),
    ) {
        let (masker, text) = (Masker::default(), pieces.concat());
        prop_assert_eq!(masked(&masked(&text)), masked(&text));
        prop_assert_eq!(masked(&text).matches('\n').count(), text.matches('\n').count());
        let once = masker.json(&json!({&text: [&text], "token": &text})).unwrap();
        prop_assert_eq!(&masker.json(&once).unwrap(), &once);
        prop_assert!(masker.refuse_if_masked(&Node::root(&once)).is_ok());
    }
}

#[test]
fn a_secret_that_a_sentence_tells_is_masked_and_a_remark_about_one_is_not() {
    for (told, secret) in [
        ("my password is §", "hunter2"),
        ("My old Wi-Fi password was §, I think.", "swordfish"),
        ("The password for the admin account is §.", "Tr0ub4dor&3"),
        ("I changed the passphrase to \"§\" today", "correct horse"),
        ("Your PIN is §.", "4821"),
        ("Use the password § to log in.", "hunter2"),
        ("§ is my password", "hunter2"),
        ("My pw is § and I forgot it.", "hunter"),
        ("the API key is now §", "a81bc77f09"),
    ] {
        assert_eq!(masked(&told.replace('§', secret)), told.replace('§', "[masked:secret]"));
    }
    for remark in [
        "My password is wrong.",
        "My password is expired, and my PIN is not working.",
        "The password is required.",
        "A password is 12 characters long, and the key is 256-bit.",
        "Your password is case-sensitive.",
        "Send the password to IT.",
        "Add your API key to config.yaml, and never send the API key to GitHub.",
        "The reset pin is GPIO4.",
        "The API key is stored in the vault.",
    ] {
        assert_eq!(masked(remark), remark);
    }
}

#[test]
fn national_identifiers_are_masked_and_other_numbers_are_not() {
    for (place, id) in [
        ("Hers is §.", "078-05-1120"),
        ("SSN: §", "078051120"),
        ("SSN (§)", "078051120"),
        ("The SSN of Ada is §", "078051120"),
        ("For reference: §", "078-05-1120"),
        ("my social security number is §, thanks", "078 05 1120"),
        ("NI §", "AB 12 34 56 C"),
        ("(§)", "12345678Z"),
        ("§", "X1234567L"),
        ("§", "RSSMRA85T10A562S"),
        ("§", "2 55 08 14 168 025 38"),
        ("§", "529.982.247-25"),
        ("§", "11010519491231002X"),
        ("Aadhaar no. §", "2345 6789 0124"),
        ("Passport number § expires soon", "C03005988"),
    ] {
        assert_eq!(masked(&place.replace('§', id)), place.replace('§', "[masked:national_id]"));
    }
    for other in [
        "Order 112-45-6789 and order #078051120 came on 2026-01-15T10:22:31Z.",
        "The NHS 2023-2024 budget, passport 2024-05-01, PO 123-45-6789",
        "Call 415-555-0132 about 112-4455667-1234567.",
        "123e4567-e89b-12d3-a456-426614174000 INV-123-45-6789 12345678A",
        "A passport costs 130 dollars, and sin 1234567 is small.",
    ] {
        assert_eq!(masked(other), other);
    }
    let facts = json!({"customer_ssn": "078051120", "passport": "valid"});
    assert_eq!(
        *Masker::default().json(&facts).unwrap(),
        json!({"customer_ssn": "[masked:national_id]", "passport": "valid"})
    );
    assert_eq!(*Masker::default().keeping(&[PersonalData::NationalId]).json(&facts).unwrap(), facts);
}

#[test]
fn an_address_can_keep_its_domain_unless_it_names_another_route() {
    let masker = Masker::default().keeping_domains();
    for (text, left) in [
        (
            "Dana <dana.o'neil@example.com>, zoë@other.test",
            "Dana <[masked:email]@example.com>, [masked:email]@other.test",
        ),
        ("a@other.test@example.com", "[masked:email]@[masked:email]@example.com"),
        ("a%other.test@example.com", "[masked:email]"),
        (
            "a@example.com token=x1 4111111111111111",
            "[masked:email]@example.com token=[masked:secret] [masked:card]",
        ),
        ("https://dana@example.com/", "https://[masked:email]@example.com/"),
        ("https://dana:hunter2@example.com/", "https://dana:[masked:secret]@example.com/"),
    ] {
        assert_eq!([masker.text(text).as_str(), masker.text(left).as_str()], [left; 2]);
    }
}
