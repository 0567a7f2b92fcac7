//! Numbers the observations: each run of an `observe` or a `factor`, in the order of the program.
//!
//! A vector is one observation, though it was bound as many statements and rows.

use super::Bound;
use crate::store::Values;
use mcmc_core::ir::Role;

pub struct Observations {
    /// Each piece of the likelihood, and the observation that each of its rows is part of, if any.
    pub pieces: Vec<(usize, Vec<Option<usize>>)>,
    /// For each observation, a piece and a row of it.
    pub firsts: Vec<(usize, usize)>,
    /// An observation that is a vector with a missing element, if there is one.
    pub gapped: Option<usize>,
}

impl Bound<'_> {
    /// The user's loops around a piece: the scope of each, and its counter in each of the statement's runs.
    pub fn loops(&self, piece: usize) -> Vec<(usize, Values)> {
        let scope = self.pieces[piece].statement.scope;
        let Some(frame) = scope.and_then(|scope| self.frames[scope].as_ref()) else { return Vec::new() };
        let loops = self.model.loops(scope).map(|each| each.scope).zip(&frame.counters);
        let users = loops.filter(|&(scope, _)| self.model.scopes[scope].is_users_loop());
        users.map(|(scope, &(_, counter))| (scope, self.store.values(counter))).collect()
    }

    pub fn observations(&self) -> Observations {
        let statements = &self.model.statements;
        let start_of = |scope| statements.iter().position(|s| self.model.path(s.scope).contains(&scope));
        // A row's place in the program: where each loop starts and its counter, and then the statement.
        let (mut keys, mut rows, mut pieces) = (Vec::<i64>::new(), Vec::new(), Vec::new());
        for run in self.model.likelihoods() {
            for (number, piece) in
                self.pieces.iter().enumerate().filter(|(_, piece)| run.contains(&piece.number))
            {
                let loops = self.loops(number).into_iter();
                let loops: Vec<_> =
                    loops.map(|(scope, counter)| (start_of(scope).unwrap_or(0), counter)).collect();
                for (row, &turn) in piece.runs.iter().enumerate() {
                    let start = keys.len();
                    keys.extend(
                        loops.iter().flat_map(|(place, counter)| [*place as i64, counter.at(turn) as i64]),
                    );
                    keys.push(run.start as i64);
                    rows.push((start..keys.len(), pieces.len(), row));
                }
                pieces.push((number, vec![None; piece.runs.len()]));
            }
        }
        rows.sort_by(|a, b| keys[a.0.clone()].cmp(&keys[b.0.clone()]));

        let (mut firsts, mut gapped) = (Vec::new(), None);
        for same in rows.chunk_by(|a, b| keys[a.0.clone()] == keys[b.0.clone()]) {
            let role = |piece: usize| &self.pieces[pieces[piece].0].statement.role;
            let Some(&(_, piece, row)) = same.iter().find(|row| matches!(role(row.1), Role::Evidence { .. }))
            else {
                continue;
            };
            if same.iter().any(|row| matches!(role(row.1), Role::Unknown { .. })) {
                gapped = gapped.or(Some(firsts.len()));
            }
            same.iter().for_each(|&(_, piece, row)| pieces[piece].1[row] = Some(firsts.len()));
            firsts.push((pieces[piece].0, row));
        }
        Observations { pieces, firsts, gapped }
    }

    /// Takes some observations, listed in order, out of the likelihood.
    pub fn leave_out(&mut self, left_out: &[usize]) {
        for (number, owners) in self.observations().pieces {
            let stays =
                |&row: &usize| owners[row].is_none_or(|owner| left_out.binary_search(&owner).is_err());
            let (rows, piece): (Vec<usize>, _) =
                ((0..owners.len()).filter(stays).collect(), &mut self.pieces[number]);
            piece.statement = piece.statement.map(&mut |expr| self.store.take(&[expr], &rows)[0]);
            piece.position = self.store.take(&[piece.position], &rows)[0];
            piece.runs = rows.iter().map(|&row| piece.runs[row]).collect();
        }
        self.pieces.retain(|piece| !piece.runs.is_empty());
    }
}
