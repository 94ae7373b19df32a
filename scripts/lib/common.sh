# Sourced by the scripts: where things are, and how to install what is missing.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/manto

build_packages=(build-essential cmake ninja-build pkg-config libuv1-dev liburing-dev liblz4-dev
	libzstd-dev libsnappy-dev zlib1g-dev libdeflate-dev libxxhash-dev libssl-dev libgmp-dev
	libutf8proc-dev libstemmer-dev libyajl-dev libyaml-dev libmicrohttpd-dev libcrypt-dev tzdata libcsv-dev)
test_packages=("${build_packages[@]}" libcmocka-dev ccache openssl)

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# install_packages NAME...: install those of the Debian packages that are missing.
install_packages() {
	local missing=() package as_root=()
	for package in "$@"; do
		dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	command -v apt-get >/dev/null ||
		die "this system has no apt; install the equivalents of: ${missing[*]}"
	((EUID == 0)) || as_root=(sudo)
	echo "Installing ${missing[*]}" >&2
	"${as_root[@]}" apt-get update -qq >&2
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# build_preset PRESET [TARGET...]: configure if need be, then build into build/PRESET.
build_preset() {
	local preset=$1
	shift
	[[ -f $root/build/$preset/build.ninja ]] || cmake -S "$root" --preset "$preset" >/dev/null
	ninja -C "$root/build/$preset" "$@" >&2
}

# Share compiled objects between checkouts, for the presets configured after this call.
use_ccache() {
	export CMAKE_C_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}

# use_python [PINS]: put the pinned Python packages first on PATH. Each list has its own environment.
use_python() {
	install_packages python3-venv
	local requirements=$root/${1:-tests/requirements.txt} venv
	venv=$cache/venv-$(sha256sum <"$requirements" | cut -c1-12)
	mkdir -p "$cache"
	(
		flock 9
		[[ -f $venv/complete ]] && exit
		echo "Installing Python packages in $venv" >&2
		/usr/bin/python3 -m venv --clear "$venv"
		"$venv/bin/pip" install --quiet -r "$requirements" >&2
		touch "$venv/complete"
	) 9>"$venv.lock"
	PATH=$venv/bin:$PATH
}

# Put promtool on PATH. Its package is only unpacked, as installing it would start a server.
use_promtool() {
	local home=$cache/prometheus as_root=()
	PATH=$PATH:$home/usr/bin
	command -v promtool >/dev/null && return
	((EUID == 0)) || as_root=(sudo)
	"${as_root[@]}" apt-get update -qq >&2
	mkdir -p "$home"
	(cd "$home" && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb . && rm ./*.deb) >&2
}

# Export MANTO_BINARY, which is built unless the caller has named one.
use_optimised_binary() {
	[[ -n ${MANTO_BINARY:-} ]] && return
	install_packages "${test_packages[@]}"
	use_ccache
	build_preset fast manto
	export MANTO_BINARY=$root/build/fast/manto
}

# go_build DIRECTORY PROGRAM: vet and build the Go module there. Both are relative to the root.
go_build() {
	(cd "$root/$1" && go vet . && go build -buildvcs=false -o "$root/$2" .)
}
