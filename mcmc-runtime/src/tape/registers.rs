//! Gives each value of a tape a register.

use super::{Factor, Operation, Place, Product, Register, Stage};

/// Gives the registers, which are all distinct so far, their real numbers, reusing those that the
/// body has finished with. Returns one more than the highest.
pub fn allocate(stage: &mut Stage, count: usize, first: usize) -> usize {
    let mut last_use = vec![0; count];
    for (at, instruction) in stage.tape.iter_mut().enumerate() {
        instruction.operation.inputs(&mut |input| last_use[*input as usize] = at);
    }
    stage.results(&mut |input| last_use[*input as usize] = usize::MAX);
    // What the rest reads from the prelude is needed again for the next rows.
    stage.invariants = stage.tape[..stage.prelude]
        .iter()
        .map(|i| i.out)
        .filter(|&out| last_use[out as usize] >= stage.prelude)
        .collect();
    stage.invariants.iter().for_each(|&register| last_use[register as usize] = usize::MAX);

    let (mut assigned, mut free, mut next) = (vec![0; count], Vec::new(), first as Register);
    for (at, instruction) in stage.tape.iter_mut().enumerate() {
        instruction.operation.inputs(&mut |input| {
            let old = std::mem::replace(input, assigned[*input as usize]) as usize;
            if last_use[old] == at {
                last_use[old] = usize::MAX;
                free.push(*input);
            }
        });
        let number = free.pop().unwrap_or(next);
        next = next.max(number + 1);
        assigned[std::mem::replace(&mut instruction.out, number) as usize] = number;
    }
    let mut rename = |register: &mut Register| *register = assigned[*register as usize];
    stage.results(&mut rename);
    stage.invariants.iter_mut().for_each(rename);
    next as usize
}

type Visit<'a> = &'a mut dyn FnMut(&mut Register);

fn product_inputs((factor, register): &mut (Factor, Register), visit: Visit) {
    if let Factor::Register(other) = factor {
        visit(other);
    }
    visit(register);
}

impl Operation {
    fn inputs(&mut self, visit: Visit) {
        match self {
            Self::Load(Place::Computed(_, x)) | Self::Lookup(_, x) | Self::Recip(x) | Self::Sqrt(x) => {
                visit(x)
            }
            Self::Binary(_, a, b) | Self::Call(_, a, b) => [a, b].into_iter().for_each(visit),
            Self::Select(all) => all.iter_mut().for_each(visit),
            Self::Largest(all)
            | Self::Choice(all)
            | Self::Incomplete(_, _, all)
            | Self::Noise(_, all)
            | Self::External(_, all) => all.iter_mut().for_each(visit),
            Self::Dot(products) => products.iter_mut().for_each(|product| product_inputs(product, visit)),
            Self::Constant(_) | Self::Column(_) | Self::Load(_) => {}
        }
    }
}

impl Stage {
    /// The registers that are read after the tape has run.
    fn results(&mut self, visit: Visit) {
        for output in &mut self.outputs {
            if let Place::Computed(_, position) = &mut output.place {
                visit(position);
            }
            product_inputs(&mut output.value, visit);
        }
        for Product { scale, factor, running, .. } in &mut self.products {
            [scale, factor, running].into_iter().for_each(&mut *visit);
        }
    }
}
