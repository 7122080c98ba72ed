# The official postgres image with pg_shardid's files: docker build --build-arg PG=17 -t pg_shardid .
ARG PG=18

FROM rust:1.95-slim-bookworm AS rust

FROM postgres:${PG}-bookworm AS build
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY --from=rust /usr/local/cargo /usr/local/cargo
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH
# cargo needs the certificates and pgrx needs rustfmt. The script installs the rest.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rustup component add rustfmt
WORKDIR /source
COPY . .
RUN PG=$PG_MAJOR DESTDIR=/stage scripts/install

FROM postgres:${PG}-bookworm
COPY --from=build /stage /
