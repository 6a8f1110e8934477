# From the repository's root: docker build --file docker/Dockerfile --target edge|cloud .
ARG BASE=docker.io/library/debian:12-slim

FROM $BASE AS tools
WORKDIR /src
COPY toolchains/install-packages.sh toolchains/packages/build.txt toolchains/packages/package.txt \
     toolchains/packages/node.txt /setup/
RUN /setup/install-packages.sh /setup/*.txt
ENV LANG=C.UTF-8

FROM tools AS edge-build
COPY . .
RUN --mount=type=cache,target=/root/.cache \
    cmake --preset agent -B build && cmake --build build && \
    toolchains/package.sh waybill-edge build build/packages

FROM tools AS cloud-build
COPY . .
RUN --mount=type=cache,target=/root/.cache --mount=type=cache,target=/root/.m2 \
    make package-cloud

# The images install the packages, which name what they need. One user id lets them share volumes.
FROM $BASE AS edge
RUN --mount=type=bind,from=edge-build,source=/src/build/packages,target=/packages \
    useradd --uid 10001 --home-dir /var/lib/waybill-edge waybill-edge && \
    apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      systemd-standalone-sysusers /packages/*.deb && \
    install -d -o waybill-edge -m 700 /var/lib/waybill-edge && \
    rm -rf /var/lib/apt/lists/*
USER 10001:10001
VOLUME /var/lib/waybill-edge
HEALTHCHECK CMD ["waybill-edge", "status", "--config", "/etc/waybill-edge/edge.toml"]
ENTRYPOINT ["waybill-edge"]
CMD ["run", "--config", "/etc/waybill-edge/edge.toml"]

# curl is for health checks, and Node for `waybill graphql`.
FROM $BASE AS cloud
RUN --mount=type=bind,from=cloud-build,source=/src/build/packages,target=/packages \
    useradd --uid 10001 --home-dir /var/lib/waybill waybill && \
    apt-get update -qq && \
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      systemd-standalone-sysusers curl nodejs /packages/*.deb && \
    install -d -o waybill -m 700 /var/lib/waybill /var/lib/waybill/archive \
      /var/lib/waybill/authority /var/lib/waybill/gateways /var/lib/waybill/mosquitto \
      /var/lib/waybill/secrets && \
    rm -rf /var/lib/apt/lists/*
USER 10001:10001
WORKDIR /var/lib/waybill
ENV WAYBILL_CONFIG=/etc/waybill/waybill.toml
ENTRYPOINT ["waybill"]
CMD ["--help"]
