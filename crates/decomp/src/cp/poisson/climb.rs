//! EM from one start, with momentum.

use polyad_tensor_core::{self as tensor_core, Stop};

use super::events::Events;
use super::mixture::Mixture;
use crate::Result;

/// The gain is judged over so many steps, since momentum makes single ones uneven.
const WINDOW: usize = 10;

/// Each step is taken from a point beyond the last result, as in Nesterov's method. If that point
/// turns out lower than the one before it, the step is dropped and the momentum starts anew.
pub(super) struct Climb<'a> {
    events: &'a Events,
    /// The result of the last step that was kept, and of the one before while there is momentum.
    current: Mixture,
    earlier: Option<Mixture>,
    /// The steps that have been kept since the momentum started.
    streak: usize,
    /// The log-posterior per event where each kept step started. It never falls.
    heights: Vec<f64>,
    pub steps: usize,
    pub stop: Stop,
}

impl<'a> Climb<'a> {
    pub(super) fn new(events: &'a Events, start: Mixture) -> Self {
        Self {
            events,
            current: start,
            earlier: None,
            streak: 0,
            heights: Vec::new(),
            steps: 0,
            stop: Stop::Limit,
        }
    }

    pub(super) fn mixture(&self) -> &Mixture {
        &self.current
    }

    /// A log-posterior per event that the mixture has at least.
    pub(super) fn height(&self) -> f64 {
        self.heights.last().copied().unwrap_or(f64::NEG_INFINITY)
    }

    /// Goes on until it has converged or taken `limit` steps in all, and reports each step's number
    /// and negative height.
    pub(super) fn run(
        &mut self,
        limit: usize,
        tolerance: f64,
        report: impl Fn(usize, f64) -> tensor_core::Result<()>,
    ) -> Result<()> {
        while self.steps < limit && self.stop != Stop::Converged {
            self.step()?;
            report(self.steps, -self.height())?;
            let before = self.heights.iter().rev().nth(WINDOW);
            if tolerance > 0.0
                && before.is_some_and(|before| self.height() - before < WINDOW as f64 * tolerance)
            {
                self.stop = Stop::Converged;
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        let momentum = self.streak as f64 / (self.streak + 3) as f64;
        let ahead = self
            .earlier
            .take()
            .map(|earlier| self.current.beyond(earlier, momentum));
        let (next, height) = ahead.as_ref().unwrap_or(&self.current).step(self.events)?;
        self.steps += 1;
        if ahead.is_none() || height >= self.height() {
            self.heights.push(height.max(self.height()));
            self.earlier = Some(std::mem::replace(&mut self.current, next));
            self.streak += 1;
        } else {
            self.streak = 0;
        }
        Ok(())
    }
}
