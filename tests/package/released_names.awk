# Turns tests/data/released/names.txt into C++ that compiles only if each name is still there.
# Each header gets a file in the current folder, named after its path with + for /.

$1 == "header" {
  close(file)
  file = $2 ".cpp"
  gsub("/", "+", file)
  print "#include \"" $2 "\"" > file
}

$1 == "namespace" || $1 == "enum" || $1 == "class" {
  print($1 == "class" ? "struct Uses" NR " : " $2 : "namespace uses" NR) " {" > file
  for (field = 3; field <= NF; ++field) print "  using " $2 "::" $field ";" > file
  print "};" > file
}
