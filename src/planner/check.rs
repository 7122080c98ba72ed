//! Finds where a query reads a column in another layout than the column's own.

use std::cell::Cell;

use pgrx::pg_sys::ParamListInfo;
use rustc_hash::{FxHashMap, FxHashSet};
use shardid::{Error, Kind, Layout, otid};

use super::column::Column;
use super::function::{Call, Role};
use super::query::{Part, Query, Scope};
use super::tree::{Node, Shape};
use super::{literal, settings};
use crate::pg::local::BackendLocal;
use crate::pg::report::{raise, warn};

/// The last query that this planning has checked. It is only ever compared.
static CHECKED: BackendLocal<Cell<Option<Query>>> = BackendLocal::new(Cell::new(None));
/// A planning may come upon one call several times, and warns of it once.
static WARNED: BackendLocal<Cell<Vec<String>>> = BackendLocal::new(Cell::new(Vec::new()));

/// What depends on an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stake {
    Reading,
    /// It gives rows to an `UPDATE`, `DELETE` or `MERGE`, so its own conditions are `Choosing`.
    Feeding,
    /// It chooses the rows to change.
    Choosing,
}

struct Check {
    parameters: ParamListInfo,
    /// The definitions and numbers of columns that were visited because rows are chosen by them.
    followed: FxHashSet<(Node, i16)>,
    /// What `floor_in` found in each definition, since many ways may lead to one.
    floors: FxHashMap<Node, Option<Call>>,
    mistakes: Vec<(Error, Stake)>,
    over_barriers: Vec<Query>,
}

#[inline]
pub fn begin_planning() {
    CHECKED.set(None);
}

/// Like `layouts`, unless that has just been done.
pub fn statement(query: Query, parameters: ParamListInfo) -> Vec<Query> {
    match CHECKED.replace(Some(query)) {
        Some(last) if last == query => return Vec::new(),
        Some(_) => {}
        None => WARNED.set(Vec::new()),
    }
    layouts(query, parameters)
}

/// Returns the queries that take the time of a column of a `security_barrier` view, since the same
/// walk finds them. `parameters` are those of the planning, or null.
pub fn layouts(query: Query, parameters: ParamListInfo) -> Vec<Query> {
    let mut check = Check {
        parameters,
        followed: FxHashSet::default(),
        floors: FxHashMap::default(),
        mistakes: Vec::new(),
        over_barriers: Vec::new(),
    };
    check.query(&Scope::top(query), Stake::Reading);
    check.mistakes.sort_by_key(|(_, stake)| *stake != Stake::Choosing);
    check.mistakes.into_iter().for_each(|(error, stake)| report(error, stake));
    check.over_barriers
}

impl Check {
    fn query(&mut self, scope: &Scope, stake: Stake) {
        let query = scope.query;
        let feeds = stake != Stake::Reading || query.changes_rows();
        query.for_each_part(|node, part| {
            let stake = match part {
                Part::Condition if feeds => Stake::Choosing,
                Part::Output if stake == Stake::Choosing => Stake::Choosing,
                Part::From if stake == Stake::Choosing && query.has_arms() => Stake::Choosing,
                Part::From | Part::With if feeds => Stake::Feeding,
                Part::With if query.with_list_changes_rows() => Stake::Feeding,
                _ => Stake::Reading,
            };
            self.visit(node, scope, stake);
        });
    }

    fn visit(&mut self, node: Node, scope: &Scope, stake: Stake) {
        if let Some(query) = Query::of(node) {
            return self.query(&Scope { query, outer: Some(scope) }, stake);
        }
        if let Some((row, field)) = node.field()
            && self.timeless_field(row, field, scope, stake)
        {
            return;
        }
        match node.shape() {
            // A sub-select's column is checked where it is written, and again where it chooses rows.
            Shape::Var(var) => {
                if stake == Stake::Choosing
                    && let Some((expression, inner)) = scope.definition(var)
                    && self.followed.insert((expression, var.column))
                    && !(scope.is_of_call(var)
                        && self.timeless_field(expression, var.column, &inner, stake))
                {
                    self.visit(expression, &inner, stake);
                }
                return;
            }
            Shape::Call(..) => {
                _ = Call::of(node).and_then(|call| self.decoding(call, scope, stake))
            }
            Shape::Operator(_, left, right) => {
                self.comparison(left, right, scope, stake);
                self.comparison(right, left, scope, stake);
            }
            _ => {}
        }
        node.for_each_child(|child| self.visit(child, scope, stake));
    }

