//! Reads pairs with a model, for `bench/reader.py` and for trying a model out.
//!
//! `read MODEL` first prints the model's folder and load time. Then, for each line of input such as
//! `[["passage", "claim"], …]`, it prints the pairs' logits and the time that they took.

use std::error::Error;
use std::time::Instant;
use std::{env, io};

use onus_claims::Pair;
use onus_reader::Model;
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let files = onus_hub::locate(&env::args().nth(1).ok_or("usage: read MODEL")?, None)?;
    let start = Instant::now();
    let model = Model::load(&files)?;
    let folder = files.paths().find_map(|(_, path)| Some(path.parent()?.to_owned()));
    println!("{}", json!({"folder": folder, "seconds": start.elapsed().as_secs_f64()}));

    for line in io::stdin().lines() {
        let texts: Vec<(String, String)> = serde_json::from_str(&line?)?;
        let pairs: Vec<_> = texts.iter().map(|(passage, claim)| Pair { passage, claim }).collect();
        let start = Instant::now();
        let logits = model.logits(&pairs)?;
        println!("{}", json!({"logits": logits, "seconds": start.elapsed().as_secs_f64()}));
    }
    Ok(())
}
