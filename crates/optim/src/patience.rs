/// A stop for a descent that creeps. Single steps gain too unevenly to tell, so it judges several.
///
/// ```
/// use polyad_optim::Patience;
///
/// let patience = Patience { steps: 2, share: 0.01 };
/// assert!(!patience.is_spent(&[2.0, 1.0, 0.999]));
/// assert!(patience.is_spent(&[2.0, 1.0, 0.999, 0.998]));
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Patience {
    /// The steps that are judged together.
    pub steps: usize,
    /// The share of the loss that they must gain.
    pub share: f64,
}

impl Patience {
    /// Whether the last steps gained too little, given the loss after each step so far.
    pub fn is_spent(self, losses: &[f64]) -> bool {
        let mut latest = losses.iter().rev();
        match (latest.clone().nth(self.steps), latest.next()) {
            (Some(before), Some(now)) => before - now < self.share * now,
            _ => false,
        }
    }
}
