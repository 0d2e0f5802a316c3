package grouping

import (
	"hash/fnv"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/rgb"
)

// palette has light colours, on which black text is easy to read. Any two are over 20 apart
// in CIELAB, and so is each from the grey, the white and the yellow that pictures also use.
func palette() []string {
	return []string{
		"#a6cee3", "#b2df8a", "#fdbf6f", "#cab2d6", "#fbb4ae", "#66ffee", "#ff88cc", "#66aaff",
		"#99aa88", "#ff7788", "#cc99ee", "#ee8866", "#66cc99", "#ccffdd", "#bbaa66", "#ffddbb",
	}
}

// colors returns that of each group. One that has none chosen gets the colour of its name's hash, or else the next
// that is unlike all the others'. So an edit seldom changes another group's, and only past the palette's size do two share one.
func (c *cutter) colors() map[string]string {
	const alike = 20
	colors, all := c.chosenColors(), palette()
	uses := make([]int, len(all))
	for _, chosen := range colors {
		for i, color := range all {
			if rgb.Distance(color, chosen) < alike {
				uses[i]++
			}
		}
	}
	for _, name := range diag.Keys(c.Groups) {
		if colors[name] != "" {
			continue
		}
		h := fnv.New32a()
		h.Write([]byte(name))
		i := int(h.Sum32() % uint32(len(all)))
		for fewest := slices.Min(uses); uses[i] > fewest; {
			i = (i + 1) % len(all)
		}
		colors[name] = all[i]
		uses[i]++
	}
	return colors
}

func (c *cutter) chosenColors() map[string]string {
	chosen := map[string]string{}
	for i, name := range diag.Keys(c.Colors) {
		setting, color := c.faults.In("colors", name), strings.ToLower(c.Colors[name])
		switch _, isGroup := c.Groups[name]; {
		case !isGroup:
			fix := "remove it"
			if i < 20 { // Each suggestion searches every name.
				fix = suggest.Fix(name, "groups", diag.Keys(c.Groups))
			}
			setting.Errorf("bad-group", nil, fix, "a colour is chosen for %q, which is not a group", name)
		case !rgb.Valid(color):
			setting.Errorf("bad-group", nil, `write it as "#rrggbb"`, "group %q cannot have the colour %q", name, c.Colors[name])
		default:
			chosen[name] = color
		}
	}
	return chosen
}
