//! Finding more atoms than there are dimensions.

use anyhow::Result;
use polyad_moments::{Dictionary, Start};
use polyad_tensor_core::{Matrix, Random};

use crate::measure::{smallest, timed};
use crate::outcome::{Bound, Outcome, Table, fixed, row, talks};
use crate::recovery::{cosines, on_sphere};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "dictionary",
    title: "An overcomplete dictionary from the fourth cumulant",
    protocol: "There are 40 random atoms in 20 dimensions. Each is in a sample with probability \
               0.075, with a standard normal coefficient, and there are 50,000 samples. An atom \
               is found if its match has a cosine above 0.99. The error is that of codes of at \
               most 5 atoms on 5000 fresh samples; the baseline keeps their 5 largest entries.",
    data: &[],
    run,
};

fn run(context: &Context) -> Result<Outcome> {
    let mut table = Table::new(
        "Each seed, by each start.",
        [
            "seed",
            "method",
            "atoms found",
            "worst cosine",
            "error",
            "time",
        ],
    );
    let mut outcome = Outcome::new();
    let mut fewest = 40;
    for seed in context.progress(0..context.full_or_quick(2usize, 1)) {
        let random = &mut Random::new(seed as u64);
        let atoms = on_sphere(40, 20, 1.0, random)?;
        let mut draw = |count| {
            Matrix::from_fn(count, 40, |_, _| {
                if random.uniform() < 0.075 {
                    random.normal()
                } else {
                    0.0
                }
            })?
            .view()
            .matmul(atoms.view())
        };
        let train = draw(50_000)?;
        let test = draw(5000)?;
        let methods = [
            ("cumulant", Start::Moments, 0),
            ("cumulant, polished", Start::Moments, 20),
            ("random, polished", Start::Random, 20),
        ];
        for &(name, start, steps) in &methods[..context.full_or_quick(3, 1)] {
            let (fit, time) = timed(|| {
                Dictionary::params(40)
                    .start(start)
                    .max_steps(steps)
                    .seed(100)
                    .fit(train.view())
            })?;
            let cosines = cosines(&atoms, fit.model.atoms());
            let found = cosines.iter().filter(|&&cosine| cosine > 0.99).count();
            fewest = if start == Start::Moments {
                fewest.min(found)
            } else {
                fewest
            };
            table.push(row![
                seed,
                name,
                found,
                fixed(smallest(cosines), 4),
                fixed(fit.model.score(test.view())?, 3),
                time
            ]);
        }
        table.push(row![
            seed,
            "baseline",
            "",
            "",
            fixed(
                Dictionary::new(Matrix::identity(20)?, 5)?.score(test.view())?,
                3
            )
        ]);
    }
    outcome.table(table);
    outcome.evidence(
        &talks::DICTIONARIES,
        "the atoms found of 40 in 20 dimensions, in the worst run from the cumulant",
        fewest as f64,
        Bound::AtLeast(40.0),
    );
    outcome.at_least(
        "the cumulant finds every atom, polished or not",
        fewest as f64,
        40.0,
    );
    Ok(outcome)
}
