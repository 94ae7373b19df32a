FROM docker.io/library/debian:12-slim AS build
COPY . /source
RUN /source/scripts/package

FROM docker.io/library/debian:12-slim
COPY --from=build /source/build/manto_*.deb /tmp/
# The package would take any free id, and a volume must fit the next image too.
RUN groupadd --system --gid 999 manto \
	&& useradd --system --uid 999 --gid manto --home-dir /var/lib/manto --shell /usr/sbin/nologin manto \
	&& apt-get update -qq \
	&& DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends /tmp/manto_*.deb ca-certificates \
	&& rm -rf /tmp/manto_*.deb /var/lib/apt/lists/*
USER manto
WORKDIR /var/lib/manto
VOLUME /var/lib/manto
# For one node behind published ports. It starts only with logins and TLS, or MANTO_INSECURE=true.
ENV MANTO_LISTEN=0.0.0.0 MANTO_BROADCAST_ADDRESS=127.0.0.1
EXPOSE 7000 8181 9042
ENTRYPOINT ["manto"]
CMD ["serve"]
