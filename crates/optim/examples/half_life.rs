//! What is the half-life of a source, given its clicks in each minute?

use polyad_optim::Lbfgs;
use polyad_tensor_core::Result;

const CLICKS: [f64; 10] = [
    203.0, 165.0, 121.0, 104.0, 77.0, 60.0, 53.0, 38.0, 33.0, 24.0,
];

fn main() -> Result<()> {
    // Poisson counts with the mean `exp(p[0] − p[1]·minute)`.
    let loss = |p: &[f64]| {
        let mut loss = 0.0;
        let mut gradient = vec![0.0; 2];
        for (minute, clicks) in (0..).map(f64::from).zip(CLICKS) {
            let log_mean = p[0] - p[1] * minute;
            loss += log_mean.exp() - clicks * log_mean;
            gradient[0] += log_mean.exp() - clicks;
            gradient[1] -= (log_mean.exp() - clicks) * minute;
        }
        Ok((loss, gradient))
    };
    let minimum = Lbfgs::default().minimize(loss, vec![0.0, 0.0])?;
    println!(
        "half-life {:.2} minutes, after {} steps",
        2f64.ln() / minimum.point[1],
        minimum.steps
    );
    Ok(())
}
