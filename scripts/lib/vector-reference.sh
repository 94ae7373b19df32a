#!/usr/bin/env bash
# Runs vector_reference.py with its packages. hnswlib is compiled here, for this processor.
source "$(dirname "$0")/common.sh"

install_packages build-essential python3-dev
use_python scripts/reference/vectors.txt
exec python -B "$root/scripts/lib/vector_reference.py" "$@"
