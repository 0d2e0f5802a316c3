package partitioner

import "testing"

func TestMurmur2MatchesKafka(t *testing.T) {
	for key, want := range map[string]int32{
		"21": -973932308, "foobar": -790332482, "abc": 479470107, "a-little-bit-long-string": -985981536,
	} {
		if got := int32(murmur2([]byte(key))); got != want {
			t.Errorf("murmur2(%q) = %d, want %d", key, got, want)
		}
	}
}

func TestPartitionersDisagree(t *testing.T) {
	for name, want := range map[string]int{"murmur2": 1, "crc32": 3, "fnv1a": 0} {
		if got := Named(name)([]byte("k2"), 4); got != want {
			t.Errorf("%s puts k2 in partition %d of 4, want %d", name, got, want)
		}
	}
	if Named("by-region") != nil {
		t.Error("an opaque name has a function")
	}
}

func TestFNVDropsTheSignOfTheRemainder(t *testing.T) {
	// FNV-1a of "a" is 0xe40c292c, or -468965076 as an int32.
	if got := Named("fnv1a")([]byte("a"), 10); got != 6 {
		t.Errorf("got partition %d, want 6", got)
	}
}
