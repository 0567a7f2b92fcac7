//! The draws as `ndarray` views, which copy nothing.

use super::{Draws, Fit, Fitted};
use ndarray::{ArrayView2, ArrayView3};

impl Draws {
    /// The draws by chain, then by draw.
    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.chains, self.range.len() / self.chains), self.as_slice())
            .expect("the chains are equally long")
    }
}

impl<M: Fitted> Fit<M> {
    /// All the draws: by chain, by draw, and then by scalar in the order of [`columns`](Self::columns).
    pub fn view(&self) -> ArrayView3<'_, f64> {
        let recording = &self.results.recording;
        let shape = (recording.layout.columns, recording.chains, recording.draws);
        let view = ArrayView3::from_shape(shape, &recording.values).expect("there is a value for each");
        view.permuted_axes([1, 2, 0])
    }
}
