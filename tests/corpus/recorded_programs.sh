# The programs that only record.sh runs. None is traced.
# shellcheck shell=bash disable=SC2034,SC2154

recorded_programs=(
  apt as bison ctags cvc5 git gnuplot gold groff llc gfortran lua nasm objdump openssl opt pdftotext
  xmllint yosys tcc glslang wasm_opt swig duktape bc berkeley_db sparse uncrustify tidy cmark mutool
  imagemagick rsvg cbindgen sd
)

describe_recorded() {
  case $1 in
    apt) command=(apt-cache search compiler) ;;
    as) command=(as regex_map.s -o assembled.o) ;;
    bison) command=(bison -w -o /dev/null grammar.y) ;;
    ctags) command=(ctags-universal -R -f /dev/null "$here/../../replay") ;;
    cvc5) command=(cvc5 --tlimit=900 "$here/inputs/factors.smt2") ;;
    git) command=(git -C "$here" log -p -60 --stat) ;;
    gnuplot) command=(gnuplot -e 'set term svg; set isosamples 80; set hidden3d; splot sin(x)*cos(y)') ;;
    gold) command=(ld.gold -shared -z muldefs --whole-archive "$(g++ -print-file-name=libstdc++.a)" --noinhibit-exec -o linked.so) ;;
    groff) command=(groff -man -Tps manual.1) ;;
    llc) command=(llc-19 -O2 gzlog.ll -o /dev/null) ;;
    gfortran) command=(gfortran -O3 -c matrices.f90 -o matrices.o) ;;
    lua) command=(lua5.4 "$inputs/workload.lua" 4) ;;
    nasm) command=(nasm -f elf64 macros.asm -o macros.o) ;;
    objdump) command=(objdump -dlC regex_map.o) ;;
    openssl) command=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-384 -nodes -subj /CN=a -keyout key.pem) ;;
    opt) command=(opt-19 -O2 gzlog.ll -o /dev/null) ;;
    pdftotext) command=(pdftotext text.pdf -) ;;
    xmllint) command=(xmllint --xpath 'count(//n[@a>3]//l)' tree.xml) ;;
    yosys) command=(yosys -q -p 'read_verilog multiply.v; synth -noabc') ;;
    tcc) command=(tcc -c unit.c -o unit.o) ;;
    glslang) command=(glslangValidator -V shader.frag -o shader.spv) ;;
    wasm_opt) command=(wasm-opt -O2 module.wat -o module.wasm) ;;
    swig) command=(swig -c++ -python -o shapes_wrap.cxx shapes.i) ;;
    duktape) command=(duk orders.js) ;;
    bc) command=(bc -lq sums.bc) ;;
    berkeley_db) command=(db5.3_load -T -t btree -f pairs.txt pairs.db) ;;
    sparse) command=(sparse -Wno-decl medium.c) ;;
    uncrustify)
      command=(uncrustify -q -f small.c
        -c /usr/share/doc/uncrustify/examples/linux.cfg)
      ;;
    tidy) command=(tidy -q -i -o tidied.html page.html) ;;
    cmark) command=(cmark --smart notes.md) ;;
    mutool) command=(mutool convert -o page.pdf page.html) ;;
    imagemagick)
      command=(/usr/bin/convert logo: -resize 150% -sharpen 0x1 logo.png)
      ;;
    rsvg) command=(rsvg-convert -o chart.png chart.svg) ;;
    cbindgen) command=(cbindgen -q --lang c -o api.h api.rs) ;;
    sd) command=(sd -p '(\w+)@(\w+)\.org' "\$2:\$1" mail.log) ;;
    *) describe "$1" ;;
  esac
}
