# Sourced by the scripts that run Apache Cassandra's code. Sets $java, $jars and $java_modules.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

install_packages openjdk-17-jre-headless maven
java=/usr/lib/jvm/java-17-openjdk-$(dpkg --print-architecture)/bin/java
jars=$cache/cassandra-$(sha256sum <"$root/scripts/reference/pom.xml" | cut -c1-12)

mkdir -p "$cache"
(
	flock 9
	[[ -d $jars ]] && exit
	echo "Fetching Apache Cassandra into $jars" >&2
	mvn --quiet --batch-mode -f "$root/scripts/reference/pom.xml" \
		dependency:copy-dependencies -DoutputDirectory="$jars.partial" >&2
	mv "$jars.partial" "$jars"
) 9>"$jars.lock"

java_modules=()
for package in java.base/jdk.internal.{misc,ref} java.base/sun.nio.ch java.sql/java.sql \
	java.management.rmi/com.sun.jmx.remote.internal.rmi java.rmi/sun.rmi.{registry,server} \
	java.management/com.sun.jmx.remote.security java.base/java.lang.ref \
	jdk.unsupported/sun.misc; do
	java_modules+=(--add-exports "$package=ALL-UNNAMED")
done
for package in java.base/java.{io,nio,net,math,util} java.base/sun.nio.ch \
	java.base/java.lang{,.module,.reflect} java.base/java.util.concurrent{,.atomic} \
	java.base/jdk.internal.{loader,ref,reflect,math,module,util.jar} \
	jdk.management/com.sun.management.internal; do
	java_modules+=(--add-opens "$package=ALL-UNNAMED")
done

# jmx_port ADDR: Cassandra binds local JMX to 127.0.0.1, so each node needs a port of its own.
jmx_port() {
	local octets
	IFS=. read -ra octets <<<"$1"
	echo $((10000 + (octets[2] * 256 + octets[3]) % 20000))
}
