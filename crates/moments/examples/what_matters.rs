//! Which of ten settings of a process does its yield depend on, when no straight line shows it?

use polyad_moments::tensor_core::{Matrix, Random, vector};
use polyad_moments::{Result, Subspace};

fn main() -> Result<()> {
    let mut random = Random::new(0);
    let settings: Matrix = random.normal_matrix(5000, 10)?;
    let outcome = |x: &[f64]| (-x[2] * x[2]).exp() + (x[7] * x[4]).tanh() + 0.2 * random.normal();
    let yields = Vec::from_iter(settings.iter_rows().map(outcome));

    // The cross-moments of the yield are its mean derivatives, and lie in the span of what matters.
    let subspace = Subspace::params(3).fit(settings.view(), &yields)?;
    println!("{} directions stand out of the noise", subspace.supported());
    println!("setting  weight in them  linear slope");
    for (setting, weights) in subspace.projection().matrix().iter_rows().enumerate() {
        let slope = vector::dot(&settings.view().column(setting), &yields) / yields.len() as f64;
        println!("{setting:7}  {:14.2}  {slope:12.2}", vector::norm(weights));
    }
    Ok(())
}
