# ci/release/build-image prepares this file's context.
ARG BASE=debian:bookworm-slim
FROM $BASE

RUN dpkg --status git ca-certificates openssh-client >/dev/null 2>&1 || { \
      apt-get update && \
      apt-get install --yes --no-install-recommends git ca-certificates openssh-client && \
      rm -rf /var/lib/apt/lists; \
    }
# The mounted repository belongs to a user of the host.
RUN git config --system safe.directory '*' && \
    useradd --uid 1000 --home-dir /tmp --no-create-home upgauge && \
    install -d -o upgauge /work

# Its folders are open to all, so that `--user` may name anyone.
COPY root/ /

ENV HOME=/tmp UPGAUGE_CACHE=/var/cache/upgauge
USER 1000
WORKDIR /work
ENTRYPOINT ["upgauge"]
CMD ["--help"]
