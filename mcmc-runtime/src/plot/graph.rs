//! The model as a graph: an arrow from each variable to those whose statements read it.

use super::Svg;
use super::canvas::{INK, LETTER, document, shortened, text};
use crate::data::{Shape, element_name};
use crate::fit::Header;
use mcmc_core::expr::{Expr, Op, Source, reachable};
use mcmc_core::ir::Model;

/// A layer that is wider than this is wrapped.
const MOST_WIDTH: f64 = 1100.0;
const ROW: f64 = 72.0;
const HEIGHT: f64 = 26.0;
const GAP: f64 = 22.0;

#[derive(Default)]
struct Node {
    name: String,
    label: String,
    is_observed: bool,
    is_let: bool,
    parents: Vec<usize>,
    /// Counted up from the data.
    layer: usize,
    centre: (f64, f64),
}

impl Node {
    fn width(&self) -> f64 {
        1.1 * LETTER * self.label.chars().count() as f64 + 22.0
    }
}

fn nodes(model: &Model<Expr>, header: &Header) -> Vec<Node> {
    let node = |name: &str, shape: Option<&Shape>| {
        let label = element_name(&shortened(name), &shape.map(Shape::extents).unwrap_or_default());
        Node { name: name.into(), label, ..Node::default() }
    };
    let (mut nodes, likelihoods) = (Vec::<Node>::new(), model.likelihoods());
    for (number, statement) in model.statements.iter().enumerate() {
        let reads = reachable(&statement.roots());
        let field =
            |node: &Expr| if let Op::Element(Source::Field(k)) = node.op() { Some(k as usize) } else { None };
        let own = match (likelihoods.iter().find(|run| run.contains(&number)), statement.role.defines()) {
            (Some(run), _) => {
                // A censored value belongs to the field that it begins with.
                let is_named =
                    |&k: &usize| statement.text.starts_with(&format!("observe {}", model.fields[k].name));
                let observed = model.statements[run.clone()].iter().find_map(|other| other.observed_field());
                let own = match observed.or_else(|| reads.iter().filter_map(field).find(is_named)) {
                    Some(k) => node(&model.fields[k].name, Some(&header.data[k].shape)),
                    None => node(
                        statement
                            .text
                            .split(" ~")
                            .next()
                            .filter(|_| statement.text.starts_with("observe"))
                            .unwrap_or("factor"),
                        None,
                    ),
                };
                Node { is_observed: true, ..own }
            }
            (None, Some((k, _))) => {
                let shape = header.layout.variables[k].as_ref().map(|variable| &variable.shape);
                Node { is_let: !model.is_unknown(k), ..node(&model.variables[k].name, shape) }
            }
            (None, None) => continue,
        };
        let at = nodes.iter().position(|known| known.name == own.name).unwrap_or(nodes.len());
        nodes.extend((at == nodes.len()).then_some(own));
        for read in reads {
            let name = match read.op() {
                Op::Element(Source::Variable(k)) => &model.variables[k as usize].name,
                Op::Element(Source::Field(k)) => &model.fields[k as usize].name,
                _ => continue,
            };
            // Only what came earlier counts, so that a recurrence makes no cycle.
            let parent = nodes[..at].iter().position(|known| known.name == *name);
            let parents = &mut nodes[at].parents;
            parents.extend(parent.filter(|parent| !parents.contains(parent)));
        }
    }
    nodes
}

/// Places the nodes layer by layer, each above the mean place of its children. Returns the size.
fn arrange(nodes: &mut [Node]) -> (f64, f64) {
    for child in (0..nodes.len()).rev() {
        for parent in nodes[child].parents.clone() {
            nodes[parent].layer = nodes[parent].layer.max(nodes[child].layer + 1);
        }
    }
    let mut rows = 0.0;
    for layer in 0..=nodes.iter().map(|node| node.layer).max().unwrap_or(0) {
        let pull = |k: usize| {
            let children: Vec<f64> =
                nodes.iter().filter(|node| node.parents.contains(&k)).map(|node| node.centre.0).collect();
            children.iter().sum::<f64>() / children.len().max(1) as f64
        };
        let mut members: Vec<_> =
            (0..nodes.len()).filter(|&k| nodes[k].layer == layer).map(|k| (pull(k), k)).collect();
        members.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut rest = &members[..];
        while !rest.is_empty() {
            let width = |row: &[(f64, usize)]| row.iter().map(|&(_, k)| nodes[k].width() + GAP).sum::<f64>();
            let count = (2..=rest.len()).take_while(|&count| width(&rest[..count]) < MOST_WIDTH).count() + 1;
            let mut x = rest[..count].iter().map(|member| member.0).sum::<f64>() / count as f64
                - 0.5 * width(&rest[..count]);
            for &(_, k) in &rest[..count] {
                nodes[k].centre = (x + 0.5 * (nodes[k].width() + GAP), rows);
                x += nodes[k].width() + GAP;
            }
            (rest, rows) = (&rest[count..], rows + 1.0);
        }
    }
    let ends = nodes
        .iter()
        .flat_map(|node| [-0.5, 0.5].map(|side| node.centre.0 + side * (node.width() + 2.0 * GAP)));
    let (left, right) = super::canvas::range(ends);
    nodes
        .iter_mut()
        .for_each(|node| node.centre = (node.centre.0 - left, (rows - 1.0 - node.centre.1) * ROW + HEIGHT));
    (right - left, (rows - 1.0).max(0.0) * ROW + 2.0 * HEIGHT)
}

pub fn graph(model: &Model<Expr>, header: &Header) -> Svg {
    let mut nodes = nodes(model, header);
    let (size, mut arrows, mut boxes) = (arrange(&mut nodes), String::new(), String::new());
    for node in &nodes {
        let ((x, y), width) = (node.centre, node.width());
        for parent in node.parents.iter().map(|&k| &nodes[k]) {
            let (from, end) = ((parent.centre.0, parent.centre.1 + 0.5 * HEIGHT), y - 0.5 * HEIGHT - 6.0);
            let to = x + ((from.0 - x) * 0.12).clamp(10.0 - 0.5 * width, 0.5 * width - 10.0);
            // One that passes a layer keeps to its own side until the last.
            arrows += &format!(
                r##"<path d="M{0:.1} {1:.1}C{0:.1} {2:.1} {to:.1} {3:.1} {to:.1} {end:.1}" fill="none" stroke="#888"/><path d="M{to:.1} {4:.1}l-3 -6h6z" fill="#888"/>"##,
                from.0,
                from.1,
                end - 20.0,
                end - 20.0,
                end + 6.0
            );
        }
        let (fill, corner) =
            (if node.is_observed { "#cfe3f0" } else { "#fff" }, if node.is_let { 0.0 } else { 0.5 * HEIGHT });
        let (left, top) = (x - 0.5 * width, y - 0.5 * HEIGHT);
        boxes += &format!(
            r#"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{HEIGHT}" rx="{corner}" fill="{fill}" stroke="{INK}"/>"#
        );
        boxes += &text((x, y + 4.0), "middle", r#" font-size="12""#, &node.label);
    }
    document("The model's graph", size, &(arrows + &boxes))
}
