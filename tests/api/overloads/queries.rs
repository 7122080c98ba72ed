//! Cuts SQL and PL/pgSQL into the queries that they hold, so that each can be parsed without
//! being reached. What is cut wrongly fails to parse, and is counted as not checked.

/// Words, quoted strings and single signs, each with the space before it, and no comments.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while !text.trim_start().is_empty() {
        let rest = text.trim_start();
        let through = |from: usize, end: &str| {
            rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
        };
        let word_end = |from: usize| {
            let outside = |c: char| !c.is_alphanumeric() && c != '_';
            rest[from..].find(outside).map_or(rest.len(), |at| from + at)
        };
        let first = rest.chars().next().unwrap();
        let length = match first {
            '-' if rest.starts_with("--") => through(0, "\n"),
            '\'' | '"' => through(1, &rest[..1]),
            '$' if rest[word_end(1)..].starts_with('$') => {
                through(word_end(1) + 1, &rest[..=word_end(1)])
            }
            ':' if rest.starts_with(":=") => 2,
            _ => word_end(0).max(first.len_utf8()),
        };
        let (token, after) = text.split_at(text.len() - rest.len() + length);
        if !rest.starts_with("--") {
            found.push(token);
        }
        text = after;
    }
    found
}

fn position(tokens: &[&str], words: &[&str]) -> Option<usize> {
    tokens.iter().position(|token| words.contains(&token.trim()))
}

/// Splits at `ends`, where they stand outside brackets and `CASE`.
fn split<'a>(text: &'a str, ends: &[&str]) -> Vec<Vec<&'a str>> {
    let (mut pieces, mut depth, mut before) = (vec![Vec::new()], 0_usize, "");
    for token in tokens(text) {
        let word = token.trim();
        if word == ";" || depth == 0 && ends.contains(&word) {
            depth = 0;
            pieces.push(if word == "DECLARE" || word == "BEGIN" { vec![token] } else { vec![] });
        } else {
            match word {
                "(" | "CASE" if before != "END" => depth += 1,
                ")" | "END" => depth = depth.saturating_sub(1),
                _ => {}
            }
            pieces.last_mut().unwrap().push(token);
        }
        before = word;
    }
    pieces
}

pub struct Query {
    pub text: String,
    /// The variable that takes its row, and so has its columns in later queries.
    pub target: Option<String>,
}

#[derive(Default)]
pub struct Block {
    pub declarations: Vec<String>,
    pub queries: Vec<Query>,
}

impl Block {
    pub fn of_plpgsql(body: &str) -> Self {
        let (mut block, mut declaring) = (Self::default(), false);
        for mut piece in split(body, &["THEN", "ELSE", "LOOP", "DECLARE", "BEGIN"]) {
            if position(&piece, &["DECLARE", "BEGIN"]) == Some(0) {
                declaring = piece.remove(0).trim() == "DECLARE";
            }
            let assigned = position(&piece, &[":="]);
            if declaring && !piece.is_empty() {
                let declaration = piece[..assigned.unwrap_or(piece.len())].concat();
                block.declarations.push(declaration.replace(" CONSTANT", "").trim().into());
            }
            block.queries.extend(match assigned {
                Some(at) => Some(expression(&piece[at + 1..])),
                None => query_of(&piece),
            });
        }
        block
    }

    /// The `DO` blocks, the views and the queries at the top level of a script.
    pub fn of_script(script: &str) -> Vec<Self> {
        let block = |piece: Vec<&str>| {
            let words: Vec<&str> = piece.iter().map(|token| token.trim()).collect();
            let query = match words[..] {
                ["DO", quoted] => {
                    let tag = &quoted[..quoted[1..].find('$')? + 2];
                    return Some(Self::of_plpgsql(quoted.strip_prefix(tag)?.strip_suffix(tag)?));
                }
                ["CREATE", "VIEW", ..] | ["CREATE", "OR", "REPLACE", "VIEW", ..] => {
                    query_of(&piece[position(&piece, &["AS"])? + 1..])?
                }
                _ => query_of(&piece)?,
            };
            Some(Self { queries: vec![query], ..Self::default() })
        };
        split(script, &[]).into_iter().filter_map(block).collect()
    }
}

fn expression(tokens: &[&str]) -> Query {
    Query { text: format!("SELECT {}", tokens.concat()), target: None }
}

/// The expressions of a statement's parts, as one list.
fn list(tokens: &[&str]) -> Query {
    let mut kept = Vec::new();
    for token in tokens {
        match token.trim() {
            "=" if position(&kept[kept.len().saturating_sub(1)..], OPTIONS).is_some() => {
                kept.pop();
            }
            "USING" if !kept.is_empty() => kept.push(","),
            "USING" => {}
            _ => kept.push(token),
        }
    }
    expression(&kept)
}

const OPTIONS: &[&str] = &["MESSAGE", "DETAIL", "HINT", "ERRCODE"];

fn query_of(piece: &[&str]) -> Option<Query> {
    let words: Vec<&str> = piece.iter().map(|token| token.trim()).collect();
    let (mut rest, mut target) = (piece.to_vec(), None);
    let inserts = |at: usize| at > 0 && words[at - 1] == "INSERT";
    if let Some(at) = (0..words.len()).find(|&at| words[at] == "INTO" && !inserts(at)) {
        let first = at + 1 + usize::from(words.get(at + 1) == Some(&"STRICT"));
        let last = (first..words.len()).step_by(2).find(|&n| words.get(n + 1) != Some(&","))?;
        target = (first == last).then(|| words[first].to_string());
        rest.drain(at..=last);
    }
    Some(match words[..] {
        ["SELECT" | "WITH" | "VALUES" | "INSERT" | "UPDATE" | "DELETE", ..] => {
            Query { text: rest.concat(), target }
        }
        ["FOR", name, "IN", ..] => Query { target: Some(name.into()), ..query_of(&piece[3..])? },
        ["RETURN", "QUERY", ..] => query_of(&piece[2..])?,
        ["RETURN", "NEXT", ..] | ["EXIT" | "CONTINUE", "WHEN", ..] => expression(&piece[2..]),
        ["IF" | "ELSIF" | "WHILE" | "PERFORM" | "RETURN" | "CALL", ..] => expression(&piece[1..]),
        ["FOREACH", ..] => expression(&piece[position(piece, &["ARRAY"])? + 1..]),
        ["EXECUTE", ..] => list(&rest[1..]),
        ["RAISE", ..] => list(
            &piece[words.iter().position(|word| *word == "USING" || word.starts_with('\''))?..],
        ),
        _ => return None,
    })
}
