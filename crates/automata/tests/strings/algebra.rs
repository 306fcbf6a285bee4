use polyad_automata::Wa;
use polyad_automata::tensor_core::{Matrix, Random, linalg};
use proptest::prelude::*;

use crate::cases::*;

/// The same function in the basis `Q·D`, with `Q` orthogonal and `D` diagonal.
fn change_basis(wa: &Wa, seed: u64) -> Wa {
    let n = wa.states();
    let q: Matrix = Random::new(seed).orthonormal(n, n).unwrap();
    let basis = Matrix::from_fn(n, n, |i, j| q[[i, j]] * (1 + j) as f64).unwrap();
    let inverse = Matrix::from_fn(n, n, |i, j| q[[j, i]] / (1 + i) as f64).unwrap();
    let conjugate = |a: &Matrix| {
        inverse
            .view()
            .matmul(a.view())
            .unwrap()
            .view()
            .matmul(basis.view())
            .unwrap()
    };
    Wa::new(
        basis.t().matvec(wa.initial()).unwrap(),
        wa.transitions().iter().map(conjugate).collect(),
        inverse.view().matvec(wa.terminal()).unwrap(),
    )
    .unwrap()
}

/// `wa` with two more states that no prefix reaches, although they lead to the others.
fn with_unreachable_states(wa: &Wa, seed: u64) -> Wa {
    let n = wa.states();
    let other = random_wa(n + 2, wa.alphabet_size(), 1.0, seed);
    let pad = |(a, b): (&Matrix, &Matrix)| {
        Matrix::from_fn(n + 2, n + 2, |i, j| match (i < n, j < n) {
            (true, true) => a[[i, j]],
            (true, false) => 0.0,
            _ => b[[i, j]],
        })
        .unwrap()
    };
    Wa::new(
        [wa.initial(), &[0.0; 2]].concat(),
        wa.transitions()
            .iter()
            .zip(other.transitions())
            .map(pad)
            .collect(),
        [wa.terminal(), &other.terminal()[n..]].concat(),
    )
    .unwrap()
}

