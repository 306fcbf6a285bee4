use polyad_tensor_core::Result;
use polyad_tensor_core::vector::{add_scaled, dot, scale};

/// Solves `A·x = b` for a positive definite `A`, from `x = 0`, until the preconditioned residual
/// has shrunk by `tolerance` or `max_steps` are taken. Every iterate is a descent direction.
pub(crate) fn solve(
    apply: impl Fn(&[f64]) -> Result<Vec<f64>>,
    precondition: impl Fn(&[f64]) -> Result<Vec<f64>>,
    b: Vec<f64>,
    max_steps: usize,
    tolerance: f64,
) -> Result<Vec<f64>> {
    let mut x = vec![0.0; b.len()];
    let mut direction = precondition(&b)?;
    let mut residual = b;
    let mut size = dot(&residual, &direction);
    let goal = size * tolerance * tolerance;
    for _ in 0..max_steps {
        let image = apply(&direction)?;
        let curvature = dot(&direction, &image);
        if curvature <= 0.0 {
            break;
        }
        add_scaled(&mut x, size / curvature, &direction);
        add_scaled(&mut residual, -size / curvature, &image);
        let preconditioned = precondition(&residual)?;
        let previous = std::mem::replace(&mut size, dot(&residual, &preconditioned));
        if size <= goal {
            break;
        }
        scale(&mut direction, size / previous);
        add_scaled(&mut direction, 1.0, &preconditioned);
    }
    Ok(x)
}
