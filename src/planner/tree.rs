//! Reading expression trees, before or after the planner has simplified them.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, NodeTag, Oid};

/// `max(bigint)` and `min(bigint)`, which PostgreSQL 13 has no names for.
const EXTREMES: [u32; 2] = [2115, 2131];

/// Null, or a node that lives until the planning ends. None is kept longer than that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(*mut pg_sys::Node);

#[derive(Clone, Copy)]
pub struct Var {
    /// The place in the range table, from 1.
    pub source: usize,
    pub column: i16,
    pub levels_up: usize,
}

/// The kinds of node that matter here. The arguments of a call, an `AND` or an `OR` are one list.
pub enum Shape {
    Var(Var),
    /// `None` is SQL's null.
    Const(Option<Datum>),
    Param,
    Call(Oid, Node),
    Operator(Oid, Node, Node),
    And(Node),
    Or(Node),
    List,
    Other,
}

impl Node {
    pub const NULL: Self = Self(null_mut());

    /// # Safety
    /// The pointer is null, or to a node that lives until the planning ends.
    #[inline]
    pub unsafe fn new<T>(pointer: *mut T) -> Self {
        Self(pointer.cast())
    }

    #[inline]
    pub fn as_ptr<T>(self) -> *mut T {
        self.0.cast()
    }

    #[inline]
    pub fn tag(self) -> NodeTag {
        // SAFETY: every node begins with its tag.
        unsafe { self.0.as_ref() }.map_or(NodeTag::T_Invalid, |node| node.type_)
    }

    #[inline]
    pub fn shape(self) -> Shape {
        // SAFETY: each arm reads the struct that the tag names, and a node's children are nodes.
        unsafe {
            match self.tag() {
                NodeTag::T_Var => {
                    let var = &*self.as_ptr::<pg_sys::Var>();
                    let (source, levels_up) = (var.varno as usize, var.varlevelsup as usize);
                    Shape::Var(Var { source, column: var.varattno, levels_up })
                }
                NodeTag::T_Const => {
                    let constant = &*self.as_ptr::<pg_sys::Const>();
                    Shape::Const((!constant.constisnull).then_some(constant.constvalue))
                }
                NodeTag::T_Param => Shape::Param,
                NodeTag::T_FuncExpr => {
                    let call = &*self.as_ptr::<pg_sys::FuncExpr>();
                    Shape::Call(call.funcid, Self::new(call.args))
                }
                NodeTag::T_OpExpr => {
                    let operator = &*self.as_ptr::<pg_sys::OpExpr>();
                    let operands = Self::new(operator.args);
                    Shape::Operator(operator.opno, operands.item(0), operands.item(1))
                }
                NodeTag::T_BoolExpr => {
                    let logic = &*self.as_ptr::<pg_sys::BoolExpr>();
                    match logic.boolop {
                        pg_sys::BoolExprType::AND_EXPR => Shape::And(Self::new(logic.args)),
                        pg_sys::BoolExprType::OR_EXPR => Shape::Or(Self::new(logic.args)),
                        _ => Shape::Other,
                    }
                }
                NodeTag::T_List => Shape::List,
                _ => Shape::Other,
            }
        }
    }

    #[inline]
    fn cells<'a>(self, tag: NodeTag) -> &'a [pg_sys::ListCell] {
        if self.tag() != tag {
            return &[];
        }
        // SAFETY: a list has that many cells, and we add to none that we did not make.
        unsafe {
            let list = &*self.as_ptr::<pg_sys::List>();
            std::slice::from_raw_parts(list.elements, list.length as usize)
        }
    }