proptest! {
    #![proptest_config(config(40))]


    #[test]
    fn values_and_states_match_the_plain_product(
        states in 1..40usize,
        symbols in 1..4usize,
        length in 0..12usize,
        seed: u64,
    ) {
        let wa = random_wa(states, symbols, 5.0, seed);
        let x = random_string(symbols, length, &mut Random::new(seed));
        let expected = naive_state(&wa, &x);
let (state, log) = wa.embed(&x)?;
        let size = dot(&expected, &expected).sqrt();
        assert_near(log, size.ln(), 1e-10);
        state
            .iter()
            .zip(&expected)
            .for_each(|(found, expected)| assert_near(*found, expected / size, 1e-10));
        assert_near(wa.value(&x)?, naive(&wa, &x), 1e-10 * size);
    }

    #[test]
    fn arithmetic_is_pointwise(m in 1..5usize, n in 1..5usize, symbols in 1..4usize, seed: u64) {
        let f = random_wa(m, symbols, 3.0, seed);
let g = random_wa(n, symbols, 3.0, !seed);
        assert_computes(&f.sum(&g)?, |x| naive(&f, x) + naive(&g, x), 1e-12);
        assert_computes(&f.product(&g)?, |x| naive(&f, x) * naive(&g, x), 1e-12);
        assert_computes(&f.scale(-2.5)?, |x| -2.5 * naive(&f, x), 1e-12);
        assert_computes(
            &f.reverse(),
            |x| naive(&f, &Vec::from_iter(x.iter().rev().copied())),
            1e-12,
        );
    }

    #[test]
    fn mass_and_statistics_match_enumeration(states in 1..5usize, seed: u64) {
        // Strings of more than ten symbols hold about 0.2¹¹ of each sum, times the few places of a
        // substring.
        let wa = random_wa(states, 2, 0.2, seed);
        let all = up_to(2, 10);
        let values = Vec::from_iter(all.iter().map(|x| naive(&wa, x)));
        let total = |times: &dyn Fn(&[u32]) -> usize| {
            all.iter()
                .zip(&values)
                .map(|(x, value)| times(x) as f64 * value)
                .sum()
        };
        assert_near(wa.total()?, total(&|_| 1), 1e-6);
        let prefixes = wa.prefix_statistic()?;
let substrings = wa.substring_statistic()?;
        for w in up_to(2, 2).iter() {
            assert_near(
                prefixes.value(w)?,
                total(&|x| usize::from(x.starts_with(w))),
                1e-6,
            );
            assert_near(
                substrings.value(w)?,
                total(&|x| (0..=x.len()).filter(|&i| x[i..].starts_with(w)).count()),
                2e-6,
            );
        }
    }

    #[test]
    fn minimising_removes_planted_states(states in 1..6usize, symbols in 2..4usize, seed: u64) {
        let f = random_wa(states, symbols, 3.0, seed);
        let padded =
            with_unreachable_states(&with_unreachable_states(&f, !seed).reverse(), seed ^ 1)
                .reverse();
        for (wa, factor) in [
            (f.clone(), 1.0),
            (f.sum(&f)?, 2.0),
            (change_basis(&padded, seed), 1.0),
            (f.scale(1e-60)?, 1e-60),
        ] {
            let minimal = wa.minimize()?;
            prop_assert_eq!(minimal.states(), states);
            assert_computes(&minimal, |x| factor * naive(&f, x), 1e-9);
        }
        prop_assert_eq!(f.sum(&f.scale(-1.0)?)?.minimize()?.states(), 0);
    }

    #[test]
    fn a_change_of_basis_is_equivalent_and_a_small_change_is_not(
        states in 1..6usize,
        symbols in 1..4usize,
        seed: u64,
    ) {
        let f = random_wa(states, symbols, 3.0, seed);
        let g = change_basis(&f, !seed);
        assert_computes(&g, |x| naive(&f, x), 1e-11);
        prop_assert!(f.is_equivalent(&g)? && f.sum(&g)?.is_equivalent(&f.scale(2.0)?)?);
        prop_assert!(!f.is_equivalent(&g.scale(1.00001)?)?);
        prop_assert!(!f.is_equivalent(&g.sum(&random_wa(1, symbols, 1.0, !seed).scale(1e-3)?)?)?);
    }

    #[test]
    fn inner_product_and_distance_match_enumeration(m in 1..5usize, n in 1..5usize, seed: u64) {
        // Each symbol multiplies the sum of squares by at most 2·0.2², and 0.08¹⁰ is 1e-11.
        let f = random_wa(m, 2, 0.4, seed);
let g = random_wa(n, 2, 0.4, !seed);
        let pairs = Vec::from_iter(up_to(2, 9).iter().map(|x| (naive(&f, x), naive(&g, x))));
        assert_near(f.inner(&g)?, pairs.iter().map(|(f, g)| f * g).sum(), 1e-8);
        assert_near(
            f.distance(&g)?.powi(2),
            pairs.iter().map(|(f, g)| (f - g).powi(2)).sum(),
            1e-8,
        );
        assert_near(f.distance(&change_basis(&f, seed))?, 0.0, 1e-6);
    }

    #[test]
    fn both_gramians_of_the_singular_value_form_are_its_singular_values(
        states in 1..5usize,
        seed: u64,
    ) {
        let f = random_wa(states, 2, 0.4, seed);
        let (form, values) = f.sum(&change_basis(&f, seed))?.singular_value_form()?;
        prop_assert_eq!((form.states(), values.len()), (states, states));
        assert_computes(&form, |x| 2.0 * naive(&f, x), 1e-7);
        for side in [form.clone(), form.reverse()] {
            let reached = Vec::from_iter(up_to(2, 9).iter().map(|x| naive_state(&side, x)));
            for (i, j) in (0..states).flat_map(|i| (0..states).map(move |j| (i, j))) {
                assert_near(
                    reached.iter().map(|h| h[i] * h[j]).sum(),
                    if i == j { values[i] } else { 0.0 },
                    1e-7 * values[0],
                );
            }
        }
        let basis = up_to(2, 4);
        let hankel = Matrix::from_fn(basis.len(), basis.len(), |i, j| {
            2.0 * naive(&f, &[basis.get(i), basis.get(j)].concat())
        })?;
        values
            .iter()
            .zip(linalg::svd(hankel.view())?.values)
            .for_each(|(found, expected)| assert_near(*found, expected, 1e-4 * values[0]));
    }

    #[test]
    fn truncation_loses_no_more_than_the_dropped_singular_values(states in 2..6usize, seed: u64) {
        let f = random_pfa(states, 3, seed);
        let (form, values) = f.singular_value_form()?;
        for kept in 0..values.len() {
            let truncated = f.truncate(kept)?;
            prop_assert_eq!(truncated.states(), kept);
            prop_assert!(
                truncated.distance(&f)?.powi(2) <= dot(&values[kept..], &values[kept..]) + 1e-13
            );
        }
        prop_assert_eq!(f.truncate(99)?, form);
    }

    #[test]
    fn exact_hankel_blocks_return_the_automaton(
        states in 1..5usize,
        symbols in 2..4usize,
        seed: u64,
    ) {
        let pfa = random_pfa(states, symbols, seed);
        let basis = up_to(symbols, 2);
        for f in [
            random_wa(states, symbols, 3.0, seed),
            pfa.prefix_statistic()?,
            pfa.substring_statistic()?,
            pfa,
        ] {
            let learnt = Wa::from_function(|x| naive(&f, x), &basis, &basis, None)?;
            prop_assert_eq!(learnt.states(), states);
            assert_computes(&learnt, |x| naive(&f, x), 1e-8);
            assert_fails(
                Wa::from_function(|x| naive(&f, x), &basis, &basis, Some(states + 1)),
                "above the rank",
            );
        }
    }
}

