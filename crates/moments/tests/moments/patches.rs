//! Features of patches against a naive loop and planted patterns.

use proptest::prelude::*;

use crate::cases::*;

fn alternating(count: usize) -> Vec<u32> {
    (0..count as u32).map(|i| i % 2).collect()
}

fn noise(shape: &[usize], seed: u64) -> Tensor {
    Random::new(seed).normal_tensor(shape).unwrap()
}

/// The weight of a position in a cell, before the weights of the cell are made to sum to 1.
fn tent(position: usize, positions: usize, cell: usize, cells: usize) -> f64 {
    let width = positions as f64 / cells as f64;
    let place = (position as f64 + 0.5).clamp(width / 2.0, positions as f64 - width / 2.0);
    (1.0 - (place / width - 0.5 - cell as f64).abs()).max(0.0)
}

/// The features of images with their channels last, from the model's public numbers.
fn naive(model: &PatchFeatures, images: &Tensor) -> Result<Vec<f64>> {
    let &[count, height, width, channels] = images.shape() else {
        unreachable!()
    };
    let filters = model.filters()?;
    let patch = model.patch()[0];
    let cells = model.grid()[0];
    let padding = (patch + 1) / 4;
    let [rows, columns] = [height, width].map(|side| side + 2 * padding + 1 - patch);
    let response = |image: usize, filter: usize, row: usize, column: usize| {
        let mut sum = 0.0;
        for (i, j) in (0..patch * patch).map(|k| (k / patch, k % patch)) {
            let [y, x] = [row + i, column + j].map(|at| at.wrapping_sub(padding));
            for c in (0..channels).filter(|_| y < height && x < width) {
                sum += filters[[filter, i, j, c]] * (images[[image, y, x, c]] - model.centers()[c]);
            }
        }
        sum
    };
    let features = Tensor::from_fn(&[count, cells, cells, 2, model.filter_count()], |at| {
        let &[image, cell_row, cell_column, part, filter] = at else {
            unreachable!()
        };
        let mut sum = 0.0;
        let mut total = 0.0;
        for (row, column) in (0..rows * columns).map(|k| (k / columns, k % columns)) {
            let weight =
                tent(row, rows, cell_row, cells) * tent(column, columns, cell_column, cells);
            sum += weight * ([1.0, -1.0][part] * response(image, filter, row, column)).max(0.0);
            total += weight;
        }
        (sum / total).sqrt()
    })?;
    Ok(features.into_vec())
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn features_are_those_of_a_naive_loop(
        height in 7..20usize, width in 7..20usize, channels in 1..4usize,
        patch in 2..6usize, grid in 1..4usize, seed: u64,
    ) {
        let images = noise(&[4, height, width, channels], seed);
        let params = PatchFeatures::params().patch(patch).grid(grid).filters(2);
        let model = params.fit(images.view(), &alternating(4))?;
        assert_close(model.transform(images.view())?.as_slice(), &naive(&model, &images)?, 1e-7);
    }
}

/// Noise, in whose last channel the odd samples also have a cross at a random place.
fn crosses(count: usize, channels: usize, seed: u64) -> Tensor {
    let mut images = noise(&[count, 10, 10, channels], seed);
    let mut random = Random::stream(seed, 1);
    for image in (1..count).step_by(2) {
        let [row, column] = [0; 2].map(|_| random.below(8));
        let sign = [4.0, -4.0][random.below(2)];
        for k in 0..9 {
            images[[image, row + k / 3, column + k % 3, channels - 1]] += sign * [1.0, -1.0][k % 2];
        }
    }
    images
}

#[test]
fn the_first_filter_is_the_planted_pattern_for_classes_and_numbers() -> Result<()> {
    for seed in 0..3 {
        let images = crosses(400, 2, seed);
        let classes = alternating(400);
        let numbers = Vec::from_iter(classes.iter().map(|&class| 7.0 + f64::from(class)));
        for y in [Labels::from(&classes), Labels::from(&numbers)] {
            let model = PatchFeatures::params()
                .filters(2)
                .shrinkage(1.0)
                .fit(images.view(), y)?;
            let mut first = model.filters()?.as_slice()[..18].to_vec();
            vector::normalize(&mut first);
            let along: f64 = (0..9)
                .map(|k| first[2 * k + 1] * [1.0, -1.0][k % 2] / 3.0)
                .sum();
            assert!(along.abs() > 0.9, "{along}");
        }
    }
    Ok(())
}

