//! Why a run can fail.

/// A reason that something could not be done. Each message names the cause and the place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data do not fit the model.
    #[error("{message}, in \"{statement}\"")]
    Data {
        /// The kind of mismatch.
        problem: Problem,
        /// The element at fault, its value, and what was expected.
        message: String,
        /// The statement that met it.
        statement: String,
    },
    /// Nothing holds an unknown that has an improper prior.
    #[error("the posterior is improper: the prior and the data together do not constrain {name}")]
    Improper {
        /// The unknown.
        name: String,
    },
    /// Every starting point that was tried had zero density.
    #[error("found no starting values with a density above zero: \"{statement}\" refused most often{place}")]
    NoStart {
        /// The statement that refused most often.
        statement: String,
        /// The values of its loop counters, as ", at i = 3".
        place: String,
    },
    /// A setting or a request cannot be met.
    #[error("{0}")]
    Setting(String),
    /// The model cannot be run forwards.
    #[error("cannot simulate \"{statement}\": {reason}")]
    Simulation {
        /// The statement at which it stopped.
        statement: String,
        /// Why.
        reason: String,
    },
    /// A generator found its envelope below its density, or a NaN. Its earlier draws are wrong too.
    #[error("the envelope is too low: {0}")]
    Envelope(String),
    /// A self-check found two computations that disagree.
    #[error("self-check failed: {0}")]
    Check(String),
    /// A table or a saved fit is not what it should be.
    #[error("{place}: {message}")]
    File {
        /// The file, with the line and the column where they are known.
        place: String,
        /// What is wrong, and what to do.
        message: String,
    },
    /// A file could not be read.
    #[error("could not read {}: {source}", path.display())]
    Read {
        /// The file.
        path: std::path::PathBuf,
        /// What the system reported.
        source: std::io::Error,
    },
    /// A file could not be written.
    #[error("could not write {}: {source}", path.display())]
    Write {
        /// The file or folder.
        path: std::path::PathBuf,
        /// What the system reported.
        source: std::io::Error,
    },
}

impl Error {
    pub(crate) fn in_file(path: &std::path::Path, message: impl Into<String>) -> Self {
        Self::File { place: path.display().to_string(), message: message.into() }
    }

    pub(crate) fn reading(path: &std::path::Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Read { path: path.into(), source }
    }

    pub(crate) fn writing(path: &std::path::Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Write { path: path.into(), source }
    }
}

/// Refuses a request that cannot be met.
pub fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(Error::Setting(reason.into()))
}

/// The ways in which data can fail to fit a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Problem {
    /// Lengths disagree.
    Length,
    /// An index is outside its array.
    Index,
    /// A value is NaN or infinite.
    NotFinite,
    /// A value is outside the support of its distribution.
    Support,
    /// An argument is outside its domain.
    Domain,
    /// An element is defined or observed twice.
    Duplicate,
    /// An element is read where it has not been defined.
    Undefined,
    /// The model is larger than the stated limits.
    TooLarge,
}

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;
