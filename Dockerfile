# Three images: cell, browser and server. The classic builder builds every stage above its target,
# so the cell comes first and the source last. scripts/base-images makes both bases without a registry.
ARG BASE_IMAGE=debian:bookworm-slim
ARG BUN_IMAGE=oven/bun:1.3.11-slim

FROM ${BUN_IMAGE} AS bun

FROM ${BASE_IMAGE} AS python
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates python3 tzdata \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && useradd --uid 65532 --user-group --no-log-init --home-dir /tmp --shell /usr/sbin/nologin skillcell

FROM python AS installer
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-pip
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
ARG PIP_INDEX_URL
COPY requirements/cell.txt /requirements/
RUN pip install --require-hashes --break-system-packages --root /cell -r /requirements/cell.txt

# Only a runtime: the server sends the guest over the cell's stream, so the two always match.
FROM python AS cell
COPY --from=bun /usr/local/ /usr/local/
COPY --from=installer /cell/usr/local/lib/ /usr/local/lib/
USER 65532:65532
CMD ["python3"]
