//! Reads `vectors.jsonl` for the crate's tests and the server's. Both packages must give the same.
//!
//! A line has a function's name in SQL, its arguments, and its result or `error` and a SQLSTATE. All are text: a key
//! is hexadecimal, and a time is Unix milliseconds.

pub fn assert_agrees(mut outcome: impl FnMut(&str, &[&str]) -> Result<String, String>) {
    let lines = include_str!("vectors.jsonl").lines();
    assert!(lines.clone().count() > 100);
    for line in lines {
        let fields: Vec<String> = serde_json::from_str(line).unwrap();
        let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
        let [call, arguments @ .., expected] = &fields[..] else { panic!("{line}") };
        let found = outcome(call, arguments).unwrap_or_else(|state| format!("error {state}"));
        assert_eq!(found, *expected, "{line}");
    }
}
