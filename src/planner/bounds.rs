//! Turns `id_time(id) > t` into `id >= shardid._id_bound(t, '>', layout)`.
//!
//! The bounds hold for exactly the IDs that the comparison holds for. Where it is false they may be
//! null, so only comparisons under `AND` and `OR` are touched; the planner has pushed `NOT` into them.

use std::ffi::CStr;

use pgrx::check_for_interrupts;
use pgrx::pg_sys::{self, NodeTag, Oid};

use super::function::{Call, Function, LayoutArgument, Role, may_execute};
use super::indexes::{TimeUse, time_use};
use super::planning::{Planning, Source};
use super::tree::{Node, Shape};
use super::{build, implied};

/// `datetime_ops`, which compares a `timestamptz` with that, a `timestamp` or a `date`.
const TIME_OPERATORS: Oid = Oid::from_u32(434);

/// A comparison under more levels of `OR` than this stays as it is written.
const DEEPEST_OR: u32 = 16;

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

/// The conditions that together stand for these, which are a list, an `AND` or a single one.
pub fn rewrite(planning: Planning, conditions: Node) -> Vec<Node> {
    conjunction(planning, conditions, 0)
}

fn conjunction(planning: Planning, conditions: Node, depth: u32) -> Vec<Node> {
    let conjuncts: Vec<_> = match (conditions.shape(), conditions.tag()) {
        (Shape::And(list), _) => list.items().collect(),
        (_, NodeTag::T_List | NodeTag::T_Invalid) => conditions.items().collect(),
        _ => vec![conditions],
    };
    let found: Vec<_> = conjuncts.iter().map(|node| Comparison::of(planning, *node)).collect();
    let replace = |(node, comparison): (Node, &Option<Comparison>)| {
        check_for_interrupts!();
        match (comparison, node.shape()) {
            (Some(comparison), _) => comparison.replacement(node, &found),
            (None, Shape::Or(arms)) if depth < DEEPEST_OR => {
                let arms = arms.items().map(|arm| conjunction(planning, arm, depth + 1));
                vec![build::or(arms.map(build::and))]
            }
            (None, _) => vec![node],
        }
    };
    conjuncts.into_iter().zip(&found).flat_map(replace).collect()
}

/// A role must neither lose nor gain the right to run the query.
fn may_call(planning: Planning, function: Oid) -> bool {
    // SAFETY: the planner's state outlives its hooks.
    may_execute(pg_sys::ACL_ID_PUBLIC.into(), function)
        || unsafe {
            (*planning.root.glob).dependsOnRole = true;
            may_execute(pg_sys::GetUserId(), function)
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
    fn of(planning: Planning, node: Node) -> Option<Self> {
        let Shape::Operator(operator, left, right) = node.shape() else { return None };
        Self::read(planning, left, operator, right).or_else(|| {
            // SAFETY: a catalog lookup, within a transaction.
            Self::read(planning, right, unsafe { pg_sys::get_commutator(operator) }, left)
        })
    }

    fn read(planning: Planning, decoded: Node, operator: Oid, time: Node) -> Option<Self> {
        let call = Call::of(decoded, Role::Time)?;
        let (decoder, var) = (call.function, call.id().var()?);
        let (sides, time_type) = strategy(operator)?;
        let layout_type = decoder.sibling_type(c"id_layout");
        let layout = match call.layout() {
            LayoutArgument::Known(layout) => build::word(layout_type, layout.stored().into()),
            LayoutArgument::Computed(expression) => expression,
        };
        let id_bound = decoder.helper(c"_id_bound", &[time_type, pg_sys::TEXTOID, layout_type])?;
        let implied = implied::find(decoder)?;
        let is_sound = [time, layout].iter().all(|node| node.is_fixed_for(var.source))
            && [decoder, id_bound, implied].iter().all(|called| may_call(planning, called.oid));
        is_sound.then_some(())?;

        let (used, has_children) = match planning.source(var)? {
            Source::Table { oid, has_children } => {
                (time_use(oid, has_children, decoder.oid, var.column), has_children)
            }
            Source::UnionAll => (TimeUse::None, true),
        };
        let is_equijoin = sides.len() == 2 && time.descendants().any(|node| node.var().is_some());
        let form = match used {
            TimeUse::FirstIndexColumn => return None,
            TimeUse::Proof => Form::ImpliedBounds,
            _ if is_equijoin && has_children => Form::Both,
            _ if is_equijoin => Form::ImpliedBounds,
            TimeUse::None if !has_children => Form::Bounds,
            _ => Form::BoundsAndImplied,
        };
        Some(Self {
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

    fn replacement(&self, original: Node, neighbours: &[Option<Self>]) -> Vec<Node> {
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
            let closes = |other: &&Self| other.sides.iter().any(|(closed, _)| closed == side);
            neighbours
                .iter()
                .flatten()
                .filter(closes)
                .any(|other| other.decoded.equals(self.decoded))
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

    /// A number that has no time must not come to match, so an open side ends where the times do.
    fn end_of_layout(&self, side: Side) -> Option<Node> {
        let id = |id: i64| build::word(pg_sys::INT8OID, id.into());
        let id_for = |is_past, how| self.id_for(build::infinity(self.time_type, is_past), how);
        let end = match (side, self.call.layout()) {
            (Side::Lower, LayoutArgument::Known(layout)) => id(layout.first_id_after(i64::MIN)?),
            (Side::Upper, LayoutArgument::Known(layout)) if layout.max_id() == i64::MAX => {
                return None;
            }
            (Side::Upper, LayoutArgument::Known(layout)) => id(layout.max_id()),
            (Side::Lower, LayoutArgument::Computed(_)) => id_for(true, c">="),
            (Side::Upper, LayoutArgument::Computed(_)) => id_for(false, c"<="),
        };
        // With two bounds of which one is unknown, the planner would guess at a narrow range.
        let mut inputs = self.time.descendants().chain(self.layout.descendants());
        let is_unknown = inputs.any(|node| node.tag() == NodeTag::T_Param);
        let end = self.bound(side, end);
        Some(if is_unknown { build::is_true(end) } else { end })
    }
}
