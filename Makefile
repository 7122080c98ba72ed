# PG=17 chooses a PostgreSQL major, fetching it if need be. PG_CONFIG=... names an installation.
# EDITION=sql runs the tests or the soak on the SQL edition.
export PG PG_CONFIG DESTDIR EDITION

.PHONY: help demo demo-cluster all install uninstall package sql clients test test-all test-asserts lint bench soak
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

demo: ## Build, and show a first query on a throwaway server
	@scripts/demo

demo-cluster: ## Show one server growing into several shards on two
	@scripts/demo-cluster

all: ## Make a release build for the PostgreSQL of PG_CONFIG
	@scripts/build

install: ## Install a release build into the PostgreSQL of PG_CONFIG
	@scripts/install

uninstall: ## Remove it again
	@scripts/uninstall

package: ## Build a .deb and a tarball into dist/
	@scripts/package

sql: ## Write the SQL edition's files into dist/
	@scripts/generate-sql dist && ls dist/*.sql dist/*.sh

clients: ## Build the Python and the JavaScript package into dist/
	@scripts/pack-clients

test: ## Run every test; T=crash runs the real-server tests with that in their name
	@scripts/test '$(T)'

test-all: ## Run every test on every supported major
	@scripts/test-all

test-asserts: ## Run every test on a server built with assertions, checking its WAL
	@scripts/test-asserts '$(T)'

lint: ## Run the formatters' checks, the linters and the type checkers
	@scripts/lint

bench: ## Run the benchmark
	@scripts/measure bench

soak: ## Write under random faults; MINUTES=10 and SEED=... adjust it
	@scripts/measure soak
