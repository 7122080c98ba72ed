"""Prints the SQL that installs or updates pg_shardid, for any migration tool."""

from argparse import ArgumentParser

from . import install_statements

parser = ArgumentParser(prog="python -m pg_shardid", description=__doc__)
parser.add_argument("command", choices=["sql"])
parser.add_argument("--full", action="store_true", help="add conversions and partition upkeep")
print(*install_statements(full=parser.parse_args().full), sep="--> statement-breakpoint\n", end="")
