# SPDX-License-Identifier: GPL-2.0
# figures.json as SVG: a bar for each peer, from "as fast" to the ratio, on a scale of doublings.

def x: 470 + 60 * log2 | round;

[.rows[] | select(.peer | startswith("itself") | not)] as $rows
| (40 + 20 * ($rows | length)) as $bottom
| "<svg xmlns='http://www.w3.org/2000/svg' width='860' height='\($bottom + 30)' font-family='sans-serif' font-size='12'>",
  "<rect width='100%' height='100%' fill='white'/>",
  "<text x='10' y='20' font-weight='bold'>How many times as fast rdmaxport is as each peer</text>",
  (0.5, 1, 2, 4, 8, 16, 32
   | "<path d='M\(x) 34V\($bottom)' stroke='#ccc'/><text x='\(x)' y='\($bottom + 16)' text-anchor='middle'>\(.)</text>"),
  ($rows | to_entries[] | (40 + 20 * .key) as $y | .value | [1, .ratio | x] as $ends
   | "<text x='10' y='\($y + 11)'>\(.work | sub(", (us|MiB/s)$"; ""))</text><text x='230' y='\($y + 11)'>\(.peer)</text>",
     "<rect x='\($ends | min)' y='\($y)' width='\([($ends | max - min), 1] | max)' height='14' fill='\(if .ratio < 1 then "#c63" else "#37a" end)'/>",
     "<text x='\(($ends | max) + 5)' y='\($y + 11)'>\(.ratio)</text>"),
  "</svg>"
