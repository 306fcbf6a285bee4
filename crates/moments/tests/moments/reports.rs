//! Iterative fits say how many steps they took, and why they stopped.

use polyad_moments::tensor_core::{Matrix, Random, Stop};
use polyad_moments::{
    AutoEncoder, Counts, Directions, Head, LinearClassifier, Result, SteinClassifier,
    SteinFeatures, TopicTree, Topics,
};

fn labelled() -> Result<(Matrix, Vec<u32>)> {
    let mut random = Random::new(0);
    let x: Matrix = random.normal_matrix(300, 3)?;
    let classes = x
        .iter_rows()
        .map(|x| u32::from(x[0] + random.normal() > 0.0))
        .collect();
    Ok((x, classes))
}

#[test]
fn classifiers_report_their_heads() -> Result<()> {
    let (x, classes) = labelled()?;
    let params = LinearClassifier::params().max_steps(500);
    let fit = params.fit_reported(x.view(), &classes)?;
    assert!(fit.stop == Stop::Converged && (1..500).contains(&fit.steps));
    let fit = params.head(Head::Ridge).fit_reported(x.view(), &classes)?;
    assert_eq!((fit.steps, fit.stop), (0, Stop::Direct));

    let params = SteinClassifier::params(SteinFeatures::params(2)).max_steps(1);
    let fit = params.fit_reported(x.view(), &classes, None)?;
    assert_eq!((fit.steps, fit.stop), (1, Stop::Limit));
    Ok(())
}

#[test]
fn only_features_of_order_three_iterate() -> Result<()> {
    let (x, classes) = labelled()?;
    let params = SteinFeatures::params(2);
    assert_eq!(
        params.fit_reported(x.view(), &classes, None)?.stop,
        Stop::Direct
    );
    let fit = params
        .directions(Directions::ThirdOrder)
        .fit_reported(x.view(), &classes, None)?;
    assert!(fit.steps > 0 && fit.stop != Stop::Direct);
    Ok(())
}

#[test]
fn an_auto_encoder_takes_all_its_steps() -> Result<()> {
    let fit = AutoEncoder::params()
        .max_steps(3)
        .fit_reported(labelled()?.0.view())?;
    assert_eq!((fit.steps, fit.stop), (3, Stop::Limit));
    Ok(())
}

#[test]
fn topics_stop_once_they_settle() -> Result<()> {
    let mut random = Random::new(0);
    let mut counts = Counts::new(6)?;
    for document in 0..60 {
        counts.push((0..20).map(|_| (3 * (document % 2) + random.below(3) as u32, 1)))?;
    }
    let fit = |steps| {
        Topics::params(2)
            .concentration(0.0)
            .max_steps(steps)
            .fit(&counts)
    };
    assert_eq!(fit(0)?.stop, Stop::Direct);
    assert_eq!(fit(1)?.stop, Stop::Limit);
    let settled = fit(100)?;
    assert!(settled.stop == Stop::Converged && settled.steps < 100);

    let tree = |steps| TopicTree::params(1).max_steps(steps).fit_reported(&counts);
    assert_eq!(tree(1)?.stop, Stop::Limit);
    assert_eq!(
        (tree(100)?.steps, tree(100)?.stop),
        (settled.steps, Stop::Converged)
    );
    Ok(())
}
