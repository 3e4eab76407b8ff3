#!/usr/bin/env bash
# Puts the source of Debian's Lua interpreter in FOLDER/source/src.
# usage: fetch_lua.sh FOLDER
set -euo pipefail

mkdir -p "$1/lists/partial" "$1/source"
cd "$1"
if ! compgen -G 'lua5.4_*.orig.tar.*' >/dev/null; then
  # Debian lists its sources apart from its packages. These lists stay in this folder.
  options=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
  # shellcheck disable=SC2016  # apt's own variables
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' \
    'Component: main' 'Identifier: Packages' | sed -n 1p >sources.list
  apt-get "${options[@]}" update >&2
  apt-get "${options[@]}" source --download-only lua5.4 >&2
fi
tar -xf lua5.4_*.orig.tar.* -C source --strip-components=1
rm source/src/luac.c
