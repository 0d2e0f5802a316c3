//go:build !amd64 || purego

package csv

func listStops(out []int32, want int, text []byte, base int, separator byte) int {
	return listStopsByWord(out, want, text, base, separator)
}
