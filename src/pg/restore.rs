//! What a restore needs so that schema `shardid` and its counters, which are no members of the
//! extension, behave like members. An event trigger calls it as a command starts.

use std::ffi::{CStr, c_char};

use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::{self, NodeTag};
use shardid::counter::server::Sequence as _;

use super::catalog::{self, FLOOR, FLOOR_COPY, Installation, SCHEMA};
use super::create_sequence;
use super::sequence::Sequence;

/// `None` unless the call is from an event trigger.
pub struct Command<'fcx>(Option<&'fcx pg_sys::EventTriggerData>);

// SAFETY: it reads no argument, only the call's context, whose type it checks.
unsafe impl<'fcx> ArgAbi<'fcx> for Command<'fcx> {
    fn is_virtual_arg() -> bool {
        true
    }

    unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'fcx>) -> Self {
        // SAFETY: the context is null or a node, and outlives the call.
        unsafe {
            let context = (*pg_sys::FunctionCallInfo::unbox_arg_unchecked(argument)).context;
            Self(pgrx::is_a(context, NodeTag::T_EventTriggerData).then(|| &*context.cast()))
        }
    }
}

/// A dump creates the schema and each counter, which the extension may have made already.
/// `pg_restore --clean` drops the extension and then the schema, with whatever counters the dump lacks.
pub fn before(Command(event): Command<'_>) {
    let Some(command) = event.map(|event| event.parsetree) else { return };
    // SAFETY: each pointer is read as the node that its tag names. The command runs from this same
    // tree, and a cached plan that keeps the change means the same by it.
    unsafe {
        let text = |name: *mut c_char| if name.is_null() { c"" } else { CStr::from_ptr(name) };
        match (*command).type_ {
            NodeTag::T_CreateSchemaStmt => {
                let create = &mut *command.cast::<pg_sys::CreateSchemaStmt>();
                create.if_not_exists |=
                    text(create.schemaname) == SCHEMA && create.schemaElts.is_null();
            }
            NodeTag::T_CreateSeqStmt => {
                let create = &mut *command.cast::<pg_sys::CreateSeqStmt>();
                let name = &*create.sequence;
                if text(name.schemaname) == SCHEMA && is_counter(text(name.relname)) {
                    create.if_not_exists = true;
                    // The dump's `setval` follows, and may lower the counter. It leaves the floor
                    // alone, and comes later in the log than this write.
                    raise_to(FLOOR, text(name.relname));
                }
            }
            NodeTag::T_DropStmt => {
                let drop = &*command.cast::<pg_sys::DropStmt>();
                if drop.removeType == pg_sys::ObjectType::OBJECT_EXTENSION {
                    let names = text(pg_sys::NameListToString(drop.objects)).to_string_lossy();
                    if names.split('.').any(|name| name == "pg_shardid") {
                        attach_counters();
                        // A restore may have lowered the copy, which is all that stays.
                        raise_to(FLOOR_COPY, FLOOR);
                    }
                }
            }
            _ => {}
        }
    }
}

fn is_counter(name: &CStr) -> bool {
    let shard = name.to_str().ok().and_then(|name| name.strip_prefix("shard_"));
    shard.is_some_and(|number| number.parse::<u32>().is_ok())
        || [c"otid_counter", FLOOR_COPY].contains(&name)
}

/// Brings one sequence up to another, if both exist and the caller is an owner.
fn raise_to(name: &CStr, other: &CStr) -> Option<()> {
    let installation = Installation::find().ok().filter(|found| found.require_owner().is_ok())?;
    let open = |name| Sequence::open(installation.schema, name).ok().flatten();
    let other_ms = open(other)?.read_ms();
    open(name)?.write_ms(|old_ms| (other_ms > old_ms).then_some(other_ms));
    Some(())
}

/// For anyone but the extension's owner, the command fails and takes this back.
fn attach_counters() {
    let Ok(installation) = Installation::find() else { return };
    let names = catalog::sequence_names(installation.schema, FLOOR_COPY, c"shard_:");
    for name in names.iter().filter(|name| is_counter(name)) {
        if let Some(sequence) = catalog::relation_oid(installation.schema, name) {
            create_sequence::attach(installation, sequence);
        }
    }
}
