//! Finds where a query reads a column in another layout than the column's own.

use std::cell::Cell;

use pgrx::pg_sys::{NodeTag, ParamListInfo};
use shardid::{Error, Kind, Layout, otid};

use super::column::Column;
use super::function::{Call, Role};
use super::query::{Part, Query, Scope};
use super::settings;
use super::tree::{Node, Shape};
use crate::pg::local::BackendLocal;
use crate::pg::report::{or_raise, warn};

/// A planning may come upon one call several times, and warns of it once.
static WARNED: BackendLocal<Cell<Vec<String>>> = BackendLocal::new(Cell::new(Vec::new()));

#[inline]
pub fn forget_warnings() {
    WARNED.take();
}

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
    over_barriers: Vec<Query>,
}

/// Returns the queries that take the time of a column of a `security_barrier` view, since the same
/// walk finds them. `parameters` are those of the planning, or null.
pub fn layouts(query: Query, parameters: ParamListInfo) -> Vec<Query> {
    let mut check = Check { parameters, over_barriers: Vec::new() };
    check.query(&Scope::top(query), Stake::Reading);
    check.over_barriers
}

impl Check {
    fn query(&mut self, scope: &Scope, stake: Stake) {
        let query = scope.query;
        let feeds = stake != Stake::Reading || query.changes_rows();
        query.for_each_part(|node, part| {
            let stake = match part {
                _ if stake == Stake::Choosing => Stake::Choosing,
                Part::Condition if feeds => Stake::Choosing,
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
        match node.shape() {
            // A sub-select's column is checked where it is written, and again where it chooses rows.
            Shape::Var(var) => {
                if stake == Stake::Choosing
                    && let Some((expression, scope)) = scope.definition(var)
                {
                    self.visit(expression, &scope, stake);
                }
                return;
            }
            Shape::Call(..) => _ = self.decoding(node, scope, stake),
            Shape::Operator(_, left, right) => {
                self.comparison(left, right, scope, stake);
                self.comparison(right, left, scope, stake);
            }
            _ => {}
        }
        node.for_each_child(|child| self.visit(child, scope, stake));
    }

    fn decoding(&mut self, node: Node, scope: &Scope, stake: Stake) -> Option<()> {
        let call = Call::of(node).filter(|call| call.function.role != Role::Floor)?;
        let origin = scope.origin(call.id())?;
        if call.function.role == Role::Time
            && origin.behind_barrier
            && !self.over_barriers.contains(&scope.query)
        {
            self.over_barriers.push(scope.query);
        }
        self.judge(call, Column::open(origin)?, stake)
    }

    fn comparison(&self, id: Node, bound: Node, scope: &Scope, stake: Stake) -> Option<()> {
        let floor = floor_in(bound, scope)?;
        self.judge(floor, Column::open(scope.origin(id)?)?, stake)
    }

    fn judge(&self, call: Call, column: Column, stake: Stake) -> Option<()> {
        (call.function.has_support()
            && call.function.role != Role::Helper
            && settings::check_layouts())
        .then_some(())?;
        let (own, used) = (column.layout(call.function)?, call.layout().fold(self.parameters)?);
        if !agree(call.function.role, own, used) {
            report(misread(call, &column, own, used), stake);
        }
        Some(())
    }
}

/// The call in `id_floor(…)`, `id_floor(…) - 1`, `(SELECT id_floor(…))` or a column that stands for one.
fn floor_in(bound: Node, scope: &Scope) -> Option<Call> {
    let bound = bound.uncast();
    match bound.shape() {
        Shape::Call(..) => Call::of(bound).filter(|call| call.function.role == Role::Floor),
        Shape::Operator(_, left, right) if right.tag() == NodeTag::T_Const => floor_in(left, scope),
        Shape::Var(var) => scope.definition(var).and_then(|(bound, scope)| floor_in(bound, &scope)),
        _ => {
            let query = Query::of(bound.subselect()?)?;
            floor_in(query.output(1)?, &Scope { query, outer: Some(scope) })
        }
    }
}

/// Whether such a function gives the same results in both layouts.
fn agree(role: Role, own: Layout, used: Layout) -> bool {
    let read = |layout: Layout| match role {
        Role::Shard => (layout.sequence_bits(), layout.max_shard()),
        Role::Sequence => (layout.sequence_bits(), 0),
        _ => (layout.shard_bits() + layout.sequence_bits(), layout.epoch_ms()),
    };
    read(own) == read(used)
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
        return or_raise(|| Err(error.detail("The statement would change the wrong rows.")));
    }
    let mut warned = WARNED.take();
    if !warned.contains(&error.0.message) {
        warned.push(error.0.message.clone());
        warn(error);
    }
    WARNED.set(warned);
}
