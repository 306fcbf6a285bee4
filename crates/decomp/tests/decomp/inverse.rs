//! Slices that a model can represent come back from their scores.

use polyad_decomp::tensor_core::{Matrix, Random, distance};
use polyad_decomp::{Cp, Result, Tucker};

const SHAPE: [usize; 3] = [6, 5, 4];

#[test]
fn cp_rebuilds_slices_along_every_mode() -> Result<()> {
    let mut random = Random::new(0);
    let factors = SHAPE.map(|size| random.normal_matrix(size, 3).unwrap());
    let model: Cp = Cp::new(vec![3.0, 2.0, 0.5], factors.to_vec())?;
    let x = model.reconstruct()?;
    for mode in 0..3 {
        let slices = x.view().slice(mode, 1..3)?;
        let rebuilt = model.inverse_transform(model.transform(slices, mode)?.view(), mode)?;
        assert!(distance(rebuilt.view(), slices)? < 1e-8 * slices.norm());
    }
    assert!(
        model
            .inverse_transform(Matrix::zeros(2, 3)?.view(), 3)
            .is_err()
    );
    assert!(
        model
            .inverse_transform(Matrix::zeros(2, 4)?.view(), 0)
            .is_err()
    );
    let gaps = Matrix::from_fn(2, 3, |_, _| f64::NAN)?;
    assert!(model.inverse_transform(gaps.view(), 0).is_err());
    Ok(())
}

#[test]
fn tucker_rebuilds_slices_along_every_mode() -> Result<()> {
    let mut random = Random::new(0);
    let factors = vec![
        Some(random.orthonormal(6, 3)?),
        None,
        Some(random.orthonormal(4, 2)?),
    ];
    let model: Tucker = Tucker::new(random.normal_tensor(&[3, 5, 2])?, factors)?;
    let x = model.reconstruct()?;
    for mode in 0..3 {
        let slices = x.view().slice(mode, 1..3)?;
        let rebuilt = model.inverse_transform(model.transform(slices, mode)?.view(), mode)?;
        assert!(distance(rebuilt.view(), slices)? < 1e-12 * slices.norm());
        assert!(model.inverse_transform(x.view(), mode).is_err());
    }
    Ok(())
}
