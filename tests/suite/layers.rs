//! Each part of the runtime uses only those before it.

use std::fs;
use std::path::Path;

const ORDER: &str = "error parallel atomic numeric data call store tape simulate variates bind update \
    annealing plan settings fit saved run analysis export plot import";

fn code(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap().lines().filter(|line| !line.contains("//")).collect(),
    }
}

#[test]
fn no_part_uses_a_later_one() {
    let order: Vec<&str> = ORDER.split_whitespace().collect();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/mcmc-runtime/src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name == "lib" || name == "model" {
            continue;
        }
        let place = order.iter().position(|part| *part == name).expect("every part is listed");
        for rest in code(&path).split("crate::").skip(1) {
            let used = rest.split(|letter: char| !letter.is_alphanumeric()).next().unwrap();
            // From `run` on, thin wrappers are generic over the trait that ties the parts together.
            let is_wrapper = used == "model" && order[..=place].contains(&"run");
            assert!(is_wrapper || order[..=place].contains(&used), "{name} uses {used}");
        }
    }
}
