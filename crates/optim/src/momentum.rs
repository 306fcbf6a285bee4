use polyad_tensor_core::Real;

/// Nesterov's extrapolation for an iteration `p ← g(p)` that creeps.
///
/// Pass each new iterate through [`extrapolate`](Self::extrapolate) before it is used. When the
/// objective rises, go back to the last good iterate and [`restart`](Self::restart). That takes
/// about the square root of the steps that the plain iteration would.
///
/// ```
/// use polyad_optim::Momentum;
///
/// let mut momentum = Momentum::default();
/// let mut point = [1.0];
/// for _ in 0..100 {
///     point[0] *= 0.99;
///     momentum.extrapolate(&mut point);
/// }
/// assert!(f64::abs(point[0]) < 0.1 * 0.99f64.powi(100));
/// ```
#[derive(Debug, Clone, Default)]
pub struct Momentum<T = f64> {
    previous: Vec<T>,
    /// The iterates since the last restart.
    run: usize,
}

impl<T: Real> Momentum<T> {
    /// Moves `iterate` further along its last step. The first after a restart stays as it is.
    pub fn extrapolate(&mut self, iterate: &mut [T]) {
        self.previous.resize(iterate.len(), T::ZERO);
        let weight = T::from_f64(self.run as f64 / (self.run + 3) as f64);
        for (value, previous) in iterate.iter_mut().zip(&mut self.previous) {
            let step = *value - std::mem::replace(previous, *value);
            *value += weight * step;
        }
        self.run += 1;
    }

    /// Drops the speed that has built up.
    pub fn restart(&mut self) {
        self.run = 0;
    }
}
