//! Reading expression trees.

use std::ffi::c_void;
use std::ptr::null_mut;

use pgrx::check_for_interrupts;
use pgrx::pg_sys::{self, Datum, NodeTag, Oid};

/// Null, or a node that lives until the planning ends. None is kept longer than that.
#[derive(Clone, Copy, PartialEq, Eq)]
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
    Call(Oid, Node),
    Operator(Oid, Node, Node),
    And(Node),
    Or(Node),
    Other,
}

impl Node {
    pub const NULL: Self = Self(null_mut());

    /// # Safety
    /// The pointer is null, or to a node that lives until the planning ends.
    pub unsafe fn new<T>(pointer: *mut T) -> Self {
        Self(pointer.cast())
    }

    pub fn as_ptr<T>(self) -> *mut T {
        self.0.cast()
    }

    pub fn tag(self) -> NodeTag {
        // SAFETY: every node begins with its tag.
        unsafe { self.0.as_ref() }.map_or(NodeTag::T_Invalid, |node| node.type_)
    }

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
                _ => Shape::Other,
            }
        }
    }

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
    pub fn items(self) -> impl Iterator<Item = Self> {
        // SAFETY: the cells of a T_List hold nodes.
        self.cells(NodeTag::T_List).iter().map(|cell| unsafe { Self::new(cell.ptr_value) })
    }

    /// Null past the end.
    pub fn item(self, index: usize) -> Self {
        self.items().nth(index).unwrap_or(Self::NULL)
    }

    pub fn oids(self) -> impl Iterator<Item = Oid> {
        // SAFETY: the cells of a T_OidList hold OIDs.
        self.cells(NodeTag::T_OidList).iter().map(|cell| unsafe { cell.oid_value })
    }

    /// Without the casts to and from a domain, which change no value.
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

    /// The column that it is, but for such casts.
    pub fn var(self) -> Option<Var> {
        if let Shape::Var(var) = self.uncast().shape() { Some(var) } else { None }
    }

    /// This node and all under it, but none inside a subquery. PostgreSQL's walkers are asked for one
    /// level at a time, so the stack does not grow with the tree.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        unsafe extern "C-unwind" fn push(child: *mut pg_sys::Node, pending: *mut c_void) -> bool {
            // SAFETY: the walker passes on a child, and the pointer that it was given below.
            unsafe { (*pending.cast::<Vec<Node>>()).push(Node::new(child)) };
            false
        }

        let mut pending = vec![self];
        std::iter::from_fn(move || {
            check_for_interrupts!();
            let node = std::iter::from_fn(|| pending.pop()).find(|node| *node != Self::NULL)?;
            let pending = (&raw mut pending).cast();
            // SAFETY: the first takes a query, and the second any expression or join tree.
            unsafe {
                if node == self && node.tag() == NodeTag::T_Query {
                    pg_sys::query_tree_walker(node.as_ptr(), Some(push), pending, 0);
                } else {
                    pg_sys::expression_tree_walker(node.0, Some(push), pending);
                }
            }
            Some(node)
        })
    }

    /// Whether it has one value for all rows of that source, and may be evaluated twice.
    pub fn is_fixed_for(self, source: usize) -> bool {
        let reads_source = |var: Var| (var.source, var.levels_up) == (source, 0);
        // SAFETY: both take any expression.
        let unrepeatable = unsafe {
            pg_sys::contain_subplans(self.0) || pg_sys::contain_volatile_functions(self.0)
        };
        !unrepeatable && !self.descendants().filter_map(Self::var).any(reads_source)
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
