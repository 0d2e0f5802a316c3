//go:build !purego

package csv

import "golang.org/x/sys/cpu"

// listStops is listStopsByWord, with vector instructions if the processor has them.
func listStops(out []int32, want int, text []byte, base int, separator byte) int {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2 || !cpu.X86.HasPOPCNT {
		return listStopsByWord(out, want, text, base, separator)
	}
	// The assembly checks no bounds, so these are all that it may touch.
	_, _ = out[:min(want, len(text)-base+1)+block], text[base:len(text)+block-1]
	return listStopsAVX2(out, want, text, base, separator)
}

//go:noescape
func listStopsAVX2(out []int32, want int, text []byte, base int, separator byte) int
