# Three images: cell, browser and server. The classic builder builds every stage above its target,
# so the cell comes first. scripts/base-images makes both bases without a registry.
ARG BASE_IMAGE=debian:bookworm-slim
ARG BUN_IMAGE=oven/bun:1.3.11-slim

FROM ${BUN_IMAGE} AS bun

FROM ${BASE_IMAGE} AS python
# Each step that downloads reads this first. compose.yaml passes SKILLCELL_UPSTREAM_PROXY in FTP_PROXY,
# since an argument of our own would leave the password in the image's history.
RUN printf '%s\n' > /etc/build-proxy.sh \
    'case $FTP_PROXY in' \
    '  setting=[Ee][Nn][Vv]) proxy=${https_proxy:-$HTTPS_PROXY} ;;' \
    '  setting=*) proxy=${FTP_PROXY#setting=} ;;' \
    'esac' \
    'unset FTP_PROXY' \
    'export no_proxy="${no_proxy:-$NO_PROXY}"' \
    '[ -z "$proxy" ] || export http_proxy="http://${proxy#*://}" https_proxy="http://${proxy#*://}"'
# A cell has no /etc/hosts, so "localhost" needs libnss-myhostname.
RUN . /etc/build-proxy.sh && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates libnss-myhostname python3 tzdata \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && groupadd --gid 65532 skillcell \
    && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /tmp --shell /usr/sbin/nologin skillcell

FROM python AS installer
RUN . /etc/build-proxy.sh && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-pip
ENV PIP_CERT=/etc/ssl/certs/ca-certificates.crt PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
ARG PIP_INDEX_URL
# extra-ca.pem is optional: a company's authorities, for pip. The brackets make it a pattern.
COPY requirements/cell.txt extra-ca.pe[m] /requirements/
RUN test ! -e /requirements/extra-ca.pem || cat /requirements/extra-ca.pem >> "$PIP_CERT"
RUN . /etc/build-proxy.sh \
    && pip install --require-hashes --break-system-packages --root /cell -r /requirements/cell.txt

# Only a runtime: the server sends the guest over the cell's stream, so the two always match.
FROM python AS cell
COPY --from=bun /usr/local/ /usr/local/
COPY --from=installer /cell/usr/local/lib/ /usr/local/lib/
# The byte code that a cell's start reads, in one file: see guest/packed.py. Debian's sitecustomize only
# looks for a crash reporter.
RUN rm -f /usr/lib/python3*/sitecustomize.py && python3 -I -B -c 'import marshal, sys; \
import __future__, ctypes, datetime, encodings.idna, json, pathlib, selectolax.lexbor, signal, typing, urllib.request; \
loaders = {name: module.__loader__ for name, module in sys.modules.items() if getattr(module, "__cached__", None)}; \
pack = {name: (one.path, marshal.dumps(one.get_code(name))) for name, one in loaders.items() if getattr(one, "name", "") == name}; \
open("/usr/local/lib/skillcell-start.marshal", "wb").write(marshal.dumps((sys.version, pack)))'
USER 65532:65532
CMD ["python3"]

FROM installer AS libraries
ARG PIP_INDEX_URL
COPY requirements/runtime.txt /requirements/
RUN . /etc/build-proxy.sh && python3 -m venv --without-pip /opt/venv \
    && pip --python /opt/venv/bin/python install --require-hashes --no-deps -r /requirements/runtime.txt \
    && printf '/opt/skillcell/%s\n' client runner server > "$(echo /opt/venv/lib/*/site-packages)/skillcell.pth" \
    && printf '#!/bin/sh\nexec /opt/venv/bin/python -P -m skillcell "$@"\n' > /opt/venv/bin/skillcell \
    && chmod +x /opt/venv/bin/skillcell

FROM python AS service
# Playwright's driver is a Node.js, which needs libatomic.
RUN . /etc/build-proxy.sh && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends libatomic1 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY --from=libraries /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH LANG=C.UTF-8

# Laid out as a checkout, which an installed wheel can supply as well as a clone.
FROM python AS source
COPY . /opt/skillcell/
RUN cd /opt/skillcell && python3 -m compileall -q client runner server && chmod -R a+rX .

FROM service AS browser
RUN . /etc/build-proxy.sh && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        chromium-headless-shell fonts-liberation libnss3-tools \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
USER 65532:65532
HEALTHCHECK --interval=3s --start-period=1m CMD ["bash", "-c", ": </dev/tcp/127.0.0.1/3000"]
CMD ["python", "-m", "skillcell_server.browser.engine.remote", "--host", "0.0.0.0"]
COPY --from=source /opt/skillcell /opt/skillcell

# Root, because the engine's socket has a different group on every host. It needs no capability,
# and any other user will do if given a home that it can write.
FROM service AS server
ENV SKILLCELL_HOME=/data
RUN mkdir -m 700 /data
HEALTHCHECK --interval=10s --start-period=2m CMD ["python", "-m", "skillcell_server.doctor.health"]
CMD ["skillcell", "serve"]
COPY --from=source /opt/skillcell /opt/skillcell
