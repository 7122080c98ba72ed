//! Every ID that a client saw committed, and the verdict on them.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

/// IDs that must be distinct and increasing, whichever server they come from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Series {
    Shard { shard: u32, layout: &'static str },
    Otid { site: usize },
}

impl Series {
    pub fn call(self) -> String {
        match self {
            Self::Shard { shard, layout: "instagram" } => format!("next_id({shard})"),
            Self::Shard { shard, layout } => format!("next_id({shard}, '{layout}')"),
            Self::Otid { .. } => "otid_generate()".into(),
        }
    }
}

#[derive(Default)]
struct Seen {
    ids: HashMap<Series, Vec<i64>>,
    highest: HashMap<Series, i64>,
    inserted: [Vec<i64>; 2],
    commits: [u64; 2],
    fenced: usize,
    undone: usize,
    prepared: usize,
    prepared_across_fault: usize,
    out_of_order: usize,
}

impl Seen {
    fn count(&self) -> usize {
        self.ids.values().map(Vec::len).sum()
    }
}

#[derive(Default)]
pub struct Audit(Mutex<Seen>);

impl Audit {
    /// What a transaction that starts after this call must stay above.
    pub fn highest(&self, series: &[Series]) -> Vec<i64> {
        let seen = self.0.lock().unwrap();
        series.iter().map(|series| seen.highest.get(series).copied().unwrap_or(-1)).collect()
    }

    pub fn commit(
        &self,
        site: usize,
        series: &[Series],
        highest_before: &[i64],
        ids: Vec<Vec<i64>>,
        inserted: bool,
    ) {
        let mut seen = self.0.lock().unwrap();
        seen.commits[site] += 1;
        for ((&series, &before), ids) in series.iter().zip(highest_before).zip(ids) {
            let mut above = before;
            for &id in &ids {
                if id <= above {
                    seen.out_of_order += 1;
                    if seen.out_of_order <= 10 {
                        println!("{} gave {id} after {above}", series.call());
                    }
                }
                above = above.max(id);
            }
            let highest = seen.highest.entry(series).or_default();
            *highest = above.max(*highest);
            if inserted {
                seen.inserted[site].extend(&ids);
            }
            seen.ids.entry(series).or_default().extend(ids);
        }
    }

    pub fn fenced(&self) {
        self.0.lock().unwrap().fenced += 1;
    }

    pub fn undone_by_savepoint(&self) {
        self.0.lock().unwrap().undone += 1;
    }

    pub fn prepared(&self, across_fault: bool) {
        let mut seen = self.0.lock().unwrap();
        seen.prepared += 1;
        seen.prepared_across_fault += usize::from(across_fault);
    }

    pub fn commits(&self) -> [u64; 2] {
        self.0.lock().unwrap().commits
    }

    pub fn progress(&self) -> String {
        let seen = self.0.lock().unwrap();
        format!("{} IDs, {} out of order", seen.count(), seen.out_of_order)
    }

    /// Prints the totals, and returns whether the promise held. `stored` is sorted.
    pub fn report(&self, stored: &[Vec<i64>; 2]) -> bool {
        let mut seen = self.0.lock().unwrap();
        let mut duplicates = 0;
        for ids in seen.ids.values_mut() {
            ids.sort();
            duplicates += ids.windows(2).filter(|pair| pair[0] == pair[1]).count();
        }
        let lost_at = |site: usize| {
            seen.inserted[site].iter().filter(|id| stored[site].binary_search(id).is_err()).count()
        };
        let lost = lost_at(0) + lost_at(1);
        let shard = |series: &Series| {
            if let Series::Shard { shard, .. } = series { Some(*shard) } else { None }
        };

        println!("{:10} transactions committed", seen.commits.iter().sum::<u64>());
        for (count, what) in [
            (seen.undone, "of them after a rollback to a savepoint"),
            (seen.prepared, "of them prepared first"),
            (seen.prepared_across_fault, "of those finished after a fault"),
            (seen.fenced, "transactions refused by a fence"),
            (seen.ids.keys().filter_map(shard).collect::<HashSet<_>>().len(), "shards"),
            (seen.count(), "IDs checked"),
            (duplicates, "duplicates"),
            (seen.out_of_order, "IDs out of order"),
            (lost, "rows lost"),
        ] {
            println!("{count:10} {what}");
        }
        seen.count() > 0 && duplicates + seen.out_of_order + lost == 0
    }
}
