//! A model as bytes.

use super::Model;
use crate::expr::{Expr, Graph, Interval, Op, reachable};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct EncodedNode {
    op: Op,
    args: Vec<usize>,
    /// The bounds and randomness of a leaf, which cannot be worked out again.
    facts: Option<(Interval, bool)>,
}

impl<'g> Model<Expr<'g>> {
    /// The model as bytes, which cost a user's build far less than the equivalent code.
    pub fn encode(&self) -> Vec<u8> {
        let nodes = reachable(&self.roots());
        let mut number = |node: Expr<'g>| nodes.partition_point(|&other| other < node);
        let encoded = nodes.iter().map(|node| EncodedNode {
            op: node.op(),
            args: node.args().into_iter().map(number).collect(),
            facts: matches!(node.op(), Op::Counter(_) | Op::Element(_))
                .then(|| (node.bounds(), node.is_random())),
        });
        postcard::to_allocvec(&(encoded.collect::<Vec<_>>(), self.map(&mut number)))
            .expect("plain data can be encoded")
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(bytes: &[u8], graph: &'g Graph) -> Self {
        let (encoded, model): (Vec<EncodedNode>, Model<usize>) =
            postcard::from_bytes(bytes).expect("the macro and the runtime are of one version");
        let mut nodes: Vec<Expr<'g>> = Vec::with_capacity(encoded.len());
        for EncodedNode { op, args, facts } in encoded {
            if let Op::Counter(tag) | Op::Noise(_, tag) = op {
                graph.reserve_tag(tag);
            }
            let args: Vec<_> = args.into_iter().map(|a| nodes[a]).collect();
            nodes.push(match facts {
                Some((bounds, is_random)) => graph.leaf(op, &args, bounds, is_random),
                None => graph.build(op, &args),
            });
        }
        model.map(&mut |number| nodes[number])
    }
}
