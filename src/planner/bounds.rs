//! Turns `id_time(id) > t` into `id >= shardid._id_bound(t, '>', layout)`.
//!
//! The bounds hold for exactly the IDs that the comparison holds for. Where it is false they may be
//! null, so only comparisons under `AND` and `OR` are touched; the planner has pushed `NOT` into them.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};

use super::function::{Call, Function, LayoutArgument, Role, may_execute};
use super::indexes::{TimeUse, time_use};
use super::query::{Scope, Source};
use super::tree::{Node, Shape, Var};
use super::{build, implied};

/// `datetime_ops`, which compares a `timestamptz` with that, a `timestamp` or a `date`.
const TIME_OPERATORS: Oid = Oid::from_u32(434);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Lower,
    Upper,
}

/// The bounds of each B-tree strategy, from `<` to `>`, with the comparison for `_id_bound`.
const STRATEGIES: [&[(Side, &CStr)]; 5] = [
    &[(Side::Upper, c"<")],
    &[(Side::Upper, c"<=")],
    &[(Side::Lower, c">="), (Side::Upper, c"<=")],
    &[(Side::Lower, c">=")],
    &[(Side::Lower, c">")],
];

#[derive(Clone, Copy)]
pub enum Stage {
    /// Before planning, while a condition can still be pushed into a `security_barrier` view.
    Parsed,
    /// After the planner has simplified the conditions of this query.
    Simplified(*mut pg_sys::PlannerGlobal),
}

/// What takes a comparison's place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Bounds,
    /// The comparison is implied, for the indexes on the time that the table or a child may have.
    BoundsAndImplied,
    /// The comparison stays, for a hash join or a proof, and the bounds are implied.
    ImpliedBounds,
    /// The same, but that implied bounds would not prune partitions.
    Both,
}

/// `id_time(id) <operator> time`, turned that way round.
struct Comparison {
    decoded: Node,
    call: Call,
    operator: Oid,
    time: Node,
    time_type: Oid,
    sides: &'static [(Side, &'static CStr)],
    layout: Node,
    id_bound: Function,
    implied: Function,
    form: Form,
}

pub struct Rewrite<'a> {
    pub scope: Scope<'a>,
    pub stage: Stage,
}

impl Rewrite<'_> {
    pub fn query(&self) {
        self.scope.query.replace_conditions(&|conditions| match conditions.shape() {
            _ if conditions == Node::NULL => conditions,
            Shape::List => build::list(self.conjunction(conditions)),
            _ => build::and(self.conjunction(conditions)),
        });
    }

    /// The conditions that together stand for these.
    pub fn conjunction(&self, conditions: Node) -> Vec<Node> {
        let found: Vec<_> =
            conjuncts(conditions).into_iter().map(|node| (node, self.comparison(node))).collect();
        let comparisons: Vec<_> = found.iter().filter_map(|(_, found)| found.as_ref()).collect();
        let replace = |(node, found): &(Node, Option<Comparison>)| match (found, node.shape()) {
            (Some(comparison), _) => comparison.replacement(*node, &comparisons),
            (None, Shape::Or(arms)) => {
                vec![build::or(arms.items().map(|arm| build::and(self.conjunction(arm))))]
            }
            (None, _) => vec![*node],
        };
        found.iter().flat_map(replace).collect()
    }

    fn comparison(&self, node: Node) -> Option<Comparison> {
        let Shape::Operator(operator, left, right) = node.shape() else { return None };
        self.read(left, operator, right).or_else(|| {
            // SAFETY: a catalog lookup, within a transaction.
            self.read(right, unsafe { pg_sys::get_commutator(operator) }, left)
        })
    }

    fn read(&self, decoded: Node, operator: Oid, time: Node) -> Option<Comparison> {
        let call = Call::of(decoded)?;
        let decoder = Some(call.function).filter(|f| f.role == Role::Time && f.has_support())?;
        let Shape::Var(var @ Var { levels_up: 0, .. }) = call.id().uncast().shape() else {
            return None;
        };
        let (sides, time_type) = strategy(operator)?;
        let layout_type = decoder.sibling_type(c"id_layout");
        let layout = match call.layout() {
            LayoutArgument::Known(layout) => build::word(layout_type, layout.stored().into()),
            LayoutArgument::Computed(expression) => expression,
        };
        let id_bound = decoder.helper(c"_id_bound", &[time_type, pg_sys::TEXTOID, layout_type])?;
        let implied = implied::find(decoder)?;
        let is_sound = [time, layout].iter().all(|node| node.is_fixed_for(var.source))
            && [decoder, id_bound, implied].iter().all(|function| self.may_call(function.oid));
        is_sound.then_some(())?;
        let is_equijoin =
            sides.len() == 2 && time.contains(&|node| matches!(node.shape(), Shape::Var(_)));
        let form = self.form(call, var, is_equijoin)?;
        Some(Comparison {
            decoded,
            call,
            operator,
            time,
            time_type,
            sides,
            layout,
            id_bound,
            implied,
            form,
        })
    }

    fn form(&self, call: Call, var: Var, is_equijoin: bool) -> Option<Form> {
        let (used, has_children) = match (self.stage, self.scope.source(var.source)) {
            (Stage::Simplified(_), Source::Table { oid, has_children }) => {
                (time_use(oid, has_children, call.function.oid, var.column), has_children)
            }
            (Stage::Simplified(_), Source::Subquery { union_all: true, .. }) => {
                (TimeUse::None, true)
            }
            (Stage::Parsed, _) if self.scope.origin(call.id())?.behind_barrier => {
                (TimeUse::None, false)
            }
            _ => return None,
        };
        Some(match used {
            TimeUse::FirstIndexColumn => return None,
            TimeUse::Proof => Form::ImpliedBounds,
            _ if is_equijoin && has_children => Form::Both,
            _ if is_equijoin => Form::ImpliedBounds,
            TimeUse::None if !has_children => Form::Bounds,
            _ => Form::BoundsAndImplied,
        })
    }

    /// A role must neither lose nor gain the right to run the query.
    fn may_call(&self, function: Oid) -> bool {
        match self.stage {
            _ if may_execute(pg_sys::ACL_ID_PUBLIC.into(), function) => true,
            Stage::Parsed => false,
            // SAFETY: the planner's state outlives its hooks.
            Stage::Simplified(global) => unsafe {
                (*global).dependsOnRole = true;
                may_execute(pg_sys::GetUserId(), function)
            },
        }
    }
}

