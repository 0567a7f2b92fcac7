//! The report and its plots.

use crate::support::*;
use mcmc_model::prelude::*;
use std::fs;

model! {
    struct Lines { groups: usize, group: Vec<usize>, x: Vec<f64>, y: Vec<f64> }
    slope ~ Normal(0, 1);
    flag ~ Bernoulli(0.5);
    for j in 0..groups {
        a[j] ~ Normal(0, 1);
    }
    for i in 0..y.len() {
        observe y[i] ~ Normal(a[group[i]] + slope * x[i], if x[i] < 0 { 2 } else { 1 });
    }
    pub let wild = if flag { 1e308 * 1e308 * slope } else { 0 };
    pub let fixed = 3;
}

fn page(fit: &Fit<Lines>) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fit.report(&file).unwrap();
    fs::read_to_string(&file).unwrap()
}

fn lines(groups: usize) -> Lines {
    Lines { groups, group: (0..groups).collect(), x: noise(groups, 1), y: noise(groups, 2) }
}

#[test]
fn the_page_stands_alone_and_stays_small_at_any_size() {
    for (groups, draws) in [(0, 1), (1, 3), (3, 200), (1000, 200)] {
        let text = page(&sampler(&lines(groups)).draws(draws).run().unwrap());
        for part in [
            "Warnings",
            "Summary",
            "Plan",
            "slope: trace",
            "slope: ranks",
            "slope: autocorrelation",
            "graph",
            "x[i] &#60; 0",
        ] {
            assert!(text.contains(part), "no {part} for {groups} groups");
        }
        let has_bad_path =
            text.split(" d=\"").skip(1).any(|rest| rest[..rest.find('"').unwrap()].contains(['N', 'i']));
        assert!(!has_bad_path && !text.contains("src=") && !text.contains("<script") && text.len() < 1 << 20);
    }
}

#[cfg(feature = "csv")]
#[test]
fn names_stay_text() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "group,x,y\n<script>alert(1)</script>,0,1\n\"a\"\"&b\",1,2\n").unwrap();
    let fit = Lines::from_csv(&file).unwrap().sampler().seed(1).draws(50).quiet().run().unwrap();
    let text = page(&fit);
    assert!(!text.contains("<script") && !text.contains("a\"&b") && text.contains("a[a&#34;&#38;b]"));
    assert!(fit.plots().trace("a[a\"&b]").is_ok());
}

#[test]
fn a_curve_is_drawn_where_its_data_are() {
    let model = Lines { groups: 1, group: vec![0; 2], x: vec![0.0, 10.0], y: vec![5.0, 25.0] };
    let fit = sampler(&model).draws(50).run().unwrap();
    let svg = fit.curve("x", "y", |_, x| 5.0 + 2.0 * x).unwrap().to_string();
    let paths: Vec<_> = svg.split(" d=\"M").skip(1).map(|rest| &rest[..rest.find('"').unwrap()]).collect();
    let dots: Vec<_> = paths.iter().filter_map(|path| path.strip_suffix("h0")).collect();
    assert!(
        dots.len() == 2
            && paths[paths.len() - 1].starts_with(dots[0])
            && paths[paths.len() - 1].ends_with(dots[1])
    );

    let plots = fit.plots();
    assert!(plots.band("x", "y", &fit.predict(&model).run().unwrap().y).is_ok());
    assert!(
        [plots.forest("a"), plots.predictive("y"), plots.pair("slope", "a[0]"), plots.density("flag")]
            .iter()
            .all(Result::is_ok)
    );
    assert_refused(plots.trace("a"), &["no recorded scalar is called a"]);
    assert_refused(fit.curve("z", "y", |_, x| x), &["no vector of data called z"]);
}
