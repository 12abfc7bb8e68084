# The embedded ClickHouse needs glibc, and is pinned for x86-64 only.
FROM node:22-bookworm-slim AS node

FROM golang:1.26-bookworm AS build
# make engine fetches the library with npm.
COPY --from=node /usr/local /opt/node
ENV PATH=$PATH:/opt/node/bin GOTOOLCHAIN=auto
WORKDIR /src
COPY . .
ARG VERSION=dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache \
    make install VERSION="$VERSION" DESTDIR=/out

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/usr/local /usr/local
RUN groupadd --gid 65532 churnq \
    && useradd --uid 65532 --gid 65532 --no-create-home --home-dir /var/lib/churnq churnq \
    && install -d -o churnq -g churnq /var/lib/churnq
# Defaults go in files, since variables would outrank any --config.
RUN mkdir /etc/churnq \
    && echo 'data-dir: /var/lib/churnq/data' | tee /etc/churnq/churnq.yaml >/etc/churnq/churnq-ingest.yaml \
    && echo 'listen: ":9880"' >>/etc/churnq/churnq-ingest.yaml
ENV XDG_CONFIG_HOME=/etc
USER 65532:65532
EXPOSE 9880
ENTRYPOINT ["churnq-ingest"]
