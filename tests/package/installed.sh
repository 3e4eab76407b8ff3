#!/usr/bin/env bash
# usage: installed.sh BUILD NAME
# Installs a finished build in a scratch folder, and runs check_NAME there.
set -euo pipefail
# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/../support/skips.sh"

build=$(realpath "$1")
tests=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix="$scratch/a prefix"

# expect PART COMMAND...: the command prints PART, and ends with $status, or else 0.
expect() {
  local said ended=0
  said=$("${@:2}" 2>&1) || ended=$?
  [[ $said == *"$1"* && $ended == "${status:-0}" ]] && return
  printf '%s\nshould print "%s" and end with %s, but ended with %s after:\n%s\n' \
    "${*:2}" "$1" "${status:-0}" "$ended" "$said"
  exit 1
}

# completed WORD...: what bash offers for the last word, in brackets.
completed() {
  local COMP_WORDS=(lbrsim "$@") COMP_CWORD=$# COMPREPLY
  _lbrsim lbrsim "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" 2>/dev/null
  echo "[${COMPREPLY[*]}]"
}

check_commands_take_a_shipped_scenario_by_name() {
  expect '"samples": 20,' lbrsim run deep --samples 20 --json
  expect '"samples": 20,' "$build/lbrsim" run deep --samples 20 --json
  expect 'chain-43' lbrsim sweep chain-43 --samples 5 --seed 1 --json
  status=2 expect "did you mean 'deep'?" lbrsim run depe
  status=2 expect "did you mean 'deep'?" lbrsim top --scenario depe
  status=2 expect "'lbrsim scenarios' lists them" lbrsim run nothing-like-it
  status=2 expect 'deep.yaml: cannot open' lbrsim run deep.yaml
}

check_a_file_hides_a_shipped_scenario_but_a_folder_does_not() {
  mkdir deep
  expect '"samples": 5,' lbrsim run deep --samples 5 --json
  rmdir deep
  echo 'own_key: 1' >deep
  status=2 expect own_key lbrsim run deep
}

