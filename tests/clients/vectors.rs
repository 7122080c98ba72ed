//! `clients/vectors.jsonl` in the edition under test.

#[path = "../../clients/vectors.rs"]
mod file;

use harness::Server;

#[test]
fn the_server_agrees() {
    let server = Server::start();
    let mut db = server.owner();
    let unix_ms = |time| format!("(extract(epoch FROM {time}) * 1000)::bigint");
    file::assert_agrees(|call, arguments| {
        let mut sql: Vec<_> = arguments.iter().map(|text| format!("$text${text}$text$")).collect();
        if call.ends_with("public") || call.ends_with("crypt") {
            let key = sql.pop().unwrap();
            sql.push(format!("decode({key}, 'hex')"));
        } else if call == "id_floor" {
            sql[0] = format!("timestamptz 'epoch' + {}::float8 * interval '1 ms'", sql[0]);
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
