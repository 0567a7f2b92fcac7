//! What a chain has learnt and where it is, as plain words for a checkpoint.
//!
//! One method of each type both saves and restores it, so the two cannot disagree.

use crate::numeric::Rng;
use nalgebra::DMatrix;
use rand::SeedableRng;

#[derive(Default)]
pub struct Archive {
    words: Vec<u64>,
    /// How many have been read, if it is restoring.
    read: Option<usize>,
}

pub trait Persist {
    fn persist(&mut self, archive: &mut Archive);
}

impl Archive {
    pub fn restoring(words: Vec<u64>) -> Self {
        Self { words, read: Some(0) }
    }

    /// The words of whatever `save` keeps.
    pub fn of(save: impl FnOnce(&mut Self)) -> Vec<u64> {
        let mut archive = Self::default();
        save(&mut archive);
        archive.words
    }

    /// Saves a word, or restores it.
    pub fn word(&mut self, word: u64) -> u64 {
        let Some(read) = &mut self.read else {
            self.words.push(word);
            return word;
        };
        *read += 1;
        self.words.get(*read - 1).copied().unwrap_or(0)
    }

    pub fn all<const N: usize>(&mut self, values: [&mut dyn Persist; N]) {
        values.into_iter().for_each(|value| value.persist(self));
    }

    pub fn each<T: Persist>(&mut self, values: &mut [T]) {
        values.iter_mut().for_each(|value| value.persist(self));
    }

    /// A list whose length is part of what is kept.
    pub fn list<T: Persist>(&mut self, values: &mut Vec<T>, blank: impl FnMut() -> T) {
        values.resize_with(self.word(values.len() as u64) as usize, blank);
        self.each(values);
    }
}

impl Persist for f64 {
    fn persist(&mut self, archive: &mut Archive) {
        *self = Self::from_bits(archive.word(self.to_bits()));
    }
}

impl Persist for usize {
    fn persist(&mut self, archive: &mut Archive) {
        *self = archive.word(*self as u64) as Self;
    }
}

impl Persist for bool {
    fn persist(&mut self, archive: &mut Archive) {
        *self = archive.word(u64::from(*self)) != 0;
    }
}

impl Persist for Rng {
    fn persist(&mut self, archive: &mut Archive) {
        let mut bytes = self.state();
        for word in bytes.as_chunks_mut::<8>().0 {
            *word = archive.word(u64::from_le_bytes(*word)).to_le_bytes();
        }
        *self = Self::from_seed(bytes);
    }
}

impl<T: Persist + Default> Persist for Vec<T> {
    fn persist(&mut self, archive: &mut Archive) {
        archive.list(self, T::default);
    }
}

impl<T: Persist, const N: usize> Persist for [T; N] {
    fn persist(&mut self, archive: &mut Archive) {
        archive.each(self);
    }
}

impl<A: Persist, B: Persist> Persist for (A, B) {
    fn persist(&mut self, archive: &mut Archive) {
        archive.all([&mut self.0, &mut self.1]);
    }
}

impl Persist for DMatrix<f64> {
    fn persist(&mut self, archive: &mut Archive) {
        let mut shape = self.shape();
        shape.persist(archive);
        self.resize_mut(shape.0, shape.1, 0.0);
        archive.each(self.as_mut_slice());
    }
}
