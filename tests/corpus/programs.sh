# The programs of the corpus, for the scripts beside this one. Each sets `here` to this folder.
# shellcheck shell=bash disable=SC2034,SC2154

inputs=$here/../benchmarks/inputs
examples=/usr/share/doc/zlib1g-dev/examples
# shellcheck source=tests/corpus/other_programs.sh
source "$here/other_programs.sh"
programs=(
  cc1plus python3 cc1 bash gdb job_pool calculator rg jq node
  sqlite3 cmake clang perl rustc make python_pool retry_loop tclsh clang_format gofmt jdeps
)
# Built with frame pointers, in whole or in part. The system's libraries have none.
framed_programs=(lua_fp enough_fp calculator_fp retry_loop_fp job_pool_fp lua_mixed)

python_pool='import concurrent.futures, copy, json, re
def serve(n):
    value = n
    for _ in range(n % 12): value = {"items": [value], "name": "x" * n}
    try: return int(re.sub(r"\W", "", json.dumps(copy.deepcopy(value))))
    except ValueError: return 0
with concurrent.futures.ThreadPoolExecutor(4) as pool: print(sum(pool.map(serve, range(600))))'

# Sets `command`, and a `period` that gives 5,000 to 15,000 samples.
describe() {
  # shellcheck disable=SC2016  # the programs' own variables
  case $1 in
    cc1plus) period=200000 command=("$(g++ -print-prog-name=cc1plus)" -quiet -fsyntax-only regex_map.ii -o /dev/null) ;;
    python3) period=50000 command=(/usr/bin/python3 -c 'import asyncio, unittest, json, email.message, http.client, argparse, decimal, ast, inspect; [ast.dump(ast.parse(inspect.getsource(m))) for m in (argparse, inspect)]') ;;
    cc1) period=60000 command=("$(gcc -print-prog-name=cc1)" -quiet -O2 -imultiarch x86_64-linux-gnu "$examples/enough.c" -o /dev/null) ;;
    sqlite3) period=25000 command=(sqlite3 :memory: ".read '$inputs/join.sql'") ;;
    cmake) period=40000 command=(cmake -P "$inputs/fibonacci.cmake") ;;
    clang) period=32000 command=(clang-19 -O1 -c "$examples/enough.c" -o /dev/null) ;;
    bash) period=20000 command=(bash -c 'f(){ if (( $1 < 2 )); then r=$1; return 0; fi; local a; f $(($1-1)); a=$r; f $(($1-2)); r=$((a+r)); return 0; }; f 15') ;;
    perl) period=35000 command=(perl -MPod::Text -e 'my $p = Pod::Text->new; $p->output_string(\my $s); $p->parse_file($INC{"Pod/Text.pm"}); require Math::BigFloat; require CPAN::Meta') ;;
    gdb) period=100000 command=(gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'info functions parse' -ex 'p no_such' -ex 'info types Value' -ex 'disassemble main' job_pool) ;;
    rustc) period=100000 command=(rustc --crate-type lib --emit obj -C opt-level=1 -o /dev/null records.rs) ;;
    make) period=100000 command=(make -s -j3 -B -f /dev/null "VPATH=$examples" CFLAGS=-O1 'OUTPUT_OPTION=-o /dev/null' zpipe.o fitblk.o gzjoin.o) ;;
    cc1plus_O1) command=("$(g++ -print-prog-name=cc1plus)" -quiet -O1 regex_map.ii -o /dev/null) ;;
    lua_fp | lua_mixed) period=20000 command=("./$1" "$inputs/workload.lua" 4) ;;
    enough_fp) period=60000 command=("./$1" 150 8 14) ;;
    job_pool* | calculator* | retry_loop*) period=20000 command=("./$1") ;;
    python_pool) period=50000 command=(/usr/bin/python3 -c "$python_pool") ;;
    rg) period=100000 command=(rg --threads 4 --count '(\w{3}\s+){2}\(|[A-Z]\w+Error' "$(go env GOROOT)/src/net/") ;;
    jq) period=50000 command=(jq -n 'reduce range(60) as $n (0; {a: [., $n]}) | [range(60) as $_ | tojson | fromjson | [paths] | length] | add') ;;
    tclsh) period=40000 command=(tclsh clock.tcl) ;;
    clang_format) period=50000 command=(clang-format-19 --style=LLVM "$examples/gzlog.c") ;;
    gofmt) period=100000 command=(gofmt -l "$(go env GOROOT)/src/go/types/") ;;
    node) period=100000 command=(npm ls --global --offline --no-update-notifier) ;;
    jdeps) period=200000 command=(jdeps -summary -m java.logging) ;;
    *) describe_other "$1" ;;
  esac
}

build_with_frame_pointers() {
  local flags=(-O2 -fno-omit-frame-pointer) file count=0
  g++ -std=c++20 "${flags[@]}" -pthread "$here/programs/job_pool.cpp" -o job_pool_fp
  g++ "${flags[@]}" "$here/programs/retry_loop.cpp" -o retry_loop_fp
  gcc "${flags[@]}" "$here/programs/calculator.c" -o calculator_fp
  gcc "${flags[@]}" "$examples/enough.c" -o enough_fp
  "$here/../benchmarks/fetch_lua.sh" lua
  gcc "${flags[@]}" -DLUA_USE_POSIX lua/source/src/*.c -lm -o lua_fp
  for file in lua/source/src/*.c; do
    gcc -c "${flags[@]:0:1+count++%2}" -DLUA_USE_POSIX "$file" -o "${file%.c}.o"
  done
  gcc lua/source/src/*.o -lm -o lua_mixed
}

prepare() {
  g++ -E -x c++ "$inputs/regex_map.cc" -o regex_map.ii
  g++ -std=c++20 -O2 -g -pthread "$here/programs/job_pool.cpp" -o job_pool
  g++ -O2 "$here/programs/retry_loop.cpp" -o retry_loop
  gcc -O2 "$here/programs/calculator.c" -o calculator
  printf '#[derive(Debug, Clone, PartialEq, Hash)] pub struct Record%s(pub Vec<Option<String>>);\n' {1..40} >records.rs
  # shellcheck disable=SC2016  # Tcl's variables
  echo 'for {set n 0} {$n < 300} {incr n} { catch {clock scan [clock format $n -gmt 1]}; regexp "(a|b$n)+c" abc }' >clock.tcl
}