#[test]
fn the_place_and_the_units_of_the_channels_do_not_matter() -> Result<()> {
    let images = crosses(60, 3, 0);
    let features = |images: tensor_core::TensorRef<'_>| {
        PatchFeatures::params()
            .filters(4)
            .fit(images, &alternating(60))?
            .transform(images)
    };
    let expected = features(images.view())?;
    let rescaled = Tensor::from_fn(images.shape(), |at| {
        (images[[at[0], at[1], at[2], at[3]]] + 100.0) * [1e-6, 1.0, 1e6][at[3]]
    })?;
    for other in [rescaled.view(), images.view().permute(&[0, 3, 1, 2])?] {
        assert_close(features(other)?.as_slice(), expected.as_slice(), 1e-6);
    }
    Ok(())
}

#[test]
fn the_shape_tells_signals_images_and_channels_apart() -> Result<()> {
    for (shape, channel_mode, patch) in [
        (vec![1], None, vec![1]),
        (vec![200], None, vec![25]),
        (vec![40, 3], Some(2), vec![11]),
        (vec![3, 40], Some(1), vec![11]),
        (vec![2, 2], None, vec![2, 2]),
        (vec![8, 28], None, vec![3, 7]),
        (vec![5, 5, 9], Some(3), vec![3, 3]),
        (vec![3, 8, 9], Some(1), vec![3, 3]),
    ] {
        let x = noise(&[&[6], &shape[..]].concat(), 0);
        let model = PatchFeatures::params()
            .grid(1)
            .fit(x.view(), &alternating(6))?;
        assert_eq!((model.channel_mode(), model.patch()), (channel_mode, patch));
    }
    Ok(())
}

/// Noisy signals with one burst each, whose class is its frequency or else its half of the signal.
fn bursts(count: usize, by_place: bool, seed: u64) -> Result<Tensor> {
    let mut signals = noise(&[count, 80], seed);
    let mut random = Random::stream(seed, 1);
    for signal in 0..count {
        let class = signal % 2;
        let half = if by_place { class } else { random.below(2) };
        let start = 40 * half + random.below(24);
        let frequency = if by_place { 1.0 } else { [0.6, 1.4][class] };
        for t in 0..16 {
            signals[[signal, start + t]] += 2.5 * (frequency * t as f64).sin();
        }
    }
    Ok(signals)
}

#[test]
fn signals_are_classified_and_the_grid_keeps_the_place_only_if_it_matters() -> Result<()> {
    let classes = alternating(300);
    for seed in 0..2 {
        for (by_place, cells) in [(false, 1), (true, 6)] {
            let train = bursts(300, by_place, seed)?;
            let test = bursts(300, by_place, seed + 10)?;
            let params = PatchClassifier::params(PatchFeatures::params().filters(12));
            let model = params.fit(train.view(), &classes)?;
            assert_eq!(model.features().grid(), [cells]);
            let error = model.score(test.view(), &classes)?.error;
            let probabilities = model.probabilities(test.view())?;
            let doubt = probabilities
                .iter_rows()
                .map(|p| p[0].min(p[1]))
                .sum::<f64>()
                / 300.0;
            assert!(
                error < 0.06 && (doubt - error).abs() < 0.03,
                "{error} {doubt}"
            );
        }
    }
    Ok(())
}

#[test]
fn bad_input_is_refused_with_its_cause() -> Result<()> {
    let classes = alternating(6);
    let images = noise(&[6, 8, 9], 0);
    let params = PatchFeatures::params;
    for (params, cause) in [
        (params().patch(9), "does not fit a side of 8"),
        (params().patch(0), "at least 1"),
        (params().grid(50), "the grid is 50"),
        (params().filters(0), "at least 1"),
        (params().patch(1).filters(2), "at most 1"),
        (params().channel_mode(0), "1 or the last"),
        (params().shrinkage(-1.0), "from 0 to 1"),
        (params().directions(Directions::Pairs), "order 2, or random"),
    ] {
        assert_fails(params.fit(images.view(), &classes), cause);
    }
    for shape in [&[6][..], &[6, 3, 3, 3, 3]] {
        assert_fails(
            params().fit(noise(shape, 0).view(), &classes),
            "signals or images",
        );
    }
    assert_fails(
        params().fit(Tensor::zeros(&[6, 8, 8])?.view(), &classes),
        "never vary",
    );
    assert_fails(params().fit(images.view(), &classes[..5]), "5 labels");
    assert_fails(params().fit(images.view(), &vec![1u32; 6]), "one class");

    let model = params().grid(2).fit(images.view(), &classes)?;
    assert_fails(
        model.transform(noise(&[6, 9, 8], 0).view()),
        "fitted on 8x9",
    );
    assert_eq!(
        model.transform(images.view().reshape(&[6, 72])?)?,
        model.transform(images.view())?
    );
    Ok(())
}
