use polyad_tensor_core::{Matrix, MatrixRef, Random, Result, vector};

/// `count` centres of the rows of `points`, drawn by k-means++ and moved by at most `max_steps`
/// steps of Lloyd's method. The points should lie around the origin, since distances come from
/// inner products. Without points, the centres are the origin.
///
/// ```
/// use polyad_tensor_core::{Matrix, Random};
///
/// let points = Matrix::from_vec(4, 1, vec![-11.0, -9.0, 9.0, 11.0])?;
/// let centers = polyad_optim::k_means(&points, 2, 10, &mut Random::new(0))?;
/// assert_eq!(centers[[0, 0]] * centers[[1, 0]], -100.0);
/// # Ok::<(), polyad_tensor_core::Error>(())
/// ```
///
/// # Errors
/// Too many centres for memory.
pub fn k_means(
    points: &Matrix,
    count: usize,
    max_steps: usize,
    random: &mut Random,
) -> Result<Matrix> {
    if count == 0 || points.as_slice().is_empty() {
        return Matrix::zeros(count, points.cols());
    }
    let squares = Vec::from_iter(points.iter_rows().map(|point| vector::dot(point, point)));
    let mut centers = Matrix::zeros(count, points.cols())?;
    let mut distances = vec![1.0; points.rows()];
    for (index, center) in centers.iter_rows_mut().enumerate() {
        let drawn = random.choose(&distances);
        center.copy_from_slice(points.row(drawn));
        for ((distance, dot), square) in distances
            .iter_mut()
            .zip(points.view().matvec(center)?)
            .zip(&squares)
        {
            let new = (square + squares[drawn] - 2.0 * dot).max(0.0);
            *distance = if index == 0 { new } else { new.min(*distance) };
        }
    }
    let mut labels = Vec::new();
    for _ in 0..max_steps {
        if std::mem::replace(&mut labels, nearest(points.view(), &centers)?) == labels {
            break;
        }
        let mut sums = Matrix::zeros(count, points.cols())?;
        let mut sizes = vec![0.0; count];
        for (point, &label) in points.iter_rows().zip(&labels) {
            vector::add_scaled(sums.row_mut(label), 1.0, point);
            sizes[label] += 1.0;
        }
        for ((center, sum), size) in centers
            .iter_rows_mut()
            .zip(sums.iter_rows())
            .zip(sizes)
            .filter(|(_, size)| *size > 0.0)
        {
            center
                .iter_mut()
                .zip(sum)
                .for_each(|(center, sum)| *center = sum / size);
        }
    }
    Ok(centers)
}

/// The row of `centers` that is nearest to each row of `points`.
///
/// # Errors
/// Rows of different lengths.
pub fn nearest(points: MatrixRef<'_>, centers: &Matrix) -> Result<Vec<usize>> {
    let halves = Vec::from_iter(
        centers
            .iter_rows()
            .map(|center| vector::dot(center, center) / 2.0),
    );
    let best = |dots: &[f64]| {
        (0..dots.len())
            .max_by(|&a, &b| (dots[a] - halves[a]).total_cmp(&(dots[b] - halves[b])))
            .unwrap_or(0)
    };
    Ok(points.matmul(centers.t())?.iter_rows().map(best).collect())
}
