//! Samples, and printing them as Markdown.

use std::time::Instant;

use rand::seq::SliceRandom;

#[derive(Clone, Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn add(&mut self, value: f64) {
        self.0.push(value);
    }

    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent / 100).min(sorted.len() - 1)]
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// The median, then the lowest and the highest.
    pub fn spread(&self, decimals: usize) -> String {
        format!(
            "{:.decimals$} ({:.decimals$}–{:.decimals$})",
            self.median(),
            self.percentile(0),
            self.percentile(100)
        )
    }

    /// The median, then its 95% confidence interval, which needs six samples.
    pub fn interval(&self) -> String {
        if self.0.len() < 6 {
            return self.spread(3);
        }
        // The number of samples below the true median is binomial.
        let percent = (50.0 - 98.0 / (self.0.len() as f64).sqrt()) as usize;
        let (low, high) = (self.percentile(percent), self.percentile(100 - percent));
        format!("{:.3} [{low:.3}–{high:.3}]", self.median())
    }

    /// The ratios within each round, which a drifting machine disturbs least.
    pub fn ratios_to(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(ours, theirs)| ours / theirs).collect())
    }

    pub fn ratio_to(&self, other: &Self) -> f64 {
        self.ratios_to(other).median()
    }

    pub fn ratio_at_most(&self, what: &str, other: &Self, limit: f64) {
        let ratios = self.ratios_to(other);
        verdict(what, &ratios.interval(), ratios.median(), limit);
    }
}

/// Each round visits every one of `count` things, in a new order, so that none always follows another.
pub fn interleaved(rounds: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..rounds).flat_map(move |_| {
        let mut order: Vec<usize> = (0..count).collect();
        order.shuffle(&mut rand::rng());
        order
    })
}

pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn table(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn at_most(what: &str, value: f64, limit: f64) {
    verdict(what, &format!("{value:.3}"), value, limit);
}

fn verdict(what: &str, shown: &str, value: f64, limit: f64) {
    let verdict = if value <= limit { "met" } else { "MISSED" };
    println!("- {what}: {shown}, target at most {limit:.2}: {verdict}");
}

pub fn machine(server_version: &str) {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "))
        .map_or("unknown CPU", |(_, name)| name);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    println!(
        "PostgreSQL {server_version} on {cores} cores of {model}; load average {}",
        load.split(' ').next().unwrap_or("?")
    );
    println!("Figures are medians, with (the lowest–the highest) or [a 95% confidence interval].");
}
