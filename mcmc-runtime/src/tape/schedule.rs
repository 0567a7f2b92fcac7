//! Orders the batches that derive regions, so that each slot is complete before it is read.

use crate::store::{Batch, Region, Store, Values};
use std::collections::BTreeMap;

/// Batches that run together.
pub struct Group<'g> {
    pub batches: Vec<Batch<'g>>,
    /// The regions that they write.
    pub regions: Vec<Region>,
    /// For a recurrence: a batch and some of its rows, for each step in turn.
    pub steps: Option<Vec<(usize, Vec<usize>)>>,
}

/// What must run before `wanted` can be read. `extra` adds to the store's own recipes, and replaces
/// those that write the same positions.
pub fn schedule<'g>(
    store: &Store<'g>,
    extra: &[Batch<'g>],
    known: &[Region],
    mut wanted: Vec<Region>,
) -> Vec<Group<'g>> {
    let mut waiting: BTreeMap<Region, (Vec<Batch<'g>>, Vec<Region>)> = BTreeMap::new();
    while let Some(region) = wanted.pop() {
        if waiting.contains_key(&region) || known.contains(&region) {
            continue;
        }
        let mut batches = store.recipe(region).unwrap_or_default();
        let own = extra.iter().filter(|batch| batch.writes[0].region == region);
        batches.retain(|batch| own.clone().all(|other| other.writes[0].position != batch.writes[0].position));
        batches.extend(own.cloned());
        let roots: Vec<_> = batches.iter().flat_map(Batch::roots).collect();
        let sources: Vec<Region> = store.reads(&roots).into_iter().map(|(source, _)| source).collect();
        wanted.extend(&sources);
        waiting.insert(region, (batches, sources));
    }

    let mut groups = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |(_, (_, sources)): &(&Region, &(_, Vec<Region>))| {
            sources.iter().all(|s| !waiting.contains_key(s))
        };
        let ready: Vec<Region> = waiting.iter().filter(is_ready).map(|(&region, _)| region).collect();
        let is_recurrence = ready.is_empty();
        // With none ready, the smallest set that needs nothing outside itself is a cycle.
        let closures = waiting
            .keys()
            .map(|&region| closure(region, |r| waiting.get(&r).map(|(_, sources)| &sources[..])));
        let regions = if is_recurrence { closures.min_by_key(Vec::len).unwrap_or_default() } else { ready };
        let batches: Vec<_> =
            regions.iter().filter_map(|region| waiting.remove(region)).flat_map(|(b, _)| b).collect();
        let steps = is_recurrence.then(|| levels(store, &batches, &regions));
        groups.push(Group { batches, regions, steps });
    }
    groups
}

/// A region and all that it waits for.
fn closure<'a>(region: Region, sources: impl Fn(Region) -> Option<&'a [Region]>) -> Vec<Region> {
    let mut found = vec![region];
    let mut next = 0;
    while let Some(&current) = found.get(next) {
        for &source in sources(current).unwrap_or_default() {
            if sources(source).is_some() && !found.contains(&source) {
                found.push(source);
            }
        }
        next += 1;
    }
    found
}

/// Kahn's algorithm on rows. Each step is the rows of one batch that become ready together, so
/// parallel recurrences still fill the lanes.
fn levels<'g>(store: &Store<'g>, batches: &[Batch<'g>], regions: &[Region]) -> Vec<(usize, Vec<usize>)> {
    let start_of = |region: Region| -> Option<usize> {
        let place = regions.iter().position(|&other| other == region)?;
        Some(regions[..place].iter().map(|&before| store.slots(before).len()).sum())
    };
    let slots: usize = regions.iter().map(|&region| store.slots(region).len()).sum();
    let places = |(region, position): (Region, mcmc_core::expr::Expr<'g>)| {
        start_of(region).filter(|_| !position.is_random()).map(|start| (start, store.values(position)))
    };
    // A dense batch touches a whole matrix from each place that it names.
    let spread = |batch: &Batch, (start, positions): (usize, Values)| {
        (0..batch.dense.map_or(1, |dense| dense.size.pow(2))).map(move |k| (start + k, positions.clone()))
    };
    let written: Vec<Vec<_>> = batches
        .iter()
        .map(|batch| {
            batch
                .writes
                .iter()
                .filter_map(|w| places((w.region, w.position)))
                .flat_map(|place| spread(batch, place))
                .collect()
        })
        .collect();

    let mut writers_left = vec![0u32; slots];
    for (batch, places) in batches.iter().zip(&written) {
        for (start, positions) in places {
            (0..batch.rows).for_each(|row| writers_left[start + positions.position(row)] += 1);
        }
    }
    // The readers of each slot, as linked lists.
    let (mut first_reader, mut readers) = (vec![u32::MAX; slots], Vec::new());
    let mut unmet: Vec<Vec<u32>> = batches.iter().map(|batch| vec![0; batch.rows]).collect();
    for (number, batch) in batches.iter().enumerate() {
        let reads = store
            .reads(&batch.roots())
            .into_iter()
            .filter_map(|(region, read)| places((region, read.arg(0))));
        for (start, positions) in reads.flat_map(|place| spread(batch, place)) {
            for (row, unmet) in unmet[number].iter_mut().enumerate() {
                let slot = start + positions.position(row);
                if writers_left[slot] > 0 {
                    *unmet += 1;
                    readers.push((
                        number as u32,
                        row as u32,
                        std::mem::replace(&mut first_reader[slot], readers.len() as u32),
                    ));
                }
            }
        }
    }

    let mut ready: Vec<Vec<usize>> =
        unmet.iter().map(|rows| (0..rows.len()).filter(|&row| rows[row] == 0).collect()).collect();
    let mut steps = Vec::new();
    let mut number = 0;
    while let Some(next) = (number..batches.len()).chain(0..number).find(|&batch| !ready[batch].is_empty()) {
        let mut rows = std::mem::take(&mut ready[next]);
        rows.sort_unstable();
        for (start, positions) in &written[next] {
            for &row in &rows {
                let slot = start + positions.position(row);
                writers_left[slot] -= 1;
                let mut link = if writers_left[slot] == 0 { first_reader[slot] } else { u32::MAX };
                while let Some(&(batch, row, after)) = readers.get(link as usize) {
                    unmet[batch as usize][row as usize] -= 1;
                    if unmet[batch as usize][row as usize] == 0 {
                        ready[batch as usize].push(row as usize);
                    }
                    link = after;
                }
            }
        }
        steps.push((next, rows));
        number = next + 1;
    }
    assert!(
        unmet.iter().flatten().all(|&count| count == 0),
        "binding rules out an element that depends on itself"
    );
    steps
}
