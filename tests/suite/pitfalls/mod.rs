//! Small cases of the kinds that other systems have got wrong. The decimals are mpmath's.

mod conditionals;
mod data;
mod densities;
mod diagnostics;
mod generators;
mod samplers;
