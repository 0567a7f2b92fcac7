//! The log-normal: ln x is normal.

use super::toolkit::*;
use super::normal;

pub static LOG_NORMAL: Family = Family {
    name: "LogNormal",
    signatures: normal::SIGNATURES,
    law: Law {
        tails: Some(|x, a| normal::tails(x.ln(), a)),
        draw: Some(|g, a| normal::draw(g, a).exp()),
        information: normal::information,
        ..Law::positive(|x, a| normal::ln_density(x.ln(), a) - x.ln())
    },
};
