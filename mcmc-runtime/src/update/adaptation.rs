//! Tunes a step size by dual averaging (Hoffman and Gelman 2014, section 3.2).

pub struct DualAveraging {
    target: f64,
    centre: f64,
    mean_error: f64,
    mean_ln_step: f64,
    count: f64,
}

impl DualAveraging {
    pub fn new(step: f64, target: f64) -> Self {
        Self { target, centre: (2.0 * step).ln(), mean_error: 0.0, mean_ln_step: step.ln(), count: 0.0 }
    }

    /// The step to try next, after one with this acceptance rate.
    pub fn next(&mut self, acceptance: f64) -> f64 {
        self.count += 1.0;
        self.mean_error += (self.target - acceptance - self.mean_error) / (self.count + 10.0);
        let ln_step = (self.centre - self.count.sqrt() / 0.1 * self.mean_error).clamp(-200.0, 200.0);
        self.mean_ln_step += (ln_step - self.mean_ln_step) * self.count.powf(-0.75);
        ln_step.exp()
    }

    /// The step to keep.
    pub fn settled(&self) -> f64 {
        self.mean_ln_step.exp()
    }
}
