//! Splits an unknown into sets whose elements are independent given everything else.

use super::posterior::{Holder, OUTSIDE, Posterior, Unknown};

/// The sets, as positions, such that no row reads two elements of one. Nothing if more than
/// `most` would be needed. Reads that other unknowns pick are the caller's to judge.
pub fn colours<'g>(
    posterior: &Posterior<'_, 'g>,
    unknown: &Unknown<'g>,
    holders: &[Holder<'g>],
    most: u32,
) -> Option<Vec<Vec<usize>>> {
    let places = posterior.places(unknown.region, &unknown.positions);
    let mut rows_of = vec![Vec::new(); unknown.len()];
    let mut count = 0;
    for holder in holders.iter().filter(|holder| holder.fixed.len() > 1) {
        if holder.fixed.len() > 4 * most as usize {
            return None;
        }
        for (_, positions) in &holder.fixed {
            let touched = (0..holder.factor.rows).map(|row| (row, places[positions.position(row)]));
            touched
                .filter(|&(_, place)| place != OUTSIDE)
                .for_each(|(row, place)| rows_of[place].push(count + row));
        }
        count += holder.factor.rows;
    }
    // Greedily, with a bit for each colour that a row has seen.
    let mut seen = vec![0u64; count];
    let mut sets: Vec<Vec<usize>> = Vec::new();
    for (rows, &position) in rows_of.iter().zip(&unknown.positions) {
        let colour = rows.iter().fold(0, |taken, &row| taken | seen[row]).trailing_ones();
        if colour >= most {
            return None;
        }
        rows.iter().for_each(|&row| seen[row] |= 1 << colour);
        sets.resize_with(sets.len().max(colour as usize + 1), Vec::new);
        sets[colour as usize].push(position);
    }
    Some(sets)
}
