//! A device that draws nothing, and keeps the text in the order that the page gives it.

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::kurbo::{BezPath, Point};
use hayro_interpret::{BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, SoftMask};

/// A glyph's own units in one em.
const EM: f64 = 1000.0;
/// In ems: the gap that parts two words, and that parts two cells of a table.
const WORD_GAP: f64 = 0.15;
const CELL_GAP: f64 = 1.5;
/// After a word with no space or stop behind it, a narrower gap is no stretched line.
const TIGHT_CELL_GAP: f64 = 1.1;

pub(super) struct Line {
    /// Its text, cut at each wide gap.
    pub(super) cells: Vec<String>,
    pub(super) size: f64,
    pub(super) start: Point,
    pub(super) end: f64,
}

#[derive(Default)]
pub(super) struct Lines(pub(super) Vec<Line>);

impl Lines {
    pub(super) fn bytes(&self) -> usize {
        self.0.iter().flat_map(|line| &line.cells).map(|cell| cell.len() + size_of::<Line>()).sum()
    }

    fn add(&mut self, text: &str, start: Point, end: f64, size: f64) {
        let is_on = |line: &&mut Line| {
            (line.start.y - start.y).abs() < line.size.max(size) / 2.0 && start.x > line.end - size
        };
        let is_space = text.trim().is_empty();
        let Some(line) = self.0.last_mut().filter(is_on) else {
            return self.0.extend((!is_space).then(|| Line {
                cells: vec![text.to_owned()],
                size,
                start,
                end,
            }));
        };
        let gap = (start.x - line.end) / line.size.max(size);
        // A raised footnote mark must not join the figure before it.
        let is_raised = line.start.y - start.y > size / 4.0 && size < line.size;
        let widest = |cell: &str| {
            if cell.ends_with([' ', '.', ',', ':', ';', '?']) { CELL_GAP } else { TIGHT_CELL_GAP }
        };
        match line.cells.last_mut().filter(|cell| gap < widest(cell) || is_space) {
            Some(cell) => cell.extend([if gap > WORD_GAP || is_raised { " " } else { "" }, text]),
            None => line.cells.push(text.to_owned()),
        }
        if !is_space {
            (line.end, line.size) = (end, line.size.max(size));
        }
    }
}

impl Device<'_> for Lines {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, _: &DrawMode) {
        for glyph in run.glyphs() {
            let placed = props.transform * glyph.transform();
            let width = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let start = placed * Point::ZERO;
            let end = placed * Point::new(width.map_or(EM / 2.0, f64::from), 0.0);
            let text = match glyph.as_unicode() {
                Some(BfString::Char(letter)) => letter.to_string(),
                Some(BfString::String(letters)) => letters,
                None => char::REPLACEMENT_CHARACTER.to_string(),
            };
            self.add(spelled_out(&text), start, end.x, start.distance(placed * Point::new(0.0, EM)));
        }
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}

    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {}

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn pop_clip(&mut self) {}

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}

    fn pop_transparency_group(&mut self) {}
}

fn spelled_out(glyph: &str) -> &str {
    match glyph {
        "ﬀ" => "ff",
        "ﬁ" => "fi",
        "ﬂ" => "fl",
        "ﬃ" => "ffi",
        "ﬄ" => "ffl",
        other => other,
    }
}
