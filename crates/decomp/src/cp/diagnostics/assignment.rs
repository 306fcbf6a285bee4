//! The assignment problem, by shortest augmenting paths.

/// The largest sum of `scores[row][column]` that gives each row a column of its own. There are at
/// least as many columns as rows.
pub(super) fn best_total(scores: &[Vec<f64>]) -> f64 {
    let columns = scores.first().map_or(0, Vec::len);
    let mut owner: Vec<Option<usize>> = vec![None; columns];
    // Prices keep every reduced cost at or above zero, so that Dijkstra's search applies.
    let mut row_price = vec![0.0; scores.len()];
    let mut column_price = vec![0.0; columns];
    for newcomer in 0..scores.len() {
        let mut distance = vec![f64::INFINITY; columns];
        let mut via = vec![None; columns];
        let mut settled = vec![false; columns];
        let mut row = newcomer;
        let mut last = None;
        let mut length = 0.0;
        let end = loop {
            for j in (0..columns).filter(|&j| !settled[j]) {
                let candidate = length - scores[row][j] - row_price[row] - column_price[j];
                if candidate < distance[j] {
                    (distance[j], via[j]) = (candidate, last);
                }
            }
            let nearest = (0..columns)
                .filter(|&j| !settled[j])
                .min_by(|&a, &b| distance[a].total_cmp(&distance[b]));
            let nearest = nearest.expect("there are at least as many columns as rows");
            (settled[nearest], last, length) = (true, Some(nearest), distance[nearest]);
            match owner[nearest] {
                Some(next) => row = next,
                None => break nearest,
            }
        };
        row_price[newcomer] += length;
        for j in (0..columns).filter(|&j| settled[j]) {
            column_price[j] -= length - distance[j];
            owner[j]
                .into_iter()
                .for_each(|row| row_price[row] += length - distance[j]);
        }
        let mut column = Some(end);
        while let Some(j) = column {
            column = via[j];
            owner[j] = column.map_or(Some(newcomer), |previous| owner[previous]);
        }
    }
    owner
        .iter()
        .enumerate()
        .filter_map(|(j, &row)| Some(scores[row?][j]))
        .sum()
}

#[cfg(test)]
mod tests {
    use polyad_tensor_core::Random;

    fn exhaustive(scores: &[Vec<f64>], taken: u32) -> f64 {
        let Some((row, rest)) = scores.split_first() else {
            return 0.0;
        };
        (0..row.len())
            .filter(|j| taken >> j & 1 == 0)
            .map(|j| row[j] + exhaustive(rest, taken | 1 << j))
            .fold(0.0, f64::max)
    }

    #[test]
    fn matches_an_exhaustive_search() {
        let mut random = Random::new(0);
        for case in 0..300 {
            let rows = 1 + case % 6;
            let spare = case / 6 % 3;
            let scores: Vec<Vec<f64>> = (0..rows)
                .map(|_| (0..rows + spare).map(|_| random.uniform()).collect())
                .collect();
            assert!((super::best_total(&scores) - exhaustive(&scores, 0)).abs() < 1e-12);
        }
    }
}
