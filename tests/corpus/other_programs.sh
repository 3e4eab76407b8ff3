# The half of the corpus on which no parameter is fitted. programs.sh includes it.
# shellcheck shell=bash disable=SC2034,SC2154

other_programs=(
  ruby php gawk m4 xsltproc lld doxygen dot ocamlopt vim z3 gs swipl emacs R f951 zsh clang_tidy
  protoc cppcheck bat sassc
)

describe_other() {
  local own=$here/inputs
  # shellcheck disable=SC2016  # the programs' own variables
  case $1 in
    ruby) period=60000 command=(ruby -rrdoc -rripper -ryaml -e 'Ripper.sexp(File.read($".grep(/psych.rb/)[0])).to_yaml') ;;
    php) period=8000 command=(php -n -r 'function nest($n) { return $n ? ["k$n" => array_map("nest", [$n - 1, intdiv($n, 3)])] : "leaf"; } for ($n = 0; $n < 27; $n++) { $text = json_encode(unserialize(serialize(nest($n)))); preg_replace_callback("/k\d+/", fn($m) => strrev($m[0]), var_export(json_decode($text, true), true)); }') ;;
    gawk) period=200000 command=(gawk '{ for (i = 1; i <= NF; i++) seen[gensub(/([a-z]+)_([a-z]+)/, "\\2\\1", "g", $i)]++ } END { print asorti(seen) }' regex_map.ii) ;;
    m4) period=30000 command=(m4 "$own/fibonacci.m4") ;;
    xsltproc) period=30000 command=(xsltproc "$own/towers.xsl" "$own/towers.xsl") ;;
    lld) period=15000 command=(ld.lld-19 --threads=4 -shared -z muldefs --icf=all --whole-archive "$(g++ -print-file-name=libstdc++.a)" --noinhibit-exec -o linked.so) ;;
    doxygen) period=80000 command=(doxygen Doxyfile) ;;
    dot) period=50000 command=(dot -Tsvg graph.dot -o /dev/null) ;;
    ocamlopt) period=50000 command=(ocamlopt.opt -S -c -w -a sets.ml) ;;
    vim) period=20000 command=(vim -Nu NONE -i NONE -nes -c 'filetype indent on' -c 'syntax on' -c "edit $inputs/workload.lua" -c 'normal gg=G' -c 'call map(range(1, line("$")), "synID(v:val, 9, 1)")' -c 'quit!') ;;
    z3) period=400000 command=(z3 "$own/factors.smt2") ;;
    gs) period=150000 command=(gs -q -dBATCH -dNOPAUSE -sDEVICE=pdfwrite -o /dev/null -c '/Times-Roman 9 selectfont 1 1 900 { 9 9 moveto dup rotate 9 string cvs true charpath stroke } for showpage') ;;
    swipl) period=25000 command=(swipl -g 'use_module(library(dcg/basics)), use_module(library(yall)), use_module(library(aggregate)), use_module(library(rbtrees))' -t halt) ;;
    emacs) period=35000 command=(emacs -Q --batch --eval '(dotimes (n 6) (byte-compile `(lambda (x) (pcase x ((or 1 ,n) (dolist (y x) (when y (push y x)))) ((pred consp) (ignore-errors (mapcar (lambda (y) (1+ y)) x)))))))') ;;
    R) period=120000 command=(Rscript --vanilla -e 'for (n in 1:20) tryCatch(summary(lm(mpg ~ wt * hp, mtcars[-n, ])), finally = try(stop("no"), TRUE))') ;;
    f951) period=120000 command=("$(gfortran -print-prog-name=f951)" -quiet -O2 matrices.f90 -o /dev/null) ;;
    zsh) period=50000 command=(zsh -fc 'autoload -U compinit zmv colors; compinit -D -u; colors') ;;
    clang_tidy) period=100000 command=(clang-tidy-19 --quiet '--config={Checks: "-*,bugprone-*,clang-analyzer-core.*"}' "$examples/zpipe.c" --) ;;
    protoc) period=20000 command=(protoc -I/usr/include --cpp_out=. google/protobuf/descriptor.proto) ;;
    cppcheck) period=30000 command=(cppcheck --quiet "$examples/gzjoin.c") ;;
    bat) period=50000 command=(batcat --color=always --paging=never "$examples/gzlog.c") ;;
    sassc) period=15000 command=(sassc "$own/grid.scss" /dev/null) ;;
  esac
}

prepare_others() {
  local number
  printf '%s\n' "INPUT = $here/../../base" 'RECURSIVE = YES' 'QUIET = YES' 'WARN_IF_UNDOCUMENTED = NO' \
    'GENERATE_LATEX = NO' 'HAVE_DOT = NO' 'OUTPUT_DIRECTORY = manual' >Doxyfile
  cp "$(ocamlopt.opt -where)/set.ml" sets.ml
  for number in {1..8}; do
    echo "subroutine step$number(a, b); real :: a(:, :), b(:, :)"
    echo "where (a > $number) b = matmul(transpose(a), b) / sum(abs(a)); end"
  done >matrices.f90
  {
    echo 'digraph {'
    for number in {1..90}; do echo "$((number / 3)) -> $number; $((number * 7 % 90)) -> $number;"; done
    echo '}'
  } >graph.dot
}
