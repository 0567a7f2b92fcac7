//! Filling models from CSV files.

use crate::support::*;
use mcmc_model::prelude::*;
use mcmc_model::{Error, Labelled};
use tempfile::NamedTempFile;

fn file(text: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn data(text: &str) -> Data {
    Data::read(file(text)).unwrap()
}

model! {
    #[derive(Debug, PartialEq)]
    struct Homes { counties: usize, county: Vec<usize>, has_cellar: Vec<bool>, radon: Vec<Option<f64>> }
    for j in 0..counties {
        z[j] ~ Normal(0, 1);
        let a[j] = 2 * z[j];
    }
    for i in 0..radon.len() {
        observe radon[i] ~ Normal(a[county[i]] + has_cellar[i], 1);
    }
}

fn homes(text: impl AsRef<[u8]>) -> Result<Labelled<Homes>, Error> {
    Homes::from_csv(file(text))
}

#[test]
fn files_read_as_people_save_them() {
    let wanted = Homes {
        counties: 2,
        county: vec![1, 0, 1],
        has_cellar: vec![true, false, true],
        radon: vec![Some(1.5), None, Some(-2.0)],
    };
    for text in [
        "county,has_cellar,radon\nRamsey,true,1.5\nHennepin,false,NA\nRamsey,true,-2",
        "\"\",\"county\",\"has.cellar\",\"radon\"\n\"1\",\"Ramsey\",TRUE,1.5\n\"2\",\"Hennepin\",FALSE,NA\n\"3\",\"Ramsey\",TRUE,-2\n",
        "\"county\" \"has.cellar\" \"radon\"\n\"1\" \"Ramsey\" TRUE 1.5\n\"2\" \"Hennepin\" FALSE NA\n\"3\" \"Ramsey\" TRUE -2\n",
        ",county,has_cellar,radon\n0,Ramsey,True,1.5\n1,Hennepin,False,\n2,Ramsey,True,-2.0\n",
        "\u{feff}County;Has cellar;RADON\r\nRamsey;yes;1,5\r\nHennepin;no;#N/A\r\nRamsey;yes;\u{2212}2\r\n;;\r\n",
        "Survey of homes, 1988\n\nradon\tnote\tcounty\thas_cellar\n1.5\ta, b\t Ramsey \t1\n\n\t\tHennepin\t0\n-2e0\t\tRamsey\t1.0\n",
        "Homes,,\nMade:,2020,\n,,\ncounty,has_cellar,radon\r7,1,1.5\r3,0,\r7.0,1,-2\r",
        "sep=;\ncounty;has_cellar;radon;\n1;1;1.5;\n0;0;;\n1;1;-2;\n",
    ] {
        assert_eq!(*homes(text).unwrap_or_else(|error| panic!("{error} in {text:?}")), wanted, "{text:?}");
    }
}

#[test]
fn errors_give_the_line_the_column_and_the_cause() {
    for (rows, parts) in [
        ("A,1,1\n\nB,1,1.5x\n", &["line 4, column \"radon\"", "\"1.5x\" is not a number"][..]),
        ("A,,1\n", &["line 2, column \"has_cellar\"", "missing", "`Option`"]),
        ("A,2,1\n", &["line 2", "neither true nor false"]),
        ("A,F,1\nA,M,1\n", &["line 2", "is text", "`Data::dummy`"]),
        ("A,1,1\n\"B\nC\",1,1\nB,1\n", &["line 5", "2 cells, but the header has 3"]),
        ("A,1,1\nA,1,1,5\n", &["line 3", "4 cells"]),
        ("A,1,\"1,234\"\n", &["line 2", "ambiguous"]),
        ("A,1,inf\n", &["not finite"]),
        ("Ramsey,1,1\nramsey,1,1\n", &["line 3", "letter case"]),
        ("A,1,1\nTotal,1,1\n", &["line 3", "totals"]),
    ] {
        assert_refused(homes(format!("county,has_cellar,radon\n{rows}")), parts);
    }
    assert_refused(
        homes("county,cellar,radon\nA,1,1\n"),
        &["no column has_cellar", "\"cellar\"", "`Data::column`"],
    );
    assert_refused(homes("county,has_cellar,Radon,RADON\nA,1,1,1\n"), &["could both be radon"]);
    assert_refused(homes(b"county,has_cellar,radon\nN\xeemes,1,1\n"), &["UTF-8"]);
    assert_refused(homes("\n"), &["empty"]);
    assert_refused(Homes::from_csv("absent.csv"), &["could not read absent.csv"]);
}

#[test]
fn names_label_the_summary_and_carry_over_to_new_data() {
    let model = homes("county,has_cellar,radon\nRamsey,1,9\nHennepin,0,-9\n").unwrap();
    let fit = model.sampler().seed(1).quiet().run().unwrap();
    assert_eq!(
        fit.summary().rows().iter().map(|row| &row.0[..]).collect::<Vec<_>>(),
        ["z[Hennepin]", "z[Ramsey]"]
    );
    let new = fit.new_data(&data("county,has_cellar\nRamsey,0\nAnoka,0\n")).unwrap();
    assert_eq!(
        (new.counties, &new.county[..], &new.names("county").unwrap()[2][..]),
        (3, &[1, 2][..], "Anoka")
    );
    let predicted = fit.predict(&new).run().unwrap();
    assert_moments(&predicted.radon[0], (6.4, 1.8f64.sqrt()));
    assert_moments(&predicted.radon[1], (0.0, 5f64.sqrt()));
}

#[test]
fn a_few_lines_supply_scalars_matrices_and_groups() {
    model! {
        #[derive(Debug, PartialEq)]
        struct Survey { sd: f64, p: usize, x: Vec<Vec<f64>>, female: Vec<f64>, state: Vec<usize>, region: Vec<usize>, income: Vec<f64>, y: Vec<u64> }
        for k in 0..p {
            b[k] ~ Normal(0, sd);
        }
        for r in 0..2 {
            c[r] ~ Normal(0, 1);
        }
        for s in 0..income.len() {
            a[s] ~ Normal(c[region[s]] + income[s], 1);
        }
        for i in 0..y.len() {
            observe y[i] ~ OrderedLogistic(a[state[i]] + dot(x[i], b) + female[i], [0, 1]);
        }
    }
    let people = data(
        "State,Age,Job,Sex,Mood\nOhio,4,farm,F,low\nIowa,9,shop,M,high\nOhio,NA,shop,F,low\nOhio,16,desk,M,fair\n",
    );
    let states = file("state;zone;income\nUtah;2;0,5\nOhio;1;1,5\nIowa;1;2\n");
    let people = people
        .complete(["age"])
        .unwrap()
        .derive("root", "age", f64::sqrt)
        .unwrap()
        .groups("state", &states)
        .unwrap();
    let people = people
        .value("sd", 2.5)
        .matrix("x", ["root", "job"])
        .dummy("female", "sex", "F")
        .column("region", "zone")
        .column("y", "mood");
    assert_refused(Survey::from_data(&people), &["line 2, column \"Mood\"", "`Data::levels`"]);
    let model = Survey::from_data(&people.clone().levels("mood", ["low", "fair", "high"])).unwrap();
    let x = vec![vec![2.0, 1.0, 0.0], vec![3.0, 0.0, 1.0], vec![4.0, 0.0, 0.0]];
    let (female, income) = (vec![1.0, 0.0, 0.0], vec![2.0, 1.5, 0.5]);
    assert_eq!(
        *model,
        Survey {
            sd: 2.5,
            p: 3,
            x,
            female,
            state: vec![1, 0, 1],
            region: vec![0, 0, 1],
            income,
            y: vec![0, 2, 1]
        }
    );
    let fit = model.sampler().seed(1).draws(10).quiet().run().unwrap();
    let names: Vec<_> = fit.columns().into_iter().map(|column| column.0).collect();
    assert_eq!(
        names,
        ["b[root]", "b[job farm]", "b[job shop]", "c[zone 1]", "c[zone 2]", "a[Iowa]", "a[Ohio]", "a[Utah]"]
    );

    let new = |job: &str| {
        data(&format!("state,root,job,sex\nUtah,1,{job},M\n"))
            .matrix("x", ["root", "job"])
            .dummy("female", "sex", "F")
    };
    let filled = fit.new_data(&new("shop")).unwrap();
    assert_eq!(
        (&filled.x[0][..], filled.state[0], &filled.income, filled.sd),
        (&[1.0, 0.0, 1.0][..], 2, &model.income, 2.5)
    );
    assert_refused(fit.new_data(&new("mine")), &["\"mine\" is not one of"]);
    assert_refused(Survey::from_data(&people.value("size", 1)), &["no field size"]);
}

#[test]
fn a_long_table_fills_nested_fields() {
    model! {
        #[derive(Debug, PartialEq)]
        struct Rats { day: Vec<f64>, weight: Vec<Vec<f64>> }
        for i in 0..weight.len() {
            gain[i] ~ Normal(0, 1);
            for j in 0..day.len() {
                observe weight[i][j] ~ Normal(gain[i] * day[j], 1);
            }
        }
    }
    let rats = |rows: &str| {
        Rats::from_data(&data(&format!("rat,day,grams\n{rows}")).pivot("weight", "grams", ["rat", "day"]))
    };
    let model = rats("b,15,4\na,8,1\nb,8,3\na,15,2\n").unwrap();
    assert_eq!(*model, Rats { day: vec![8.0, 15.0], weight: vec![vec![1.0, 2.0], vec![3.0, 4.0]] });
    assert_eq!(model.sampler().quiet().run().unwrap().columns()[1].0, "gain[b]");
    assert_refused(rats("b,15,4\na,8,1\nb,8,3\n"), &["no row has rat \"a\" and day \"15\""]);
    assert_refused(rats("a,8,4\na,8,1\n"), &["line 3", "same keys as line 2"]);
}

#[test]
fn one_column_keeps_its_gaps() {
    model! {
        struct Series { y: Vec<Option<u64>> }
        for i in 0..y.len() {
            observe y[i] ~ Poisson(1);
        }
    }
    for text in ["y\n3\n\"\"\n4.0\n", "Counts by year\n\ny\n3\nNA\n4\n\n", ",y\n0,3\n1,\n2,4\n"] {
        assert_eq!(Series::from_csv(file(text)).unwrap().y, [Some(3), None, Some(4)], "{text:?}");
    }
    assert_refused(Series::from_csv(file("y\n3\n-1\n")), &["line 3", "negative"]);
    assert_refused(Series::from_csv(file("y\n3.5\n")), &["line 2", "whole number"]);
}

#[test]
fn columns_that_index_one_array_share_their_numbers() {
    model! {
        struct Games { teams: usize, home: Vec<usize>, away: Vec<usize>, lead: Vec<f64> }
        for j in 0..teams {
            skill[j] ~ Normal(0, 1);
        }
        for i in 0..lead.len() {
            observe lead[i] ~ Normal(skill[home[i]] - skill[away[i]], 1);
        }
    }
    let games = Games::from_data(&data("home,away,lead,asked\n01,02,1.234,\"1,2\"\n02,X,2.000,3\n")).unwrap();
    assert_eq!(
        (games.teams, &games.home[..], &games.away[..], games.lead[0]),
        (3, &[0, 1][..], &[1, 2][..], 1.234)
    );
    let twice = data("home,away,lead\nA,B,1\n").levels("home", ["A", "B"]).levels("away", ["B", "A"]);
    assert_refused(Games::from_data(&twice).map(drop), &["levels must be the same"]);
    let fit = games.sampler().draws(10).quiet().run().unwrap();
    let new = |data: Data| fit.new_data(&data).map(|new| (new.home[0], new.away[0]));
    assert_eq!(new(data("home,away\n02,01\n")).unwrap(), (1, 0));
    assert_eq!(new(data("home,away\nX,Y\n").levels("home", ["Y", "X"])).unwrap(), (2, 3));
    assert_refused(new(data("home,away\nx,01\n")), &["fitted \"X\" only in letter case"]);
}

#[test]
fn what_would_be_misread_is_refused_or_read_right() {
    assert_refused(
        homes("county,has_cellar,radon,note\nA,1,1,\"big\nB,1,2,c\n"),
        &["line 2", "never closed"],
    );
    assert_refused(homes("county,has_cellar,radon\n1.1,1,1\n1.10,1,2\n"), &["line 3", "spelt otherwise"]);
    for text in [
        "Homes, May, checked\ncounty,has_cellar,radon\nA,1,1\nB,0,2\n",
        "radon,has_cellar,county,,\n1,1,A,x,y\n2,0,B,x,y\n",
    ] {
        assert_eq!(homes(text).unwrap().radon, [Some(1.0), Some(2.0)]);
    }
    model! {
        struct Grades { grade: Vec<usize> }
        cuts ~ Normal(0, 2).ordered(2);
        for i in 0..grade.len() {
            observe grade[i] ~ OrderedLogistic(0, cuts);
        }
    }
    assert_refused(Grades::from_data(&data("grade\nlow\nmid\nhigh\n")).map(drop), &["`Data::levels`"]);
    assert_eq!(Grades::from_data(&data("grade\n0\n2\n2\n")).unwrap().grade, [0, 2, 2]);
    assert_eq!(Grades::from_data(&data("grade\n1\n2\n")).unwrap().grade, [1, 2]);
}

#[test]
fn numbers_are_not_renumbered_under_a_model_that_computes_with_them() {
    model! {
        struct Trend { year: Vec<usize>, y: Vec<Option<f64>> }
        b ~ Normal(0, 1);
        for j in 0..3 {
            a[j] ~ Normal(0, 1);
        }
        for i in 0..y.len() {
            observe y[i] ~ Normal(a[year[i]] + b * year[i], 1);
        }
    }
    assert_refused(
        Trend::from_data(&data("year,y\n2000,1\n2004,2\n2005,3\n")).map(drop),
        &["computes with year"],
    );
    assert_eq!(Trend::from_data(&data("year,y\n0,1\n2,2\n1,3\n")).unwrap().year, [0, 2, 1]);
    let numbered = data("year,y\n2000,1\n2004,2\n2005,3\n").levels("year", ["2000", "2004", "2005"]);
    let fit = Trend::from_data(&numbered).unwrap().sampler().draws(10).quiet().run().unwrap();
    assert_eq!(fit.new_data(&data("year\n2005\n")).unwrap().year, [2]);

    model! {
        struct Step { year: Vec<usize>, y: Vec<f64> }
        for j in 0..2 {
            a[j] ~ Normal(0, 1);
        }
        for i in 0..y.len() {
            observe y[i] ~ Normal(a[year[i]] + if year[i] >= 2004 { 1 } else { 0 }, 1);
        }
    }
    assert_refused(Step::from_data(&data("year,y\n2000,1\n2004,2\n")).map(drop), &["computes with year"]);

    macro_rules! refused {
        ($i:ident, $year:ident, $y:ident, $a:ident: $($body:tt)*) => {{
            model! {
                struct Era { $year: Vec<usize>, $y: Vec<f64> }
                for j in 0..2 {
                    $a[j] ~ Normal(0, 1);
                }
                for $i in 0..$y.len() {
                    $($body)*
                }
            }
            assert_refused(Era::from_data(&data("year,y\n2000,1\n2004,2\n")).map(drop), &["computes with year"]);
        }};
    }
    refused!(i, year, y, a: observe y[i] ~ if year[i] >= 2004 { Normal(a[year[i]], 1) } else { Normal(0, 1) };);
    refused!(i, year, y, a: observe y[i] ~ Normal(a[year[i]] + a[if year[i] >= 2004 { 1 } else { 0 }], 1););
    refused!(i, year, y, a: observe y[i] ~ Normal(a[year[i]] + a[year[i] % 2], 1););

    model! {
        struct One { y: Vec<Option<f64>> }
        for i in 0..y.len() {
            observe y[i] ~ Normal(0, 1);
        }
    }
    assert_eq!(One::from_data(&data("y\nNA\n1.5\n")).unwrap().into_inner().y, [None, Some(1.5)]);
}