    /// Of `id_decode`, the fields after the first do not depend on the time. Visits one, if this is one.
    fn timeless_field(&mut self, row: Node, field: i16, scope: &Scope, stake: Stake) -> bool {
        let decoder = Call::of(row).filter(|call| call.function.role == Role::Decode);
        let (Some(mut call), 2 | 3) = (decoder, field) else { return false };
        call.function.role = if field == 2 { Role::Shard } else { Role::Sequence };
        self.decoding(call, scope, stake);
        row.for_each_child(|child| self.visit(child, scope, stake));
        true
    }

    fn decoding(&mut self, call: Call, scope: &Scope, stake: Stake) -> Option<()> {
        matches!(call.function.role, Role::Time | Role::Decode | Role::Shard | Role::Sequence)
            .then_some(())?;
        let origin = scope.origin(call.id())?;
        if call.function.role == Role::Time
            && origin.behind_barrier
            && !self.over_barriers.contains(&scope.query)
        {
            self.over_barriers.push(scope.query);
        }
        self.judge(call, Column::open(origin)?, stake)
    }

    fn comparison(&mut self, id: Node, bound: Node, scope: &Scope, stake: Stake) -> Option<()> {
        let floor = self.floor_in(bound, scope)?;
        self.judge(floor, Column::open(scope.origin(id)?)?, stake)
    }

    fn judge(&mut self, call: Call, column: Column, stake: Stake) -> Option<()> {
        (call.function.has_support() && settings::check_layouts()).then_some(())?;
        let own = column.layout(call.function)?;
        let used = literal::layout(call.layout(), self.parameters)?;
        if !agree(call.function.role, own, used) {
            self.mistakes.push((misread(call, &column, own, used), stake));
        }
        Some(())
    }

    /// The call in `id_floor(…)`, `id_floor(…) - n`, `least(id_floor(…), n)`, `(SELECT id_floor(…))`
    /// or a column that stands for one.
    fn floor_in(&mut self, bound: Node, scope: &Scope) -> Option<Call> {
        let bound = bound.uncast();
        if let Some(choices) = bound.choices() {
            return choices.items().find_map(|choice| self.floor_in(choice, scope));
        }
        match bound.shape() {
            Shape::Call(..) => Call::of(bound).filter(|call| call.function.role == Role::Floor),
            // One floor less another counts from a new epoch, and may well be right.
            Shape::Operator(_, left, right) => {
                self.floor_in(left, scope).filter(|_| self.floor_in(right, scope).is_none())
            }
            Shape::Var(var) => {
                let (definition, scope) = scope.definition(var)?;
                let known = self.floors.get(&definition).copied();
                let floor = known.unwrap_or_else(|| self.floor_in(definition, &scope));
                self.floors.insert(definition, floor);
                floor
            }
            _ => match bound.subselect().and_then(Query::of) {
                Some(query) => {
                    self.floor_in(query.output(1)?, &Scope { query, outer: Some(scope) })
                }
                None => self.floor_in(bound.under_extreme()?, scope),
            },
        }
    }
}

/// With the same times, other widths are a way to read a part of the shard, such as Twitter's data centre.
fn agree(role: Role, own: Layout, used: Layout) -> bool {
    let times = |layout: Layout| (layout.shard_bits() + layout.sequence_bits(), layout.epoch_ms());
    let same_sequence = own.sequence_bits() == used.sequence_bits();
    match role {
        _ if times(own) == times(used) => true,
        Role::Shard => same_sequence && own.shard_bits() == used.shard_bits(),
        Role::Sequence => same_sequence,
        _ => false,
    }
}

fn misread(call: Call, column: &Column, own: Layout, used: Layout) -> Error {
    let name = call.function.name;
    let field = name.trim_start_matches("ot");
    let cure = match call.function.role {
        Role::Time | Role::Floor if own == otid::LAYOUT => format!("ot{field}(...)"),
        _ => format!("{field}(..., '{own}')"),
    };
    let message = format!("{} has layout {own}, and {name} takes it for {used}", column.describe());
    Error::new(Kind::InvalidParameter, message).hint(format!(
        "Write {cure}. If the column holds both layouts, set shardid.check_layouts to off."
    ))
}

fn report(error: Error, stake: Stake) {
    if stake == Stake::Choosing {
        raise(error.detail("The statement would change the wrong rows."));
    }
    let mut warned = WARNED.take();
    if !warned.contains(&error.0.message) {
        warned.push(error.0.message.clone());
        warn(error);
    }
    WARNED.set(warned);
}
