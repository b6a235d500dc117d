# skillcell as a service: `docker compose up`. docs/compose.md explains each part.
x-build: &build
  context: .
  network: ${BUILD_NETWORK:-default}
  args:
    - BASE_IMAGE=${BASE_IMAGE:-debian:bookworm-slim}
    - BUN_IMAGE=${BUN_IMAGE:-oven/bun:1.3.11-slim}
    - FTP_PROXY=setting=${SKILLCELL_UPSTREAM_PROXY:-} # The Dockerfile says why it goes by this name.
    - http_proxy
    - https_proxy
    - no_proxy
    - HTTPS_PROXY
    - NO_PROXY

x-locked: &locked
  # Build at every `up`: the cache makes that quick, no image is stale, and none is pulled by its name.
  pull_policy: build
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

services:
  # Runs once: it has the cell image built, and makes the secret by which the browser knows the server.
  prepare:
    <<: *locked
    build: { <<: *build, target: cell }
    image: skillcell-cell:${IMAGE_TAG:-compose}
    user: "0"
    network_mode: none
    volumes: ["browser-secret:/secret"]
    command:
      - sh
      - -c
      - test -s /secret/path || python3 -c 'import secrets; print(secrets.token_hex())' > /secret/path

  # Renders hostile pages, so it has no keys and no socket, and reaches only the server's proxies.
  browser:
    <<: *locked
    build: { <<: *build, target: browser }
    image: skillcell-browser:${IMAGE_TAG:-compose}
    command: >-
      python -m skillcell_server.browser.engine.remote --host 0.0.0.0 --proxy-name server --secret-file /secret/path
      --page-memory ${SKILLCELL_PAGE_MEMORY_BYTES:-2GiB} --extra-ca /extra-ca.pem
    init: true
    restart: unless-stopped
    networks: [inside]
    dns: [127.0.0.1] # Some engines would carry its look-ups out of an internal network.
    volumes:
      - browser-secret:/secret:ro
      - &extra-ca ${SKILLCELL_EXTRA_CA:-/dev/null}:/extra-ca.pem:ro
    tmpfs: ["/tmp:size=2g,mode=1777"]
    shm_size: 2gb
    mem_limit: ${BROWSER_MEMORY:-4g}
    pids_limit: 4096
    depends_on:
      prepare: { condition: service_completed_successfully }

  server:
    <<: *locked
    build: { <<: *build, target: server }
    image: skillcell-server:${IMAGE_TAG:-compose}
    command: [sh, -c, 'SKILLCELL_BROWSER=$$SKILLCELL_BROWSER$$(cat /secret/path) exec skillcell serve']
    init: true
    restart: unless-stopped
    stop_grace_period: 80s # Longer than the server's drain.
    environment:
      SKILLCELL_ADDRESS: unix:/data/server.sock # For `docker compose exec server skillcell ...`.
      SKILLCELL_SANDBOX: docker
      SKILLCELL_CELL_IMAGE: skillcell-cell:${IMAGE_TAG:-compose}
      SKILLCELL_BROWSER: ws://browser:3000/
      SKILLCELL_ALLOW_PRIVATE: ${SKILLCELL_ALLOW_PRIVATE:-}
      SKILLCELL_EXTRA_CA: /extra-ca.pem
      SKILLCELL_UPSTREAM_PROXY: ${SKILLCELL_UPSTREAM_PROXY:-}
      https_proxy: ${https_proxy:-}
      HTTPS_PROXY: ${HTTPS_PROXY:-}
      no_proxy: ${no_proxy:-}
      NO_PROXY: ${NO_PROXY:-}
      # `front` is this container's address on the outside network, which the browser cannot reach.
      SKILLCELL_LISTEN: front:7411
      SKILLCELL_CONSOLE_LISTEN: front:7412
      SKILLCELL_CONSOLE_LINK_PORT: ${CONSOLE_PORT:-7412}
      SKILLCELL_METRICS_LISTEN: front:7413
      SKILLCELL_ALLOW_PLAINTEXT: "true" # The ports below are on loopback only.
    ports:
      - 127.0.0.1:${GRPC_PORT:-7411}:7411
      - 127.0.0.1:${CONSOLE_PORT:-7412}:7412
      - 127.0.0.1:${METRICS_PORT:-7413}:7413
    networks:
      outside: { aliases: [front] }
      inside: {}
    extra_hosts: ["host.docker.internal:${HOST_ADDRESS:-host-gateway}"]
    volumes:
      - state:/data
      - browser-secret:/secret:ro
      - *extra-ca
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock # This is root on the host.
    tmpfs: ["/tmp:mode=1777"]
    depends_on:
      browser: { condition: service_healthy }

networks:
  outside: {}
  inside:
    internal: true
    # Otherwise the host has an address on this network, and the browser can reach its services.
    driver_opts: { com.docker.network.bridge.inhibit_ipv4: "true" }

volumes:
  state: {}
  browser-secret: {}
