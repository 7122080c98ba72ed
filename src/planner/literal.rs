//! The layout that an expression names. None of it is run: that could fail a statement which never
//! needed its value, such as a restore, and a default is code of the table's owner.

use pgrx::FromDatum;
use pgrx::pg_sys::{self, Datum, NodeTag, Oid, ParamListInfo};
use shardid::Layout;
use shardid::internal::parse_layout;

use super::function::LayoutArgument;
use super::query::Query;
use super::tree::{Node, Shape};

/// `parameters` are those of the planning, or null.
pub fn layout(argument: LayoutArgument, parameters: ParamListInfo) -> Option<Layout> {
    match argument {
        LayoutArgument::Known(layout) => Some(layout),
        LayoutArgument::Computed(expression) => match expression.uncast().shape() {
            Shape::Call(function, Node::NULL) => returned_by(function),
            _ => written_in(expression, parameters),
        },
    }
}

/// A layout, or a text that is cast to one.
fn written_in(expression: Node, parameters: ParamListInfo) -> Option<Layout> {
    let expression = expression.uncast();
    if expression.tag() != NodeTag::T_CoerceViaIO {
        return value(expression, parameters).map(|word| Layout::from_stored(word.value() as u64));
    }
    // SAFETY: the tag says what it is, and the value is read only if it is a text.
    unsafe {
        let typed = Node::new((*expression.as_ptr::<pg_sys::CoerceViaIO>()).arg);
        [pg_sys::TEXTOID, pg_sys::VARCHAROID]
            .contains(&pg_sys::exprType(typed.as_ptr()))
            .then_some(())?;
        parse_layout(<&[u8]>::from_datum(value(typed.uncast(), parameters)?, false)?).ok()
    }
}

/// That of a constant, or of a parameter that this plan is made for.
fn value(mut node: Node, parameters: ParamListInfo) -> Option<Datum> {
    if let Shape::Param = node.shape() {
        let mut global = pg_sys::PlannerGlobal { boundParams: parameters, ..Default::default() };
        let mut root = pg_sys::PlannerInfo { glob: &raw mut global, ..Default::default() };
        // SAFETY: folding needs no more of a root than this, as in expression_planner_with_deps.
        node = unsafe { Node::new(pg_sys::eval_const_expressions(&raw mut root, node.as_ptr())) };
    }
    if let Shape::Const(value) = node.shape() { value } else { None }
}

/// For a function such as `app_layout()`, by the rule of `shardid._returned_literal`.
fn returned_by(function: Oid) -> Option<Layout> {
    const CACHE: i32 = pg_sys::SysCacheIdentifier::PROCOID as i32;
    // SAFETY: the tuple is a row of pg_proc, whose texts are copied before it is released.
    unsafe {
        if pg_sys::func_volatile(function) as u8 != pg_sys::PROVOLATILE_IMMUTABLE {
            return None;
        }
        let tuple = pg_sys::SearchSysCache1(CACHE, function.into());
        if tuple.is_null() {
            return None;
        }
        let text = |column: u32| {
            let mut is_null = false;
            let datum = pg_sys::SysCacheGetAttr(CACHE, tuple, column as i16, &raw mut is_null);
            (!is_null).then(|| pg_sys::text_to_cstring(datum.cast_mut_ptr()))
        };
        #[cfg(feature = "pg13")]
        let parsed: Option<*mut std::ffi::c_char> = None;
        #[cfg(not(feature = "pg13"))]
        let parsed = text(pg_sys::Anum_pg_proc_prosqlbody);
        let source = text(pg_sys::Anum_pg_proc_prosrc);
        pg_sys::ReleaseSysCache(tuple);
        match parsed {
            Some(parsed) => {
                let result = result_of(Node::new(pg_sys::stringToNode(parsed)))?;
                // Without check_function_bodies, a body may give another type than the function does.
                (pg_sys::exprType(result.as_ptr()) == pg_sys::get_func_rettype(function))
                    .then_some(())?;
                written_in(result, std::ptr::null_mut())
            }
            None => in_source(&std::ffi::CStr::from_ptr(source?).to_string_lossy()),
        }
    }
}

/// `RETURN …`, or the one statement of a `BEGIN ATOMIC`, which lies in a list of lists.
fn result_of(body: Node) -> Option<Node> {
    match body.shape() {
        Shape::List if body.item(1) == Node::NULL => result_of(body.item(0)),
        _ => Query::of(body)?.output(1),
    }
}

fn in_source(source: &str) -> Option<Layout> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| c.is_whitespace() || ";()".contains(c)).filter(|word| !word.is_empty())
    }
    let source = source.to_ascii_lowercase();
    let [before, literal, after] = source.split('\'').collect::<Vec<_>>()[..] else { return None };
    let is_cast = |word: &&str| word.starts_with("::") && !word.contains('|');
    let after: Vec<_> = words(after).skip_while(is_cast).collect();
    let is_all = words(before).all(|word| ["begin", "select", "return"].contains(&word))
        && matches!(after[..], [] | ["end"] | ["as", _]);
    parse_layout(literal.as_bytes()).ok().filter(|_| is_all)
}
