//! Slices in which nothing is observed. They get the mean row of their factor.

use polyad_tensor_core::{Real, SparseTensor};

/// A slice without any observed entry. The model holds the mean of the other slices there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmptySlice {
    /// The mode that the slice lies along.
    pub mode: usize,
    /// Its index in that mode.
    pub index: usize,
}

/// The slices without a true entry of `observed`, by mode and then by index.
pub(crate) fn empty_slices(shape: &[usize], observed: Option<&[bool]>) -> Vec<EmptySlice> {
    let Some(observed) = observed else {
        return Vec::new();
    };
    let of_mode = |mode: usize| {
        let mut is_seen = vec![false; shape[mode]];
        let runs = observed.chunks(shape[mode + 1..].iter().product());
        for (run, index) in runs.zip((0..shape[mode]).cycle()) {
            is_seen[index] = is_seen[index] || run.contains(&true);
        }
        (0..shape[mode])
            .filter(move |&index| !is_seen[index])
            .map(move |index| EmptySlice { mode, index })
    };
    (0..shape.len()).flat_map(of_mode).collect()
}

/// The slices without a stored entry, by mode and then by index.
pub(crate) fn unused_slices<T: Real>(x: &SparseTensor<T>) -> Vec<EmptySlice> {
    let of_mode = |mode: usize| {
        let mut used = x.used(mode).iter().peekable();
        (0..x.shape()[mode])
            .filter(move |index| used.next_if_eq(&index).is_none())
            .map(move |index| EmptySlice { mode, index })
    };
    (0..x.order()).flat_map(of_mode).collect()
}

/// The rising indices of those of `slices` that lie along `mode`.
pub(crate) fn indices(slices: &[EmptySlice], mode: usize) -> Vec<usize> {
    let along = slices.iter().filter(|slice| slice.mode == mode);
    along.map(|slice| slice.index).collect()
}

/// Replaces the rows `empty` of a matrix, whose rows have `width` entries, by the mean of the rest.
pub(crate) fn give_mean_row<T: Real>(entries: &mut [T], width: usize, empty: &[usize]) {
    if empty.is_empty() {
        return;
    }
    let others = (entries.len() / width - empty.len()) as f64;
    let mut mean = vec![0.0; width];
    for (index, row) in entries.chunks_exact(width).enumerate() {
        if empty.binary_search(&index).is_err() {
            for (mean, entry) in mean.iter_mut().zip(row) {
                *mean += entry.to_f64() / others;
            }
        }
    }
    for &index in empty {
        for (entry, &mean) in entries[index * width..].iter_mut().zip(&mean) {
            *entry = T::from_f64(mean);
        }
    }
}
