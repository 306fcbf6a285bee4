use std::ops::ControlFlow;

use polyad_automata::tensor_core::{self, Matrix, Observer, Random, Tensor, vector};
use polyad_automata::{Error, Graph, Picture, PictureModel};
use proptest::prelude::*;

fn random_case(n: usize, height: usize, width: usize, seed: u64) -> (PictureModel, Picture) {
    let mut random = Random::new(seed);
    let model = PictureModel::new(
        random.normal_tensor(&[3, n, n, n, n]).unwrap(),
        random.normal_matrix(4, n).unwrap(),
    )
    .unwrap();
    (
        model,
        Picture::new(
            height,
            width,
            (0..height * width)
                .map(|_| random.below(3) as u32)
                .collect(),
        )
        .unwrap(),
    )
}

fn all_pictures(height: usize, width: usize) -> Vec<Picture> {
    let picture = |bits: u32| {
        Picture::new(
            height,
            width,
            (0..height * width).map(|i| bits >> i & 1).collect(),
        )
        .unwrap()
    };
    (0..1 << (height * width)).map(picture).collect()
}

fn bars_and_stripes(picture: &Picture) -> f64 {
    let rows = || picture.cells().chunks(picture.width());
    f64::from(rows().all(|row| row == &picture.cells()[..row.len()]))
        + f64::from(rows().all(|row| row.iter().all(|&cell| cell == row[0])))
}

/// The sum over every state of every edge, and the sum of the magnitudes of its terms.
fn enumerate(model: &PictureModel, picture: &Picture) -> (f64, f64) {
    let h = picture.height();
    let w = picture.width();
    let n = model.states();
    let term = |states: usize| {
        let above = |i: usize, j: usize| states / n.pow((i * w + j) as u32) % n;
        let left = |i: usize, j: usize| states / n.pow(((h + 1) * w + i * (w + 1) + j) as u32) % n;
        let border = |side: usize, state: usize| model.borders()[[side, state]];
        let cell = |(i, j)| {
            model.tiles()[[
                picture.cells()[i * w + j] as usize,
                above(i, j),
                left(i, j + 1),
                above(i + 1, j),
                left(i, j),
            ]]
        };
        (0..h * w)
            .map(|at| cell((at / w, at % w)))
            .chain((0..w).map(|j| border(0, above(0, j)) * border(2, above(h, j))))
            .chain((0..h).map(|i| border(3, left(i, 0)) * border(1, left(i, w))))
            .product::<f64>()
    };
    (0..n.pow((2 * h * w + h + w) as u32))
        .map(term)
        .fold((0.0, 0.0), |(sum, size), term| {
            (sum + term, size + term.abs())
        })
}

