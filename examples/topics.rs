//! Latent Dirichlet allocation on simulated documents, by collapsed Gibbs sampling.
//!
//! Topics have no natural order, so chains may number them differently. What is recorded here does
//! not depend on the numbering.

use mcmc_model::prelude::*;

model! {
    /// Each word, and the document that it is in.
    pub struct Corpus {
        topics: usize,
        vocabulary: usize,
        documents: usize,
        document: Vec<usize>,
        word: Vec<usize>,
    }

    for k in 0..topics {
        latent words_of[k] ~ Dirichlet([0.2; vocabulary]);
    }
    for d in 0..documents {
        latent topics_of[d] ~ Dirichlet([0.5; topics]);
    }
    for n in 0..word.len() {
        latent topic[n] ~ Categorical(topics_of[document[n]]);
        observe word[n] ~ Categorical(words_of[topic[n]]);
    }
    // The chance that a word of document 0 and one of document d are on one topic.
    for d in 0..5 {
        pub let overlap[d] = dot(topics_of[0], topics_of[d]);
    }
}

fn main() -> Result<(), mcmc_model::Error> {
    let document = (0..2000).map(|n| n / 50).collect();
    let (truth, corpus) =
        Corpus { topics: 3, vocabulary: 40, documents: 40, document, word: vec![0; 2000] }.simulate(1)?;
    let overlap = |other: &Vec<f64>| other.iter().zip(&truth.topics_of[0]).map(|(a, b)| a * b).sum();
    let overlaps: Vec<f64> = truth.topics_of[..5].iter().map(overlap).collect();
    let fit = corpus.sampler().seed(1).run()?;
    println!("Simulated with overlaps {overlaps:.2?}.\n\n{}\n\n{fit}", fit.plan());
    Ok(())
}
