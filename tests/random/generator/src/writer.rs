//! Writes one model, from the top down. Each expression is asked for by its domain.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// In a template, the letter of a domain in braces stands for an expression in it.
const DOMAINS: [char; 4] = ['r', 'p', 'u', 'n'];

/// Reals, positive numbers, numbers of the unit interval, and counts.
fn families(domain: char) -> &'static [&'static str] {
    match domain {
        'r' => &[
            "Normal({r}, {p})",
            "Normal({r}, {p})",
            "Normal({r}, variance = {p})",
            "Normal({r}, precision = {p})",
            "Normal({r}, 1)",
            "StudentT(5, {r}, {p})",
            "StudentT(3 + {p}, {r}, 1)",
            "Laplace({r}, {p})",
            "Logistic({r}, {p})",
            "Gumbel({r}, 0.5)",
            "Normal({r}, {p}).truncated(-1..)",
            "Normal({r}, 1).truncated(-1..2)",
            "Uniform(-1, {p})",
            "SkewNormal({r}, 1, {r})",
            "if {u} < 0.5 { Normal({r}, 1) } else { Laplace(0, {p}) }",
        ],
        'p' => &[
            "Gamma(4, rate = 3 * {p})",
            "Gamma(3 + {p}, scale = 0.3)",
            "InverseGamma(5, scale = 4 * {p})",
            "LogNormal({r} / 4, 0.4)",
            "Gamma(5, rate = 5)",
            "InverseGamma(6, scale = 5)",
            "Weibull(3, scale = {p})",
            "Uniform(0.3, 2)",
            "Pareto(5, scale = 0.5 * {p})",
            "Gamma(3, rate = 2 * {p}).truncated(0.2..3)",
            "InverseGaussian({p}, 6)",
            "HalfNormal({p}).truncated(0.2..)",
        ],
        'u' => &[
            "Beta(2, 3)",
            "Beta(1 + {p}, 2)",
            "Uniform(0, 1)",
            "Beta(mean = 0.2 + 0.6 * {u}, concentration = 6)",
            "Beta(2, 2).truncated(0.1..0.8)",
        ],
        _ => &[
            "Bernoulli({u})",
            "Bernoulli(logit = {r})",
            "Bernoulli(probit = {r})",
            "Binomial(4, {u})",
            "Binomial(3, logit = {r})",
            "Poisson({p})",
            "Poisson({p} + {p})",
            "Poisson({p}).truncated(0..=3)",
            "NegativeBinomial(mean = {p}, dispersion = 2 + {p})",
            "Geometric(0.4 + 0.5 * {u})",
            "BetaBinomial(3, {p}, 2)",
            "DiscreteUniform(0..3)",
            "Categorical(weights = [{p}, 1, {p}])",
            "Categorical(logits = [0, {r}, {r}])",
            "OrderedLogistic({r}, [-0.5, {p}])",
            "OrderedProbit({r}, [-0.5, 0.7])",
        ],
    }
}

/// A variable stands where `{R}` does, a covariate where `{x}` does, and a loop over terms where `{s}` does.
fn expressions(domain: char) -> &'static [&'static str] {
    match domain {
        'r' => &[
            "{R}",
            "{R}",
            "{R}",
            "0.3",
            "{R} + {x} * {R}",
            "0.5 * {R} - 1",
            "{r} + {R}",
            "{R} * {R} / 3",
            "{R} * {U}",
            "{P}.ln()",
            "{R}.tanh()",
            "0.3 * {N}",
            "(if {N} > 0 { {R} } else { 0 })",
            "(if {x} > 0.3 { {r} } else { {R}.max(0) })",
            "[{R}, 0.5, {x} * {R}][{N}.rem_euclid(3)]",
            "0.3 * ({R} - {x}).powi(3).min(4).max(-4)",
            "crate::squashed({r})",
            "{s}",
            "{s}",
        ],
        'p' => &[
            "{P}",
            "{P}",
            "{P}",
            "1",
            "0.7",
            "{P} * (1 + {x} * {x})",
            "(0.5 * {R}.tanh()).exp()",
            "(0.2 * {R}).exp()",
            "{P}.sqrt()",
            "1 / {P}",
            "0.5 + {U}",
            "0.5 + {N}.min(2)",
            "{P} * {P}.sqrt()",
        ],
        'u' => &[
            "{U}",
            "{U}",
            "1 - {U}",
            "0.4",
            "logistic({r})",
            "normal_cdf(0.5 * {R})",
            "{U} * {U}",
            "0.8 * {U}",
            "1 / (1 + {P})",
        ],
        _ => &["{N}"],
    }
}