#[test]
fn the_value_is_the_sum_over_all_states_of_the_edges() {
    for (seed, (n, height, width)) in (0..).zip([
        (1, 3, 4),
        (5, 1, 1),
        (3, 1, 3),
        (3, 3, 1),
        (2, 2, 2),
        (2, 2, 3),
        (2, 3, 2),
    ]) {
        let (model, picture) = random_case(n, height, width, seed);
        let (sum, size) = enumerate(&model, &picture);
        assert!(
            (model.value(&picture).unwrap() - sum).abs() < 1e-12 * size,
            "{height}x{width}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]


    #[test]
    fn a_grid_has_the_same_value_and_gradient_as_a_graph(
        seed: u64,
        n in 1..4usize,
        height in 1..6usize,
        width in 1..6usize,
    ) {
        let (model, picture) = random_case(n, height, width, seed);
        let graph = Graph::grid(model.colours(), width, picture.cells()).unwrap();
        let (expected, slopes) = model.to_gwm().unwrap().gradient(&graph).unwrap();
        let (value, gradient) = model.gradient(&picture).unwrap();
        let tolerance = 1e-12 * gradient.view().norm();
        prop_assert!((value - expected).abs() <= tolerance);
        let slopes = slopes.iter().flat_map(Tensor::as_slice);
        prop_assert!(
            gradient
                .as_slice()
                .iter()
                .zip(slopes)
                .all(|(a, b)| (a - b).abs() <= tolerance)
        );
    }

    #[test]
    fn the_gradient_matches_central_differences(
        seed: u64,
        n in 1..6usize,
        height in 1..5usize,
        width in 1..5usize,
        scale in prop::sample::select(vec![1e-7, 1.0, 1e7]),
    ) {
        let (model, picture) = random_case(n, height, width, seed);
        let direction: Tensor = Random::new(!seed)
            .normal_tensor(model.tiles().shape())
            .unwrap();
        let at = |step: f64| {
            let tiles = Tensor::from_fn(direction.shape(), |i| {
                scale * (model.tiles()[i] + step * direction[i])
            })
            .unwrap();
            PictureModel::new(tiles, model.borders().clone()).unwrap()
        };
        let (value, gradient) = at(0.0).gradient(&picture).unwrap();
        let difference =
            (at(1e-6).value(&picture).unwrap() - at(-1e-6).value(&picture).unwrap()) / 2e-6;
        prop_assert_eq!(value, at(0.0).value(&picture).unwrap());
        prop_assert!(
            (difference / scale - vector::dot(gradient.as_slice(), direction.as_slice())).abs()
                <= 1e-5 * gradient.view().norm()
        );
    }
}

#[test]
fn three_states_give_bars_and_stripes_exactly() {
    let tiles = Tensor::from_fn(&[2, 3, 3, 3, 3], |i| {
        f64::from(i[1..] == [i[0] + 1, 0, i[0] + 1, 0] || i[1..] == [0, i[0] + 1, 0, i[0] + 1])
    })
    .unwrap();
    let model = PictureModel::new(tiles, Matrix::from_fn(4, 3, |_, _| 1.0).unwrap()).unwrap();
    for (height, width) in [(1, 1), (1, 5), (3, 3), (3, 4), (5, 2)] {
        let pictures = all_pictures(height, width);
        let values = model.predict(&pictures).unwrap();
        assert_eq!(
            values,
            Vec::from_iter(pictures.iter().map(bars_and_stripes))
        );
        assert_eq!(
            values.iter().sum::<f64>(),
            f64::from((1 << height) + (1 << width))
        );
    }
}

#[test]
fn long_pictures_are_swept_along_their_shorter_side_without_overflow() {
    for weight in [1e-3, 10.0] {
        let model = PictureModel::new(
            Tensor::from_fn(&[1, 2, 2, 2, 2], |_| weight).unwrap(),
            Matrix::from_fn(4, 2, |_, _| 1.0).unwrap(),
        )
        .unwrap();
        for (height, width) in [(3, 2000), (2000, 3)] {
            let (sign, log) = model
                .log_value(&Picture::new(height, width, vec![0; 6000]).unwrap())
                .unwrap();
            assert!(
                sign == 1.0 && (log - 6000.0 * weight.ln() - 14_003.0 * 2f64.ln()).abs() < 1e-8
            );
        }
    }
}

#[test]
fn mixed_sizes_are_learnt_and_a_seed_fixes_the_result() {
    let pictures = [all_pictures(2, 2), all_pictures(2, 3), all_pictures(3, 2)].concat();
    let values = Vec::from_iter(pictures.iter().map(bars_and_stripes));
    let params = PictureModel::params().max_steps(1000);
    let fit = params.fit(&pictures, &values).unwrap();
    assert!(fit.rmse < 0.05, "{}", fit.rmse);
    let short = |seed| {
        params
            .clone()
            .max_steps(3)
            .seed(seed)
            .fit(&pictures, &values)
            .unwrap()
            .model
    };
    assert!(short(1) == short(1) && short(1) != short(2));
}

#[test]
fn bad_input_is_refused() {
    let (model, wide) = random_case(4, 40, 30, 0);
    let params = PictureModel::params();
    for error in [
        model.value(&wide).unwrap_err(),
        model.gradient(&wide).unwrap_err(),
        params.fit(&[wide], &[1.0]).unwrap_err(),
    ] {
        assert!(error.to_string().contains("4^31"), "{error}");
    }
    assert!(Picture::new(0, 0, vec![]).is_err() && Picture::new(usize::MAX, 2, vec![0]).is_err());
    let pictures = [Picture::new(1, 1, vec![3]).unwrap()];
    assert!(matches!(
        model.predict(&pictures),
        Err(Error::UnknownColour {
            colour: 3,
            colours: 3
        })
    ));
    assert!(model.predict(&[]).unwrap().is_empty());
    assert!(PictureModel::new(model.tiles().clone(), Matrix::zeros(4, 3).unwrap()).is_err());
    assert!(matches!(
        params.fit(&[], &[]),
        Err(Error::ValueCount { .. })
    ));
    assert!(
        params.fit(&pictures, &[f64::NAN]).is_err() && params.fit(&pictures, &[1e200]).is_err()
    );
    assert!(
        params
            .fit(&[Picture::new(1, 1, vec![u32::MAX]).unwrap()], &[1.0])
            .is_err()
    );
    let bad = || params.clone();
    for params in [
        bad().states(0),
        bad().states(usize::MAX),
        bad().batch_size(0),
        bad().max_steps(0),
        bad().learning_rate(f64::NAN),
    ] {
        assert!(params.fit(&pictures, &[1.0]).is_err());
    }
    let cancelled = params
        .observer(Observer::new(|_| ControlFlow::Break(())))
        .fit(&pictures, &[1.0]);
    assert!(matches!(
        cancelled,
        Err(Error::Tensor(tensor_core::Error::Cancelled))
    ));
}
