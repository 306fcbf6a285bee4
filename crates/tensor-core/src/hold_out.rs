//! Samples that are set aside, to judge what is fitted to the others.

use crate::Random;

/// Items in two parts. Each item is in exactly one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HoldOut<T> {
    /// The items that judge.
    pub held_out: Vec<T>,
    /// The items to learn from.
    pub rest: Vec<T>,
}

impl<T> HoldOut<T> {
    /// Holds out `count` of the `items` at random, or all if there are fewer. Both parts are
    /// shuffled.
    pub fn random(items: impl IntoIterator<Item = T>, count: usize, random: &mut Random) -> Self {
        let mut held_out = Vec::from_iter(items);
        random.shuffle(&mut held_out);
        let rest = held_out.split_off(count.min(held_out.len()));
        Self { held_out, rest }
    }

    /// Holds out the last of each run of `period` items. Both parts keep their order.
    pub fn periodic(items: impl IntoIterator<Item = T>, period: usize) -> Self {
        Self::within_runs(items, period, |_| ())
    }

    /// Holds out one in `period` of each `class` at random, rounded down, so that every class is
    /// also learnt from. Both parts are sorted by class.
    pub fn stratified<Class: Ord>(
        items: impl IntoIterator<Item = T>,
        period: usize,
        class: impl Fn(&T) -> Class,
        random: &mut Random,
    ) -> Self {
        let mut items = Vec::from_iter(items);
        random.shuffle(&mut items);
        items.sort_by_key(&class);
        Self::within_runs(items, period, class)
    }

    /// Counts anew wherever the `class` changes.
    fn within_runs<Class: Eq>(
        items: impl IntoIterator<Item = T>,
        period: usize,
        class: impl Fn(&T) -> Class,
    ) -> Self {
        let mut current = None;
        let mut place = 0usize;
        let (held_out, rest) = items.into_iter().partition(|item| {
            let own = Some(class(item));
            place = if own == current { place + 1 } else { 1 };
            current = own;
            place.is_multiple_of(period)
        });
        Self { held_out, rest }
    }
}
