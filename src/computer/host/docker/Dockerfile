# The image of a computer session: a headless Chromium, its fonts, an init and an account to run as.
# It holds none of the gateway's code, so a new gateway does not need a new image.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        chromium-headless-shell fontconfig libnss3-tools tini \
        fonts-liberation fonts-noto-color-emoji fonts-noto-core fonts-wqy-microhei \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
 && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin sandbox \
 && fc-cache --system-only --force

# Private certificate authorities, each as one word of base64. Chromium ignores a database that it cannot
# write, so a session copies this one into its home.
ARG TRUSTED
RUN for authority in $TRUSTED; do \
        count=$((count + 1)) \
     && mkdir -p /etc/skel/.pki/nssdb \
     && echo "$authority" | base64 -d | certutil -d sql:/etc/skel/.pki/nssdb -A -t C,, -n "trusted-$count" \
     && chmod -R a+rX /etc/skel/.pki || exit; \
    done

USER sandbox
ENTRYPOINT ["/usr/bin/tini", "--"]
