//! Axes, and marks placed by the data's own units. A point that is not finite is left out.

use super::Svg;

/// For chains in turn. They differ in lightness too, for readers who do not see every colour.
pub const COLOURS: [&str; 6] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a5c00"];
pub const BLUE: &str = COLOURS[0];
pub const RED: &str = "#d7191c";
pub const INK: &str = "#222";
/// About the width of a letter.
pub const LETTER: f64 = 6.4;
const MOST_LETTERS: usize = 32;

pub type Point = (f64, f64);
pub type Range = (f64, f64);

/// Text that stays text in HTML and in XML.
pub fn escaped(text: &str) -> String {
    let each = |letter: char| match letter {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", u32::from(letter)),
        '\u{fffe}' | '\u{ffff}' => " ".into(),
        _ if letter.is_control() && letter != '\n' => " ".into(),
        _ => letter.into(),
    };
    text.chars().map(each).collect()
}

/// A name with its middle left out, if it is long.
pub fn shortened(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    match letters.len().checked_sub(MOST_LETTERS) {
        Some(extra @ 1..) => letters[..MOST_LETTERS - 9]
            .iter()
            .chain(&['…'])
            .chain(&letters[MOST_LETTERS - 8 + extra..])
            .collect(),
        _ => name.into(),
    }
}

/// The least and the greatest finite value, which are never equal.
pub fn range(values: impl Iterator<Item = f64>) -> Range {
    let (low, high) = values
        .filter(|x| x.abs() < 1e300)
        .fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
    match high - low {
        width if width > 1e-13 * high.abs() && width > 1e-300 => (low, high),
        _ if low <= high => (low - 0.5 - 0.01 * low.abs(), high + 0.5 + 0.01 * low.abs()),
        _ => (0.0, 1.0),
    }
}

pub fn padded((low, high): Range) -> Range {
    (low - 0.04 * (high - low), high + 0.04 * (high - low))
}

pub fn document(title: &str, (width, height): Point, body: &str) -> Svg {
    Svg(format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" font-family="system-ui,sans-serif" font-size="11" fill="{INK}" role="img" aria-label="{}"><rect width="100%" height="100%" fill="#fff"/>{body}</svg>"##,
        escaped(title)
    ))
}

pub fn text((x, y): Point, anchor: &str, more: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}"{more}>{}</text>"#, escaped(words))
}

/// Round values in a range, at most about this many, with their labels.
fn ticks((low, high): Range, most: f64, is_whole: bool) -> Vec<(f64, String)> {
    let least = ((high - low) / most).max(f64::from(is_whole));
    let power = 10f64.powf(least.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().map(|k| k * power).find(|&step| step >= least).unwrap_or(10.0 * power);
    let (places, size) = (-(step * 1.001).log10().floor(), low.abs().max(high.abs()));
    let label = |value: f64| match (1e-3..1e6).contains(&size) || value == 0.0 {
        true => format!("{value:.*}", if value == 0.0 { 0 } else { places.max(0.0) as usize }),
        false => format!("{value:.*e}", (value.abs().log10().floor() + places).clamp(0.0, 15.0) as usize),
    };
    let values = (0..=most as usize)
        .map(|k| ((low / step).ceil() + k as f64) * step + 0.0)
        .filter(|&value| value <= high);
    values.map(|value| (value, label(value))).collect()
}

/// One side of a plot.
#[derive(Default)]
pub struct Axis<'a> {
    pub range: Range,
    pub title: &'a str,
    pub is_whole: bool,
    /// In place of round numbers.
    pub labels: Option<Vec<(f64, String)>>,
}

impl<'a> Axis<'a> {
    pub fn new(range: Range, title: &'a str) -> Self {
        Self { range, title, ..Self::default() }
    }

    /// An axis whose numbers would say nothing.
    pub fn bare(range: Range) -> Self {
        Self { range, labels: Some(Vec::new()), ..Self::default() }
    }
}

pub struct Canvas {
    title: String,
    size: Point,
    /// The ranges of the data, and of the pixels that they take.
    data: [Range; 2],
    pixels: [Range; 2],
    frame: String,
    marks: String,
}

