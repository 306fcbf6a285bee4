//! Which visits to a shop are unlike all the others?

use polyad_automata::tensor_core::Random;
use polyad_automata::{Result, SequenceModel, StochasticWa, Strings};

const ACTIONS: [&str; 4] = ["log in", "browse", "add", "pay"];

/// People log in, browse, and pay only if they have added something.
fn visit(random: &mut Random) -> Vec<u32> {
    let mut actions = vec![0];
    while random.uniform() < 0.7 {
        actions.push(1);
        actions.extend((random.uniform() < 0.3).then_some(2));
    }
    actions.extend(actions.contains(&2).then_some(3));
    actions
}

fn main() -> Result<()> {
    let mut random = Random::new(0);
    let log = Strings::from_iter(ACTIONS.len(), (0..5000).map(|_| visit(&mut random)))?;
    let fit = StochasticWa::params().fit(&log)?;
    println!("{} states explain the log", fit.rank);

    let today = Strings::from_iter(
        ACTIONS.len(),
        [&[0, 1, 1][..], &[0, 1, 2, 1, 3], &[0, 1, 1, 3], &[1, 2, 3]],
    )?;
    for (actions, log_probability) in today.iter().zip(fit.model.predict(&today)?) {
        let names = Vec::from_iter(actions.iter().map(|&action| ACTIONS[action as usize]));
        println!("{:8.1e}  {}", log_probability.exp(), names.join(", "));
    }
    Ok(())
}
