//! What to write in place of a name that the model does not have.

/// Families as BUGS, Stan, PyMC and R name them, in lower case and without underscores.
const FAMILIES: &[(&[&str], &str)] = &[
    (&["dnorm"], "`Normal(mean, precision = tau)` as in BUGS, or `Normal(mean, sd)` as in R"),
    (&["dlnorm"], "`LogNormal(mean, precision = tau)` as in BUGS, or `LogNormal(mean, sd)` as in R"),
    (&["gaussian", "stdnormal"], "`Normal(mean, sd)`"),
    (&["dt", "t"], "`StudentT(nu, location, scale)`, where BUGS's precision is 1/scale²"),
    (&["dgamma"], "`Gamma(shape, rate = ..)`"),
    (&["dinvgamma", "invgamma"], "`InverseGamma(shape, scale = ..)`"),
    (&["dexp", "exp"], "`Exponential(rate)`"),
    (&["ddexp", "doubleexponential"], "`Laplace(location, scale)`, where BUGS's rate is 1/scale"),
    (&["dweib", "dweibull"], "`Weibull(shape, scale = ..)`, where BUGS's rate is scale to the power −shape"),
    (&["dbeta"], "`Beta(a, b)`"),
    (&["dunif"], "`Uniform(low, high)`"),
    (&["dflat"], "`Flat`"),
    (&["dchisqr", "dchisq", "chisquare"], "`ChiSquared(nu)`"),
    (&["dbern"], "`Bernoulli(p)`"),
    (&["bernoullilogit"], "`Bernoulli(logit = ..)`"),
    (&["dbin", "dbinom"], "`Binomial(n, p)`, with the number of trials first"),
    (&["binomiallogit"], "`Binomial(n, logit = ..)`"),
    (&["dpois"], "`Poisson(rate)`"),
    (&["poissonlog"], "`Poisson(eta.exp())`"),
    (&["dnegbin", "dnbinom", "negbinomial"], "`NegativeBinomial(successes = .., p = ..)`"),
    (&["negbinomial2", "negbinomial2log"], "`NegativeBinomial(mean = .., dispersion = ..)`"),
    (&["dcat"], "`Categorical(weights = ..)`, whose classes count from 0"),
    (&["categoricallogit"], "`Categorical(logits = ..)`, whose classes count from 0"),
    (&["dmulti"], "`Multinomial(n, probabilities)`"),
    (&["ddirch", "ddirich"], "`Dirichlet(concentrations)`"),
    (&["dmnorm", "multinormalprec"], "`MultivariateNormal(mean, precision = ..)`"),
    (&["multinormal", "mvnormal", "multinormalcholesky"], "`MultivariateNormal(mean, covariance = ..)`"),
    (&["multistudentt", "mvstudentt", "dmt"], "`MultivariateStudentT(nu, location, scale = ..)`"),
    (&["dwish"], "`Wishart(nu, scale = ..)`, where the scale is the inverse of BUGS's matrix"),
    (&["invwishart", "dinvwish"], "`InverseWishart(nu, scale = ..)`"),
    (&["lkjcorr", "lkjcorrcholesky"], "`Lkj(size, eta)`"),
    (&["dcarnormal"], "`Icar(n, edges, sd = ..)`"),
    (&["truncatednormal"], "`Normal(mean, sd).truncated(low..high)`"),
];

const FUNCTIONS: &[(&[&str], &str)] = &[
    (&["log"], "`x.ln()`"),
    (&["log1p"], "`x.ln_1p()`"),
    (&["pow"], "`x.powf(y)`"),
    (&["square"], "`x.powi(2)`"),
    (&["invlogit", "ilogit", "expit", "plogis", "sigmoid"], "`logistic(x)`"),
    (&["phi", "pnorm"], "`normal_cdf(x)`"),
    (&["lgamma", "loggam"], "`ln_gamma(x)`"),
    (&["inprod", "dotproduct"], "`dot(a, b)`"),
    (&["length", "size", "len", "numelements"], "`x.len()`"),
    (&["mean"], "`sum(0..x.len(), |k| x[k]) / x.len()`"),
    (&["ifelse", "step"], "`if c { a } else { b }`"),
    (&["equals"], "`a == b`"),
    (&["c"], "`[a, b]`"),
    (&["rep", "repvector", "reparray"], "`[x; n]`"),
];

/// Other words for arguments, and ours, of which a family has at most one.
const ARGUMENTS: &[(&[&str], &[&str])] = &[
    (&["mu", "loc", "location", "mean"], &["mean", "location"]),
    (&["sigma", "std", "scale", "sd"], &["sd", "scale"]),
    (&["tau", "prec"], &["precision"]),
    (&["var", "cov"], &["variance", "covariance"]),
    (&["lambda", "lam", "beta", "mu"], &["rate"]),
    (&["alpha"], &["shape", "a"]),
    (&["beta"], &["b"]),
    (&["df", "dof"], &["nu"]),
    (&["prob", "probs", "theta", "p"], &["p", "probabilities"]),
    (&["size", "trials"], &["n"]),
    (&["phi"], &["dispersion"]),
    (&["lower", "min"], &["low"]),
    (&["upper", "max"], &["high"]),
];

fn ours(table: &[(&[&str], &str)], name: &str) -> Option<String> {
    let name = name.to_lowercase().replace('_', "");
    table
        .iter()
        .find(|(theirs, _)| theirs.contains(&name.as_str()))
        .map(|(_, ours)| format!("; write {ours}"))
}

pub fn for_family(name: &str) -> Option<String> {
    ours(FAMILIES, name)
}

pub fn for_function(name: &str) -> Option<String> {
    ours(FUNCTIONS, name)
}

pub fn for_argument(name: &str, known: &[&str]) -> Option<String> {
    let synonyms = ARGUMENTS.iter().filter(|(theirs, _)| theirs.contains(&name)).flat_map(|(_, ours)| *ours);
    synonyms.copied().find(|ours| known.contains(ours)).map(did_you_mean).or_else(|| nearest(name, known))
}

fn did_you_mean(name: impl AsRef<str>) -> String {
    format!("; did you mean `{}`?", name.as_ref())
}

/// "; did you mean ..?" if one of the candidates is close.
pub fn nearest(name: &str, candidates: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let distance = |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    let nearest = candidates.into_iter().min_by_key(|other| distance(other.as_ref()));
    nearest
        .filter(|other| distance(other.as_ref()) <= name.len().div_ceil(4).min(name.len() - 1))
        .map(did_you_mean)
}
