package csv

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// Lacks implements [format.Format].
func (Format) Lacks(f format.File, req connect.ReadRequest, supplied []string) ([]string, error) {
	o, err := optionsOf(req)
	if err != nil {
		return nil, err
	}
	src, err := textfile.Open(f, o.encoding)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	h, declared := newHead(src, o), req.Schema.Names()
	if !o.header {
		return h.lacksByPosition(declared, supplied)
	}
	c, err := h.findHeader(declared, supplied)
	if err != nil {
		return nil, err
	}
	// A header with none of the names is most likely no header, or has another separator. Reading refuses it.
	sparse := o.sparse && len(c.missing) < len(declared)
	var lacked []string
	for _, name := range c.missing {
		if slices.Contains(supplied, name) {
			lacked = append(lacked, name)
		} else if sparse {
			lacked = append(lacked, name)
			format.Note(req, f.Name, format.Absent(name))
		}
	}
	return lacked, nil
}

// lacksByPosition goes by the width of the rows. A file has all the declared columns, or all but the supplied
// ones; or under sparse, only the first few of those.
func (h *head) lacksByPosition(declared, supplied []string) ([]string, error) {
	at, err := h.firstRow()
	if err != nil {
		return nil, err
	}
	d, _, most := h.fit(at, len(declared))
	var lacked []string
	own := slices.DeleteFunc(slices.Clone(declared), func(name string) bool { return slices.Contains(supplied, name) })
	for n := len(own); n > 0 && (h.sparse || n == len(own)); n-- {
		fitting, _, rows := h.fit(at, n)
		if n == 1 { // Any line is one cell, with a separator that it does not have.
			fitting, rows = d, h.count(d, at, 1)
		}
		if rows > most {
			d, lacked, most = fitting, slices.Concat(supplied, own[n:]), rows
		}
	}
	if most == 0 {
		return supplied, nil
	}
	return lacked, nil
}
