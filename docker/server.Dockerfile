# The server, with the auditor's programs beside it. From the root of the checkout:
#   docker build -f docker/server.Dockerfile -t onus .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release -p onus -p onus-audit -p onus-verify

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/onus onus
COPY --from=build /source/target/release/onus /source/target/release/onus-audit /source/target/release/onus-verify /usr/local/bin/
USER 10001
WORKDIR /var/lib/onus
# It holds the signing key, and the ledger unless ONUS_LEDGER_URL names a database.
VOLUME /var/lib/onus
ENV ONUS_DIR=/var/lib/onus/instance ONUS_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["onus"]
CMD ["serve"]