/// `@` stands for a counter, `$` for its end, and `%%` for a term.
const FOLDS: [&str; 7] = [
    "sum(0..$, |@| %%) / (1 + $)",
    "sum(0..$, |@| %%) / (1 + $)",
    "sum(0..$, |@| 0.6.powi(@) * %%) / 2",
    "product(0..($).min(3), |@| logistic(%%)).ln()",
    "log_sum_exp(array(0..3, |@| %%)) - 1",
    "dot(array(0..3, |@| %%), [0.5, -0.3, 0.2])",
    "sum(0..2, |@| crate::spread(array(0..2, |m| m * %%)))",
];

struct Writer {
    rng: Xoshiro256PlusPlus,
    /// What can be read, with its domain. A `#` in it stands for an index below 3.
    readable: Vec<(char, String)>,
    /// The indices that can stand there.
    indices: Vec<String>,
    /// Those of the loops around, outermost first.
    counters: Vec<String>,
    names: usize,
}

impl Writer {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items.choose(&mut self.rng).expect("there is a choice").clone()
    }

    fn read(&mut self, domain: char) -> String {
        let open: Vec<_> =
            self.readable.iter().filter(|(own, _)| *own == domain).map(|(_, text)| text.clone()).collect();
        let index = self.pick(&self.indices.clone());
        // Later variables are read more, so that most have data below them.
        match open.len() {
            0 => if domain == 'n' { "1" } else { "0.6" }.into(),
            count => open[self.rng.random_range(0..count).max(self.rng.random_range(0..count))]
                .replace('#', &index),
        }
    }

    fn fill(&mut self, template: &str) -> String {
        let hole = template
            .as_bytes()
            .windows(3)
            .position(|part| part[0] == b'{' && part[2] == b'}' && part[1].is_ascii_alphabetic());
        let Some(at) = hole else { return template.into() };
        let value = match char::from(template.as_bytes()[at + 1]) {
            'x' => self.covariate(),
            's' => self.fold(),
            letter if letter.is_uppercase() => self.read(letter.to_ascii_lowercase()),
            domain => {
                let inner = self.pick(expressions(domain));
                self.fill(inner)
            }
        };
        format!("{}({value}){}", &template[..at], self.fill(&template[at + 3..]))
    }

    /// Some have few values, so that rows merge.
    fn covariate(&mut self) -> String {
        let template = self.pick(&["(1.7 * @).sin()", "(1.7 * @).sin()", "0.4 * (@ % 3)"]);
        template.replace(
            '@',
            &if self.counters.is_empty() { "2".into() } else { self.pick(&self.counters.clone()) },
        )
    }

    fn fold(&mut self) -> String {
        if self.counters.len() > 2 {
            return self.read('r');
        }
        let (counter, outer) = (format!("k{}", self.counters.len()), self.counters.last().cloned());
        let end = self.pick(&["3", "@ % 4", "@ + 1", "70"]).replace('@', outer.as_deref().unwrap_or("2"));
        let index = format!("{counter} % 3");
        let term = self.within(&counter, &[&index, &index], |this| this.fill("({r} * (1 + {x}) / 2)"));
        self.pick(&FOLDS).replace("%%", &term).replace('@', &counter).replace('$', &end)
    }

    fn family(&mut self, domain: char) -> String {
        let template = self.pick(families(domain));
        self.fill(template)
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    /// Writes the body of a loop, in which its counter and these indices can be used.
    fn within(&mut self, counter: &str, indices: &[&str], body: impl FnOnce(&mut Self) -> String) -> String {
        let known = (self.readable.len(), self.indices.len());
        self.counters.push(counter.into());
        self.indices.extend(indices.iter().map(|&index| index.into()));
        let text = body(self);
        self.counters.pop();
        self.readable.truncate(known.0);
        self.indices.truncate(known.1);
        text
    }

    fn prior(&mut self) -> String {
        let (name, domain) = (self.name(), self.pick(&['r', 'r', 'r', 'p', 'p', 'u', 'n']));
        let (domain, text, read) = match self.rng.random_range(0..20) {
            0..8 => (domain, format!("@ ~ {};", self.family(domain)), "@"),
            8..13 => (domain, format!("for j in 0..3 {{ @[j] ~ {}; }}", self.within("j", &["j", "j", "j"], |this| this.family(domain))), "@[#]"),
            13 => ('r', self.fill("@[0] ~ Normal(0, 1); for j in 1..3 { @[j] ~ Normal({u} * @[j - 1], {p}); }"), "@[#]"),
            14 => ('r', self.fill("@ ~ Normal({r}, {p}).ordered(3);"), "@[#]"),
            15 => ('r', self.fill("@ ~ Normal(0, {p}).sum_to_zero(3);"), "@[#]"),
            16 => ('u', self.fill("@ ~ Dirichlet([2, 1 + {p}, 3]);"), "@[#]"),
            17 => ('r', self.fill("latent @s ~ InverseWishart(8, scale = [[4, 1, 0], [1, 4, 0], [0, 0, 4]]); @ ~ MultivariateNormal([{r}, 0, {r}], covariance = @s);"), "@[#]"),
            18 => (domain, format!("@k ~ Binomial(3, 0.4); for j in 0..@k {{ @[j] ~ {}; }}", self.family(domain)), "product(0..@k, |j| @[j]).min(3).max(-3)"),
            _ => ('r', self.fill("for j in 0..3 { @z[j] ~ Normal(0, 1); } let @s = {p}; for j in 0..3 { let @[j] = @s * @z[j]; }"), "@[#]"),
        };
        // A product of none is 1, which is not inside the unit interval.
        let domain = if read.starts_with("product") && domain == 'u' { 'r' } else { domain };
        self.readable.push((domain, read.replace('@', &name)));
        text.replace('@', &name)
    }

    /// A latent variable or a `let` for each row.
    fn latent(&mut self) -> String {
        let (name, domain) = (self.name(), self.pick(&DOMAINS));
        let text = match self.rng.random_range(0..7) {
            kind @ 4.. => {
                let text = self.fill(match kind {
                    4 => "let @[i] = {r};",
                    5 => "if i == 0 { let @[i] = {R}; } else { let @[i] = {u} * @[i - 1] / 2 + {r} / 2; }",
                    _ => "latent @e[i] ~ Normal(0, 1); let @[i] = {p} * @e[i] + if i > 0 { 0.8 * {u} * @[i - 1] } else { 0 };",
                });
                self.readable.extend([('r', format!("{name}[i]")), ('r', format!("{name}[i.div_euclid(2)]"))]);
                return text.replace('@', &name);
            }
            0 => self.fill("@[i] ~ Categorical(weights = [{p}, 1, 2]);"),
            1 => self.fill("if i == 0 { @[i] ~ Bernoulli(0.5); } else { @[i] ~ Bernoulli(if @[i - 1] { {u} } else { 0.3 }); }"),
            _ => {
                let text = format!("latent {name}[i] ~ {};", self.family(domain));
                self.readable.push((domain, format!("{name}[i]")));
                return text;
            }
        };
        self.indices.extend(std::iter::repeat_n(format!("{name}[i] as usize"), 6));
        self.readable.push(('n', format!("{name}[i]")));
        text.replace('@', &name)
    }
}

