# The image of a computer session: a headless Chromium, its fonts, an init and an account to run as.
# It holds none of the gateway's code, so a new gateway does not need a new image.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        chromium-headless-shell fonts-liberation fonts-noto-color-emoji fonts-wqy-microhei fontconfig tini \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
 && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin sandbox \
 && fc-cache --system-only --force

USER sandbox
ENTRYPOINT ["/usr/bin/tini", "--"]
