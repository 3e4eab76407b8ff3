# Writes the inputs of recorded_programs.sh into the current folder.
# shellcheck shell=bash disable=SC2154

# Prints the template on standard input $1 times. In it, # becomes the copy's
# number, ~ the number before, and ` a scattered number below 500.
repeat() {
  awk -v copies="$1" '
    { lines[NR] = $0 }
    END {
      for (i = 1; i <= copies; i++)
        for (j = 1; j <= NR; j++) {
          n = split(lines[j], parts, /[#~`]/)
          at = 0
          for (k = 1; k < n; k++) {
            at += length(parts[k]) + 1
            mark = substr(lines[j], at, 1)
            seed = (seed * 75 + 74) % 65537
            value = mark == "#" ? i : mark == "~" ? i - 1 : seed % 500
            printf "%s%d", parts[k], value
          }
          print parts[n]
        }
    }'
}

prepare_recorded() {
  {
    echo 'int f0(void *p, int n);'
    repeat 12000 <<'END'
struct s# { int key; double weight; struct s# *next; char name[16]; };
int f#(void *list, int n) {
  int sum = 0;
  for (struct s# *p = list; p && n-- > 0; p = p->next) {
    if (p->key > ` && p->name[0] != 'x') sum += (p->key * 3 + n) % 7;
    else switch (n & 3) { case 0: sum--; break; default: sum += f~(p, n); }
  }
  return sum;
}
END
  } >unit.c
  awk 'NR <= 1 + 9 * 3000' unit.c >medium.c
  awk 'NR <= 1 + 9 * 150' unit.c >small.c
  {
    echo '#version 450'
    echo 'layout(location=0) in vec3 normal;'
    echo 'layout(location=0) out vec4 colour;'
    echo 'vec3 light0(vec3 n) { return n; }'
    repeat 300 <<'END'
vec3 light#(vec3 n) {
  vec3 l = normalize(vec3(`.0, `.0, 1.0) - n);
  float d = max(dot(n, l), 0.0);
  for (int i = 0; i < 4; i++) if (d > 0.5) d = pow(d, 2.0) + sin(l.x);
  return mix(light~(n), reflect(l, n) * d, 0.25);
}
END
    echo 'void main() { colour = vec4(light300(normal), 1.0); }'
  } >shader.frag
  {
    echo "(module (memory 1) (func \$f0 (param i32) (result i32) (i32.const 1))"
    repeat 500 <<'END'
(func $f# (export "f#") (param $n i32) (result i32)
  (local $i i32) (local $s i32)
  (block $done (loop $next
    (br_if $done (i32.ge_u (local.get $i) (local.get $n)))
    (local.set $s (i32.add (local.get $s)
      (i32.load
        (i32.add (i32.mul (local.get $i) (i32.const 4)) (i32.const `)))))
    (if (i32.gt_s (local.get $s) (i32.const `))
      (then (local.set $s (call $f~ (local.get $s)))))
    (local.set $i (i32.add (local.get $i) (i32.const 1)))
    (br $next)))
  (local.get $s))
END
    echo ')'
  } >module.wat
  {
    printf '%s\n' '%module shapes' '%include <std_string.i>'
    printf '%s\n' '%include <std_vector.i>' '%template(Ints) std::vector<int>;'
    repeat 60 <<'END'
class Shape# {
public:
  Shape#(int sides = `);
  virtual double area() const;
  void move(double x, double y);
  void move(const std::vector<int> &by);
  std::string name;
};
END
  } >shapes.i
  cat >orders.js <<'END'
var orders = [], totals = {};
for (var i = 0; i < 8000; i++)
  orders.push({id: i, who: 'user' + i * 7919 % 311, price: i * 31 % 997 / 4});
orders = JSON.parse(JSON.stringify(orders));
orders.sort(function (a, b) { return a.price - b.price; });
orders.filter(function (o) { return o.id % 3; }).forEach(function (o) {
  var key = o.who.replace(/(\d+)/, '-$1').toUpperCase();
  totals[key] = (totals[key] || 0) + o.price;
});
print(Object.keys(totals).sort().join(' ').length);
END
  printf '%s\n' 'scale=600' '4*a(1)' 'e(2)' 'l(3)' 'sqrt(2)' quit >sums.bc
  repeat 200000 <<'END' >pairs.txt
customer#
order ` of ` items
END
  {
    echo '<!DOCTYPE html><html><head><title>Report</title></head><body>'
    repeat 3000 <<'END'
<div class="part"><h2>Section #</h2>
<p>Some <b>bold</b> and <i>slanted</i> text &amp;
a <a href="p`.html">link</a>.</p>
<ul><li>First `</li><li>Second <code>item</code></li></ul>
<table><tr><td>`</td><td>`</td></tr></table></div>
END
    echo '</body></html>'
  } >page.html
  repeat 15000 <<'END' >notes.md
Section #
---------

Some **bold** and *slanted* "text" with a [link](p`.html) &amp; more.

- First `
  - Second, nested

> A quotation -- number `.

    code(#);

END
  {
    echo '<svg xmlns="http://www.w3.org/2000/svg" width="600" height="600">'
    repeat 500 <<'END'
<g transform="translate(`,`)" opacity="0.8">
<rect width="40" height="25" rx="4" fill="steelblue" stroke="black"/>
<path d="M0 0 C` 20 30 ` 60 60" fill="none" stroke="red"/>
<circle r="6" style="fill:green"/><text y="15" font-size="10">n#</text></g>
END
    echo '</svg>'
  } >chart.svg
  repeat 600 <<'END' | awk '{ sub(/^@/, "#"); print }' >api.rs
/// Point number #.
@[repr(C)]
pub struct Point# { pub x: f64, pub tags: [u8; 4], pub next: *mut Point# }
@[no_mangle]
pub extern "C" fn norm#(p: &Point#, n: u32) -> f64 {
    if n > ` { p.x * 2.0 } else { p.tags.iter().map(|t| *t as f64).sum() }
}
END
  repeat 100000 <<'END' >mail.log
message # from user`@host`.org accepted, ` bytes
END
  awk 'BEGIN {
    print "%token A B C D E F\n%%"
    for (n = 0; n < 400; n++)
      printf "n%d: A n%d B | C n%d n%d | D | E F n%d;\n", n, (n * 7 + 1) % 400, (n + 1) % 400,
        (n * 3 + 2) % 400, (n + 5) % 400
  }' >grammar.y
  awk 'function tree(levels,  child) {
    if (levels == 0) { printf "<l>t</l>"; return }
    printf "<n a=\"%d\">", levels
    for (child = 0; child < 3; child++) tree(int(rand() * levels))
    printf "</n>"
  }
  BEGIN { srand(1); printf "<r>"; for (n = 0; n < 600; n++) tree(9); print "</r>" }' >tree.xml
  echo 'module m(input clk, input [15:0] a, b, output reg [31:0] y);
    always @(posedge clk) y <= a * b + (a >> b[3:0]) - y; endmodule' >multiply.v
  # shellcheck disable=SC2016  # the assembler's
  printf '%s\n' 'bits 64' '%macro m 1' 'mov rax, [rbx + %1 * 8]' 'add rax, %1' 'jz $+20' '%endmacro' \
    '%assign i 0' '%rep 20000' 'm i' '%assign i i+1' '%endrep' >macros.asm
  repeat 1500 <<'END' >manual.1
.SH SECTION #
.TP
.BI \-\-option` " file"
Reads the \fIfile\fP, and prints ` of its lines in the order in which they were written.
END
  gs -q -dBATCH -dNOPAUSE -sDEVICE=pdfwrite -o text.pdf -c '/Times-Roman 9 selectfont
    60 { 10 10 700 { 20 exch moveto (The quick brown fox jumps over the lazy dog) show } for showpage } repeat'
  clang-19 -O1 -S -emit-llvm "$examples/gzlog.c" -o gzlog.ll
  g++ -O1 -g -S regex_map.ii -o regex_map.s
  as regex_map.s -o regex_map.o
}
