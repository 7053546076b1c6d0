# The sweep in figures.json as SVG: a panel for each direction and depth, on logarithmic scales.

def lines: [
	{key: "rtrs", colour: "#37a", name: "RTRS"},
	{key: "rtrs_task", colour: "#7bd", name: "RTRS, from a task"},
	{key: "quickest", colour: "#999", name: "RTRS at its quickest"},
	{key: "nvme", colour: "#c63", name: "nvme-rdma, under fio"}
];
def y($top): 180 - 150 * log2 / ($top | log2) | round;

def panel:
	map(.size) as $sizes
	| ([.[][lines[].key]] | max) as $most
	| (if $most > 2 then [1, 1.5, 2, 3, 4, 6, 8, 12] else [0.9, 1, 1.1, 1.2, 1.4, 1.6] end) as $marks
	| ([$most, $marks[-1]] | max) as $top
	| "<text x='40' y='14' font-weight='bold'>\(.[0].direction)s at depth \(.[0].depth)</text>",
	  ($marks[]
	   | "<path d='M40 \(y($top))H400' stroke='\(if . == 1 then "#000" else "#ddd" end)'/>",
	     "<text x='34' y='\(y($top) + 4)' text-anchor='end'>\(.)</text>"),
	  ($sizes | to_entries[] | "<text x='\(60 + 54 * .key)' y='228' text-anchor='middle'>\(.value)</text>"),
	  (lines[] as $line
	   | [to_entries[] | select(.value[$line.key]) | "\(60 + 54 * .key),\(.value[$line.key] | y($top))"]
	   | "<polyline points='\(join(" "))' fill='none' stroke='\($line.colour)' stroke-width='2'/>");

"<svg xmlns='http://www.w3.org/2000/svg' width='860' height='550' font-family='sans-serif' font-size='12'>",
"<rect width='100%' height='100%' fill='white'/>",
"<text x='10' y='20' font-weight='bold'>How many times as fast rdmaxport is as each peer</text>",
(lines | to_entries[] | "<text x='\(10 + 170 * .key)' y='42' fill='\(.value.colour)'>\(.value.name)</text>"),
(.sweep | group_by(.depth, .direction) | to_entries[]
 | "<g transform='translate(\(.key % 2 * 430) \(60 + (.key / 2 | floor) * 240))'>", (.value | panel), "</g>"),
"</svg>"
