//! `examples/decoders`, given the numbers of the page's table.

use std::fs;
use std::process::Command;

use harness::{Server, from_script, output_of, project_path};

/// A row of the page's table: the name, and then the epoch and the three widths.
fn layouts() -> Vec<(String, String)> {
    let page = fs::read_to_string(project_path("docs/guides/decoding.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        (cells[1].into(), format!("{} {}", cells[2], cells[4..7].join(" ")))
    })
    .collect()
}

/// What each of the three decoders makes of IDs in their layouts: three fields, or `refused`.
/// JavaScript and Python take the layout `default` from their own code.
fn decoded(ids: &[(String, String)]) -> [Vec<String>; 3] {
    let layouts = layouts();
    let numbers = |name: &str| match name {
        "default" => "",
        _ => &layouts.iter().find(|layout| layout.0 == name).expect(name).1,
    };
    let arguments: Vec<_> =
        ids.iter().map(|(name, id)| format!("{id} {}", numbers(name))).collect();
    let lines = |command: &mut Command| -> Vec<String> {
        command.current_dir(project_path("examples/decoders")).arg("--").args(&arguments);
        output_of(command).lines().map(String::from).collect()
    };

    let javascript = r#"
        import { decode } from "./decode.mjs";
        for (const [id, ...numbers] of process.argv.slice(1).map((each) => each.trim().split(" "))) {
          const [epochMs, timeBits, shardBits, sequenceBits] = numbers.map(BigInt);
          try {
            const parts = decode(id, timeBits && { epochMs, timeBits, shardBits, sequenceBits });
            console.log(`${parts.unixMs} ${parts.shard} ${parts.sequence}`);
          } catch (error) {
            console.log(error instanceof RangeError ? "refused" : error);
          }
        }"#;
    let python = "import sys, decode\nfor each in sys.argv[2:]:\n \
        try: print(*decode.decode(*map(int, each.split())))\n except ValueError: print('refused')";
    let rust = ids.iter().map(|(name, id)| {
        let layout = match name.as_str() {
            "default" => "instagram",
            "otid" => "41/0/22@1970-01-01",
            name => name,
        };
        let output =
            Command::new(from_script("SHARDID_DECODER")).args([id, layout]).output().unwrap();
        match output.status.code() {
            Some(1) => "refused".into(),
            _ => String::from_utf8_lossy(&output.stdout).trim().into(),
        }
    });
    [
        lines(Command::new("node").args(["--input-type=module", "-e", javascript])),
        lines(Command::new(from_script("SHARDID_PYTHON")).args(["-Bc", python])),
        rust.collect(),
    ]
}

#[test]
fn the_decoders_read_published_ids_as_their_sources_say() {
    let lines = include_str!("../api/vectors.tsv").lines().filter(|line| !line.starts_with('#'));
    let rows = lines.skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let vectors: Vec<_> = rows.filter(|row| !row[2].is_empty()).collect();
    assert!(vectors.len() >= 13);
    let ids: Vec<_> =
        vectors.iter().map(|row| (row[0].replace("instagram", "default"), row[1].into())).collect();
    for results in decoded(&ids) {
        assert_eq!(results.len(), vectors.len());
        for (vector, result) in vectors.iter().zip(results) {
            let stated = vector[2..5].join(" ");
            let stated: Vec<_> = stated.split_whitespace().collect();
            assert_eq!(
                result.split(' ').take(stated.len()).collect::<Vec<_>>(),
                stated,
                "{vector:?}"
            );
        }
    }
}

#[test]
fn the_table_has_every_preset_and_the_decoders_agree_with_the_server_to_its_last_id() {
    let server = Server::start();
    let mut db = server.owner();
    let page = fs::read_to_string(project_path("docs/guides/decoding.md")).unwrap();
    let presets = db.rows(
        r#"SELECT format('| `%s` | %s | %s | %s | %s | %s |', name, (extract(epoch FROM epoch) * 1000)::bigint,
                         to_char(epoch AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.MS'), time_bits, shard_bits, sequence_bits)
           FROM shardid.layouts"#,
    );
    assert_eq!(presets.len() + 1, layouts().len());
    for row in presets {
        assert!(page.contains(&row), "the page has no {row}");
    }

    assert_eq!(server.run_page("owner", "docs/guides/decoding.md"), "1767225600000|41|13|10\n");

    let rows = db.rows(
        "SELECT name, id, concat_ws(' ', (extract(epoch FROM id_time(id, layout)) * 1000)::bigint,
                                    id_shard(id, layout), id_sequence(id, layout))
         FROM shardid.layouts, unnest(ARRAY[0, max_id / 7919, max_id]) AS id
         UNION ALL
         SELECT name, id, 'refused' FROM shardid.layouts, unnest(ARRAY[-1, max_id + 1::numeric]) AS id
         UNION ALL
         SELECT 'default', 1.5, 'refused'",
    );
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.split('|').collect()).collect();
    let ids: Vec<_> = rows.iter().map(|row| (row[0].into(), row[1].into())).collect();
    let expected: Vec<_> = rows.iter().map(|row| row[2]).collect();
    for results in decoded(&ids) {
        assert_eq!(results, expected);
    }
}

#[test]
fn javascript_refuses_a_number() {
    let script = r#"import { decode } from "./decode.mjs"; decode(11637205501278089)"#;
    let mut node = Command::new("node");
    node.current_dir(project_path("examples/decoders")).args(["--input-type=module", "-e", script]);
    super::assert_fails_saying(node, "11637205501278088 may be rounded");
}
