//! The values of `shardid.shards`.

use crate::counter::shard_list::ShardList;
use crate::shard::Shard;

fn members(text: &str) -> Vec<i64> {
    let list = ShardList::parse(text).unwrap();
    (0..5000).filter(|number| list.contains(Shard::new(*number).unwrap())).collect()
}

#[test]
fn typed_lists_read_as_the_clean_one() {
    for text in [
        "0-3,4000",
        " 4000 , 0 - 3 ",
        "0-2,1-3,4000,4000-4000",
        "0,1,2,3,4000,",
        "0\u{2013}3,\u{a0}4000\r\n",
    ] {
        assert_eq!(members(text), [0, 1, 2, 3, 4000], "{text}");
    }
}

#[test]
fn all_and_none_are_words() {
    assert_eq!([" ALL ", "None", ""].map(|text| members(text).len()), [5000, 0, 0]);
    assert!(ShardList::parse("all").unwrap().contains(Shard::MAX));
}

#[test]
fn a_malformed_list_is_refused_with_the_cause() {
    for (text, cause) in [
        ("5-3", "\"5-3\" runs backwards"),
        ("1,,2", "empty entry"),
        (",", "empty entry"),
        ("0-1,023", "leading zero"),
        ("1 2", "\"1 2\" is not a shard"),
        ("1;2", "not a shard"),
        ("-1", "not a shard"),
        ("1-", "not a shard"),
        ("1-2-3", "not a shard"),
        ("all,5", "not a shard"),
        ("2147483648", "0 to 2147483647"),
    ] {
        let refusal = ShardList::parse(text).unwrap_err();
        assert!(refusal.contains(cause), "{text}: {refusal}");
    }
}
