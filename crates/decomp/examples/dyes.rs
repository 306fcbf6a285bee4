//! How many dyes are in these samples, and where does each one glow?
//!
//! A fluorimeter records each sample at every pair of excitation and emission wavelengths. Each dye
//! adds an outer product of its two spectra, so the CP model of the recordings separates them.

use polyad_decomp::tensor_core::{Matrix, Random, Tensor};
use polyad_decomp::{Cp, Result};

/// The peaks of excitation and of emission, in nanometres.
const DYES: [[f64; 2]; 3] = [[300.0, 360.0], [340.0, 400.0], [360.0, 460.0]];

fn wavelength(index: usize) -> f64 {
    260.0 + 20.0 * index as f64
}

fn main() -> Result<()> {
    let mut random = Random::new(0);
    let amounts = Matrix::from_fn(8, DYES.len(), |_, _| random.uniform())?;
    let band = |index, peak: f64| (-((wavelength(index) - peak) / 35.0).powi(2)).exp();
    let recordings = Tensor::from_fn(&[8, 9, 14], |i| {
        let glow =
            |dye: usize| amounts[[i[0], dye]] * band(i[1], DYES[dye][0]) * band(i[2], DYES[dye][1]);
        (0..DYES.len()).map(glow).sum::<f64>() + 0.01 * random.normal()
    })?;

    let report = Cp::params(4)
        .nonnegative(true)
        .restarts(0)
        .choose_rank(recordings.view())?;
    for (rank, candidate) in (1..).zip(&report.candidates) {
        println!(
            "{rank} dyes: error {:.3} on hidden entries",
            candidate.hidden_error
        );
    }
    let model = &report.candidates[report.rank - 1].fit.model;
    for dye in 0..model.rank() {
        let [excitation, emission] = [1, 2].map(|mode| {
            let spectrum = model.factors()[mode].view().column(dye);
            wavelength((0..spectrum.len()).fold(0, |top, i| {
                if spectrum[i] > spectrum[top] { i } else { top }
            }))
        });
        println!("found a dye that takes in {excitation} nm and glows at {emission} nm");
    }
    Ok(())
}
