package table

import "github.com/pipeplan/pipeplan/internal/ground/value"

// timestamps is parsed for value.ParseTimestamp. Rows in order of time mostly have the
// date of the one before, and it then reads only their time of day.
func (s strip) timestamps(out []int64, odd []uint32) []uint32 {
	const dateSize = len("2006-01-02T")
	var date [2]uint64 // the first and last eight bytes of the latest date that was read
	var midnight int64
	known := false
	for row := range out {
		start, end := int(s.bounds[row*s.stride])+1, int(s.bounds[row*s.stride+1])
		micros, plain := timeOfDay(s.text, start+dateSize, end)
		words := [2]uint64{load(s.text, start), load(s.text, start+dateSize-8)}
		if plain && known && words == date {
			out[row] = midnight + micros
			continue
		}
		var err error
		if out[row], err = value.ParseTimestamp(s.text[start:end]); err != nil {
			odd = append(odd, uint32(row))
		} else if plain {
			date, midnight, known = words, out[row]-micros, true
		}
	}
	return odd
}

// timeOfDay reads text[start:end] as 15:04:05, which a fraction of up to six digits and a Z may follow.
func timeOfDay(text []byte, start, end int) (micros int64, ok bool) {
	const zeros, colons = 0x30303a30303a3030, 0x0000ff0000ff0000
	if end-start < 8 {
		return 0, false
	}
	x := load(text, start) ^ zeros
	bad := (x+0x76*ones|x)&(0x80*ones) | x&colons
	pairs := x*10 + x>>8
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	if text[end-1] == 'Z' {
		end--
	}
	var fraction uint64
	if n := end - start - 9; uint(n-1) < 6 && text[start+8] == '.' {
		digits, flawed := eight(load(text, start+9), n)
		fraction, bad = digits*tens[6-n], bad|flawed
	} else if n != -1 {
		return 0, false
	}
	return int64((hour*3600+minute*60+second)*1e6 + fraction), bad == 0 && hour < 24 && minute < 60 && second < 60
}
