//! PDF: the glyphs that each page draws, put back into lines, and those into paragraphs, headings and tables.

mod glyphs;
mod layout;

use std::io::{self, Read};

use flate2::read::ZlibDecoder;
use hayro_interpret::hayro_syntax::object::{Dict, Name, Object};
use hayro_interpret::hayro_syntax::{Filter, LoadPdfError, Pdf};
use hayro_interpret::kurbo::Rect;
use hayro_interpret::{Context, InterpreterCache, InterpreterSettings, TransformExt, interpret_page};

use crate::{MAX_EXPANDED_BYTES, Unreadable, damaged};

pub(crate) fn text(bytes: &[u8]) -> Result<String, Unreadable> {
    // A file that is cut short can be repaired into one that silently lacks pages.
    if !bytes.rchunks(2048).next().is_some_and(|end| end.windows(5).any(|mark| mark == b"%%EOF")) {
        return Err(damaged("it does not end as a PDF does"));
    }
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Unreadable::Encrypted,
        LoadPdfError::Invalid => damaged(error),
    })?;
    check_expansion(&pdf)?;
    let (cache, mut pages, mut room) = (InterpreterCache::new(), Vec::new(), MAX_EXPANDED_BYTES as usize);
    if stated_pages(&pdf).is_some_and(|count| count > pdf.pages().len()) {
        return Err(damaged("some of its pages are missing"));
    }
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        if page.raw().contains_key(b"Contents") && page.page_stream().is_none() {
            return Err(damaged(format!("page {number} cannot be read")));
        }
        let (width, height) = page.render_dimensions();
        let (upright, bounds) =
            (page.initial_transform(true).to_kurbo(), Rect::new(0.0, 0.0, width.into(), height.into()));
        let mut context = Context::new(upright, bounds, &cache, pdf.xref(), InterpreterSettings::default());
        let mut lines = glyphs::Lines::default();
        interpret_page(page, &mut context, &mut lines);
        // Many pages can draw one stream.
        room = room.checked_sub(lines.bytes()).ok_or(Unreadable::TooLarge)?;
        pages.push(lines.0);
    }
    Ok(layout::markdown(pages))
}

fn stated_pages(pdf: &Pdf) -> Option<usize> {
    pdf.xref().get::<Dict<'_>>(pdf.xref().root_id())?.get::<Dict<'_>>(b"Pages")?.get(b"Count")
}

/// Pictures are never decoded, so they do not count.
fn check_expansion(pdf: &Pdf) -> Result<(), Unreadable> {
    let mut room = MAX_EXPANDED_BYTES;
    for stream in pdf.objects().into_iter().filter_map(Object::into_stream) {
        if stream.dict().get::<Name<'_>>(b"Subtype").is_some_and(|kind| &*kind == b"Image") {
            continue;
        }
        let raw = stream.raw_data();
        let layers = stream.filters().into_iter().take_while(|filter| *filter == Filter::FlateDecode);
        let expanded =
            layers.fold(Box::new(&*raw) as Box<dyn Read>, |inner, _| Box::new(ZlibDecoder::new(inner)));
        let mut limited = expanded.take(room + 1);
        // The parser would skip what it cannot expand. A damaged font or attachment loses no text.
        let holds_text =
            [&b"Subtype"[..], b"Length1", b"N"].iter().all(|key| !stream.dict().contains_key(*key));
        let expansion = io::copy(&mut limited, &mut io::sink());
        if let Some(error) =
            expansion.err().filter(|it| holds_text && it.kind() == io::ErrorKind::InvalidInput)
        {
            return Err(damaged(error));
        }
        room = limited.limit().checked_sub(1).ok_or(Unreadable::TooLarge)?;
    }
    Ok(())
}
