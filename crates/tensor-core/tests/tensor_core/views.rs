use polyad_tensor_core::{Matrix, Random, Scaled, Tensor, TensorRef, distance};
use proptest::prelude::*;

use crate::cases::{case, config, with};

proptest! {
    #![proptest_config(config())]


    #[test]
    fn copies_and_iteration_agree_with_indexing(case in case()) {
        let storage = case.storage::<f64>();
        let x = case.view(&storage);
        let expected = Tensor::from_fn(x.shape(), |index| x[index])?;
        prop_assert_eq!(&x.to_tensor()?, &expected);
        prop_assert_eq!(x.iter().collect::<Vec<_>>(), expected.as_slice());
        prop_assert!(
            x.as_slice()
                .is_none_or(|entries| entries == expected.as_slice())
        );
        let norm = expected
            .as_slice()
            .iter()
            .map(|value| value * value)
            .sum::<f64>()
            .sqrt();
        prop_assert!((x.norm() - norm).abs() < 1e-12 * norm);
        prop_assert_eq!(distance(x, expected.view())?, 0.0);
    }

    #[test]
    fn unfolding_lists_the_fibres_and_folding_undoes_it(case in case()) {
        let storage = case.storage::<f32>();
        let x = case.view(&storage);
        for mode in 0..x.order() {
            let matrix = x.unfold(mode)?;
let rest = x.select(mode, 0)?;
            let expected = Matrix::from_fn(x.shape()[mode], rest.len(), |i, j| {
                let mut index = rest.index_at(j);
                index.insert(mode, i);
                x[index]
            })?;
            prop_assert_eq!(&matrix, &expected);
            prop_assert_eq!(
                Tensor::fold(matrix.view(), mode, x.shape())?,
                x.to_tensor()?
            );
            let range = rest.len() / 3..rest.len();
            prop_assert_eq!(
                x.unfolding(mode)?
                    .panel(range.clone(), &mut Vec::new())
                    .to_matrix(),
                matrix.view().columns(range).to_matrix()
            );
        }
    }

    #[test]
    fn taking_gathers_slices(case in case(), picks in prop::collection::vec(0..100usize, 1..5)) {
        let storage = case.storage::<f64>();
        let x = case.view(&storage);
        let mode = case.seed as usize % x.order();
        let picks: Vec<usize> = picks.iter().map(|pick| pick % x.shape()[mode]).collect();
        let expected = Tensor::from_fn(&with(x.shape(), mode, picks.len()), |index| {
            x[with(index, mode, picks[index[mode]])]
        })?;
        prop_assert_eq!(x.take(mode, &picks)?, expected);
    }

    #[test]
    fn serde_round_trips(case in case()) {
        let x = case.storage::<f64>();
        prop_assert_eq!(
            serde_json::from_str::<Tensor>(&serde_json::to_string(&x)?)?,
            x
        );
    }
}

#[test]
fn strides_may_overlap() {
    let windows = TensorRef::with_strides(&[3, 2], &[1, 1], &[1.0, 2.0, 3.0, 4.0]).unwrap();
    assert_eq!(
        windows.to_tensor().unwrap().as_slice(),
        [1.0, 2.0, 2.0, 3.0, 3.0, 4.0]
    );
    let series = TensorRef::new(&[4], &[1.0, 2.0, 3.0, 4.0]).unwrap();
    assert_eq!(series.windows(2).unwrap().to_tensor(), windows.to_tensor());
}

#[test]
fn norms_survive_extreme_scales() {
    let x: Tensor = Random::new(0).normal_tensor(&[5, 6]).unwrap();
    for scale in [1e-300, 1e-170, 1e170, 1e300] {
        let scaled = x.clone().rescale(scale).unwrap();
        assert!((scaled.view().norm() / scale / x.view().norm() - 1.0).abs() < 1e-14);
        let safe = Scaled::new(scaled.view()).unwrap();
        assert!((0.5..4.0).contains(&safe.norm()));
        assert_eq!(
            safe.view()
                .to_tensor()
                .unwrap()
                .rescale(safe.scale())
                .unwrap(),
            scaled
        );
    }
    let tiny = x.cast::<f32>().rescale(1e-30).unwrap();
    assert!((tiny.view().norm() / 1e-30 / x.view().norm() - 1.0).abs() < 1e-6);
}
