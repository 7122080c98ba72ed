//! `clients/vectors.jsonl` in the edition under test. The crate's test of that name describes the file.

use harness::Server;

fn assert_agrees(mut outcome: impl FnMut(&str, &[&str]) -> Result<String, String>) {
    let lines = include_str!("../../clients/vectors.jsonl").lines();
    assert!(lines.clone().count() > 100);
    for line in lines {
        let fields: Vec<String> = serde_json::from_str(line).unwrap();
        let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
        let [call, arguments @ .., expected] = &fields[..] else { panic!("{line}") };
        let found = outcome(call, arguments).unwrap_or_else(|state| format!("error {state}"));
        assert_eq!(found, *expected, "{line}");
    }
}

#[test]
fn the_server_agrees() {
    let server = Server::start();
    let mut db = server.owner();
    let unix_ms = |time| format!("(extract(epoch FROM {time}) * 1000)::bigint");
    assert_agrees(|call, arguments| {
        let mut sql: Vec<_> = arguments.iter().map(|text| format!("$text${text}$text$")).collect();
        if call.ends_with("public") || call.ends_with("crypt") {
            let key = sql.pop().unwrap();
            sql.push(format!("decode({key}, 'hex')"));
        } else if call == "id_floor" {
            sql[0] = format!("timestamptz 'epoch' + ({} || ' ms')::interval", sql[0]);
        }
        let result = match call {
            "id_decode" => {
                format!("json_build_array({}, shard_id, sequence)", unix_ms("created_at"))
            }
            "otid_time" => unix_ms("result"),
            _ => "result".into(),
        };
        let query = format!("SELECT {result}::text FROM {call}({}) AS result", sql.join(", "));
        let row = db.client.query_one(&query, &[]);
        row.map(|row| row.get(0)).map_err(|error| error.code().unwrap().code().into())
    });
}
