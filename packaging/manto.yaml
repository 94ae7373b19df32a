# The settings of manto.service. `manto serve --help` lists them all, and
# /usr/share/doc/manto/docs/configuration.md explains them.

data_directory: /var/lib/manto/data

# Without seeds, the first start founds a cluster. To join one, set these beforehand.
# An address other than loopback also needs logins and TLS: see security.md and tls.md.
# listen_address: 10.0.0.3
# seeds: [10.0.0.1, 10.0.0.2]
