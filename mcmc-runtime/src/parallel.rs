//! Shares independent jobs among threads.

use std::sync::Mutex;

/// The cores that this process may use.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The result of each job, in order. This thread works too, so it needs no others.
pub fn map<J: Send, R: Send>(threads: usize, jobs: Vec<J>, run: impl Fn(J) -> R + Sync) -> Vec<R> {
    let (threads, queue) = (threads.min(jobs.len()), Mutex::new(jobs.into_iter().enumerate()));
    let work = || {
        let next = || queue.lock().expect("taking a job cannot panic").next();
        std::iter::from_fn(next).map(|(number, job)| (number, run(job))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let helpers: Vec<_> =
            (1..threads).map_while(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|&(number, _)| number);
    results.into_iter().map(|(_, result)| result).collect()
}
