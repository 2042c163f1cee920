FROM rust:1.95-bookworm AS build
WORKDIR /maitred
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/maitred/target \
    cargo build --locked --release && cp target/release/maitred /usr/local/bin/

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libssl3 && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/maitred /usr/local/bin/
RUN install --directory --owner 10001 --group 10001 /var/lib/maitred
USER 10001:10001
ENV MAITRED_STATE_DIR=/var/lib/maitred MAITRED_METRICS_ADDR=0.0.0.0:9464
EXPOSE 9464
ENTRYPOINT ["maitred"]
