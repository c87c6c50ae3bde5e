# scripts/image builds the same image without a container engine. It runs the same steps, and takes the ENV,
# ENTRYPOINT and LABEL lines from this file, so keep each on one line with one value.

FROM debian:bookworm-slim AS system
COPY scripts/lib/setup.sh scripts/lib/download-debs scripts/lib/system-layer /src/scripts/lib/
RUN /src/scripts/lib/system-layer /layer

FROM maven:3-eclipse-temurin-25 AS nodeplane
COPY . /src
RUN /src/scripts/build && /src/scripts/lib/nodeplane-layer /layer

FROM scratch
COPY --from=system /layer /
COPY --from=nodeplane /layer /
ENV PATH="/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ENTRYPOINT ["/usr/local/bin/nodeplane"]
LABEL org.opencontainers.image.title="nodeplane"
LABEL org.opencontainers.image.description="A drop-in replacement for kube-proxy"
LABEL org.opencontainers.image.version="0.1.0"
LABEL org.opencontainers.image.licenses="Apache-2.0"
