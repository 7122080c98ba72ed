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
    /// The rows that an asynchronous failover was free to lose.
    inserted_at_risk: [Vec<i64>; 2],
    /// How often each site has begun or ceased to commit without its standby.
    risk_changes: [u32; 2],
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

/// How things stood before a transaction.
pub struct Before {
    /// What each of its series must stay above.
    highest: Vec<i64>,
    risk_changes: [u32; 2],
}

#[derive(Default)]
pub struct Audit(Mutex<Seen>);

impl Audit {
    pub fn before(&self, series: &[Series]) -> Before {
        let seen = self.0.lock().unwrap();
        let highest = |series| seen.highest.get(series).copied().unwrap_or(-1);
        Before { highest: series.iter().map(highest).collect(), risk_changes: seen.risk_changes }
    }

    /// The rows that are committed at the site during `work` may be lost. Their IDs still count.
    pub fn with_rows_at_risk(&self, site: usize, work: impl FnOnce()) {
        self.0.lock().unwrap().risk_changes[site] += 1;
        work();
        self.0.lock().unwrap().risk_changes[site] += 1;
    }

    pub fn commit(
        &self,
        site: usize,
        series: &[Series],
        before: &Before,
        ids: Vec<Vec<i64>>,
        inserted: bool,
    ) {
        let mut seen = self.0.lock().unwrap();
        seen.commits[site] += 1;
        let changes = seen.risk_changes[site];
        let is_at_risk = changes % 2 == 1 || changes != before.risk_changes[site];
        for ((&series, &highest), ids) in series.iter().zip(&before.highest).zip(ids) {
            let mut above = highest;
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
            if inserted && is_at_risk {
                seen.inserted_at_risk[site].extend(&ids);
            } else if inserted {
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
        let missing = |inserted: &[Vec<i64>; 2]| -> usize {
            let at_site = |(ids, stored): (&Vec<i64>, &Vec<i64>)| {
                ids.iter().filter(|id| stored.binary_search(id).is_err()).count()
            };
            inserted.iter().zip(stored).map(at_site).sum()
        };
        let lost = missing(&seen.inserted);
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
            (missing(&seen.inserted_at_risk), "of them in rows that an asynchronous failover lost"),
            (duplicates, "duplicates"),
            (seen.out_of_order, "IDs out of order"),
            (lost, "other rows lost"),
        ] {
            println!("{count:10} {what}");
        }
        seen.count() > 0 && duplicates + seen.out_of_order + lost == 0
    }
}
