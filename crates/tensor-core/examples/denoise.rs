//! How many slow waves along each axis best clean up a noisy scan?

use std::f64::consts::PI;

use polyad_tensor_core::{Matrix, Random, Result, Tensor, distance, mode_products};

const SIDE: usize = 32;

fn main() -> Result<()> {
    let radius = |index: &[usize]| {
        index
            .iter()
            .map(|&i| (i as f64 - 14.0).powi(2))
            .sum::<f64>()
    };
    let blob = Tensor::from_fn(&[SIDE; 3], |index| (-radius(index) / 40.0).exp())?;
    let mut random = Random::new(0);
    let scan = Tensor::from_fn(&[SIDE; 3], |index| blob[index] + 0.2 * random.normal())?;
    let error = |x: &Tensor| distance(x.view(), blob.view()).map(|gap| gap / blob.view().norm());

    println!("the scan itself: error {:.3}", error(&scan)?);
    for waves in [2, 4, 8, 16] {
        // The first rows of the cosine transform, and the projection on them.
        let cosines = Matrix::from_fn(waves, SIDE, |k, i| {
            let scale = (if k == 0 { 1.0 } else { 2.0 } / SIDE as f64).sqrt();
            scale * (PI * k as f64 * (i as f64 + 0.5) / SIDE as f64).cos()
        })?;
        let filter = cosines.view().gram()?;
        let smooth = mode_products(scan.view(), &[0, 1, 2].map(|mode| (mode, filter.view())))?;
        println!("{waves:2} waves an axis: error {:.3}", error(&smooth)?);
    }
    Ok(())
}
