//! The Ising model, with perfect draws by coupling from the past (Propp and Wilson 1996).
//!
//! The chain is the heat bath on bonds of the random-cluster form (Fortuin and Kasteleyn 1972), which
//! is monotone and, unlike that on spins, also meets quickly at strong couplings. With p = 1 − e^(−2J), a
//! bond opens with chance p if its ends are joined without it, and otherwise p/(2 − p). Each cluster
//! then gets a random spin (Edwards and Sokal 1988). A negative coupling is a positive one with every other spin flipped.

use super::ArrayDistribution;
use crate::numeric::Rng;
use rand::{RngExt, SeedableRng};

/// The Ising model on a rectangle with free edges, at this coupling.
pub struct Ising(pub f64);

impl ArrayDistribution for Ising {
    type Value = Vec<Vec<bool>>;

    const IS_NORMALISED: bool = false;

    fn ln_density(&self, spins: &Self::Value) -> f64 {
        let across = spins.iter().flat_map(|row| row.iter().zip(row.iter().skip(1)));
        let down = spins.windows(2).flat_map(|pair| pair[0].iter().zip(&pair[1]));
        self.0 * across.chain(down).map(|(a, b)| if a == b { 1.0 } else { -1.0 }).sum::<f64>()
    }

    fn draw(&self, like: &Self::Value, rng: &mut impl rand::Rng) -> Option<Self::Value> {
        let (rows, columns) = (like.len(), like.first().map_or(0, Vec::len));
        let mut lattice = Lattice::new(rows, columns);
        let open = lattice.perfect_bonds(Some(-(-2.0 * self.0.abs()).exp_m1()).filter(|p| !p.is_nan())?, rng);
        let mut spins = vec![None; open.len()];
        for first in 0..open.len() {
            let (spin, mut pending) = (rng.random::<bool>(), vec![first]);
            while let Some(site) = pending.pop() {
                if spins[site].is_none() {
                    spins[site] = Some(spin);
                    pending.extend(lattice.neighbours(&open, site));
                }
            }
        }
        let spin =
            |i: usize, j: usize| spins[i * columns + j] == Some(self.0 >= 0.0 || (i + j).is_multiple_of(2));
        Some((0..rows).map(|i| (0..columns).map(|j| spin(i, j)).collect()).collect())
    }
}

/// A set of bonds holds four bits for each site: right, down, left and up.
struct Lattice {
    columns: usize,
    /// Every bond that there is.
    all: Vec<u8>,
    /// The search that last reached each site, and the two fronts of the present one.
    marks: Vec<u64>,
    searches: u64,
    fronts: [Vec<usize>; 2],
}

impl Lattice {
    fn new(rows: usize, columns: usize) -> Self {
        let bonds = |site: usize| {
            let (i, j) = (site / columns, site % columns);
            u8::from(j + 1 < columns)
                | u8::from(i + 1 < rows) << 1
                | u8::from(j > 0) << 2
                | u8::from(i > 0) << 3
        };
        Self {
            columns,
            all: (0..rows * columns).map(bonds).collect(),
            marks: vec![0; rows * columns],
            searches: 0,
            fronts: Default::default(),
        }
    }

    fn neighbours(&self, open: &[u8], site: usize) -> impl Iterator<Item = usize> + use<> {
        let (bits, all) = (
            open[site],
            [site + 1, site + self.columns, site.wrapping_sub(1), site.wrapping_sub(self.columns)],
        );
        (0..4).filter(move |side| bits >> side & 1 == 1).map(move |side| all[side])
    }

    /// Searches from both sites in turn, so that the cost is that of the smaller cluster.
    fn are_joined(&mut self, open: &[u8], ends: [usize; 2]) -> bool {
        self.searches += 2;
        for (side, site) in ends.into_iter().enumerate() {
            self.fronts[side].clear();
            self.fronts[side].push(site);
            self.marks[site] = self.searches + side as u64;
        }
        for turn in 0.. {
            let (side, own) = (turn % 2, self.searches + turn as u64 % 2);
            let Some(&site) = self.fronts[side].get(turn / 2) else { break };
            for next in self.neighbours(open, site) {
                match std::mem::replace(&mut self.marks[next], own) {
                    mark if mark == own ^ 1 => return true,
                    mark if mark != own => self.fronts[side].push(next),
                    _ => {}
                }
            }
        }
        false
    }

    /// Updates each bond of the chains that are still apart, by the same random numbers.
    fn sweep(&mut self, chains: &mut [Vec<u8>], p: f64, seed: u64) {
        let mut rng = Rng::seed_from_u64(seed);
        for site in 0..self.all.len() {
            for (side, other) in [(0, site + 1), (1, site + self.columns)] {
                let (uniform, bit): (f64, u8) = (rng.random(), 1 << side);
                if self.all[site] & bit == 0 {
                    continue;
                }
                for open in chains.iter_mut() {
                    (open[site], open[other]) = (open[site] & !bit, open[other] & !(bit << 2));
                    if uniform < p && (uniform < p / (2.0 - p) || self.are_joined(open, [site, other])) {
                        (open[site], open[other]) = (open[site] | bit, open[other] | bit << 2);
                    }
                }
            }
        }
    }

    /// Starts from no bonds and from all, ever further back, until the two have met by now.
    fn perfect_bonds(&mut self, p: f64, rng: &mut impl rand::Rng) -> Vec<u8> {
        let mut seeds = Vec::new();
        loop {
            seeds.resize_with((2 * seeds.len()).max(4), || rng.next_u64());
            let mut chains = vec![vec![0; self.all.len()], self.all.clone()];
            for &seed in seeds.iter().rev() {
                self.sweep(&mut chains, p, seed);
                chains.dedup();
            }
            if chains.len() == 1 {
                return chains.remove(0);
            }
        }
    }
}
