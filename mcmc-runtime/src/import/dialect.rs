//! Finds how a file parts its cells, and which of its rows is the header.

use super::cell;
use csv::{ReaderBuilder, StringRecord, Trim};

/// In order of preference.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];
/// How many rows are looked at.
const SAMPLE: usize = 200;

pub struct Dialect {
    pub separator: u8,
    /// How many of the [`rows`] are above the header.
    pub above: usize,
}

/// The rows that are not blank.
pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    let reader = builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::None)
        .from_reader(text.as_bytes());
    // Text that is valid, with rows of any length, cannot fail to be read.
    let records = reader.into_records().map_while(Result::ok).map(move |record| {
        if separator != b' ' {
            return record;
        }
        let mut words: StringRecord = record.iter().filter(|word| !word.is_empty()).collect();
        words.set_position(record.position().cloned());
        words
    });
    // pandas writes a missing value in a table of one column as "".
    records.filter(|record| filled(record) > 0 || record.iter().eq([""]))
}

pub fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}

impl Dialect {
    /// The separator that gives the most rows as long as a header of several names.
    pub fn of(text: &str) -> Self {
        let trials = SEPARATORS.map(|separator| {
            let sample: Vec<_> = rows(text, separator).take(SAMPLE).collect();
            let above = header(&sample);
            let width = sample.get(above).map_or(0, StringRecord::len);
            // R's `write.table` has no heading for its row names.
            let fits = |row: &&StringRecord| {
                row.len() == width || (row.len() == width + 1 && row.iter().any(|cell| !cell.is_empty()))
            };
            let count = sample.iter().skip(above).filter(fits).count();
            let is_plausible =
                width > 1 && 2 * count > sample.len() - above && sample[above].iter().any(is_text);
            (Self { separator, above }, if is_plausible { count } else { 0 })
        });
        // Names hold spaces far more often than spaces part cells.
        let has_other = trials[..SEPARATORS.len() - 1].iter().any(|trial| trial.1 > 0);
        let candidates = trials
            .into_iter()
            .filter(|(dialect, count)| *count > 0 && !(has_other && dialect.separator == b' '));
        candidates.rev().max_by_key(|trial| trial.1).map(|trial| trial.0).unwrap_or_else(|| {
            // One column, or rows so uneven that the first of them will be refused.
            let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
            let separator = SEPARATORS[..4]
                .iter()
                .copied()
                .find(|&byte| first.as_bytes().contains(&byte))
                .unwrap_or(b'\t');
            Self { separator, above: header(&rows(text, separator).take(SAMPLE).collect::<Vec<_>>()) }
        })
    }
}

fn is_text(text: &str) -> bool {
    !cell::is_missing(text.trim())
        && cell::truth(text.trim()).is_none()
        && text.chars().any(char::is_alphabetic)
        && text.trim().parse::<f64>().is_err()
}

/// The first row that is about as full as the data are. A title is not.
fn header(sample: &[StringRecord]) -> usize {
    let mut counts: Vec<usize> = sample.iter().map(filled).collect();
    counts.sort_unstable();
    let usual = counts.get(counts.len() * 3 / 4).copied().unwrap_or(0);
    if usual == 1 {
        let first_value = sample
            .iter()
            .position(|row| !row.iter().any(|text| is_text(text) || cell::is_missing(text.trim())));
        let above = &sample[..first_value.unwrap_or(0)];
        return above
            .iter()
            .rposition(|row| row.iter().any(is_text))
            .unwrap_or(above.len().saturating_sub(1));
    }
    let is_header = |row: &StringRecord| {
        let (count, is_comment) = (filled(row), row[0].starts_with("# ") || row[0].starts_with("sep="));
        // The row names may have no heading.
        !is_comment
            && (count >= usual
                || (count + 1 == usual
                    && (row[0].trim().is_empty() || count > 2 || row.len() == count && count > 1)))
    };
    let is_names = |row: &StringRecord| {
        filled(row) > 1 && row.iter().filter(|text| is_text(text)).count() == filled(row)
    };
    let has_number = |row: &StringRecord| row.iter().any(|text| cell::number(text.trim(), None).is_ok());
    let first = sample.iter().position(is_header).unwrap_or(0);
    match &sample[first.min(sample.len())..] {
        // A title may have as many parts as the header, and notes may have no headings.
        [title, next, data, ..]
            if is_names(title) && is_names(next) && is_header(next) && has_number(data) =>
        {
            first + 1
        }
        [data, ..]
            if first > 0
                && data.iter().take(2).all(|text| !is_text(text))
                && has_number(data)
                && is_names(&sample[first - 1])
                && sample[first - 1].len() == data.len() =>
        {
            first - 1
        }
        _ => first,
    }
}
