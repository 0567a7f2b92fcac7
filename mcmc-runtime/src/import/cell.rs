//! What the text of a cell means.

const MISSING: [&str; 7] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null"];
const TRUTHS: [(&str, f64); 6] =
    [("true", 1.0), ("false", 0.0), ("yes", 1.0), ("no", 0.0), ("t", 1.0), ("f", 0.0)];

pub fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| text.eq_ignore_ascii_case(word))
}

pub fn truth(text: &str) -> Option<f64> {
    TRUTHS.iter().find(|(word, _)| text.eq_ignore_ascii_case(word)).map(|&(_, value)| value)
}

/// A name with its letter case and punctuation gone.
pub fn simplified(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The decimal mark that a cell shows, if it is a number that can be read in only one way.
pub fn shown_mark(text: &str) -> Option<char> {
    match (text.contains(['.', ',']).then(|| with_mark(text, '.'))?, with_mark(text, ',')) {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

/// A number with this decimal mark. The other mark, a space or an apostrophe may part its thousands.
fn with_mark(text: &str, mark: char) -> Option<f64> {
    let text = text.replace('\u{2212}', "-");
    let digits = text.trim_start_matches(['-', '+']);
    let (whole, rest) = digits.split_at(digits.find([mark, 'e', 'E']).unwrap_or(digits.len()));
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !whole.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let is_valid = (groups.len() == 1 || is_grouped) && !rest.contains(if mark == '.' { ',' } else { '.' });
    let plain = [&text[..text.len() - digits.len()], &groups.concat(), &rest.replace(',', ".")].concat();
    plain.parse().ok().filter(|_| is_valid)
}

/// The number in a cell of a file with this decimal mark, if it has shown one; or else what is wrong.
pub fn number(text: &str, mark: Option<char>) -> Result<f64, &'static str> {
    let plain = text.parse::<f64>().ok().filter(|_| mark != Some(',') || !text.contains('.'));
    let value = match (plain, mark) {
        (Some(value), _) => Some(value),
        (None, Some(mark)) => with_mark(text, mark),
        (None, None) => match (with_mark(text, '.'), with_mark(text, ',')) {
            (Some(a), Some(b)) if a != b => {
                return Err(
                    "is ambiguous: the comma may mark decimals or thousands. Save the file without thousands separators, or with decimal points",
                );
            }
            (a, b) => a.or(b),
        },
    };
    match value {
        Some(value) if value.is_finite() => Ok(value),
        Some(_) => Err("is not finite"),
        None if shown_mark(text).is_some() => Err("has another decimal mark than its neighbours"),
        None => Err("is not a number; a value that is missing is `NA` or an empty cell"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_decide_what_a_number_is() {
        let cases = [
            ("1.234", None, Some(1.234)),
            ("1.234", Some(','), Some(1234.0)),
            ("1,234", Some(','), Some(1.234)),
            ("1,234", Some('.'), Some(1234.0)),
            ("1,234", None, None),
            ("0,234", None, Some(0.234)),
            ("\u{2212}1 234,5", Some(','), Some(-1234.5)),
            ("1,5E-3", Some(','), Some(0.0015)),
            ("1,5", Some('.'), None),
            ("1.5", Some(','), None),
            ("12,34,5", None, None),
            ("inf", None, None),
            ("5%", None, None),
        ];
        for (text, mark, wanted) in cases {
            assert_eq!(number(text, mark).ok(), wanted, "{text} with {mark:?}");
        }
    }
}
