# The gateway of compose.yaml.
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home cedarchest
COPY --from=build /usr/local/bin/cedarchest /usr/local/bin/
USER cedarchest
ENTRYPOINT ["cedarchest"]