impl Canvas {
    pub fn new(title: &str, size: Point, x: Axis, y: Axis) -> Self {
        let widest = |labels: &[(f64, String)]| {
            LETTER * labels.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0) as f64
        };
        let room = |axis: &Axis| if axis.title.is_empty() { 0.0 } else { 16.0 };
        let (top, bottom) = (if title.is_empty() { 10.0 } else { 26.0 }, size.1 - 22.0 - room(&x));
        let ys = y.labels.clone().unwrap_or_else(|| ticks(y.range, (bottom - top) / 24.0, y.is_whole));
        let (left, right) = (widest(&ys) + 14.0 + room(&y), size.0 - 16.0);
        let pitch = (widest(&ticks(x.range, 6.0, x.is_whole)) + 16.0).max(40.0);
        let xs = x
            .labels
            .clone()
            .unwrap_or_else(|| ticks(x.range, ((right - left) / pitch).min(10.0), x.is_whole));
        let (frame, marks) = Default::default();
        let mut this = Self {
            title: title.into(),
            size,
            data: [x.range, y.range],
            pixels: [(left, right), (bottom, top)],
            frame,
            marks,
        };
        let (mut grid, mut frame) =
            (String::new(), text((left, 16.0), "start", r#" font-size="12" font-weight="600""#, title));
        for (value, label) in xs {
            let at = this.place((value, 0.0)).0;
            grid += &format!("M{at:.1} {top}V{bottom}");
            frame += &text((at, bottom + 14.0), "middle", "", &label);
        }
        for (value, label) in ys {
            let at = this.place((0.0, value)).1;
            grid += &format!("M{left:.1} {at:.1}H{right}");
            frame += &text((left - 6.0, at + 4.0), "end", "", &label);
        }
        frame += &text((0.5 * (left + right), size.1 - 6.0), "middle", "", x.title);
        frame += &text((-0.5 * (top + bottom), 13.0), "middle", r#" transform="rotate(-90)""#, y.title);
        this.frame = format!(
            r##"<path d="{grid}" stroke="#e8e8e8"/><path d="M{left:.1} {bottom}H{right}" stroke="#999"/>{frame}"##
        );
        this
    }

    fn place(&self, (x, y): Point) -> Point {
        let [x, y] = [(0, x), (1, y)].map(|(k, value): (usize, f64)| {
            let ((low, high), (from, to)) = (self.data[k], self.pixels[k]);
            from + (to - from) * ((value - low) / (high - low)).clamp(-10.0, 10.0)
        });
        (x, y)
    }

    /// The points joined, with a break at any that is not finite.
    fn path(&self, points: impl IntoIterator<Item = Point>) -> String {
        let (mut path, mut verb) = (String::new(), 'M');
        for (x, y) in points.into_iter().map(|point| self.place(point)) {
            let is_finite = (x + y).is_finite();
            path.extend(is_finite.then(|| format!("{verb}{x:.1} {y:.1}")));
            verb = if is_finite { 'L' } else { 'M' };
        }
        path
    }

    fn stroke(&mut self, path: &str, colour: &str, width: f64, opacity: f64) {
        self.marks += &format!(
            r#"<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.1}" stroke-opacity="{opacity:.2}" stroke-linecap="round" stroke-linejoin="round"/>"#
        );
    }

    pub fn line(&mut self, points: impl IntoIterator<Item = Point>, colour: &str, width: f64, opacity: f64) {
        self.stroke(&self.path(points), colour, width, opacity);
    }

    pub fn segments(&mut self, segments: impl IntoIterator<Item = [Point; 2]>, colour: &str, width: f64) {
        self.stroke(
            &segments.into_iter().map(|ends| self.path(ends)).collect::<String>(),
            colour,
            width,
            1.0,
        );
    }

    pub fn dots(&mut self, points: impl IntoIterator<Item = Point>, colour: &str, width: f64, opacity: f64) {
        let dots: Vec<String> = points
            .into_iter()
            .map(|point| self.path([point]))
            .filter(|dot| !dot.is_empty())
            .map(|dot| dot + "h0")
            .collect();
        // Dots of one path do not darken where they overlap, so they are dealt among several.
        for first in 0..dots.len().min(12) {
            self.stroke(
                &dots[first..].iter().step_by(12).cloned().collect::<String>(),
                colour,
                width,
                opacity,
            );
        }
    }

    pub fn area(&mut self, outline: impl IntoIterator<Item = Point>, colour: &str, opacity: f64) {
        let path = self.path(outline.into_iter().filter(|(x, y)| (x + y).is_finite()));
        self.marks.extend(
            (!path.is_empty())
                .then(|| format!(r#"<path d="{path}Z" fill="{colour}" fill-opacity="{opacity}"/>"#)),
        );
    }

    /// A bar from 0, on a whole number.
    pub fn bar(&mut self, (x, y): Point, colour: &str, opacity: f64) {
        self.area([(x - 0.4, 0.0), (x - 0.4, y), (x + 0.4, y), (x + 0.4, 0.0)], colour, opacity);
    }

    pub fn finish(self) -> Svg {
        // An inner viewport clips the marks, and needs no identifier that could clash on a page.
        let [(left, right), (bottom, top)] = self.pixels;
        let (x, y, width, height) = (left - 3.0, top - 3.0, right - left + 6.0, bottom - top + 6.0);
        let inner = format!(
            r#"<svg x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" viewBox="{x:.1} {y} {width:.1} {height}">"#
        );
        document(&self.title, self.size, &format!("{}{inner}{}</svg>", self.frame, self.marks))
    }
}