#[test]
fn a_million_symbols_neither_overflow_nor_vanish() {
    let x = random_string(2, 1_000_001, &mut Random::new(0));
    let ones = x.iter().sum::<u32>() as f64;
    for scale in [1e-250, 0.1, 7.0, 1e250] {
        let (sign, log) = one_state(&[-scale, -2.0 * scale], 1.0)
            .log_value(&x)
            .unwrap();
        assert_eq!(sign, -1.0);
        assert_near(
            log / (x.len() as f64 * scale.ln() + ones * 2f64.ln()),
            1.0,
            1e-9,
        );
    }
    let step = |count| Matrix::from_vec(2, 2, vec![1.0, count, 0.0, 1.0]).unwrap();
    let counter = Wa::new(vec![1.0, 0.0], vec![step(0.0), step(1.0)], vec![0.0, 1.0]).unwrap();
    assert_near(counter.value(&x).unwrap(), ones, 1e-2);
    assert_eq!(
        one_state(&[1.0, 0.0], 1.0).log_value(&x).unwrap(),
        (0.0, f64::NEG_INFINITY)
    );
}

#[test]
fn the_zero_function_has_no_states_and_every_operation() -> polyad_automata::Result<()> {
    let f = random_wa(3, 2, 0.5, 0);
    let basis = up_to(2, 1);
    let zero = f.scale(0.0)?.minimize()?;
    assert_eq!(zero.states(), 0);
    assert_eq!(f.reverse().scale(0.0)?.reverse().minimize()?, zero);
    assert_eq!(Wa::from_function(|_| 0.0, &basis, &basis, None)?, zero);
    assert_eq!(
        (zero.value(&[0, 1])?, zero.total()?, zero.inner(&f)?),
        (0.0, 0.0, 0.0)
    );
    assert_eq!(
        (zero.sum(&f)?, zero.product(&f)?),
        (f.clone(), zero.clone())
    );
    assert!(zero.is_equivalent(&zero)? && !zero.is_equivalent(&f)?);
    assert_eq!(zero.singular_value_form()?, (zero.clone(), vec![]));
    assert_eq!(f.scale(0.0)?.truncate(2)?, zero);
    assert_eq!(through_json(&zero), zero);
    Ok(())
}

#[test]
fn slow_series_converge() {
    let wa = one_state(&[0.999], 1.0);
    assert_near(wa.total().unwrap(), 1000.0, 1e-8);
    assert_near(wa.inner(&wa).unwrap(), 1.0 / (1.0 - 0.999 * 0.999), 1e-8);
}