/// The text inside `model!`, and an expression for its data in terms of `rows`, whose observed values are placeholders.
pub fn model(seed: u64) -> (String, String) {
    let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut writer = Writer {
        rng,
        readable: Vec::new(),
        indices: vec!["0".into(), "2".into()],
        counters: Vec::new(),
        names: 0,
    };
    let mut lines: Vec<String> = (0..writer.rng.random_range(2..6)).map(|_| writer.prior()).collect();
    let (mut fields, mut values) = (String::new(), String::new());
    let rows = writer.within("i", &["i % 3", "i % 3", "i % 2", "i.div_euclid(3) % 3"], |this| {
        let mut body: Vec<String> = (0..this.pick(&[0, 1])).map(|_| this.latent()).collect();
        for number in 0..this.rng.random_range(1..3) {
            let (domain, has_gaps) =
                (this.pick(&['r', 'r', 'r', 'p', 'u', 'n', 'n']), this.rng.random_bool(0.25));
            let (element, blank) = if domain == 'n' { ("u64", "1") } else { ("f64", "0.5") };
            if has_gaps {
                fields += &format!("y{number}: Vec<Option<{element}>>, ");
                values +=
                    &format!("y{number}: (0..rows).map(|i| (i % 4 != 1).then_some({blank})).collect(), ");
            } else {
                fields += &format!("y{number}: Vec<{element}>, ");
                values += &format!("y{number}: vec![{blank}; rows], ");
            }
            let [one, other] = [(); 2].map(|()| format!("observe y{number}[i] ~ {};", this.family(domain)));
            let branches = !has_gaps && this.rng.random_bool(0.2);
            body.push(if branches { format!("if i % 5 < 2 {{ {one} }} else {{ {other} }}") } else { one });
            this.readable.push((domain, format!("y{number}[i]")));
        }
        body.join("\n    ")
    });
    lines.push(format!("for i in 0..y0.len() {{\n    {rows}\n}}"));
    (format!("struct Random {{ {fields}}}\n{}", lines.join("\n")), format!("Random {{ {values}}}"))
}
