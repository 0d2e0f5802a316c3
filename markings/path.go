package markings

import "slices"

// maxHops is how many hops one answer copies between paths before it cuts them short, as [Origin] says.
const maxHops = 500_000

// paths writes out the paths of a search. Those that end alike share memory where they can,
// since on a chain of origins their lengths add up to the square of the chain's.
type paths struct {
	*trace
	onward map[leg][]Hop
}

// leg is a hop to a visit, which settles all the hops after it.
type leg struct {
	to     *visit
	shared bool
}

// from returns the path from a visit. Ask for the longest first.
func (p paths) from(start *visit) []Hop {
	var path, rest []Hop
	var legs []leg
	for v := start; v.next != nil && rest == nil; v = v.next {
		l := leg{to: v.next, shared: v.shared}
		rest = p.onward[l]
		if rest == nil {
			legs = append(legs, l)
			path = append(path, p.hop(l))
		}
	}
	if len(path) == 0 {
		return rest
	}
	if p.copied+len(rest) > maxHops {
		rest = rest[:min(len(rest), 1)]
	}
	p.copied += len(rest)
	path = slices.Clip(slices.Concat(path, rest))
	for i, l := range legs {
		p.onward[l] = path[i:]
	}
	return path
}

func (p paths) hop(l leg) Hop {
	hop := Hop{To: p.g.Node(p.node(l.to.stop)).ID}
	if l.shared {
		hop.SharedJob = p.jobs[l.to.job].Name
	}
	return hop
}
