//! A call whose arguments are flattened into numbers, so that it can stand in a bound expression.

use super::{Function, Value};
use crate::data::{Shape, Table};
use mcmc_core::expr::Callee;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How an argument is made from the inputs.
#[derive(PartialEq)]
pub enum Argument {
    Number,
    /// One input picks among these arrays of data.
    Data(Vec<Value>),
    /// An input for each element.
    Unrolled(Shape),
}

/// Its inputs are whether the call is reached, then the arguments', and then an index into the result.
pub struct Site {
    pub number: usize,
    pub callee: Callee,
    pub function: Function,
    pub arguments: Vec<Argument>,
}

/// The arrays that calls have returned, by site and inputs. Many rows read each one.
pub type Memo = FxHashMap<SmallVec<[u64; 8]>, Value>;

impl Site {
    /// Calls a function with this site's arguments from each set of inputs in turn, and then any seed.
    pub fn call_with(&self, function: Function, sets: &[&[f64]], seed: Option<f64>) -> Value {
        let mut made: SmallVec<[Value; 4]> = SmallVec::new();
        for mut inputs in sets.iter().copied() {
            made.extend(self.arguments.iter().map(|argument| {
                let own = inputs.split_off(..argument.inputs()).expect("a site has its inputs");
                match argument {
                    Argument::Unrolled(shape) => Table { shape: shape.clone(), values: own.to_vec() }.into(),
                    _ => Value::Number(own[0]),
                }
            }));
        }
        let seed = seed.map(Value::Number);
        let values = self.arguments.iter().cycle().zip(&made).map(|(argument, value)| match argument {
            Argument::Data(arrays) => &arrays[value.at(&[]) as usize],
            _ => value,
        });
        function(&values.chain(&seed).collect::<SmallVec<[&Value; 4]>>())
    }

    fn call(&self, inputs: &[f64]) -> Value {
        self.call_with(self.function, &[inputs], None)
    }

    /// The element of the result at the index, or if `wants_length`, the length of the row there.
    /// A call that is not reached is not made.
    pub fn read(&self, inputs: &[f64], memo: &mut Memo, wants_length: bool) -> f64 {
        let (own, index) = inputs[1..].split_at(self.arguments.iter().map(Argument::inputs).sum());
        if inputs[0] != 1.0 {
            return f64::NAN;
        }
        if index.is_empty() && !wants_length {
            return self.call(own).at(&[]);
        }
        let key = own.iter().map(|input| input.to_bits()).chain([self.number as u64]).collect();
        let result = memo.entry(key).or_insert_with(|| self.call(own));
        if wants_length { result.length(index) } else { result.at(index) }
    }
}

impl Argument {
    fn inputs(&self) -> usize {
        if let Self::Unrolled(shape) = self { shape.elements() } else { 1 }
    }
}
