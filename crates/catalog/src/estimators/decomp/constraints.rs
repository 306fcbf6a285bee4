//! What a user knows beforehand about a CP model: the shapes of its factors, and how far each entry
//! can be trusted.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use polyad_decomp::{Constraint, CpParams};
use polyad_io::{Labels, Mode};
use polyad_tensor_core::{Real, vector};

use crate::call::Call;
use crate::data::{Alignment, Array, place_of};
use crate::error::Usage;
use crate::estimator::Port;
use crate::param::{Param, Type};
use crate::report::Report;

pub(super) const CONSTRAINTS: Param = Param::new("constraints", "constraints", Type::WordsByMode)
    .unset("none")
    .help(
        "Constraints on the factors of some modes: nonnegative, unimodal, smooth, sparse, \
         orthogonal, or simplex for rows that sum to one. The strength of smooth and of sparse is \
         chosen from the noise, unless it is given as in smooth:100 or sparse:0.1.",
    );

pub(super) const WEIGHTS: Port = Port::new("weights", "FILE")
    .flag("weights")
    .help("A weight for each entry, such as one over the variance of its noise.");

/// `params` under the constraints of `call`. Numbers or dates that label a mode are its positions.
pub(super) fn constrain(mut params: CpParams, modes: &[Mode], call: &Call) -> Result<CpParams> {
    let asked: Option<BTreeMap<String, Vec<String>>> = call.optional(CONSTRAINTS.name)?;
    for (key, words) in asked.unwrap_or_default() {
        let mode = place_of(&Param::parse(&key), modes)?;
        for word in words {
            let constraint = parse(&word, call)?;
            params = params.constrain(mode, constraint);
            if matches!(constraint, Constraint::Unimodal | Constraint::Smooth(_))
                && let Some(positions) = modes[mode].labels.as_ref().and_then(Labels::positions)
            {
                params = params.positions(mode, positions);
            }
        }
    }
    Ok(params)
}

/// The modes whose constraints leave their factors without a negative entry.
pub(super) fn nonnegative_modes(modes: &[Mode], call: &Call) -> Result<Vec<usize>> {
    let mut places = Vec::new();
    if call.is_given(CONSTRAINTS.name) {
        for (key, words) in call.get::<BTreeMap<String, Vec<String>>>(CONSTRAINTS.name)? {
            for word in words {
                if let Constraint::Nonnegative | Constraint::Simplex = parse(&word, call)? {
                    places.push(place_of(&Param::parse(&key), modes)?);
                }
            }
        }
    }
    Ok(places)
}

fn parse(word: &str, call: &Call) -> Result<Constraint> {
    let (name, strength) = word
        .split_once(':')
        .map_or((word, None), |(name, strength)| (name, Some(strength)));
    let name = name.trim().to_lowercase().replace(['-', '_'], "");
    let strength = strength.map(|text| text.trim().parse::<f64>()).transpose();
    Ok(match (name.as_str(), strength) {
        ("nonnegative", Ok(None)) => Constraint::Nonnegative,
        ("unimodal", Ok(None)) => Constraint::Unimodal,
        ("smooth", Ok(strength)) => Constraint::Smooth(strength),
        ("sparse", Ok(strength)) => Constraint::Sparse(strength),
        ("orthogonal", Ok(None)) => Constraint::Orthogonal,
        ("simplex", Ok(None)) => Constraint::Simplex,
        _ => bail!(Usage(format!(
            "{} has {word:?}, but a constraint is one of nonnegative, unimodal, smooth, sparse, \
             orthogonal and simplex; only smooth and sparse take a number, as in smooth:100",
            call.spell(CONSTRAINTS.name)
        ))),
    })
}

/// The weights of `call`, if there are any, in the order of the labels of the tensor.
pub(super) fn weights<'a>(call: &'a Call, modes: &[Mode]) -> Result<Option<Array<'a>>> {
    let aligned =
        |input: &'a crate::data::Input| input.array()?.aligned(modes, Alignment::default());
    call.all(WEIGHTS.name).next().map(aligned).transpose()
}

/// The weighted `error` of a fit, beside that of the weighted mean of the `entries`.
pub(super) fn weighted_errors<T: Real>(error: f64, entries: &[T], weights: &[T]) -> Report {
    let pairs = entries.iter().zip(weights);
    let counted = pairs.filter(|(entry, weight)| !entry.is_nan() && **weight > T::ZERO);
    let (mut scaled, mut roots): (Vec<f64>, Vec<f64>) = counted
        .map(|(entry, weight)| {
            (
                entry.to_f64() * weight.to_f64().sqrt(),
                weight.to_f64().sqrt(),
            )
        })
        .unzip();
    vector::normalize(&mut scaled);
    vector::normalize(&mut roots);
    let along_mean = vector::dot(&scaled, &roots);
    vector::add_scaled(&mut scaled, -along_mean, &roots);
    Report::of("error", error).put("baseline_error", vector::norm(&scaled))
}