    /// The nodes of a list. Anything else has none.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Self> {
        // SAFETY: the cells of a T_List hold nodes.
        self.cells(NodeTag::T_List).iter().map(|cell| unsafe { Self::new(cell.ptr_value) })
    }

    /// Null past the end.
    #[inline]
    pub fn item(self, index: usize) -> Self {
        self.items().nth(index).unwrap_or(Self::NULL)
    }

    pub fn oids(self) -> impl Iterator<Item = Oid> {
        // SAFETY: the cells of a T_OidList hold OIDs.
        self.cells(NodeTag::T_OidList).iter().map(|cell| unsafe { cell.oid_value })
    }

    /// In a list of arguments, the one for that parameter, in whichever order they were named.
    pub fn argument(self, parameter: usize) -> Option<Self> {
        self.items().enumerate().find_map(|(place, argument)| {
            if argument.tag() != NodeTag::T_NamedArgExpr {
                return (place == parameter).then_some(argument);
            }
            // SAFETY: the tag says what it is.
            unsafe {
                let named = &*argument.as_ptr::<pg_sys::NamedArgExpr>();
                (named.argnumber as usize == parameter).then(|| Self::new(named.arg))
            }
        })
    }

    /// Without the casts to and from a domain, which change no value.
    #[inline]
    pub fn uncast(mut self) -> Self {
        loop {
            // SAFETY: each arm reads the struct that the tag names.
            self = unsafe {
                Self::new(match self.tag() {
                    NodeTag::T_RelabelType => (*self.as_ptr::<pg_sys::RelabelType>()).arg,
                    NodeTag::T_CoerceToDomain => (*self.as_ptr::<pg_sys::CoerceToDomain>()).arg,
                    _ => return self,
                })
            };
        }
    }

    /// The expression of an entry of a select list.
    #[inline]
    pub fn target(self) -> Option<Self> {
        // SAFETY: the tag says what it is.
        (self.tag() == NodeTag::T_TargetEntry)
            .then(|| unsafe { Self::new((*self.as_ptr::<pg_sys::TargetEntry>()).expr) })
    }

    /// The argument of `min` or `max`.
    pub fn under_extreme(self) -> Option<Self> {
        // SAFETY: the tag says what it is.
        unsafe {
            let aggregate =
                (self.tag() == NodeTag::T_Aggref).then(|| &*self.as_ptr::<pg_sys::Aggref>())?;
            EXTREMES.contains(&aggregate.aggfnoid.to_u32()).then_some(())?;
            Self::new(aggregate.args).item(0).target()
        }
    }

    /// The list of arguments of `least`, `greatest` or `coalesce`, whose value is one of them.
    pub fn choices(self) -> Option<Self> {
        // SAFETY: each arm reads the struct that the tag names.
        unsafe {
            Some(Self::new(match self.tag() {
                NodeTag::T_MinMaxExpr => (*self.as_ptr::<pg_sys::MinMaxExpr>()).args,
                NodeTag::T_CoalesceExpr => (*self.as_ptr::<pg_sys::CoalesceExpr>()).args,
                _ => return None,
            }))
        }
    }

    /// The row and the field's number in `(row).field`.
    pub fn field(self) -> Option<(Self, i16)> {
        // SAFETY: the tag says what it is.
        (self.tag() == NodeTag::T_FieldSelect).then(|| unsafe {
            let field = &*self.as_ptr::<pg_sys::FieldSelect>();
            (Self::new(field.arg), field.fieldnum)
        })
    }

    /// The query of `(SELECT …)`.
    pub fn subselect(self) -> Option<Self> {
        // SAFETY: the tag says what it is.
        (self.tag() == NodeTag::T_SubLink)
            .then(|| unsafe { Self::new((*self.as_ptr::<pg_sys::SubLink>()).subselect) })
    }

    /// Visits the nodes right under this one, and none under a query.
    pub fn for_each_child(self, mut visit: impl FnMut(Self)) {
        type Visit<'a> = &'a mut dyn FnMut(Node);

        #[pg_guard]
        unsafe extern "C-unwind" fn step(child: *mut pg_sys::Node, visit: *mut c_void) -> bool {
            // SAFETY: the walker passes on a child, and the pointer that it was given below.
            unsafe { (*visit.cast::<Visit>())(Node::new(child)) };
            false
        }

        let mut visit: Visit = &mut visit;
        // SAFETY: the walker takes any expression or join tree, and `visit` outlives the call.
        unsafe { pg_sys::expression_tree_walker(self.0, Some(step), (&raw mut visit).cast()) };
    }

    /// Whether this node or one under it passes the test.
    pub fn contains(self, test: &impl Fn(Self) -> bool) -> bool {
        let mut found = test(self);
        self.for_each_child(|child| found = found || child.contains(test));
        found
    }

    /// Whether it has one value for all rows of that source, and may be evaluated twice.
    pub fn is_fixed_for(self, source: usize) -> bool {
        let reads_source = |node: Self| matches!(node.shape(), Shape::Var(var) if (var.source, var.levels_up) == (source, 0));
        // SAFETY: both take any expression.
        let unrepeatable = unsafe {
            pg_sys::contain_subplans(self.0) || pg_sys::contain_volatile_functions(self.0)
        };
        !unrepeatable && !self.contains(&reads_source)
    }

    pub fn equals(self, other: Self) -> bool {
        // SAFETY: it takes any two nodes.
        unsafe { pg_sys::equal(self.as_ptr(), other.as_ptr()) }
    }

    pub fn copy(self) -> Self {
        // SAFETY: it takes any node, and allocates in the planner's memory.
        unsafe { Self::new(pg_sys::copyObjectImpl(self.as_ptr())) }
    }
}
