# Draws what hack/demo.sh prints, from its first listing to its last, as a terminal in SVG.
BEGIN { columns = 104; height = 19 }
/^\$ kubectl get/ { drawing = 1 }
/^To keep a cluster/ { drawing = 0 }
drawing {
  if (split($0, cells, "\t") == 2) $0 = sprintf("%-10s%s", cells[1], cells[2])
  if (length > columns) $0 = substr($0, 1, columns - 3) "..."
  gsub(/&/, "\\&amp;")
  gsub(/</, "\\&lt;")
  colour = /^\$ |:$/ ? "#7ee787" : /^NAME / ? "#8b949e" : "#e6edf3"
  rows++
  if ($0 != "") text = text sprintf("<text x=\"16\" y=\"%d\" fill=\"%s\" xml:space=\"preserve\">%s</text>\n", 10 + rows * height, colour, $0)
}
END {
  printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", 32 + columns * 7.9, 8 + rows * height
  print " font-family=\"Menlo, Consolas, DejaVu Sans Mono, monospace\" font-size=\"13\">"
  printf "<rect width=\"100%%\" height=\"100%%\" rx=\"8\" fill=\"#0d1117\"/>\n%s</svg>\n", text
}
