package keys

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// mostDirect is the most cells in a direct cache.
const mostDirect = 1 << 21

// direct is a cache in front of a Table, for keys whose columns are all dictionary
// codes, integers in a narrow range, or a few short strings. It indexes an array by them.
type direct struct {
	axes     []axis
	coders   []*coder      // by column, for flat strings
	cols     []*vec.Vector // with those as their numbers
	groups   []uint32      // a group plus one, or 0
	cells    []uint32      // by row
	carried  []int32
	former   []uint32
	credit   int // rows since the array was last cleared, which pay for clearing it
	rest     int // batches for which not to try again
	setbacks int // how often a column has had too many strings, each of which doubles the rest
}

// axis is one column's values: the rows of a dictionary, or a range of integers.
type axis struct {
	dict  *vec.Vector
	least int64
	size  uint64
}

func (d *direct) forget() { d.axes, d.rest = d.axes[:0], 0 }

func (d *direct) size() int {
	size := 4 * (len(d.groups) + len(d.carried) + len(d.former))
	for _, c := range d.coders {
		if c != nil {
			size += 24 * len(c.entries)
		}
	}
	return size
}

// locate finds each row's cell, if the columns allow it.
func (d *direct) locate(cols []*vec.Vector, n int) bool {
	d.credit += n
	if d.rest > 0 || n == 0 {
		d.rest = max(d.rest-1, 0)
		return false
	}
	for _, col := range cols {
		layout := col.Type.Layout()
		if len(col.Nulls) > 0 || layout != value.Ints && layout != value.Texts {
			return false
		}
	}
	d.cells = vec.Resize(d.cells, n)
	return d.code(cols, n) && (d.place(d.cols) || d.refit(d.cols) && d.place(d.cols))
}

// code fills d.cols, and reports whether it could.
func (d *direct) code(cols []*vec.Vector, n int) bool {
	d.cols, d.coders = append(d.cols[:0], cols...), vec.Extend(d.coders, len(cols))
	for c, col := range cols {
		if col.Type.Layout() != value.Texts || col.Dict != nil {
			continue
		}
		if d.coders[c] == nil {
			d.coders[c] = newCoder()
		}
		if !d.coders[c].code(col, n) {
			d.coders[c], d.axes, d.rest = nil, d.axes[:0], 128<<d.setbacks
			d.setbacks = min(d.setbacks+1, 8)
			return false
		}
		d.cols[c] = &d.coders[c].codes
	}
	return true
}

// place reports whether every row is on the axes.
func (d *direct) place(cols []*vec.Vector) bool {
	if len(d.axes) == 0 {
		return false
	}
	for c, col := range cols {
		switch a := d.axes[c]; {
		case col.Dict != a.dict:
			return false
		case col.Dict != nil && c == 0:
			copy(d.cells, col.Codes)
		case col.Dict != nil:
			addCodes(d.cells, col.Codes, uint32(a.size))
		case !a.addInts(d.cells, col.Ints, uint32(a.size)*uint32(min(c, 1))): // The first axis drops what the cells held.
			return false
		}
	}
	return true
}

func addCodes(cells, codes []uint32, scale uint32) {
	for i, code := range codes[:len(cells)] {
		cells[i] = cells[i]*scale + code
	}
}

func (a axis) addInts(cells []uint32, ints []int64, scale uint32) bool {
	for i, x := range ints[:len(cells)] {
		offset := uint64(x - a.least)
		if offset >= a.size {
			return false
		}
		cells[i] = cells[i]*scale + uint32(offset)
	}
	return true
}

// refit makes axes that hold this batch, with room to spare, if they are few enough.
func (d *direct) refit(cols []*vec.Vector) bool {
	before := slices.Clone(d.axes)
	d.axes = d.axes[:0]
	total := uint64(1)
	for _, col := range cols {
		a := axis{dict: col.Dict}
		if col.Dict != nil {
			a.size = uint64(col.Dict.Len())
		} else {
			least, most := col.Ints[0], col.Ints[0]
			for _, x := range col.Ints {
				least, most = min(least, x), max(most, x)
			}
			spread := min(uint64(most-least), mostDirect)
			a.least, a.size = least-int64(spread/16), spread+spread/4+1
			if len(cols) == 1 { // Identifiers tend to rise.
				a.size += 1 << 12
			}
		}
		total *= min(a.size, mostDirect+1)
		if total > mostDirect || total > uint64(32*d.credit) {
			d.axes, d.rest = d.axes[:0], 8
			return false
		}
		d.axes = append(d.axes, a)
	}
	d.credit = 0
	coded := slices.ContainsFunc(before, func(a axis) bool { return a.dict != nil })
	if coded && len(before) > 1 && total <= mostCarried && len(d.groups) <= mostCarried {
		d.carry(before)
	} else {
		d.groups = vec.Extend(d.groups[:0], int(total))
	}
	return true
}

// mostCarried is the most cells whose groups are carried over to new axes.
const mostCarried = 1 << 16

// carry keeps what the cache knew by other axes. Each part of a file has its own dictionaries, but mostly the same combinations.
func (d *direct) carry(before []axis) {
	cells := append(d.carried[:0], 0) // by new cell: the old one, or -1
	for c, a := range d.axes {
		places, n := a.placesIn(before[c]), len(cells)
		cells = vec.Extend(cells, n*len(places))
		for i := n - 1; i >= 0; i-- {
			outer, inner := cells[i], cells[i*len(places):][:len(places)]
			for k, place := range places {
				inner[k] = outer*int32(before[c].size) + place
				if outer < 0 || place < 0 {
					inner[k] = -1
				}
			}
		}
	}
	d.carried, d.former = cells, append(d.former[:0], d.groups...)
	d.groups = vec.Extend(d.groups[:0], len(cells))
	for i, old := range cells {
		if old >= 0 {
			d.groups[i] = d.former[old]
		}
	}
}

// placesIn returns, for each of an axis's values, its place on another, or -1.
func (a axis) placesIn(other axis) []int32 {
	places := slices.Repeat([]int32{-1}, int(a.size))
	if a.dict == nil || other.dict == nil {
		for i := 0; a.dict == other.dict && i < len(places); i++ {
			if offset := uint64(a.least + int64(i) - other.least); offset < other.size {
				places[i] = int32(offset)
			}
		}
		return places
	}
	known := make(map[string]int32, other.size)
	for i := range int(other.size) {
		known[string(other.dict.Text(i))] = int32(i)
	}
	for i := range places {
		if place, ok := known[string(a.dict.Text(i))]; ok {
			places[i] = place
		}
	}
	return places
}

// lookUp fills in the groups that it knows, and lists the other rows in the memory of missed.
func (d *direct) lookUp(groups, missed []uint32) []uint32 {
	missed = missed[:0]
	if translate(groups, d.cells, d.groups) {
		return missed
	}
	missed = vec.Resize(missed, len(groups))
	n := 0
	for i, g := range groups {
		missed[n] = uint32(i)
		n += int(g >> 31)
	}
	return missed[:n]
}

// translate reports whether the cache had every cell. For one that it lacks it gives all ones.
func translate(groups, cells, cache []uint32) bool {
	var all uint32
	for i, c := range cells[:len(groups)] {
		g := cache[c] - 1
		groups[i], all = g, all|g
	}
	return all>>31 == 0
}

func (d *direct) remember(row, group uint32) { d.groups[d.cells[row]] = group + 1 }
