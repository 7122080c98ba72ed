//! What comes of being an extension: its script, its update, and members that belong to a superuser.

mod clashes;
mod cures;
mod privileges;
mod update;
