//! Our side of `peers/compare.py`: runs the job in a folder, and prints its time, its peak memory
//! and the error of its answer as JSON.

mod folder;
mod jobs;
mod measure;
mod shapes;

use anyhow::{Result, bail};

use crate::folder::Folder;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let result = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["peak"] => serde_json::json!({
            "flops": measure::peak_flops(),
            "instructions": polyad_tensor_core::processor::instructions_name(),
        }),
        [path] => Folder::new(path).run::<f64>()?.fastest(),
        [path, "f32"] => Folder::new(path).run::<f32>()?.fastest(),
        [path, "median"] => Folder::new(path).run::<f64>()?.median(),
        [path, "tenfold"] => Folder::new(path).repeated(10).run::<f64>()?.fastest(),
        _ => bail!("usage: polyad-benches FOLDER [f32|median|tenfold], or polyad-benches peak"),
    };
    println!("{result}");
    Ok(())
}
