//! Running two experiments at a time.
//!
//! Most are loops over small fits, which cannot keep every thread busy. Each lane has threads of
//! its own, so the times in one experiment's tables do not include the work of another. The lanes
//! start from the two ends of the list, so that its long experiments begin early.

use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::Result;
use rayon::ThreadPoolBuilder;

/// A division of the threads among jobs.
pub(super) struct Lanes<'a, J> {
    jobs: &'a [J],
    count: usize,
    /// The threads of each job.
    pub(super) threads: usize,
}

impl<'a, J: Sync> Lanes<'a, J> {
    pub(super) fn new(jobs: &'a [J], threads: usize) -> Self {
        let count = jobs.len().min(threads).clamp(1, 2);
        Self {
            jobs,
            count,
            threads: threads / count,
        }
    }

    /// Does the `work` of every job, and gives the results to `finish` in the order of the jobs.
    pub(super) fn run<T: Send>(
        &self,
        work: impl Fn(&J) -> T + Sync,
        mut finish: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let queue = Mutex::new(self.jobs.iter().enumerate());
        let work = &work;
        let take = &|lane| {
            let mut queue = queue.lock().ok()?;
            if lane == 0 {
                queue.next()
            } else {
                queue.next_back()
            }
        };
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for (lane, sender) in vec![sender; self.count].into_iter().enumerate() {
                let pool = ThreadPoolBuilder::new().num_threads(self.threads).build()?;
                scope.spawn(move || {
                    while let Some((index, job)) = take(lane) {
                        if sender.send((index, pool.install(|| work(job)))).is_err() {
                            break;
                        }
                    }
                });
            }
            let mut waiting = BTreeMap::new();
            let mut due = 0;
            for (index, result) in results {
                waiting.insert(index, result);
                while let Some(result) = waiting.remove(&due) {
                    finish(result)?;
                    due += 1;
                }
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn results_keep_their_order_when_a_job_is_overtaken() -> Result<()> {
        // Job 0 cannot end until the other lane has finished job 2 and begun job 1.
        let meeting = Barrier::new(2);
        let mut results = Vec::new();
        let work = |&job: &usize| {
            if job != 2 {
                meeting.wait();
            }
            (job, rayon::current_num_threads())
        };
        Lanes::new(&[0, 1, 2], 6).run(work, |result| {
            results.push(result);
            Ok(())
        })?;
        assert_eq!(results, [(0, 3), (1, 3), (2, 3)]);
        Ok(())
    }

    #[test]
    fn a_single_job_has_every_thread() {
        assert_eq!(Lanes::new(&[()], 6).threads, 6);
        assert_eq!(Lanes::new(&[(); 5], 1).threads, 1);
    }
}
