#!/bin/sh
# Tries Plimsoll's engine on this machine's cards, and writes gpu-report.md. See --help.
kit=$(cd "$(dirname "$0")" && pwd)
# A toolkit's libraries are often not known to the loader.
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$kit:/usr/local/cuda/lib64"
exec "$kit/plimsoll-gpu-kit" "$@"
