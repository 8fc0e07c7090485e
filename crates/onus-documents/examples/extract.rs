//! Prints the text that is extracted from a file: `extract FILE`.

use std::error::Error;
use std::{env, fs};

use onus_documents::Kind;

fn main() -> Result<(), Box<dyn Error>> {
    let file = env::args().nth(1).ok_or("usage: extract FILE")?;
    let kind = Kind::of_file(&file).ok_or("this is not a .pdf, .docx, .xlsx or .html file")?;
    print!("{}", kind.extract(&fs::read(file)?)?);
    Ok(())
}