check_scenarios_are_listed_and_printed() {
  expect 'A recursive-descent interpreter' lbrsim scenarios
  diff <(lbrsim scenarios --names | sort) <(basename -a -s .yaml "$build"/scenarios/*.yaml | sort)
  lbrsim scenarios deep | cmp - "$build/scenarios/deep.yaml"
}

check_the_emulator_finds_its_tool() {
  expect '"source": "emulator"' lbrsim trace --stitch none --json -- /bin/true
  test -x "$prefix/lib/lbrsim/microbenchmarks/chain"
}

check_the_copyright_file_states_the_licence_of_valgrind() {
  expect 'MIT License' cat "$prefix/share/doc/lbrsim/copyright"
  expect "Valgrind $(pkg-config --modversion valgrind)" cat "$prefix/share/doc/lbrsim/copyright"
  expect 'GNU General Public License' cat "$prefix/share/doc/lbrsim/copyright"
}

check_dev_names_what_an_unknown_system_lacks() {
  mkdir tools
  cp "$tests/../dev" .
  ln -s "$(command -v bash)" "$(command -v dirname)" tools
  # A compiler that has every header but one.
  printf '#!/bin/bash\nread -r; [[ %sREPLY != *intel-pt.h* ]]\n' \$ >tools/c++
  chmod +x tools/c++
  PATH=$PWD/tools ./dev build 2>said && exit 1
  expect "ninja (in Debian's ninja-build)" cat said
  expect "intel-pt.h (in Debian's libipt-dev)" cat said
  status=1 expect '' grep -e zstd -e g++ said
}

check_the_man_page_has_every_flag_and_no_warning() {
  skip_without man
  local command flag count=0
  LC_ALL=C MANWIDTH=80 man --warnings -l "$prefix/share/man/man1/lbrsim.1.gz" >page 2>warnings
  diff /dev/null warnings
  for command in $(lbrsim --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p'); do
    sed -n "/^   $command\$/,/^ \{0,3\}[A-Za-z]/p" page >section
    expect "lbrsim $command" cat section
    for flag in $(lbrsim "$command" --help | sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p'); do
      [[ $flag == --help ]] || expect "$flag" cat section
      count=$((count + 1))
    done
  done
  ((count > 100))
}

check_bash_completes_commands_flags_and_values() {
  # shellcheck disable=SC1091
  source "$prefix/share/bash-completion/completions/lbrsim"
  expect '[record report]' completed re
  expect '[--stitch --stitch-lbr]' completed script --sti
  expect '[none perf safe best]' completed script --stitch ''
  expect '[perf,safe]' completed run --stitch perf,s
  expect '[skylake]' completed run --cpu = skyl
  expect '[text folded pprof speedscope html]' completed report --format ''
  expect '[deep]' completed run dee
  expect '[deep]' completed top --scenario dee
  expect '[]' completed run --seed ''
}

# fish_completed LINE: what fish offers at its end, in brackets.
fish_completed() {
  # shellcheck disable=SC2016  # fish's own variables
  fish --no-config -c 'source $argv[1]; echo "[$(complete -C $argv[2] | cut -f1 | string join " ")]"' \
    "$prefix/share/fish/vendor_completions.d/lbrsim.fish" "$1"
}

check_fish_completes_commands_flags_and_values() {
  skip_without fish
  expect '[record report]' fish_completed 'lbrsim re'
  expect '[--stitch --stitch-lbr]' fish_completed 'lbrsim script --stit'
  expect '[best none perf safe]' fish_completed 'lbrsim script --stitch '
  expect '[perf,safe]' fish_completed 'lbrsim run --stitch perf,s'
  expect '[deep]' fish_completed 'lbrsim run dee'
}

# zsh_completed LINE: the line after a Tab, in brackets. zsh completes only on a terminal.
zsh_completed() {
  cat >"$scratch/.zshrc" <<'ZSH'
fpath=("$LBRSIM_PREFIX/share/zsh/vendor-completions" $fpath)
autoload compinit && compinit -u -D
show() { print -r -- "[$BUFFER]" >"$ZDOTDIR/line"; exit; }
zle -N show && bindkey '^T' show
ZSH
  # shellcheck disable=SC2016  # zsh's own variables
  ZDOTDIR=$scratch LBRSIM_PREFIX=$prefix TERM=vt100 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -d -i
    zpty -w -n shell "$1"$'\''\t\C-t'\''; zpty -r shell >/dev/null' zsh "$1"
  cat "$scratch/line"
}

check_zsh_completes_commands_flags_and_values() {
  skip_without zsh
  expect '[lbrsim report ]' zsh_completed 'lbrsim rep'
  expect '[lbrsim script --past-only ]' zsh_completed 'lbrsim script --past'
  expect '[lbrsim script --stitch safe ]' zsh_completed 'lbrsim script --stitch s'
  expect '[lbrsim run --stitch perf,safe' zsh_completed 'lbrsim run --stitch perf,s'
  expect '[lbrsim run deep ]' zsh_completed 'lbrsim run dee'
}

check_the_example_builds_with_find_package_and_runs() {
  cmake -S "$prefix/share/doc/lbrsim/examples/stitch" -B example -G Ninja \
    -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_C_FLAGS='-std=c99 -Wall -Wextra -Wpedantic -Werror'
  cmake --build example
  expect 'f6 (ip) < f5 (lbr) < f4 (lbr) < f3 (lbr) < f2 (lbr) < f1 (stitched) < main (stitched) <' \
    example/stitch
  expect 'f3 (lbr) < f2 (lbr) < ...' example/stitch none
}

check_pkg_config_finds_a_library_that_exports_only_its_own() {
  local library flags
  library=$(find "$prefix" -name liblbrsim.so)
  # Without -r, read undoes the escaping of the space in the prefix.
  # shellcheck disable=SC2162
  read -a flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs lbrsim)
  cc "$prefix/share/doc/lbrsim/examples/stitch/stitch.c" "${flags[@]}" -o stitch
  expect 'main (stitched)' env LD_LIBRARY_PATH="${library%/*}" ./stitch
  nm --dynamic --defined-only --demangle "$library" | cut -d ' ' -f 3- >symbols
  status=1 expect '' grep -vE '^(LBRSIM_0$|lbrsim_|lbrsim::SampleStitcher::[^:[(]*[[(])' symbols
}

# build_released TARGET...: in the folder `user`.
build_released() {
  mkdir -p user/names
  (
    cd user/names
    awk -f "$tests/package/released_names.awk" "$tests/data/released/names.txt"
    # A forwarder must bring its names alone. The others share a unit, which is much faster.
    for file in *.cpp; do
      header=${file%.cpp}
      [[ ! -e $tests/../${header//+//} ]] || { cat "$file" >>unmoved && rm "$file"; }
    done
    mv unmoved unmoved.cpp
  )
  cmake -S "$tests/data/released" -B user -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
  cmake --build user --parallel 2 --target "$@"
}

check_programs_written_for_the_release_build_and_run() {
  local stored=$tests/data/format-1/descend
  build_released two_rings count_stacks name_events print_build_id
  expect 'app+410 app+300 app+200 app+100 (stitched) from lbrsim' user/two_rings
  expect '7 samples, 24 deep' user/count_stacks "$stored/perf.data" folded
  expect ';_start;descend;' cat folded
  status=2 expect 'absent: cannot open' user/count_stacks absent folded
  expect 'instructions 4142' user/name_events "$stored/perf.data"
  expect "$(ls "$stored/binaries") 4142" user/print_build_id "$stored"/binaries/*/descend
}

check_every_released_header_still_gives_its_names() {
  build_released names
}

check_the_installed_headers_need_no_private_one() {
  local header count=0
  cd "$prefix/include/lbrsim/resolver"
  test ! -e replay/stitch/infer
  while read -r header; do
    expect "$header" ls "$header"
    count=$((count + 1))
  done < <(grep -rhoP '^#include "\K[^"]+' . | sort -u)
  ((count > 50))
  status=1 expect '' grep -rE '^#include <(nlohmann|yaml-cpp|CLI|protozero)/' .
}

cd "$scratch"
# By component, so that the list of what a real installation put down is left as it is.
for component in runtime dev; do
  cmake --install "$build" --prefix "$prefix" --component "$component" >/dev/null
done
PATH=$prefix/bin:$PATH
"check_$2"