fn conjuncts(node: Node) -> Vec<Node> {
    match node.shape() {
        Shape::List => node.items().flat_map(conjuncts).collect(),
        Shape::And(list) => conjuncts(list),
        _ => vec![node],
    }
}

/// The bounds that a comparison of times gives, and the type on its right.
fn strategy(operator: Oid) -> Option<(&'static [(Side, &'static CStr)], Oid)> {
    let (mut left, mut right) = (Oid::INVALID, Oid::INVALID);
    // SAFETY: catalog lookups, the second for an operator that the first has found.
    unsafe {
        let number = pg_sys::get_op_opfamily_strategy(operator, TIME_OPERATORS);
        let sides = STRATEGIES.get(usize::try_from(number).ok()?.checked_sub(1)?)?;
        pg_sys::op_input_types(operator, &raw mut left, &raw mut right);
        Some((sides, right))
    }
}

impl Comparison {
    fn replacement(&self, original: Node, neighbours: &[&Self]) -> Vec<Node> {
        let bounds = self
            .sides
            .iter()
            .map(|(side, comparison)| self.bound(*side, self.id_for(self.time, comparison)));
        let mut conditions: Vec<_> = match self.form {
            Form::ImpliedBounds => {
                return bounds
                    .map(|bound| implied::wrap(self.implied, bound))
                    .chain([original])
                    .collect();
            }
            Form::Both => return bounds.chain([original]).collect(),
            Form::Bounds | Form::BoundsAndImplied => bounds.collect(),
        };
        let is_closed = |side: &Side| {
            let mut same = neighbours.iter().filter(|other| other.decoded.equals(self.decoded));
            same.any(|other| other.sides.iter().any(|(closed, _)| closed == side))
        };
        let open_sides = [Side::Lower, Side::Upper].into_iter().filter(|side| !is_closed(side));
        conditions.extend(open_sides.filter_map(|side| self.end_of_layout(side)));
        if self.form == Form::BoundsAndImplied {
            // SAFETY: the operator came with these operands, or is the commutator of one that did.
            let turned = unsafe { build::comparison(self.operator, self.decoded, self.time) };
            conditions.push(implied::wrap(self.implied, turned));
        }
        conditions
    }

    /// `time` is of `time_type`.
    fn id_for(&self, time: Node, comparison: &CStr) -> Node {
        let arguments = [time, build::text(comparison), self.layout];
        // SAFETY: those are the types that it was found by.
        unsafe { build::call(self.id_bound.oid, pg_sys::INT8OID, &arguments) }
    }

    fn bound(&self, side: Side, id: Node) -> Node {
        let strategy = match side {
            Side::Lower => pg_sys::BTGreaterEqualStrategyNumber,
            Side::Upper => pg_sys::BTLessEqualStrategyNumber,
        };
        let (family, bigint) = (pg_sys::INTEGER_BTREE_FAM_OID, pg_sys::INT8OID);
        // SAFETY: that family has these operators, and both operands are bigints.
        unsafe {
            let operator = pg_sys::get_opfamily_member(family, bigint, bigint, strategy as i16);
            build::comparison(operator, self.call.id(), id)
        }
    }

    /// `id_time` fails on a number outside its layout, so such a row must not come to match.
    fn end_of_layout(&self, side: Side) -> Option<Node> {
        let last = match (side, self.call.layout()) {
            (Side::Lower, _) => 0,
            (Side::Upper, LayoutArgument::Known(layout)) => layout.max_id(),
            (Side::Upper, LayoutArgument::Computed(_)) => {
                return Some(self.bound(side, self.id_for(build::infinity(self.time_type), c"<=")));
            }
        };
        let end = self.bound(side, build::word(pg_sys::INT8OID, last.into()));
        // With two bounds of which one is unknown, the planner would guess at a narrow range.
        let is_unknown = self.time.contains(&|node| matches!(node.shape(), Shape::Param));
        (last < i64::MAX).then(|| if is_unknown { build::is_true(end) } else { end })
    }
}
