//! Each kind of file, as its usual writers make it. `samples/make.py` writes the samples.
#![cfg(test)]

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use flate2::{Compression, write::ZlibEncoder};
use onus_documents::{Kind, MAX_EXPANDED_BYTES, Unreadable};
use zip::{ZipWriter, write::SimpleFileOptions};

const LONG: &str = "Every bicycle that leaves the Kirkhaven workshop is checked by a mechanic on the morning of the \
                    hire, and the brakes are replaced after 2,000 kilometres.";
const BINARY: [&str; 3] = ["terms.pdf", "terms.docx", "terms.xlsx"];

fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)).unwrap()
}

fn extract(name: &str, bytes: &[u8]) -> Result<String, Unreadable> {
    Kind::of_file(name).unwrap().extract(bytes)
}

fn lines(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.is_empty()).collect()
}

#[test]
fn word_and_html_give_the_same_markdown_without_what_is_struck_out_or_hidden() {
    for name in ["terms.docx", "terms.html"] {
        assert_eq!(
            lines(&extract(name, &sample(name)).unwrap()),
            [
                "# Hire terms",
                LONG,
                "## Tourer",
                "The deposit is $40.",
                "## Cargo",
                "The deposit is $120.",
                "## Extras",
                "| Extra | Price |",
                "|---|---|",
                "| Helmet | $3 |",
                "| Child Seat | $8 |",
            ],
            "{name}"
        );
    }
}

#[test]
fn a_pdf_keeps_its_pages_headings_paragraphs_and_tables() {
    let text = extract("TERMS.PDF", &sample("terms.pdf")).unwrap();
    assert_eq!(
        text.split('\u{c}').map(lines).collect::<Vec<_>>(),
        [
            vec!["# Hire terms", LONG],
            vec!["## Tourer", "The deposit is $40.", "## Cargo", "The deposit is $120."],
            vec!["## Extras", "| Extra | Price |", "|---|---|", "| Helmet | $3 |", "| Child Seat | $8 |"],
        ]
    );
}

#[test]
fn a_workbook_gives_its_visible_cells_as_they_are_shown() {
    assert_eq!(
        extract("terms.xlsx", &sample("terms.xlsx")).unwrap(),
        "\u{c}Extras\nPrice list,\n,\nExtra,Price,Discount,Since\nHelmet,$3,10%,2024-03-01\nChild Seat,$8,25%\n"
    );
}

#[test]
fn a_scan_an_empty_page_and_an_encrypted_file_are_named_as_such() {
    assert_eq!(extract("a.pdf", &sample("scan.pdf")), Err(Unreadable::NoText));
    assert_eq!(extract("a.html", b"<img src=scan.png>"), Err(Unreadable::NoText));
    assert_eq!(extract("a.pdf", &sample("encrypted.pdf")), Err(Unreadable::Encrypted));
    for name in ["a.docx", "a.xlsx"] {
        assert_eq!(extract(name, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), Err(Unreadable::Encrypted));
    }
    assert_eq!(extract("a.html", b"<p>caf\xe9"), Err(Unreadable::NotUtf8));
}

#[test]
fn a_file_that_is_cut_short_or_of_another_kind_is_damaged() {
    for name in BINARY {
        let whole = sample(name);
        let others = BINARY.into_iter().filter(|other| *other != name).map(sample);
        for bytes in [0, 10, whole.len() / 2, whole.len() - 30]
            .map(|end| whole[..end].to_vec())
            .into_iter()
            .chain(others)
        {
            assert!(matches!(extract(name, &bytes), Err(Unreadable::Damaged(_))), "{name}, {}", bytes.len());
        }
    }
}

#[test]
fn a_damaged_byte_in_an_office_file_never_gives_another_text() {
    for (name, step) in [("terms.docx", 1499), ("terms.xlsx", 97)] {
        let whole = sample(name);
        for place in (0..whole.len()).step_by(step) {
            let mut damaged = whole.clone();
            damaged[place] ^= 0x15;
            let found = extract(name, &damaged);
            assert!(found.is_err() || found == extract(name, &whole), "{name}, byte {place}: {found:?}");
        }
    }
}

#[test]
fn a_pdf_that_has_lost_a_page_or_its_content_is_damaged() {
    let whole = sample("terms.pdf");
    for (mark, offset) in [("/Count 3", 7), ("/Contents 1", 10), (">>\nstream\n", 40)] {
        let mut damaged = whole.clone();
        damaged[whole.windows(mark.len()).position(|it| it == mark.as_bytes()).unwrap() + offset] += 4;
        let found = extract("a.pdf", &damaged);
        assert!(matches!(found, Err(Unreadable::Damaged(_))), "{mark}: {found:?}");
    }
}

fn pad(out: &mut impl Write) {
    let spaces = vec![b' '; 1 << 20];
    (0..=MAX_EXPANDED_BYTES >> 20).for_each(|_| out.write_all(&spaces).unwrap());
}

#[test]
fn a_file_that_expands_past_the_limit_is_refused() {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("word/document.xml", SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    pad(&mut archive);
    let archive = archive.finish().unwrap().into_inner();
    for name in ["a.docx", "a.xlsx"] {
        assert_eq!(extract(name, &archive), Err(Unreadable::TooLarge));
    }

    let mut stream = ZlibEncoder::new(Vec::new(), Compression::fast());
    pad(&mut stream);
    let stream = stream.finish().unwrap();
    let opening = format!(
        "%PDF-1.4\n1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj\n2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj\n\
         3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 9 9] /Contents 4 0 R>> endobj\n\
         4 0 obj <</Length {} /Filter /FlateDecode>> stream\n",
        stream.len()
    );
    let pdf = [opening.as_bytes(), &stream, b"\nendstream endobj\ntrailer <</Root 1 0 R>>\n%%EOF\n"].concat();
    assert_eq!(extract("a.pdf", &pdf), Err(Unreadable::TooLarge));
}

#[test]
fn text_that_looks_like_markup_stays_text() {
    let text = extract("a.html", b"<p># 1 in ~~sales~~ | <p>&gt; 5 kg").unwrap();
    assert_eq!(lines(&text), [r"\# 1 in \~\~sales\~\~ \|", r"\> 5 kg"]);
}

#[test]
fn deep_nesting_takes_no_stack() {
    let html = format!("{}Deep.", "<div><ul><li><blockquote>".repeat(100_000));
    assert!(extract("a.html", html.as_bytes()).unwrap().trim_end().ends_with("Deep."));
}

#[test]
fn the_title_of_a_card_is_a_heading() {
    let text = extract("cards.html", b"<div class='big card-title'>Attic</div><div>$400</div>").unwrap();
    assert_eq!(lines(&text), ["###### Attic", "$400"]);
}
